"""Large and awkward streams. Each case gives what it measured, and runs in a new process."""

import os
import pickle
import tempfile
import warnings
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
from measure import added_megabytes, in_turns, megabytes, seconds
from sklearn.metrics import adjusted_rand_score
from tables import planted, read

from cobweb import ConceptTree

Figures = list[tuple[str, float]]


def learning_time(table: object, repeats: int = 3, **options: object) -> float:
    return seconds(lambda: ConceptTree(**options).learn_many(table), repeats)


def learned(table: object, **options: object) -> tuple[ConceptTree, float]:
    """A tree, and the megabytes that learning it took."""
    tree = ConceptTree(**options)
    return tree, added_megabytes(lambda: tree.learn_many(table))


def warm_up() -> None:
    """Load every compiled function that the cases use."""
    table = planted(2000)[0]
    tree = ConceptTree(max_concepts=100).fit(table)
    tree.absorb(tree).predict_column(table, "n0")
    tree.cut(3).predict(table)
    tree.learn_one({})
    ConceptTree().fit(planted(110_000)[0])
    ConceptTree().learn_many(np.arange(3000.0)[:, None])


def million(folder: Path) -> Figures:
    table, labels = planted(1_000_000)
    tree, memory = learned(table)
    runs = [(learning_time(table[:100_000], 1), learning_time(table, 1)) for _ in range(7)]
    tenth, whole = np.median(runs, axis=0)
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "model"
        saving = seconds(lambda: tree.save(path))
        loading = seconds(lambda: ConceptTree.load(path))
    cutting = seconds(lambda: tree.cut(20))
    agreement = adjusted_rand_score(labels, tree.cut(20).predict(table))
    predicting = 10 * seconds(lambda: tree.predict_column(table[:100_000], "n0"))
    return [
        ("a million rows: seconds", whole),
        ("… over the time of 100,000", whole / tenth),
        ("… peak MB beyond the input", memory),
        ("… seconds to save", saving),
        ("… seconds to load", loading),
        ("… MB to read `graph`", added_megabytes(lambda: tree.graph.succ[0])),
        ("… `cut(20)` over the learning time", cutting / whole),
        ("… its adjusted Rand index", agreement),
        ("… `predict_column` rate over the learning rate", whole / predicting),
    ]


def cores(folder: Path) -> Figures:
    table, labels = planted(1_000_000)
    every_core = os.sched_getaffinity(0)
    fitted = ConceptTree()
    memory = added_megabytes(lambda: fitted.fit(table))
    agreement = adjusted_rand_score(labels, fitted.cut(20).predict(table))

    def fit_on(cores: set[int], **options: object) -> None:
        os.sched_setaffinity(0, cores)
        ConceptTree(**options).fit(table)
        os.sched_setaffinity(0, every_core)

    works = {
        "many": lambda: ConceptTree().learn_many(table),
        "one": lambda: fit_on({min(every_core)}),
        "all": lambda: fit_on(every_core),
        "tenth": lambda: ConceptTree().fit(table[:100_000]),
        "capped": lambda: fit_on(every_core, max_concepts=10_000),
        "capped many": lambda: ConceptTree(max_concepts=10_000).learn_many(table),
    }
    times = in_turns(works, 3)
    return [
        (f"`fit`, a million rows on {len(every_core)} cores: seconds", times["all"]),
        ("… speed over `learn_many`", times["many"] / times["all"]),
        ("… the same on one core", times["many"] / times["one"]),
        ("… the same with `max_concepts=10_000`", times["capped many"] / times["capped"]),
        ("… time over that of 100,000", times["all"] / times["tenth"]),
        ("… peak MB beyond the input", memory),
        ("… adjusted Rand index of `cut(20)`", agreement),
    ]


def keyed(folder: Path) -> Figures:
    tree = ConceptTree(max_concepts=1000, keep="order")
    times = []
    sizes = []
    warnings.simplefilter("ignore")
    for seed in range(6):
        orders = [f"o{row // 3}" for row in range(seed * 100_000, (seed + 1) * 100_000)]
        chunk = planted(100_000, seed)[0].assign(order=orders)
        times.append(seconds(lambda chunk=chunk: tree.learn_many(chunk)))
        sizes.append(len(pickle.dumps(tree)))
    return [
        (
            "`max_concepts=1000`, with a key: the sixth 100,000 rows' time over the second's",
            times[5] / times[1],
        ),
        ("… the model's size, likewise", sizes[5] / sizes[1]),
    ]


def capped(folder: Path) -> Figures:
    tree = ConceptTree(max_concepts=10_000)
    times = []
    memory = []
    for seed in range(100):
        chunk = planted(100_000, seed)[0]
        times.append(seconds(lambda chunk=chunk: tree.learn_many(chunk)))
        memory.append(megabytes())
    return [
        ("ten million rows, `max_concepts=10_000`: rows/s", 1e7 / sum(times)),
        ("… last million's time over the first's", sum(times[-10:]) / sum(times[:10])),
        ("… MB gained after the first million", memory[-1] - memory[9]),
    ]


def rising(folder: Path) -> Figures:
    figures = []
    rng = np.random.default_rng(0)
    columns = {
        "numbers": np.arange(100_000.0),
        "timestamps": np.datetime64("2024-01-01", "s") + rng.integers(1, 60, 100_000).cumsum(),
    }
    for name, column in columns.items():
        table = pd.DataFrame({"x": column})
        shuffled = pd.DataFrame({"x": rng.permutation(column)})
        ratio = learning_time(table) / learning_time(shuffled)
        depth = max(nx.shortest_path_length(learned(table)[0].graph, 0).values())
        figures += [(f"100,000 rising {name}: time over shuffled", ratio)]
        figures += [("… depth", depth)]
    return figures


def many_values(folder: Path) -> Figures:
    adult = read(folder / "adult.csv")[0]
    codes = np.random.default_rng(0).permutation(len(adult)) % 20_000
    coded = adult.assign(code=[f"c{code}" for code in codes])
    memory = learned(coded, keep="code")[1]
    ratio = learning_time(coded, 7, keep="code") / learning_time(adult, 7)
    unique = pd.DataFrame({"label": [f"n{i}" for i in range(100_000)]})
    width = max(degree for _, degree in learned(unique, keep="label")[0].graph.out_degree)
    growth = learning_time(unique, keep="label") / learning_time(unique[:10_000], keep="label")
    return [
        ("adult with 20,000 more values: time over adult's", ratio),
        ("… peak MB", memory),
        ("100,000 unique texts: time over 10,000's", growth),
        ("… most children", width),
    ]


def wide(folder: Path) -> Figures:
    rng = np.random.default_rng(0)
    figures = []
    sparse = [
        {f"c{column}": f"v{rng.integers(2)}" for column in rng.choice(5000, 10, replace=False)}
        for _ in range(5000)
    ]
    tables = {
        "10 of 5,000 columns": (sparse, 10),
        "768 numbers": (rng.normal(size=(5000, 768)), 768),
    }
    for name, (table, cells) in tables.items():
        memory = learned(table)[1]
        time = learning_time(table)
        figures += [
            (f"5,000 rows of {name}: µs a value", time / 5000 / cells * 1e6),
            ("… time over 2,500 rows'", time / learning_time(table[:2500])),
            ("… peak MB", memory),
        ]
    same = learned(pd.DataFrame({"a": ["x"] * 1_000_000, "b": 0.1}))[0]
    return [*figures, ("a million identical rows: leaves", len(same.graph) - 1)]


CASES = [million, cores, capped, keyed, rising, many_values, wide]
