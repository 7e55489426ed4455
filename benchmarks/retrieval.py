"""`ConceptTree.similar` beside an exact search in numpy, and beside hnswlib.

python benchmarks/retrieval.py FILE [ROWS]

The file is a CSV table whose column `text` is embedded, or a .npy of vectors. 200 vectors are
set aside as queries. Given ROWS, the others are blended in random pairs to make so many.
"""

import sys
import tempfile
from pathlib import Path

import hnswlib
import numpy as np
import pandas as pd
from measure import in_turns, seconds
from sklearn.preprocessing import normalize

from cobweb import ConceptTree
from cobweb.parse.sentences import embed

QUERIES = 200
NEAREST = 10


def vectors_in(path):
    return np.load(path) if path.endswith(".npy") else embed(list(pd.read_csv(path).text))


def blended(vectors, rows, rng):
    first, second = rng.integers(len(vectors), size=(2, rows))
    return normalize(vectors[first] + rng.random((rows, 1), np.float32) * vectors[second])


class Numpy:
    def build(self, vectors):
        self.vectors = vectors.copy()

    def search(self, queries):
        return np.argpartition(-(queries @ self.vectors.T), NEAREST)[..., :NEAREST]

    def save(self, path):
        with path.open("wb") as file:
            np.save(file, self.vectors)


class Hnswlib:
    def build(self, vectors):
        self.index = hnswlib.Index("cosine", vectors.shape[1])
        self.index.init_index(len(vectors), M=16, ef_construction=200)
        self.index.add_items(vectors, num_threads=1)
        self.index.set_ef(100)

    def search(self, queries):
        return self.index.knn_query(queries, NEAREST, num_threads=1)[0]

    def save(self, path):
        self.index.save_index(str(path))


class Cobweb:
    def build(self, vectors):
        table = pd.DataFrame({"vector": list(vectors)})
        self.tree = ConceptTree().fit(table)
        self.leaves = self.tree.locate(table)
        self.search(vectors[0])  # which makes the index

    def search(self, queries):
        return self.tree.similar(queries, NEAREST, table=self.leaves)

    def save(self, path):
        self.tree.save(path)


def recall(found, truth):
    rows = ([getattr(hit, "row", hit) for hit in hits] for hits in found)
    return np.mean([np.isin(true, own) for own, true in zip(rows, truth, strict=True)])


def megabytes_saved(method):
    with tempfile.TemporaryDirectory() as folder:
        method.save(path := Path(folder, "index"))
        return path.stat().st_size / 1e6


def compare(vectors, queries):
    Cobweb().build(vectors[:100])  # loads the kernel
    methods = {"cobweb": Cobweb(), "numpy": Numpy(), "hnswlib": Hnswlib()}
    built = {name: seconds(lambda m=m: m.build(vectors)) for name, m in methods.items()}
    truth = methods["numpy"].search(queries)
    singly = {name: lambda m=m: list(map(m.search, queries)) for name, m in methods.items()}
    at_once = {name: lambda m=m: m.search(queries) for name, m in methods.items()}
    return pd.DataFrame(
        {
            "recall": {name: recall(m.search(queries), truth) for name, m in methods.items()},
            "one query, ms": pd.Series(in_turns(singly, 3)) * 1000 / QUERIES,
            "each of many, ms": pd.Series(in_turns(at_once, 3)) * 1000 / QUERIES,
            "build, s": built,
            "file, MB": {name: megabytes_saved(m) for name, m in methods.items()},
        }
    )


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    queries, vectors = np.split(rng.permutation(normalize(vectors_in(sys.argv[1]))), [QUERIES])
    if len(sys.argv) > 2:
        vectors = blended(vectors, int(sys.argv[2]), rng)
    print(f"{len(vectors):,} vectors of {vectors.shape[1]} numbers")
    print(compare(vectors, queries).round(3).to_string())
