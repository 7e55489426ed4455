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
    LEAST_CHANCE,
    LEAST_POINT_MASS,
    MAX_SQUARED_DEVIATION,
    LikelihoodTerms,
    new_distributions,
)

# Floors on a number's spread, as shares of acuity · scale.
CLASSIFYING_FLOOR = 0.01
SURPRISE_FLOOR = 0.3
CELLS_PER_BLOCK = 1 << 14

SMOOTHING = {  # what the page needs in order to classify as the kernel does
    "priorRows": classify.PRIOR_ROWS,
    "tied": classify.TIED,
    "leastChance": LEAST_CHANCE,
    "leastPointMass": LEAST_POINT_MASS,
    "maxDeviation": MAX_SQUARED_DEVIATION,
}


class FeatureTerms(NamedTuple):
    """What a likelihood needs to know of one feature."""

    weight: float
    values: int
    size_position: int  # of the number of values in a cell, if it can have several; else -1
    position: int  # -1 if it is counted
    transformed_position: int  # -1 if it has no transformed feature


class Queries:
    """Answers questions about rows, for one tree."""

    def __init__(self, hierarchy: Accessors, features: Callable[[], list[FeatureTerms]]) -> None:
        self._hierarchy = hierarchy
        self._features = features
        self._terms: LikelihoodTerms | None = None
        self._scaled_at = NONE

    def features_changed(self) -> None:
        self._terms = None

    def evidence(self) -> LikelihoodTerms:
        """How each feature counts when classifying."""
        rescaled_at = self._hierarchy.state["rescaled_at"][0]
        if self._terms is None:
            self._terms = self._unscaled_terms()
            self._scaled_at = NONE
        if rescaled_at == self._scaled_at:
            return self._terms
        # A constant has no spread to measure by, so its own size stands in.
        size = np.abs(self._hierarchy.origins + self._hierarchy.moments(ROOT)[MEAN])
        unit = np.sqrt(self._hierarchy.precisions)
        unit = np.where(unit > 0, unit, 1 / np.where(size > 1e-100, size, 1))
        self._terms = self._terms._replace(number_unit=unit / CLASSIFYING_FLOOR)
        self._scaled_at = rescaled_at
        return self._terms

    def _unscaled_terms(self) -> LikelihoodTerms:
        hierarchy = self._hierarchy
        features = np.array(self._features() or [FeatureTerms(0, 0, -1, -1, -1)], float)
        weights, values, size_positions, positions, transformed_positions = features.T
        is_transformed = transformed_positions >= 0
        source = np.arange(len(hierarchy.origins))
        source[transformed_positions[is_transformed].astype(int)] = positions[is_transformed]
        is_set = size_positions >= 0
        absence = np.zeros(len(hierarchy.origins))
        absence[size_positions[is_set].astype(int)] = weights[is_set]
        return LikelihoodTerms(
            column_weight=weights.copy(),
            column_base=1 / (values + 1),
            number_weight=hierarchy.number_weights,
            absence_weight=absence,
            source=source,
            number_unit=np.ones(len(source)),
            ranges=hierarchy.store.scales[LOWEST : HIGHEST + 1],  # a view, which stays current
            row_weight=np.full(int(hierarchy.weight_position != NONE), hierarchy.weight_position),
        )

    def path(self, row: RowBuffer, via: int = ROOT) -> Path:
        """A row's path to the concept at the index `via`, and on through the likeliest children."""
        hierarchy = self._hierarchy
        terms = self.evidence()
        tracer: Tracer | None = hierarchy.bound.get(Tracer)
        while tracer is None or (path := tracer.path(row, terms, via)) is None:
            tracer = Tracer(hierarchy.store, terms, row)
            hierarchy.bound[Tracer] = tracer
        return path

    def leaves(self, rows: Rows, vias: Ints | None = None) -> Ints:
        """The id at the end of each row's `path`."""
        store = self._hierarchy.store
        terms = self.evidence()
        leaves = np.empty(len(rows.numbers), np.int64)
        through = np.full(len(leaves), ROOT) if vias is None else vias

        def task(part: Rows, block: slice) -> None:
            dists = new_distributions(store, longest(part), classify.CLASSIFYING_DISTRIBUTIONS)
            report = classify.new_path_report(self._hierarchy.height)
            classify.classify_rows(store, terms, dists, report, part, through[block], leaves[block])

        for_each_block(rows, CELLS_PER_BLOCK, task)
        return leaves

    def near(self, knn: neighbours.KNNQuery, rows: Rows) -> Neighbours:
        return neighbours.near(self._hierarchy.store, knn, rows)

    def one_row_kriging(
        self, knn: neighbours.KNNQuery, slots: list[int], trended: Ints, cells: int
    ) -> neighbours.OneRowKriging:
        """A predictor of one row at a time, good only while the hierarchy's `bound` things are."""
        return neighbours.OneRowKriging(self._hierarchy.store, knn, slots, trended, cells)

    def surprises(self, rows: Rows, receive: Callable[[slice, Rows, Floats, Floats], None]) -> None:
        """Hand `receive` each block's rows, and bits in the shapes of their slots and numbers."""
        store = self._hierarchy.store
        terms = self._surprise_terms()
        unbounded = np.full_like(terms.ranges, np.inf)
        unbounded[0] = -np.inf
        terms = terms._replace(ranges=unbounded)

        def task(part: Rows, block: slice) -> None:
            by_slot = np.zeros(len(part.slots))
            by_number = np.zeros(part.numbers.shape)
            scratch = surprise.new_surprise_scratch(store, longest(part))
            surprise.surprise(store, terms, scratch, part, by_slot, by_number)
            receive(block, part, by_slot, by_number)

        for_each_block(rows, CELLS_PER_BLOCK, task)

    def _surprise_terms(self) -> LikelihoodTerms:
        """The terms with weights that average 1, so that tempering goes by the number of values."""
        terms = self.evidence()
        least_weight = 1e-100  # a carried cell is judged by the others, but has no say on them
        weights = terms.column_weight
        mean = weights[weights > 0].mean() if weights.any() else 1.0
        return LikelihoodTerms(
            column_weight=np.maximum(weights / mean, least_weight),
            column_base=terms.column_base,
            number_weight=np.maximum(terms.number_weight / mean, least_weight),
            absence_weight=terms.absence_weight / mean,
            number_unit=terms.number_unit * CLASSIFYING_FLOOR / SURPRISE_FLOOR,
            source=terms.source,
            ranges=terms.ranges,
            row_weight=terms.row_weight,
        )
