"""Guesses from very few rows and along a curve, and how the times of some calls grow.

python benchmarks/guessing.py SOYBEAN_SMALL_CSV
"""

import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from report import print_table
from tables import LABEL, read

from cobweb import ConceptTree


def after_few_rows(path: Path, rows: int) -> float:
    """The accuracy on the other rows, over 300 shuffles."""
    scores = []
    for seed in range(300):
        table, labels = read(path, seed=seed)
        tree = ConceptTree()
        tree.learn_many(table[:rows].astype(str).assign(**{LABEL: labels[:rows]}))
        scores.append(
            np.mean(tree.predict_column(table[rows:].astype(str), LABEL) == labels[rows:])
        )
    return float(np.mean(scores))


def error_on_a_sine() -> float:
    x, new = np.random.default_rng(0).uniform(0, 2 * np.pi, (2, 2000))
    tree = ConceptTree().fit(pd.DataFrame({"x": x, "y": np.sin(4 * x)}))
    errors = tree.predict_column(pd.DataFrame({"x": new}), "y") - np.sin(4 * new)
    return float(np.mean(errors**2) ** 0.5)


def seconds_of(call: str, rows: int, columns: int, words: int = 0) -> float:
    """Half numbers and half categories, around five prototypes, a tenth hidden."""
    rng = np.random.default_rng(0)
    cells = rng.normal(size=(5, columns))[rng.integers(5, size=rows)] + rng.normal(
        size=(rows, columns)
    )
    table = pd.DataFrame(
        {
            f"c{at}": c if at % 2 else np.char.add("k", c.round().astype(int).astype(str))
            for at, c in enumerate(cells.T)
        }
    )
    if words:
        table["town"] = np.char.add("t", rng.integers(words, size=rows).astype(str))
    table = table.mask(rng.random(table.shape) < 0.1)
    tree = ConceptTree(keep=["town"] * bool(words)).fit(table)
    start = time.process_time()
    getattr(tree, call)(table)
    return time.process_time() - start


def growth(call: str, what: str, small: tuple[int, ...], large: tuple[int, ...]) -> dict:
    seconds_of(call, 500, 6)  # so that compiling is not timed
    before = seconds_of(call, *small)
    after = seconds_of(call, *large)
    return {"table": what, "seconds": before, "ten times as large": after, "ratio": after / before}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    few = {f"after {rows} rows": after_few_rows(Path(sys.argv[1]), rows) for rows in (5, 10)}
    print_table("without a target", [few | {"error on sin(4x)": error_on_a_sine()}])
    sizes = {
        "5,000 rows; 20 columns, then 200": ((5000, 20), (5000, 200)),
        "6 columns and a town for every 4 rows; 10,000 rows": (
            (10_000, 6, 2500),
            (100_000, 6, 25_000),
        ),
    }
    for call in ("impute", "odd_rows"):
        print_table(call, [growth(call, what, *shapes) for what, shapes in sizes.items()])
