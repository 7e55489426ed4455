"""Where rows go in a tree, what lies near them, and how surprising their cells are."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cobweb.engine.arrays import longest
from cobweb.engine.parallel import for_each_block
from cobweb.engine.reading import Readable
from cobweb.kernel import classify, nearest, surprise
from cobweb.kernel.layout import (
    HIGHEST,
    HOLE,
    LOWEST,
    MEAN,
    NONE,
    ROOT,
    Floats,
    Ints,
    Records,
    Rows,
)
from cobweb.kernel.likelihood import (
    LEAST_APART,
    LEAST_CHANCE,
    MAX_SQUARED_DEVIATION,
    Evidence,
    new_beliefs,
)

# Floors on a number's spread, as shares of acuity · scale.
CLASSIFYING_FLOOR = 0.01
MIXTURE_FLOOR = 0.3
CELLS_PER_BLOCK = 1 << 14

SMOOTHING = {  # what the page needs in order to classify as the kernel does
    "priorRows": classify.PRIOR_ROWS,
    "tied": classify.TIED,
    "leastChance": LEAST_CHANCE,
    "leastApart": LEAST_APART,
    "maxDeviation": MAX_SQUARED_DEVIATION,
}


class Path(NamedTuple):
    """One row's way down. Most are never looked at, so the levels are unpacked on demand."""

    ids: tuple[int, ...]
    ends: list[int]
    ranked: bytes
    values_used: int

    def levels(self) -> list[tuple[list[int], list[float]]]:
        """For each id but the last: its children, the likeliest first, and their log2 joints."""
        ranked: Records = np.frombuffer(self.ranked, classify.RANKED)
        levels = np.split(ranked, self.ends[1:-1])
        return [(level["id"].tolist(), level["joint"].tolist()) for level in levels]


class FeatureTerms(NamedTuple):
    weight: float
    values: int
    size_position: int  # of the number of values in a cell, if it can have several; else -1
    position: int  # -1 if it is counted
    twin_position: int  # -1 if it has no twin


