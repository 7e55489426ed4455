"""Groups of real texts and real baskets, beside TF-IDF with k-means; and a large sparse matrix.

python benchmarks/text_and_baskets.py [FOLDER], where FOLDER has Weka's example files.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from measure import added_megabytes, seconds
from report import print_table
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import adjusted_rand_score, homogeneity_score

from cobweb import ConceptTree
from cobweb.files import open_table

SEEDS = range(5)


def read(path: Path) -> pd.DataFrame:
    with open_table(path) as source:
        return pd.concat(chunk.raw.to_pandas() for chunk in source.chunks()).astype(object)


def news(folder: Path) -> tuple[list, np.ndarray, dict]:
    """The labels say only whether a story is about grain."""
    table = read(folder / "ReutersGrain-train.arff")
    return table["Text"].tolist(), table["class-att"].to_numpy(str), {"stop_words": "english"}


def baskets(folder: Path) -> tuple[list, np.ndarray, dict]:
    """The labels say whether the bill was high."""
    table = read(folder / "supermarket.arff")
    labels = table.pop("total").to_numpy(str)
    return (
        [table.columns[row].tolist() for row in table.notna().to_numpy()],
        labels,
        {"analyzer": list},
    )


def compared(name: str, cells: list, labels: np.ndarray, options: dict, k: int) -> list[dict]:
    table = pd.DataFrame({name: cells})
    ways = {
        "cobweb": lambda seed: ConceptTree(seed=seed).fit(table).cut(k).predict(table),
        "TF-IDF, k-means": lambda seed: KMeans(k, n_init=10, random_state=seed).fit_predict(
            TfidfVectorizer(min_df=5, **options).fit_transform(cells)
        ),
    }
    results = []
    for way, find in ways.items():
        found = [find(seed) for seed in SEEDS]
        results.append(
            {
                "table": name,
                "k": k,
                "by": way,
                "adjusted Rand index": np.mean([adjusted_rand_score(labels, f) for f in found]),
                "homogeneity": np.mean([homogeneity_score(labels, f) for f in found]),
                "seconds": seconds(lambda find=find: find(0)),
            }
        )
    return results


def sparse_matrix(size: int = 20_000, cells: int = 50) -> dict:
    """Ten topics of 200 columns each, which half of a row's cells are drawn from."""
    rng = np.random.default_rng(0)
    labels = rng.integers(10, size=size)
    topical = labels[:, None] * 200 + rng.integers(200, size=(size, cells))
    columns = np.where(
        rng.random(topical.shape) < 0.5, topical, rng.integers(size, size=topical.shape)
    )
    places = np.repeat(np.arange(size), cells), columns.ravel()
    matrix = sparse.csr_array((rng.random(size * cells), places), (size, size))
    tree = ConceptTree()
    return {
        "peak MB beyond the input": added_megabytes(lambda: tree.fit(matrix)),
        "seconds to fit": seconds(lambda: tree.fit(matrix)),
        "adjusted Rand index": adjusted_rand_score(labels, tree.cut(10).predict(matrix)),
    }


def main() -> None:
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else "/usr/share/doc/weka/examples")
    tables = {"Reuters": news(folder), "supermarket": baskets(folder)}
    rows = [
        row for name, table in tables.items() for k in (2, 10) for row in compared(name, *table, k)
    ]
    print_table("text and baskets", rows)
    print_table("20,000 rows by 20,000 columns, with 50 cells a row", [sparse_matrix()])


if __name__ == "__main__":
    main()
