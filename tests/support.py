"""What many tests share."""

import subprocess
import sys
from collections import Counter
from typing import NamedTuple

import numpy as np
import pandas as pd

from cobweb import ConceptTree, datasets


def learned(table, **options):
    tree = ConceptTree(**options)
    tree.learn_many(table)
    return tree


def shape_of(tree):
    """Each id's parent and count."""
    graph = tree.graph
    return {n: (next(graph.predecessors(n), None), graph.nodes[n]["count"]) for n in graph}


def leaves_of(tree):
    return {n for n in tree.graph if tree[n].is_leaf}


def height_of(tree):
    return tree.model.hierarchy.height


def frame(name, seed=None):
    """A bundled table, shuffled if given a seed."""
    table = pd.DataFrame(datasets.load(name))
    return table if seed is None else table.sample(frac=1, random_state=seed, ignore_index=True)


def planted(rows, groups, seed=0, nominal=8, numeric=3):
    """Well-separated groups, and each row's group."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(groups, size=rows)
    columns = {}
    for column in range(nominal):
        codes = rng.permutation(max(groups, 4))[labels]
        noisy = np.where(rng.random(rows) < 0.15, rng.integers(max(groups, 4), size=rows), codes)
        columns[f"n{column}"] = np.char.add("v", noisy.astype(str))
    for column in range(numeric):
        columns[f"x{column}"] = 10 * rng.permutation(groups)[labels] + rng.normal(size=rows)
    return pd.DataFrame(columns), labels


def run_python(code, *arguments, **options):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=240, **options)
    assert done.returncode == 0, done.stderr
    return done


class Sample(NamedTuple):
    cells: object
    kind: str
    words: str  # a pattern that some group's description has
    stream: dict | None  # the options that a stream needs; None if it cannot have the kind


def kinds_of_column(rows=450):
    """Each row's group of three, and columns of many kinds in which those groups show."""
    rng = np.random.default_rng(0)
    labels = rng.integers(3, size=rows)
    topics = [
        "parcel courier late track depot",
        "login reset code email lock",
        "bill fee card tax vat",
    ]

    def drawn(count):
        return [rng.choice(topics[g].split(), count, replace=False).tolist() for g in labels]

    weeks = pd.Timestamp("2025-01-06") + pd.to_timedelta(rng.integers(30, size=rows) * 7, "D")
    days = np.where(labels == 1, rng.integers(5, 7, rows), rng.integers(5, size=rows))
    hours = (np.array([0, 14, 8])[labels] + rng.normal(0, 0.7, rows)) % 24
    moments = (weeks + pd.to_timedelta(days * 24 + hours, "h")).round("s")
    answers = np.array(["Never", "Rarely", "Sometimes", "Often", "Always"])
    steps = 2 * labels + (rng.random(rows) < 0.03) * np.where(labels == 2, -1, 1)
    grades = pd.Categorical.from_codes(steps, list("EDCBA"), ordered=True)
    fillers = map(" ".join, rng.choice(["please", "help", "today", "still", "thanks"], (rows, 3)))
    texts = [f"Hello, the {' and '.join(w)} {f}." for w, f in zip(drawn(3), fillers, strict=True)]
    amounts = rng.random((rows, 3)) + 5 * np.eye(3)[labels]
    parts = [
        [{"item": item, "kg": g * 5 + rng.normal()} for item in items[: rng.integers(2, 4)]]
        for g, items in zip(labels, drawn(3), strict=True)
    ]
    bags = [dict(zip("abc", each, strict=True)) for each in amounts.tolist()]
    return labels, {
        "hours": Sample(moments, "date", "v: weekends, around 14:00", {}),
        "clock": Sample(moments.strftime("%H:%M"), "clock", "v: around 00:00", {"clock": "v"}),
        "scale": Sample(answers[steps], "ordinal", r"v (Often or )?Always \d+%", None),
        "ordered": Sample(grades, "ordinal", r"v (B or )?A \d+%", {}),
        "listed": Sample(
            [";".join(w) for w in drawn(3)], "sets", r"v: .*parcel \d+%", {"sets": "v"}
        ),
        "lists": Sample(drawn(3), "sets", "login", {}),
        "bags": Sample([dict.fromkeys(w, 2) for w in drawn(3)], "sets", "login", {"sets": "v"}),
        "amounts": Sample(list(map(Counter, bags)), "sets", r"a \(much\) 100%", {}),
        "text": Sample(texts, "text", r"v: .*courier \d+%", {"text": "v"}),
        "parts": Sample(parts, "parts", "v.item: .*parcel|mean kg", {}),
    }


def embeddings(rows, topics=3, length=96, seed=0):
    """Vectors that scatter about a few directions, which no seed changes; and each one's topic."""
    centres = np.random.default_rng(topics).standard_normal((topics, length))
    rng = np.random.default_rng([seed, rows])
    labels = rng.permutation(rows) % topics
    return (centres[labels] + rng.standard_normal((rows, length))).astype(np.float32), labels
