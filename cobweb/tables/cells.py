"""One column's cells as its table holds them, before any kind has read them."""

import datetime as dt
import reprlib
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cobweb.engine import Floats, Ints
from cobweb.engine.arrays import gathered, owners_of
from cobweb.errors import CellError
from cobweb.parse.dates import zone_offset, zone_offsets
from cobweb.support.locks import cached
from cobweb.support.validation import MAX_MAGNITUDE
from cobweb.tables.arrow import contiguous, is_date, is_number_list, is_text, lacks
from cobweb.values import UnusableError, Value, cell_value, key_of, value_under

ColumnPath = tuple[Any, ...]  # a column's name in its table, then any keys within its cells


class Coded(NamedTuple):
    """A dictionary-encoded column: a list of values, and each cell's index into it.

    A code of -1, or a value of None, means that the cell is missing.
    """

    values: Sequence[Any]
    codes: Ints

    def counts(self) -> Ints:
        """How many cells have each of the values."""
        return np.bincount(self.codes + np.int64(1), minlength=len(self.values) + 1)[1:]


class Listed(NamedTuple):
    """A column in which a cell has any number of values. An *entry* is one value of one cell."""

    values: Sequence[Any]
    codes: Ints  # by entry
    places: Ints  # by entry: its cell, ascending
    is_known: NDArray[np.bool]  # by cell
    is_ordinary: NDArray[np.bool] | None = None  # by entry: whether the word is surely no name

    @classmethod
    def of(cls, distinct: Sequence[Iterable[Any] | None], codes: Ints) -> "Listed":
        """Build one from the values of each distinct cell, and which of those each cell is."""
        numbering: dict[Hashable, int] = {}
        lists = [
            [numbering.setdefault(key_of(value), len(numbering)) for value in cell or ()]
            for cell in distinct
        ]
        # Missing cells take an empty list, which is added after the others.
        list_starts = np.cumsum([0, *map(len, lists), 0])
        starts, entries = gathered(list_starts, np.where(codes < 0, len(lists), codes))
        flat = np.fromiter(chain.from_iterable(lists), np.int64)
        is_known = np.array([*(cell is not None for cell in distinct), False])[codes]
        return cls(list(map(value_under, numbering)), flat[entries], owners_of(starts), is_known)


def dotted(path: ColumnPath) -> Hashable:
    """The name of the column at this path, such as "address.city"."""
    name: Hashable = path[0] if len(path) == 1 else ".".join(map(str, path))
    return name


class Cells(ABC):
    """One column of a table.

    `coded` gives the values of any column. `numbers`, `seconds` and `text` are quicker forms, which
    are None unless the cells' type gives them.
    """

    is_categorical = False
    is_whole = False  # its type is one of integers
    is_duration = False  # its `numbers` are seconds
    parent: Hashable = None  # the column of parts that these cells sum up

    def __init__(self, path: ColumnPath, rows: Ints | None = None) -> None:
        self.path = path
        self.name = dotted(path)
        self.rows = rows  # of a column that only some rows have, ascending

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def __getitem__(self, place: int) -> Any:
        """One cell, as it is held."""

    @abstractmethod
    def _head(self, length: int, rows: Ints | None) -> "Cells":
        """The first `length` cells, which lie in these rows."""

    @abstractmethod
    def _distinct(self) -> Coded:
        """The distinct cells, as they are held."""

    @cached
    def numbers(self) -> Floats | None:
        """The cells as floats, with NaN where one is missing."""
        return None

    @cached
    def seconds(self) -> Floats | None:
        """The cells as seconds since 1970, with NaN where one is missing."""
        return None

    @cached
    def text(self) -> pa.Array | None:
        """The cells as an Arrow array of strings."""
        return None

    @cached
    def counts(self) -> list[int]:
        """How many cells have each of the distinct values."""
        return list(self.coded.counts().tolist())

    @cached
    def coded(self) -> Coded:
        """The distinct values, as built-in types. Text comes in order of first appearance."""
        cells, codes = self._distinct()
        if self.text is not None:
            return Coded(cells, codes)
        values = []
        for code, cell in enumerate(cells):
            try:
                values.append(cell_value(cell))
            except UnusableError as reason:
                self.refuse(int(np.argmax(codes == code)), str(reason))
        return Coded(values, codes)

    def at(self, places: Ints) -> list[Any]:
        """The cells at these indices, as they are held."""
        return [self[place] for place in places.tolist()]

    def first_value(self) -> Value | None:
        """The first of the distinct values that is not missing."""
        return next((value for value in self.coded.values if value is not None), None)

    def first_cell(self) -> Any:
        """The cell that has the `first_value`, as it is held."""
        if self.text is not None:
            return self.first_value()
        values, codes = self.coded
        code = next((code for code, value in enumerate(values) if value is not None), None)
        return None if code is None else self[int(np.argmax(codes == code))]

    def may_hold_lists(self) -> bool:
        """Whether it is worth looking for lists of mappings, held as such or as JSON."""
        return False

    def ordered_levels(self) -> Sequence[Any]:
        """All the categories of an ordered categorical type."""
        return ()

    def zone_offsets(self) -> Floats | float:
        """How far ahead of UTC the clock of each date is, in seconds."""
        if self.text is not None:
            return zone_offsets(self.text)
        return np.array([*map(zone_offset, self.coded.values), 0.0])[self.coded.codes]

    def head(self, length: int) -> "Cells":
        """The cells that lie in the table's first rows."""
        rows = None if self.rows is None else self.rows[self.rows < length]
        length = length if rows is None else len(rows)
        if length >= len(self):
            return self
        head = self._head(length, rows)
        if "coded" in vars(self) and self.text is not None:  # which need not be coded again
            codes = self.coded.codes[:length]
            head.coded = Coded(self.coded.values[: codes.max(initial=-1) + 1], codes)
        return head

    def refuse(self, place: int, reason: str) -> NoReturn:
        """Raise a `CellError` that blames this cell."""
        cell = self[place]
        shown = repr(cell[:60]) if type(cell) is str else reprlib.repr(cell)
        row = place if self.rows is None else int(self.rows[place])
        raise CellError(self.name, row, shown, reason) from None

    def refuse_value(self, code: int, reason: str) -> NoReturn:
        """Blame the first cell that has this one of the values in `coded`."""
        self.refuse(int(np.argmax(self.coded.codes == code)), reason)


