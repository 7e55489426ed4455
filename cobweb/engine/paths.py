"""One row's way down a tree, with the joint classification at each level."""

import struct
from collections.abc import Sequence
from itertools import accumulate, chain
from typing import Self

from cobweb.engine.row_buffer import RowBuffer
from cobweb.kernel.classify import CLASSIFYING_DISTRIBUTIONS, classify_row, new_path_report
from cobweb.kernel.jit.structs import Pinned, directly
from cobweb.kernel.layout import ROOT, Store
from cobweb.kernel.likelihood import LikelihoodTerms, new_distributions

_SPARE_LEVELS = 8
_PAIR = struct.Struct("qq")
_TWO_PAIRS = struct.Struct("qqqq")

Level = tuple[Sequence[int], Sequence[float]]  # children, the likeliest first; their log2 joints


class Path(bytes):
    """One row's path. Most are never looked at, so it is unpacked on demand.

    It is made of pairs of 8-byte words: first the numbers of values used and of levels; then, for
    each concept on the path, its id and the word at which its children start; and then, for each
    of those children, its id and its log2 joint.
    """

    __slots__ = ()

    @classmethod
    def of(cls, ids: Sequence[int], levels: Sequence[Level], values_used: int) -> Self:
        sizes = (2 * len(children) for children, _ in levels)
        starts = accumulate(sizes, initial=2 + 2 * len(ids))
        ranked = list(chain.from_iterable(zip(*level, strict=True) for level in levels))
        pairs = [(values_used, len(levels)), *zip(ids, starts, strict=True), *ranked]
        layout = "qq" * (1 + len(ids)) + "qd" * len(ranked)
        return cls(struct.pack(layout, *chain.from_iterable(pairs)))

    @property
    def values_used(self) -> int:
        return memoryview(self).cast("q")[0]

    @property
    def ids(self) -> tuple[int, ...]:
        words = memoryview(self).cast("q")
        return tuple(words[2 : words[3] : 2])

    def levels(self) -> list[Level]:
        """For each id but the last, its children."""
        return [self.level(depth)[1:] for depth in range(_PAIR.unpack_from(self)[1])]

    def level(self, depth: int) -> tuple[int, tuple[int, ...], tuple[float, ...]]:
        """The number of values used, and one level. A negative depth counts from the end."""
        values_used, n_levels = _PAIR.unpack_from(self)
        _, start, _, end = _TWO_PAIRS.unpack_from(self, _PAIR.size * (1 + depth % n_levels))
        ranked = struct.unpack_from("qd" * ((end - start) // 2), self, 8 * start)
        return values_used, ranked[::2], ranked[1::2]


class Tracer:
    """The buffers for following rows through one store, which serve row after row."""

    def __init__(self, store: Store, terms: LikelihoodTerms, row: RowBuffer) -> None:
        dists = new_distributions(store, row.cells, CLASSIFYING_DISTRIBUTIONS)
        report = new_path_report(int(store.concepts[ROOT]["height"]) + _SPARE_LEVELS)
        self._cells = row.cells
        self._terms = terms
        self._pinned = Pinned((store, terms, dists, report))
        self._classify = directly(classify_row, type(self._pinned), type(row.batch), int)
        self._packed = report.packed.data

    def path(self, row: RowBuffer, terms: LikelihoodTerms, via: int) -> Path | None:
        """None if the buffers are too small for this row, or for the tree as it is now."""
        if row.cells > self._cells:
            return None
        if terms is not self._terms:
            store, _, dists, report = self._pinned.contents
            self._pinned = Pinned((store, terms, dists, report))
            self._terms = terms
        length = self._classify(self._pinned, row.batch, via)
        return Path(self._packed[:length]) if length else None
