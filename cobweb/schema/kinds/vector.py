"""Vectors, such as embeddings, which are compared by direction."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cobweb.schema.context import ColumnContext
from cobweb.schema.kinds.base import Hidden, Kind, Part, Simple
from cobweb.schema.vectors import MAX_AXES, Axes, Directions
from cobweb.support.versions import keys
from cobweb.tables.arrow import is_number_list, lacks
from cobweb.tables.cells import ArrowCells, Cells, ObjectCells
from cobweb.tables.number_lists import NO_LIST, NumberLists, number_lists
from cobweb.values import UnusableError, Value

MAX_LENGTH = 1 << 16
LONG = 16  # numbers; so many in a cell are no list of prices or marks
_JUDGED_CELLS = 200  # that are enough to recognise a column by
_NEARLY_ALL = 0.9


@dataclass(frozen=True)
class Key(Hidden):
    """The number by which a leaf finds its whole vector. It has no say in where rows go."""


@dataclass(frozen=True)
class Axis(Hidden):
    """A vector's coordinate on one of its column's principal axes."""


@dataclass(frozen=True)
class Vector(Kind):
    """Lists of numbers of one length. Its features are a `Key`, and then each `Axis`.

    A kind whose cells only stand for vectors overrides `matrix_of`. If it has more features, they
    come after these, and `read` gives a part for each after the `Directions`.
    """

    heading = "vectors"

    KEYS = keys("length")

    length: int = 0  # until the first cell shows it

    @property
    def parts(self) -> Mapping[str, Simple]:
        axes = {f"axis {axis + 1}": Axis() for axis in range(min(self.length, MAX_AXES))}
        return {"key": Key(), **axes}

    @property
    def shares(self) -> Sequence[float]:
        return [0.0, *Axes.unfitted(self.length).shares]

    def parse(self, value: Value) -> tuple[Any, ...]:
        raise UnusableError("must be read with its column")

    def value_of(self, *predictions: Any) -> Value:
        raise NotImplementedError("a vector is never predicted")

    # Reading

    @classmethod
    def recognise(cls, cells: Cells, context: ColumnContext) -> Self | None:
        """Lists of one length, whose numbers are measures and not the ids of things."""
        if cls is not Vector or not _may_hold_lists(cells, context):
            return None
        numbers, lengths = _early_lists(cells, context)
        lengths = lengths[lengths != 0]
        length = _usual_length(lengths)
        least_share = 0.5 if length >= LONG else _NEARLY_ALL
        if length < 2 or np.mean(lengths == length) < least_share:
            return None
        if numbers.dtype.kind != "f":  # as quantised embeddings are
            return cls() if length >= LONG and (numbers < 0).any() else None
        # Ids become floats in many libraries, and are then padded with NaN.
        numbers = numbers[np.isfinite(numbers)]
        return cls() if ((numbers <= 0) | (numbers % 1 > 0)).any() else None

    def read(self, cells: Cells, context: ColumnContext) -> tuple[Self, Sequence[Part]]:
        matrix, is_known = self.matrix_of(cells, context)
        places = np.flatnonzero(is_known)
        is_finite = np.isfinite(matrix).all(axis=1)
        if not is_finite.all():
            reason = "has a number that is NaN, infinite or missing"
            cells.refuse(int(places[is_finite.argmin()]), _with_advice(reason, context))
        has_direction = matrix.any(axis=1)
        if not has_direction.all():
            reason = "is all zeros, and so has no direction"
            cells.refuse(int(places[has_direction.argmin()]), _with_advice(reason, context))
        return replace(self, length=matrix.shape[1]), [Directions.of(matrix, is_known)]

    def matrix_of(
        self, cells: Cells, context: ColumnContext
    ) -> tuple[NDArray[Any], NDArray[np.bool]]:
        """The vectors as [known cell, dimension], and for each cell whether it is known."""
        numbers, lengths = _lists_in(cells, context)
        is_known = lengths != 0
        length = self.length or _usual_length(lengths[is_known])
        is_wrong = is_known & ((lengths != length) | (lengths < 2) | (lengths > MAX_LENGTH))
        if is_wrong.any():
            place = int(is_wrong.argmax())
            if lengths[place] == NO_LIST:
                reason = "is not a list of numbers"
            elif lengths[place] == length:
                reason = f"is not a list of 2 to {MAX_LENGTH:,} numbers"
            else:
                reason = f"has length {lengths[place]:,}, but the column's vectors have {length:,}"
            cells.refuse(place, _with_advice(reason, context))
        return numbers.reshape(np.count_nonzero(is_known), length), is_known

    # Writing

    def can_fill(self, example: Any) -> bool:
        return False

    def as_arrow(self, parts: Sequence[Any]) -> pa.Array:
        directions: Directions = parts[0]
        starts = np.arange(len(directions.keys) + 1) * self.length
        is_missing = pa.array(np.isnan(directions.keys))
        return pa.LargeListArray.from_arrays(starts, directions.units.ravel(), mask=is_missing)

    # Settings

    def details(self) -> list[str]:
        return [f"{self.length:,} numbers, compared by direction"] if self.length else []

    def agrees_with(self, other: Kind) -> bool:
        if not (isinstance(other, Vector) and super().agrees_with(other)):
            return False
        return self.length == other.length or 0 in (self.length, other.length)

    def __str__(self) -> str:
        return f"{self.name} of length {self.length:,}" if self.length else self.name

    def check_settings(self) -> None:
        super().check_settings()
        if self.length == 1 or not 0 <= self.length <= MAX_LENGTH:
            raise ValueError("the length of a column's vectors is not valid")


def _may_hold_lists(cells: Cells, context: ColumnContext) -> bool:
    """A quick test, which nearly every ordinary column fails."""
    if isinstance(cells, ArrowCells) and cells.text is None:
        return is_number_list(cells.array.type)
    if isinstance(cells, ObjectCells) and cells.types - {str, float}:
        return any(issubclass(each, list | tuple | np.ndarray) for each in cells.types)
    if cells.numbers is not None or (cells.text is not None and lacks(cells.text, b"[")):
        return False
    if not context.infers_from_text(cells):
        return False
    first = next(filter(None, map(context.cleaned, cells.coded.values)), "")
    return str(first).startswith("[")


def _lists_in(cells: Cells, context: ColumnContext) -> NumberLists:
    return number_lists(cells, lambda value: context.cleaned(value) is None)


def _early_lists(cells: Cells, context: ColumnContext) -> NumberLists:
    """Enough lists to judge by. A stream has one, so that it is read alike in any chunks."""
    wanted = _JUDGED_CELLS if context.read_context.infers_from_text or context.is_file else 1
    lists = _lists_in(cells.head(_JUDGED_CELLS), context)
    if np.count_nonzero(lists.lengths) < wanted:
        lists = _lists_in(cells, context)
    lengths = lists.lengths[lists.lengths != 0][:wanted]
    return NumberLists(lists.numbers[: lengths.clip(0).sum()], lengths)


def _usual_length(lengths: NDArray[Any]) -> int:
    return int(np.bincount(lengths[lengths > 0], minlength=1).argmax())


def _with_advice(reason: str, context: ColumnContext) -> str:
    return f"{reason}; {context.advice('vector')}"
