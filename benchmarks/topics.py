"""Topics of labelled texts, beside k-means and UMAP with HDBSCAN; and whether a new one is noticed.

python benchmarks/topics.py FILE..., where each CSV file has the columns `text` and `class`.
"""

import argparse
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from misfits import trial
from report import print_table
from sklearn.cluster import HDBSCAN, KMeans
from sklearn.metrics import adjusted_rand_score
from umap import UMAP

from cobweb import ConceptTree
from cobweb.parse.sentences import embed

SEEDS = range(3)
HELD_OUT = 10  # topics of each file, one at a time


def by_cobweb(vectors: np.ndarray, k: int | None, **columns: np.ndarray) -> np.ndarray:
    table = pd.DataFrame({"vector": list(vectors), **columns})
    return ConceptTree().fit(table).cut(k).predict(table)


def by_umap(vectors: np.ndarray, seed: int) -> np.ndarray:
    """Its outliers count as one more group."""
    reducer = UMAP(n_neighbors=15, n_components=5, min_dist=0, metric="cosine", random_state=seed)
    return HDBSCAN(min_cluster_size=25).fit_predict(reducer.fit_transform(vectors))


def scored(way: str, find: Callable[[int], np.ndarray], labels: np.ndarray) -> dict:
    """The least processor time leaves out compiling."""
    runs = []
    for seed in SEEDS:
        start = time.process_time()
        found = find(seed)
        seconds = time.process_time() - start
        runs.append((len(set(found) - {-1}), adjusted_rand_score(labels, found), seconds))
    groups, indexes, times = np.array(runs).T
    return {"by": way, "groups": round(groups.mean()), "ARI": indexes.mean(), "seconds": min(times)}


def alone(vectors: np.ndarray, labels: np.ndarray) -> list[dict]:
    k = labels.max() + 1
    ways = {
        "cobweb, true k": lambda seed: by_cobweb(vectors, k),
        "k-means, true k": lambda seed: KMeans(k, n_init=10, random_state=seed).fit_predict(
            vectors
        ),
        "cobweb, its own k": lambda seed: by_cobweb(vectors, None),
        "UMAP with HDBSCAN": lambda seed: by_umap(vectors, seed),
    }
    rows = [scored(way, find, labels) for way, find in ways.items()]
    return [row | {"time over UMAP's": row["seconds"] / rows[-1]["seconds"]} for row in rows]


def beside_columns(vectors: np.ndarray, labels: np.ndarray) -> list[dict]:
    """Two numbers and a category tell of three segments. The labels are topic and segment."""
    rng = np.random.default_rng(0)
    size = len(labels)
    segments = rng.integers(3, size=size)
    plans = np.where(rng.random(size) < 0.95, segments, rng.integers(3, size=size))
    columns = {
        "spend": rng.normal(3 * segments),
        "visits": rng.normal(3 * ((segments + 1) % 3)),
        "plan": np.array(["free", "team", "firm"])[plans],
    }
    both = 3 * labels + segments
    return [
        scored(f"cobweb, {way}", lambda seed, k=k: by_cobweb(vectors, k, **columns), both)
        for way, k in (("true k", len(set(both))), ("its own k", None))
    ]


def new_topics(vectors: np.ndarray, labels: np.ndarray) -> dict:
    """A third of the rows come later: first as they are, then with a topic that was held out."""
    table = pd.DataFrame({"vector": list(vectors)})
    rng = np.random.default_rng(0)
    runs = []
    for topic in rng.permutation(labels.max() + 1)[:HELD_OUT]:
        is_late = rng.random(len(labels)) < 1 / 3
        is_held = labels == topic
        earlier = ConceptTree().fit(table[~is_late & ~is_held]).cut()
        is_new = is_held & (np.cumsum(is_held) <= 40)
        grown = ConceptTree().fit(table[~is_held | is_new]).cut(like=earlier)
        steady = ConceptTree().fit(table[~is_held]).cut(like=earlier)
        home = np.bincount(grown.predict(table[is_new])).argmax()
        runs.append(
            {
                "found by cut": grown.groups[home].is_new,
                "false alarm by cut": any(group.is_new for group in steady.groups),
                "reported by compare": earlier.compare(
                    table[(is_late & ~is_held) | is_new]
                ).new_topics,
                "false alarm by compare": earlier.compare(table[is_late & ~is_held]).new_topics,
            }
        )
    return {name: f"{sum(bool(run[name]) for run in runs)} of {len(runs)}" for name in runs[0]}


def misfits(vectors: np.ndarray, labels: np.ndarray) -> dict:
    """The shares of rows that fit no group, as in misfits.py."""
    table = pd.DataFrame({"vector": list(vectors), "class": labels})
    shares = pd.DataFrame(trial(table, seed) for seed in SEEDS).mean()
    return {"on unseen topics": shares["unseen"], "ordinary": shares["ordinary"]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    warnings.simplefilter("ignore")
    for path in parser.parse_args().files:
        table = pd.read_csv(path)
        vectors = embed(table["text"].tolist())
        labels = pd.factorize(table["class"])[0]
        print_table(path.stem, alone(vectors, labels))
        print_table(f"{path.stem}, beside three columns", beside_columns(vectors, labels))
        print_table(f"{path.stem}, with a new topic of 40 rows", [new_topics(vectors, labels)])
        print_table(f"{path.stem}, rows that fit no group", [misfits(vectors, labels)])


if __name__ == "__main__":
    main()
