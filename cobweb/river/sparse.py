"""Telling which of a stream's features are zero where they are absent."""

import itertools
import math
from collections import defaultdict
from collections.abc import Collection, Hashable
from numbers import Real
from typing import Any

from cobweb.tables.frames import Row
from cobweb.tables.nested import MIN_BAG_KEYS


def dense_features(rows: list[Row], named: Collection[Hashable]) -> set[Hashable] | None:
    """The features that stay columns, if the others are zero where they are absent. Else None.

    Those others are flags that are only ever 1, or many counts or weights that most rows lack. A
    measurement that is often missing differs in that it is seldom as small as 1, or may be 0.
    """
    cells = defaultdict[Hashable, list[Any]](list)
    for row in rows:
        for name, cell in row.items():
            cells[name].append(cell)
    sparse = {
        name: amounts
        for name, amounts in cells.items()
        if len(amounts) < len(rows) and name not in named and all(map(is_amount, amounts))
        if 2 * len(amounts) <= len(rows) or set(amounts) == {1}
    }
    amounts = sorted(itertools.chain.from_iterable(sparse.values()))
    if len(sparse) < 2 or 2 * len(amounts) > len(sparse) * len(rows):
        return None
    are_flags = set(amounts) == {1}
    is_signed_measure = any(amount < 0 and amount % 1 for amount in amounts)
    are_counts = amounts[len(amounts) // 4] <= 1 and not is_signed_measure
    if are_flags or (are_counts and len(sparse) >= MIN_BAG_KEYS):
        return {*named, *(cells.keys() - sparse.keys())}
    return None


def is_amount(cell: Any) -> bool:
    return isinstance(cell, Real) and 0 < abs(float(cell)) < math.inf