class ArrowCells(Cells):
    """Cells in an Arrow array."""

    def __init__(self, path: ColumnPath, array: pa.Array, rows: Ints | None = None) -> None:
        super().__init__(path, rows)
        self.array = array
        self.is_categorical = pa.types.is_dictionary(array.type)
        self.is_whole = pa.types.is_integer(array.type)
        self.is_duration = pa.types.is_duration(array.type)

    def __len__(self) -> int:
        return len(self.array)

    def __getitem__(self, place: int) -> Any:
        try:
            return _in_microseconds(self.array[place : place + 1])[0].as_py()
        except OverflowError:  # a date that Python cannot hold
            return self.array[place : place + 1].cast(pa.string())[0].as_py()

    def at(self, places: Ints) -> list[Any]:
        return list(_in_microseconds(self.array.take(places)).to_pylist())

    def _head(self, length: int, rows: Ints | None) -> Cells:
        return ArrowCells(self.path, self.array[:length], rows)

    @cached
    def numbers(self) -> Floats | None:
        if self.is_duration:
            return _floats(_in_microseconds(self.array).cast(pa.int64())) / 1e6
        is_numeric = self.is_whole or pa.types.is_floating(self.array.type)
        return _floats(self.array) if is_numeric else None

    @cached
    def seconds(self) -> Floats | None:
        dtype = self.array.type
        if not is_date(dtype):
            return None
        moments = self.array.cast(pa.timestamp("us", getattr(dtype, "tz", None)), safe=False)
        return _floats(moments.cast(pa.int64())) / 1e6

    def may_hold_lists(self) -> bool:
        if self.text is not None:
            return not lacks(self.text, b"[") and not lacks(self.text, b"{")
        dtype = self.array.type
        return bool(dtype.num_fields) and not (pa.types.is_map(dtype) or is_number_list(dtype))

    def ordered_levels(self) -> Sequence[Any]:
        is_ordered = self.is_categorical and self.array.type.ordered
        return list(contiguous(self.array).dictionary.to_pylist()) if is_ordered else ()

    def zone_offsets(self) -> Floats | float:
        if self.seconds is None:
            return super().zone_offsets()
        if not getattr(self.array.type, "tz", None):
            return 0.0
        local = pc.local_timestamp(_in_microseconds(self.array)).cast(pa.int64())
        return np.round(_floats(local) / 1e6 - self.seconds)

    @cached
    def text(self) -> pa.Array | None:
        return contiguous(self.array) if is_text(self.array.type) else None

    def _distinct(self) -> Coded:
        array = _in_microseconds(self.array) if self.text is None else self.text
        try:
            coded = contiguous(array.dictionary_encode())
        except pa.ArrowNotImplementedError:  # lists, or cells of mixed types
            return ObjectCells(self.path, array.to_pylist())._distinct()
        codes = coded.indices
        if codes.null_count or codes.type != pa.int32():
            codes = codes.cast(pa.int32()).fill_null(-1)
        try:
            values = coded.dictionary.to_pylist()
        except OverflowError:  # a date that Python cannot hold
            values = coded.dictionary.cast(pa.string()).to_pylist()
        distinct = Coded(values, codes.to_numpy())
        return _without_unused(distinct) if self.is_categorical else distinct


