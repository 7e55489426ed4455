"""The category utility of any partition of a table."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from cobweb.engine import Ints, Summaries
from cobweb.engine.arrays import (
    concatenated,
    longest,
    pooled,
    ranges_of,
    summaries_of_rows,
    variances_of,
)
from cobweb.engine.outline import Outline
from cobweb.errors import CobwebError
from cobweb.learning.rows import whole_table
from cobweb.model import Model
from cobweb.schema.encoding import encode
from cobweb.schema.frames import Table
from cobweb.schema.options import Options
from cobweb.schema.values import UnusableError, key_of, plain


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
    model, codes = Model(schema), _numbered(labels)
    if len(codes) != len(table):
        raise CobwebError(f"there are {len(codes)} labels for {len(table)} rows")
    rows = encode(model.schema, table, learning=True)
    model.widen(longest(rows))

    # The partition becomes a tree of one level, which the kernel scores like any other.
    groups = int(codes.max()) + 1
    origins = np.nanmin(rows.numbers, axis=0)
    children = pooled(summaries_of_rows(rows, origins), codes, groups)
    root = pooled(children, np.zeros(groups, np.int64), 1)
    uncounted = Summaries(
        root.sizes, root.starts * 0, root.slots[:0], root.counts[:0], root.moments
    )
    ids, summaries = np.arange(groups + 1), concatenated([uncounted, children])
    scales = origins, variances_of(rows), ranges_of(rows), np.full((3, len(origins)), np.inf)
    model.hierarchy.restore(Outline(ids, ids * 0, summaries, *scales, len(ids)))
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
