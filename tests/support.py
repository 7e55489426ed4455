"""What many tests share."""

import subprocess
import sys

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
    return tree._model.hierarchy.height


def frame(name, seed=None):
    """A bundled table, shuffled if given a seed."""
    table = pd.DataFrame(datasets.load(name))
    return table if seed is None else table.sample(frac=1, random_state=seed, ignore_index=True)


def planted(rows, groups, seed=0, nominal=8, numeric=3):
    """Well-separated groups, and each row's group."""
    rng = np.random.default_rng(seed)
    labels, columns = rng.integers(groups, size=rows), {}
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
