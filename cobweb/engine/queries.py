"""Where rows go in a tree, what lies near them, and how surprising their cells are."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cobweb.engine import neighbours
from cobweb.engine.accessors import Accessors
from cobweb.engine.arrays import longest
from cobweb.engine.parallel import for_each_block
from cobweb.engine.paths import Path, Tracer
from cobweb.engine.row_buffer import RowBuffer
from cobweb.kernel import classify, surprise
from cobweb.kernel.kriging import Neighbours
from cobweb.kernel.layout import HIGHEST, LOWEST, MEAN, NONE, ROOT, Floats, Ints, Rows
from cobweb.kernel.likelihood import (
    LEAST_APART,
    LEAST_CHANCE,
    MAX_SQUARED_DEVIATION,
    LikelihoodTerms,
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


class FeatureTerms(NamedTuple):
    weight: float
    values: int
    size_position: int  # of the number of values in a cell, if it can have several; else -1
    position: int  # -1 if it is counted
    twin_position: int  # -1 if it has no twin


class Queries:
    """Asks one tree."""

    def __init__(self, hierarchy: Accessors, features: Callable[[], list[FeatureTerms]]) -> None:
        self._hierarchy = hierarchy
        self._features = features
        self._evidence: LikelihoodTerms | None = None
        self._scaled_at = NONE

    def features_changed(self) -> None:
        self._evidence = None

    def evidence(self) -> LikelihoodTerms:
        """How each feature counts when classifying."""
        rescaled_at = self._hierarchy.state["rescaled_at"][0]
        if self._evidence is None:
            self._evidence = self._unscaled_evidence()
            self._scaled_at = NONE
        if rescaled_at == self._scaled_at:
            return self._evidence
        # A constant has no spread to measure by, so its own size stands in.
        size = np.abs(self._hierarchy.origins + self._hierarchy.moments(ROOT)[MEAN])
        unit = np.sqrt(self._hierarchy.precisions)
        unit = np.where(unit > 0, unit, 1 / np.where(size > 1e-100, size, 1))
        self._evidence = self._evidence._replace(number_unit=unit / CLASSIFYING_FLOOR)
        self._scaled_at = rescaled_at
        return self._evidence

    def _unscaled_evidence(self) -> LikelihoodTerms:
        hierarchy = self._hierarchy
        weights, values, sizes, positions, transformed_features = np.array(
            self._features() or [FeatureTerms(0, 0, -1, -1, -1)], float
        ).T
        source = np.arange(len(hierarchy.origins))
        source[transformed_features[transformed_features >= 0].astype(int)] = positions[
            transformed_features >= 0
        ]
        absence = np.zeros(len(hierarchy.origins))
        absence[sizes[sizes >= 0].astype(int)] = weights[sizes >= 0]
        return LikelihoodTerms(
            column_weight=weights.copy(),
            column_base=1 / (values + 1),
            number_weight=hierarchy.number_weights,
            absence_weight=absence,
            source=source,
            number_unit=np.ones(len(source)),
            ranges=hierarchy.store.scales[LOWEST : HIGHEST + 1],  # a view, which stays current
        )

    def path(self, row: RowBuffer, is_latest: bool = False) -> Path:
        """Through the likeliest children or, for the row that was learned last, to its leaf."""
        hierarchy = self._hierarchy
        evidence = self.evidence()
        tracer: Tracer | None = hierarchy.bound.get(Tracer)
        if tracer is None or not tracer.suits(row):
            tracer = hierarchy.bound[Tracer] = Tracer(hierarchy.store, evidence, row)
        return tracer.path(row, evidence, is_latest)

    def leaves(self, rows: Rows) -> Ints:
        """The id at the end of each row's `path`."""
        store = self._hierarchy.store
        evidence = self.evidence()
        leaves = np.empty(len(rows.numbers), np.int64)

        def task(part: Rows, block: slice) -> None:
            beliefs = new_beliefs(store, longest(part), classify.CLASSIFYING_BELIEFS)
            report = classify.new_path_report(self._hierarchy.height)
            classify.classify_rows(store, evidence, beliefs, report, part, leaves[block])

        for_each_block(rows, CELLS_PER_BLOCK, task)
        return leaves

    def near(self, knn: neighbours.KNNQuery, rows: Rows) -> Neighbours:
        return neighbours.near(self._hierarchy.store, knn, rows)

    def lone_poll(
        self, knn: neighbours.KNNQuery, slots: list[int], trended: Ints, cells: int
    ) -> neighbours.OneRowKriging:
        """It is good only while the hierarchy's `bound` things are."""
        return neighbours.OneRowKriging(self._hierarchy.store, knn, slots, trended, cells)

    def surprises(self, rows: Rows, receive: Callable[[slice, Rows, Floats, Floats], None]) -> None:
        """Hand `receive` each block's rows, and bits in the shapes of their slots and numbers."""
        store = self._hierarchy.store
        evidence = self._mixture_evidence()
        evidence = evidence._replace(ranges=np.full_like(evidence.ranges, np.inf) * [[-1], [1]])

        def task(part: Rows, block: slice) -> None:
            by_slot = np.zeros(len(part.slots))
            by_number = np.zeros(part.numbers.shape)
            workspace = surprise.new_surprise_scratch(store, longest(part))
            surprise.surprise(store, evidence, workspace, part, by_slot, by_number)
            receive(block, part, by_slot, by_number)

        for_each_block(rows, CELLS_PER_BLOCK, task)

    def _mixture_evidence(self) -> LikelihoodTerms:
        """Weights that average 1, so that tempering goes by the number of values."""
        evidence = self.evidence()
        least_weight = 1e-100  # a carried cell is judged by the others, but has no say on them
        weights = evidence.column_weight
        mean = weights[weights > 0].mean() if weights.any() else 1.0
        return LikelihoodTerms(
            column_weight=np.maximum(weights / mean, least_weight),
            column_base=evidence.column_base,
            number_weight=np.maximum(evidence.number_weight / mean, least_weight),
            absence_weight=evidence.absence_weight / mean,
            number_unit=evidence.number_unit * CLASSIFYING_FLOOR / MIXTURE_FLOOR,
            source=evidence.source,
            ranges=evidence.ranges,
        )