class ObjectCells(Cells):
    """Cells in a list of Python objects."""

    def __init__(self, path: ColumnPath, cells: list[Any], rows: Ints | None = None) -> None:
        super().__init__(path, rows)
        self._cells = cells

    def __len__(self) -> int:
        return len(self._cells)

    def __getitem__(self, place: int) -> Any:
        return self._cells[place]

    def _head(self, length: int, rows: Ints | None) -> Cells:
        return ObjectCells(self.path, self._cells[:length], rows)

    def may_hold_lists(self) -> bool:
        if any(issubclass(cell_type, list | tuple | np.ndarray) for cell_type in self.types):
            return True
        return str in self.types and any(
            type(cell) is str and cell[:2] == "[{" for cell in self._cells
        )

    @cached
    def types(self) -> set[type]:
        return set(map(type, self._cells)) - {type(None)}

    @cached
    def numbers(self) -> Floats | None:
        if any(issubclass(cell_type, dt.timedelta) for cell_type in self.types):
            others = (cell for cell in self._cells if not isinstance(cell, dt.timedelta))
            with suppress(UnusableError):
                self.is_duration = all(cell_value(cell) is None for cell in others)
            if self.is_duration:
                return np.array([_in_seconds(cell) for cell in self._cells])
        with suppress(OverflowError):
            if self.types and self.types <= {int, float}:
                return np.array(self._cells, float)
        return None

    def _distinct(self) -> Coded:
        keys: list[Any] = self._cells
        # Only some types are safe to share by equality: 1 == True, and a list has no hash.
        if not self.types <= {str, int, float}:
            keys = [
                key_of(cell) if type(cell) in (str, bool) or cell is None else place
                for place, cell in enumerate(keys)
            ]
        cell_by_key = dict(zip(keys, self._cells, strict=True))
        codes = dict(zip(cell_by_key, range(len(cell_by_key)), strict=True))
        return Coded(list(cell_by_key.values()), np.array([codes[key] for key in keys], np.int64))


class CategoricalCells(Cells):
    """The cells of a pandas categorical."""

    is_categorical = True

    def __init__(self, path: ColumnPath, categories: Coded, is_ordered: bool) -> None:
        super().__init__(path)
        self._categories = categories
        self._is_ordered = is_ordered

    def ordered_levels(self) -> Sequence[Any]:
        return self._categories.values if self._is_ordered else ()

    def __len__(self) -> int:
        return len(self._categories.codes)

    def __getitem__(self, place: int) -> Any:
        code = self._categories.codes[place]
        return None if code < 0 else self._categories.values[code]

    def _head(self, length: int, rows: Ints | None) -> Cells:
        labels, codes = self._categories
        return CategoricalCells(self.path, Coded(labels, codes[:length]), self._is_ordered)

    def _distinct(self) -> Coded:
        return _without_unused(self._categories)


def _in_seconds(cell: Any) -> float:
    return cell.total_seconds() if isinstance(cell, dt.timedelta) else np.nan


def _floats(array: pa.Array) -> Floats:
    return np.asarray(array.to_numpy(zero_copy_only=False), float)


def _in_microseconds(array: pa.Array) -> pa.Array:
    """An array with any times cut to microseconds, since Python's have no nanoseconds."""
    if pa.types.is_timestamp(array.type):
        return array.cast(pa.timestamp("us", array.type.tz), safe=False)
    if pa.types.is_duration(array.type) or pa.types.is_time64(array.type):
        coarser = pa.duration("us") if pa.types.is_duration(array.type) else pa.time64("us")
        return array.cast(coarser, safe=False)
    return array


def _without_unused(coded: Coded) -> Coded:
    """Drop the categories that no row has."""
    used = np.zeros(len(coded.values) + 1, bool)  # the last takes the code -1
    used[coded.codes] = True
    if used[:-1].all():
        return coded
    codes = np.append(np.cumsum(used[:-1]) - 1, -1)[coded.codes]
    return Coded([coded.values[code] for code in np.flatnonzero(used[:-1]).tolist()], codes)


class SparseCells(Cells):
    """The rows of a wide scipy matrix, as one column of bags."""

    def __init__(self, path: ColumnPath, matrix: Any) -> None:
        super().__init__(path)
        matrix = matrix.tocsr().astype(float, copy=True)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        self._matrix = matrix
        self.amounts = matrix.data
        places = owners_of(matrix.indptr)
        is_usable = np.abs(matrix.data) <= MAX_MAGNITUDE
        if not is_usable.all():
            self.refuse(int(places[is_usable.argmin()]), "has a number that is NaN or too large")
        used, codes = np.unique(matrix.indices, return_inverse=True)
        self.listed = Listed(used.tolist(), codes, places, np.ones(len(self), bool))

    def __len__(self) -> int:
        return int(self._matrix.shape[0])

    def __getitem__(self, place: int) -> Any:
        row = self._matrix[[place]]
        return dict(zip(row.indices.tolist(), row.data.tolist(), strict=True))

    def dense(self) -> Floats:
        return np.asarray(self._matrix.toarray())

    def first_value(self) -> None:
        return None

    def first_cell(self) -> Any:
        return self[0] if len(self) else None

    def _head(self, length: int, rows: Ints | None) -> Cells:
        return SparseCells(self.path, self._matrix[:length])

    def _distinct(self) -> Coded:
        return Coded([self[place] for place in range(len(self))], np.arange(len(self)))
