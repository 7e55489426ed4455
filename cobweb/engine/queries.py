"""Where rows go in a tree, what lies near them, and how surprising their cells are."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cobweb.engine import nearby
from cobweb.engine.arrays import longest
from cobweb.engine.lone import LoneRow
from cobweb.engine.parallel import for_each_block
from cobweb.engine.paths import Path, Tracer
from cobweb.engine.reading import Readable
from cobweb.kernel import classify, surprise
from cobweb.kernel.layout import (
    HIGHEST,
    LOWEST,
    MEAN,
    NONE,
    ROOT,
    Floats,
    Ints,
    Rows,
)
from cobweb.kernel.likelihood import (
    LEAST_APART,
    LEAST_CHANCE,
    MAX_SQUARED_DEVIATION,
    Evidence,
    new_beliefs,
)
from cobweb.kernel.polling import Near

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
        self._evidence: Evidence | None = None
        self._scaled_at = NONE

    def features_changed(self) -> None:
        self._evidence = None

    def evidence(self) -> Evidence:
        """How each feature counts when classifying."""
        rescaled_at = self._hierarchy.state["rescaled_at"][0]
        if self._evidence is None:
            self._evidence, self._scaled_at = self._unscaled_evidence(), NONE
        if rescaled_at == self._scaled_at:
            return self._evidence
        # A constant has no spread to measure by, so its own size stands in.
        size = np.abs(self._hierarchy.origins + self._hierarchy.moments(ROOT)[MEAN])
        unit = np.sqrt(self._hierarchy.precisions)
        unit = np.where(unit > 0, unit, 1 / np.where(size > 1e-100, size, 1))
        self._evidence = self._evidence._replace(number_unit=unit / CLASSIFYING_FLOOR)
        self._scaled_at = rescaled_at
        return self._evidence

    def _unscaled_evidence(self) -> Evidence:
        hierarchy = self._hierarchy
        weights, values, sizes, positions, twins = np.array(
            self._features() or [FeatureTerms(0, 0, -1, -1, -1)], float
        ).T
        source = np.arange(len(hierarchy.origins))
        source[twins[twins >= 0].astype(int)] = positions[twins >= 0]
        absence = np.zeros(len(hierarchy.origins))
        absence[sizes[sizes >= 0].astype(int)] = weights[sizes >= 0]
        return Evidence(
            column_weight=weights.copy(),
            column_base=1 / (values + 1),
            number_weight=hierarchy.number_weights,
            absence_weight=absence,
            source=source,
            number_unit=np.ones(len(source)),
            ranges=hierarchy.store.scales[LOWEST : HIGHEST + 1],  # a view, which stays current
        )

    def path(self, row: LoneRow, is_latest: bool = False) -> Path:
        """Through the likeliest children or, for the row that was learned last, to its leaf."""
        hierarchy, evidence = self._hierarchy, self.evidence()
        tracer: Tracer | None = hierarchy.bound.get(Tracer)
        if tracer is None or not tracer.suits(row):
            tracer = hierarchy.bound[Tracer] = Tracer(hierarchy.store, evidence, row)
        return tracer.path(row, evidence, is_latest)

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

    def near(self, quest: nearby.Quest, rows: Rows) -> Near:
        return nearby.near(self._hierarchy.store, quest, rows)

    def lone_poll(
        self, quest: nearby.Quest, slots: list[int], trended: Ints, cells: int
    ) -> nearby.LonePoll:
        """It is good only while the hierarchy's `bound` things are."""
        return nearby.LonePoll(self._hierarchy.store, quest, slots, trended, cells)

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
