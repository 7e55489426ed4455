"""One row's way down a tree, with the joint classification at each level."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from cobweb.engine.row_buffer import RowBuffer
from cobweb.kernel.classify import CLASSIFYING_DISTRIBUTIONS, RANKED, classify_row, new_path_report
from cobweb.kernel.jit.structs import Pinned, directly
from cobweb.kernel.layout import ROOT, Records, Store
from cobweb.kernel.likelihood import LikelihoodTerms, new_distributions

_SPARE_LEVELS = 8


class Path(NamedTuple):
    """One row's path. Most are never looked at, so the levels are unpacked on demand."""

    ids: tuple[int, ...]
    ends: list[int]
    ranked: bytes
    values_used: int

    def levels(self) -> list[tuple[list[int], list[float]]]:
        """For each id but the last: its children, the likeliest first, and their log2 joints."""
        ranked: Records = np.frombuffer(self.ranked, RANKED)
        levels = np.split(ranked, self.ends[1:])[:-1]
        return [(level["id"].tolist(), level["joint"].tolist()) for level in levels]

    def with_levels(self, levels: Mapping[int, list[tuple[int, float]]]) -> "Path":
        """The same path, with these levels ranked otherwise: each child's id and its joint."""
        ranked = np.frombuffer(self.ranked, RANKED).copy()
        for level, children in levels.items():
            ranked[["id", "joint"]][self.ends[level] : self.ends[level + 1]] = children
        return self._replace(ranked=ranked.tobytes())


class Tracer:
    """The buffers for following rows through one store, which serve row after row."""

    def __init__(self, store: Store, terms: LikelihoodTerms, row: RowBuffer) -> None:
        self._root = store.concepts[ROOT]
        self._cells = row.cells
        self._height = self._root["height"] + _SPARE_LEVELS
        dists = new_distributions(store, row.cells, CLASSIFYING_DISTRIBUTIONS)
        report = new_path_report(int(self._height))
        self._pinned = Pinned((store, terms, dists, report))
        self._ids = report.path.data
        self._ends = report.ends.data
        self._ranked = report.ranked.view(np.uint8).data

    def suits(self, row: RowBuffer) -> bool:
        """Whether the buffers are large enough for this row, and for the tree as it is now."""
        return row.cells <= self._cells and self._root["height"] <= self._height

    def path(self, row: RowBuffer, terms: LikelihoodTerms, via: int) -> Path:
        store, earlier, dists, report = self._pinned.contents
        if terms is not earlier:
            self._pinned = Pinned((store, terms, dists, report))
        classify = directly(classify_row, type(self._pinned), type(row.batch), int)
        levels, used = classify(self._pinned, row.batch, via)
        ids = tuple(self._ids[: levels + 1])
        ends = self._ends[: levels + 1].tolist()
        return Path(ids, ends, self._ranked[: ends[-1] * RANKED.itemsize].tobytes(), used)
