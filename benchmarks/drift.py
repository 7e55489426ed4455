"""Streams that change: river's models beside their peers, and what a window costs."""

import time
from collections.abc import Iterator
from itertools import chain

import numpy as np
from report import print_table
from river import cluster, datasets, metrics, tree
from streams import progressive
from tables import planted

from cobweb import ConceptTree
from cobweb.river import CobwebClassifier, CobwebClusterer
from cobweb.river.stream import WINDOW

PHASE = 5000  # rows between changes


def labelled() -> Iterator[tuple[str, list]]:
    """river's generators, each with two sudden changes of its rule."""
    synth = datasets.synth
    makers = {
        "SEA": lambda n: synth.SEA(variant=(0, 3, 2)[n], seed=n),
        "STAGGER": lambda n: synth.STAGGER(classification_function=n, seed=n),
        "Sine": lambda n: synth.Sine(classification_function=n, seed=n),
        "Agrawal": lambda n: synth.Agrawal(classification_function=n, seed=n),
    }
    for name, make in makers.items():
        yield name, list(chain.from_iterable(make(n).take(PHASE) for n in range(3)))
    yield "Hyperplane", list(synth.Hyperplane(seed=0, mag_change=0.01).take(3 * PHASE))
    moving = synth.RandomRBFDrift(0, 0, change_speed=0.001, n_centroids=20, n_drift_centroids=20)
    yield "RandomRBFDrift", list(moving.take(3 * PHASE))


def classifiers() -> None:
    models = {
        "cobweb": CobwebClassifier,
        "with a fixed window": lambda: CobwebClassifier(window=WINDOW),
        "adaptive Hoeffding tree": lambda: tree.HoeffdingAdaptiveTreeClassifier(seed=0),
    }
    rows = [
        {"stream": name} | {label: progressive(make(), stream)[0] for label, make in models.items()}
        for name, stream in labelled()
    ]
    means = {label: np.mean([row[label] for row in rows]) for label in models}
    print_table("Progressive accuracy", [*rows, {"stream": "mean"} | means])


def clusterers() -> None:
    """Each centre of river's RandomRBFDrift is a class of its own. Scores are by 1,000 rows."""
    models = {
        "cobweb": lambda: CobwebClusterer(5),
        "with a fixed window": lambda: CobwebClusterer(5, window=WINDOW),
        "DBSTREAM": lambda: cluster.DBSTREAM(clustering_threshold=0.5),
    }
    rows = []
    for speed in (0.0, 0.0001, 0.001):
        source = datasets.synth.RandomRBFDrift(0, 0, 1000, 10, 5, speed, 5)
        stream = list(source.take(3 * PHASE))
        scores = []
        for make in models.values():
            model = make()
            blocks = [metrics.AdjustedRand() for _ in range(len(stream) // 1000)]
            for turn, (x, y) in enumerate(stream):
                blocks[turn // 1000].update(y, model.predict_one(x))
                model.learn_one(x)
            scores.append(np.mean([block.get() for block in blocks]))
        rows.append({"speed of the centres": f"{speed:g}"} | dict(zip(models, scores, strict=True)))
    print_table("Adjusted Rand index", rows)


def cost() -> None:
    table = planted(300_000)[0]
    rows = []
    for window in (None, 1000, 10_000, 100_000):
        ConceptTree(window=window and 10).learn_many(table[:100])
        seconds = []
        for _ in range(3):
            start = time.perf_counter()
            ConceptTree(window=window).learn_many(table)
            seconds.append(time.perf_counter() - start)
        rows.append({"window": f"{window:,}" if window else "none", "seconds": min(seconds)})
    print_table("Learning", [r | {"over none": r["seconds"] / rows[0]["seconds"]} for r in rows])


if __name__ == "__main__":
    cost()
    clusterers()
    classifiers()
