"""Scores for a partition of a table: category utility, and agreement with known labels."""

from collections.abc import Hashable, Iterable, Sequence
from math import comb
from typing import Any

import numpy as np

from cobweb.engine import Ints, Rows, Summaries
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

Contingency = Sequence[Sequence[int]]  # [group, class]: counts of rows


def category_utility(
    table: Table, labels: Iterable[Any], objective: str = "guesses", **options: Any
) -> float:
    """Score a partition of a table by how much a row's label helps to predict its values.

    This is the score that a `ConceptTree` learns by.

    Parameters
    ----------
    table : table
        The rows, in any form that `ConceptTree.fit` takes.
    labels : iterable
        Each row's group, as text, a number, a boolean or a date. No label may be missing.
    objective : {"guesses", "information"}, default="guesses"
        "guesses" is the gain in values guessed correctly, divided by the number of groups.
        "information" is the gain in bits, undivided.
    **options
        Those of `ConceptTree`, such as `weights` and `ignore`.

    Returns
    -------
    float
        At least 0. Higher is better.

    References
    ----------
    Fisher, D. H. (1987). Knowledge acquisition via incremental conceptual clustering. Machine
    Learning, 2, 139-172.

    Examples
    --------
    >>> table = [{"colour": c, "size": s} for c, s in zip("rrbb", "sssl")]
    >>> category_utility(table, [0, 0, 1, 1])
    0.3125
    >>> round(category_utility(table, "aabb", objective="information"), 3)
    1.311
    """
    schema, frame = whole_table(table, Options.checked(objective=objective, **options))
    if schema.options.row_weight is not None:
        raise CobwebError("category utility counts each row once, and so takes no row_weight")
    model = Model(schema)
    codes = _label_codes(labels)
    if len(codes) != len(frame):
        raise CobwebError(f"there are {len(codes)} labels for {len(frame)} rows")
    rows = model.encode_to_learn(frame)

    # As a tree of one level, the partition is scored by the kernel like any other.
    n_groups = int(codes.max()) + 1
    model.hierarchy.restore(_one_level_tree(rows, codes, n_groups))
    gain = max(0.0, model.hierarchy.root_gain())
    return gain / n_groups if objective == "guesses" else gain


def _one_level_tree(rows: Rows, codes: Ints, n_groups: int) -> FlatTree:
    """A root with a leaf for each group."""
    origins = np.nanmin(rows.numbers, axis=0)
    leaves = pooled(summaries_of_rows(rows, origins), codes, n_groups)
    total = pooled(leaves, np.zeros(n_groups, np.int64), 1)
    # A flat tree has value counts for its leaves only.
    root = Summaries(
        total.sizes, np.zeros_like(total.starts), total.slots[:0], total.counts[:0], total.moments
    )
    ids = np.arange(n_groups + 1)
    parents = np.zeros_like(ids)
    summaries = concatenated([root, leaves])
    never_refit = np.full((3, len(origins)), np.inf)
    return FlatTree(
        ids,
        parents,
        summaries,
        origins,
        variances_of(rows.numbers),
        ranges_of(rows),
        never_refit,
        len(ids),
    )


def _label_codes(labels: Iterable[Any]) -> Ints:
    """Number the labels from 0, in the order in which they first appear."""
    if hasattr(labels, "to_pylist"):
        labels = labels.to_pylist()
    code_of: dict[Hashable, int] = {}
    codes = []
    for row, label in enumerate(labels):
        try:
            value = plain(label)
        except UnusableError as reason:
            raise CobwebError(f"the label of row {row}, {label!r}, {reason}") from None
        if value is None:
            raise CobwebError(f"the label of row {row} is missing")
        codes.append(code_of.setdefault(key_of(value), len(code_of)))
    return np.array(codes, np.int64)


def adjusted_rand_index(counts: Contingency) -> float:
    """Agreement on which pairs of rows belong together: 1 is perfect, and 0 is chance.

    Hubert and Arabie (1985).
    """
    group_sizes = [sum(group) for group in counts]
    same_both = _pairs_within(count for group in counts for count in group)
    same_group = _pairs_within(group_sizes)
    same_class = _pairs_within(_class_sizes(counts))
    all_pairs = comb(sum(group_sizes), 2)
    # Multiplied through by 2 * all_pairs, so that the terms stay exact integers.
    index = 2 * same_both * all_pairs
    expected = 2 * same_group * same_class
    maximum = (same_group + same_class) * all_pairs
    if maximum == expected:
        return 1.0
    return (index - expected) / (maximum - expected)


def purity(counts: Contingency) -> float:
    """The share of rows that have their group's commonest class."""
    return sum(map(max, counts)) / sum(map(sum, counts))


def baseline_purity(counts: Contingency) -> float:
    """The share of the commonest class, which is the purity of no grouping at all."""
    return purity([_class_sizes(counts)])


def _class_sizes(counts: Contingency) -> list[int]:
    return [sum(column) for column in zip(*counts, strict=True)]


def _pairs_within(sizes: Iterable[int]) -> int:
    return sum(comb(size, 2) for size in sizes)
