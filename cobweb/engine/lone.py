"""One row at a time, in buffers that are used again."""

import functools
import struct
from collections.abc import Callable

import numpy as np

from cobweb.kernel.compiler.pinning import Pinned
from cobweb.kernel.layout import Rows


class LoneRow:
    """`batch` has the latest row that was put here, and a place for its leaf's id."""

    def __init__(self) -> None:
        self.cells = 0  # no row so far has had more slots
        self._width = -1

    def put(self, slots: list[int], numbers: list[float]) -> "LoneRow":
        if len(slots) > self.cells or len(numbers) != self._width:
            self._make_room(max(len(slots), self.cells), len(numbers))
        self._starts[1] = len(slots)
        _packer(len(slots), "i")(self._slots, 0, *slots)
        if numbers:
            _packer(len(numbers), "d")(self._numbers, 0, *numbers)
        return self

    def take(self, rows: Rows) -> "LoneRow":
        return self.put(rows.slots.tolist(), rows.numbers[0].tolist())

    @property
    def rows(self) -> Rows:
        """A view, which lasts until the next row comes."""
        starts, slots, numbers = self.batch.contents[0]
        return Rows(starts, slots[: self._starts[1]], numbers)

    def _make_room(self, cells: int, width: int) -> None:
        rows = Rows(np.zeros(2, np.int64), np.zeros(cells, np.int32), np.zeros((1, width)))
        batch = Pinned((rows, np.zeros(1, np.int64)))
        views = rows.starts.data, rows.slots.data, rows.numbers[0].data
        self.batch, (self._starts, self._slots, self._numbers) = batch, views
        self.cells, self._width = cells, width


@functools.lru_cache(maxsize=1024)
def _packer(length: int, code: str) -> Callable[..., None]:
    return struct.Struct(f"{length}{code}").pack_into