class Queries:
    """Asks one tree."""

    def __init__(self, hierarchy: Readable, features: Callable[[], list[FeatureTerms]]) -> None:
        self._hierarchy, self._features = hierarchy, features
        self._evidence: tuple[int, Evidence] | None = None
        self._beliefs = new_beliefs(hierarchy.store, 0, classify.CLASSIFYING_BELIEFS)
        self._report = classify.new_report(0)

    def features_changed(self) -> None:
        self._evidence = None

    def evidence(self) -> Evidence:
        """How each feature counts when classifying."""
        hierarchy = self._hierarchy
        rescaled_at = int(hierarchy.store.state["rescaled_at"][0])
        if self._evidence is None or self._evidence[0] != rescaled_at:
            weights, values, sizes, positions, twins = np.array(
                self._features() or [FeatureTerms(0, 0, -1, -1, -1)], float
            ).T
            source = np.arange(len(hierarchy.origins))
            source[twins[twins >= 0].astype(int)] = positions[twins >= 0]
            absence = np.zeros(len(hierarchy.origins))
            absence[sizes[sizes >= 0].astype(int)] = weights[sizes >= 0]
            # A constant has no spread to measure by, so its own size stands in.
            size = np.abs(hierarchy.origins + hierarchy.moments(ROOT)[MEAN])
            unit = np.sqrt(hierarchy.precisions)
            unit = np.where(unit > 0, unit, 1 / np.where(size > 1e-100, size, 1))
            evidence = Evidence(
                column_weight=weights.copy(),
                column_base=1 / (values + 1),
                number_weight=hierarchy.number_weights,
                absence_weight=absence,
                source=source,
                number_unit=unit / CLASSIFYING_FLOOR,
                ranges=hierarchy.store.scales[LOWEST : HIGHEST + 1],  # a view, which stays current
            )
            self._evidence = rescaled_at, evidence
        return self._evidence[1]

    def path(self, row: Rows, leaf: int = NONE) -> Path:
        """One row's path to the leaf at this index or else through the likeliest children."""
        store, beliefs, cells = self._hierarchy.store, self._beliefs, longest(row)
        if (
            cells >= len(beliefs.probe.slots)
            or len(store.slot_weight) > len(beliefs.probe.cell_of)
            or store.scales.shape[1] != len(beliefs.numbers)
        ):
            cells = max(cells, len(beliefs.probe.slots) - 1)
            self._beliefs = beliefs = new_beliefs(store, cells, classify.CLASSIFYING_BELIEFS)
        if self._hierarchy.height >= len(self._report.path):
            self._report = classify.new_report(self._hierarchy.height)
        report = self._report
        levels, used = classify.classify_row(store, self.evidence(), beliefs, report, row, leaf)
        ids, ends = report.path[: levels + 1].tolist(), report.ends[: levels + 1].tolist()
        return Path(tuple(ids), ends, report.ranked[: ends[-1]].tobytes(), used)

    def leaves(self, rows: Rows) -> Ints:
        """The id at the end of each row's `path`."""
        store, evidence = self._hierarchy.store, self.evidence()
        leaves = np.empty(len(rows.numbers), np.int64)

        def task(part: Rows, block: slice) -> None:
            beliefs = new_beliefs(store, longest(part), classify.CLASSIFYING_BELIEFS)
            report = classify.new_report(self._hierarchy.height)
            classify.classify_rows(store, evidence, beliefs, report, part, leaves[block])

        for_each_block(rows, CELLS_PER_BLOCK, task)
        return leaves

    def nearest(
        self,
        rows: Rows,
        cell_weights: Floats,
        ruler: nearest.Ruler,
        feature: tuple[int, int],
        most: int,
        only_leaves: bool,
    ) -> Ints:
        """[row, rank]: the concepts that have a feature, given as its index and position; or NONE.

        `rows.numbers` has the rows' places on the ruler.
        """
        store, found = self._hierarchy.store, np.full((len(rows.numbers), most), NONE)
        common = np.flatnonzero(store.slot_feature[: store.dense.shape[1]] == feature[0])
        search = nearest.new_search(store, longest(rows), most)
        wanted = nearest.Wanted(*feature, common[common > HOLE], only_leaves)
        nearest.find_nearest(store, ruler, wanted, search, rows, cell_weights, found)
        return found

    def surprises(self, rows: Rows, receive: Callable[[slice, Rows, Floats, Floats], None]) -> None:
        """Hand `receive` each block's rows, and bits in the shapes of their slots and numbers."""
        store, evidence = self._hierarchy.store, self._mixture_evidence()
        evidence = evidence._replace(ranges=np.full_like(evidence.ranges, np.inf) * [[-1], [1]])

        def task(part: Rows, block: slice) -> None:
            by_slot, by_number = np.zeros(len(part.slots)), np.zeros(part.numbers.shape)
            workspace = surprise.new_mixture(store, longest(part))
            surprise.surprise(store, evidence, workspace, part, by_slot, by_number)
            receive(block, part, by_slot, by_number)

        for_each_block(rows, CELLS_PER_BLOCK, task)

    def _mixture_evidence(self) -> Evidence:
        """Weights that average 1, so that tempering goes by the number of values."""
        evidence = self.evidence()
        least_weight = 1e-100  # a carried cell is judged by the others, but has no say on them
        weights = evidence.column_weight
        mean = weights[weights > 0].mean() if weights.any() else 1.0
        return Evidence(
            column_weight=np.maximum(weights / mean, least_weight),
            column_base=evidence.column_base,
            number_weight=np.maximum(evidence.number_weight / mean, least_weight),
            absence_weight=evidence.absence_weight / mean,
            number_unit=evidence.number_unit * CLASSIFYING_FLOOR / MIXTURE_FLOOR,
            source=evidence.source,
            ranges=evidence.ranges,
        )
