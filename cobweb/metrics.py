"""The category utility of any partition of a table."""

from collections.abc import Iterable, Sequence
from math import comb
from typing import Any

import numpy as np

from cobweb.engine import Ints, Summaries
from cobweb.engine.arrays import (
    concatenated,
    pooled,
    ranges_of,
    summaries_of_rows,
    variances_of,
)
from cobweb.engine.flat_tree import FlatTree
from cobweb.errors import CobwebError
from cobweb.learning.ingest import whole_table
from cobweb.model import Model
from cobweb.schema.options import Options
from cobweb.tables.frames import Table
from cobweb.values import UnusableError, key_of, plain


def category_utility(
    table: Table, labels: Iterable[Any], objective: str = "guesses", **options: Any
) -> float:
    """How much knowing a row's label tells about its values.

    `options` are those of `ConceptTree`. The "guesses" form is divided by the number of labels;
    "information" is in undivided bits.

    >>> table = [{"colour": c, "size": s} for c, s in zip("rrbb", "sssl")]
    >>> category_utility(table, [0, 0, 1, 1])
    0.3125
    """
    schema, table = whole_table(table, Options.checked(objective=objective, **options))
    model = Model(schema)
    codes = _numbered(labels)
    if len(codes) != len(table):
        raise CobwebError(f"there are {len(codes)} labels for {len(table)} rows")
    rows = model.encode_to_learn(table)

    # The partition becomes a tree of one level, which the kernel scores like any other.
    groups = int(codes.max()) + 1
    origins = np.nanmin(rows.numbers, axis=0)
    children = pooled(summaries_of_rows(rows, origins), codes, groups)
    root = pooled(children, np.zeros(groups, np.int64), 1)
    uncounted = Summaries(
        root.sizes, root.starts * 0, root.slots[:0], root.counts[:0], root.moments
    )
    ids = np.arange(groups + 1)
    summaries = concatenated([uncounted, children])
    scales = origins, variances_of(rows), ranges_of(rows), np.full((3, len(origins)), np.inf)
    model.hierarchy.restore(FlatTree(ids, ids * 0, summaries, *scales, len(ids)))
    return max(0.0, model.hierarchy.root_gain()) / (groups if objective == "guesses" else 1)


def _numbered(labels: Iterable[Any]) -> Ints:
    numbers: dict[Any, int] = {}
    codes = []
    for row, label in enumerate(labels.to_pylist() if hasattr(labels, "to_pylist") else labels):
        try:
            value = plain(label)
        except UnusableError as reason:
            raise CobwebError(f"the label of row {row}, {label!r}, {reason}") from None
        if value is None:
            raise CobwebError(f"the label of row {row} is missing")
        codes.append(numbers.setdefault(key_of(value), len(numbers)))
    return np.array(codes, np.int64)


# How well groups agree with a label, from a table of counts: [group, class].

Counts = Sequence[Sequence[int]]


def adjusted_rand_index(counts: Counts) -> float:
    """Agreement on which pairs of rows belong together: 1 is perfect, and 0 is chance."""
    both = _pairs(count for group in counts for count in group)
    by_group = _pairs(map(sum, counts))
    by_class = _pairs(map(sum, zip(*counts, strict=True)))
    every = _pairs([sum(map(sum, counts))])
    # Multiplied through by `every`, so that the sums stay exact integers.
    chance = by_group * by_class
    room = (by_group + by_class) * every - 2 * chance
    return 2 * (both * every - chance) / room if room else 1.0


def purity(counts: Counts) -> float:
    """The share of rows that have their group's commonest class."""
    return sum(map(max, counts)) / sum(map(sum, counts))


def baseline_purity(counts: Counts) -> float:
    """The share of the commonest class, which is the purity of no grouping at all."""
    return purity([list(map(sum, zip(*counts, strict=True)))])


def _pairs(sizes: Iterable[int]) -> int:
    return sum(comb(size, 2) for size in sizes)
