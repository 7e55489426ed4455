"""One row at a time, in buffers that are used again."""

import functools
import struct
from collections.abc import Callable

import numpy as np

from cobweb.kernel.jit.structs import Pinned
from cobweb.kernel.layout import Rows


class RowBuffer:
    """`batch` has the latest row that was put here, and a place for its leaf's id."""

    def __init__(self) -> None:
        self.cells = 0  # no row so far has had more slots
        self._length = -1  # the latest row's slots
        self._width = -1  # and its numbers

    def put(self, slots: list[int], numbers: list[float]) -> "RowBuffer":
        """Hold a row, in place of the last."""
        if len(slots) != self._length or len(numbers) != self._width:
            self._resize(len(slots), len(numbers))
        self._pack(*numbers, *slots)
        return self

    def take(self, rows: Rows) -> "RowBuffer":
        """Hold the only row of `rows`."""
        return self.put(rows.slots.tolist(), rows.numbers[0].tolist())

    @property
    def rows(self) -> Rows:
        """A view of the row, which lasts until the next comes."""
        starts, slots, numbers = self.batch.contents[0]
        return Rows(starts, slots[: self._starts[1]], numbers)

    def _resize(self, length: int, width: int) -> None:
        if length > self.cells or width != self._width:
            self._make_room(max(length, self.cells), width)
        self._length = -1  # in case Ctrl-C comes now
        self._pack = functools.partial(_packer(width, length), self._bytes, 0)
        self._starts[1] = length
        self._length = length

    def _make_room(self, cells: int, width: int) -> None:
        """Allocate one block for the numbers and the slots, so that one call fills both."""
        block = np.zeros(8 * width + 4 * cells, np.uint8)
        numbers = block[: 8 * width].view(float)
        slots = block[8 * width :].view(np.int32)
        rows = Rows(np.zeros(2, np.int64), slots, numbers[None])
        self.batch = Pinned((rows, np.zeros(1, np.int64)))
        self._starts = rows.starts.data
        self._bytes = block.data
        self.cells = cells
        self._width = width


@functools.lru_cache(maxsize=1024)
def _packer(numbers: int, slots: int) -> Callable[..., None]:
    return struct.Struct(f"{numbers}d{slots}i").pack_into
