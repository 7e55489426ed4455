"""The concepts near rows, and how much each should count."""

from typing import NamedTuple

import numpy as np

from cobweb.engine.arrays import longest, take
from cobweb.engine.row_buffer import RowBuffer
from cobweb.kernel.jit.structs import Pinned, directly
from cobweb.kernel.kriging import (
    KrigingResult,
    KrigingScratch,
    Neighbours,
    NeighbourTargets,
    gather_neighbours,
    krige_row,
    krige_rows,
)
from cobweb.kernel.layout import MISSING, NONE, Floats, Ints, Rows, Store
from cobweb.kernel.metric import PackedMetric
from cobweb.kernel.neighbours import NeighbourSearch, RequiredFeature, new_neighbour_search


class KNNQuery(NamedTuple):
    """What to look for, and how hard."""

    metric: PackedMetric
    feature: int  # that the concepts must have, or NONE
    position: int  # NONE if it is counted
    neighbours: int
    effort: int  # concepts to measure, unless more are needed to find enough
    only_leaves: bool = False  # and then there is no kriging


def near(store: Store, knn: KNNQuery, rows: Rows) -> Neighbours:
    """The concepts nearest to each row."""
    found = _new_neighbours(knn, len(rows.numbers))
    batch = Pinned((take(rows, np.arange(len(rows.numbers))), np.empty(0, np.int64)))
    search = _new_search(store, knn, longest(rows))
    gather_neighbours(Pinned((store, search, found)), batch)
    return found


def kriging_weights(found: Neighbours, noise: float, targets: NeighbourTargets) -> KrigingResult:
    """The kriging weights of each row's neighbours, and the variance of its error."""
    result = _new_result(*found.found.shape)
    contiguous = NeighbourTargets(*map(np.ascontiguousarray, targets))
    krige_rows(found.correlations, found.unknown, noise, contiguous, result)
    return result


class OneRowKriging:
    """Finds and weighs the neighbours of one row after another, in buffers that it keeps.

    For a counted feature, `amounts` has each of these slots' weighted share and trend. For a
    number there are no slots, and it has the trend of each channel that has one.
    """

    def __init__(
        self, store: Store, knn: KNNQuery, slots: list[int], trended: Ints, cells: int
    ) -> None:
        place_of = np.full(max(slots, default=MISSING) + 1, NONE)
        place_of[slots] = np.arange(len(slots))
        self.amounts = np.empty(len(slots) or len(trended))
        scratch = KrigingScratch(
            targets=NeighbourTargets(*np.zeros((3, 1, knn.neighbours))),
            result=_new_result(1, knn.neighbours),
            place_of=place_of,
            trended=place_of[trended] if slots else np.arange(len(trended)),
            counts=np.empty((knn.neighbours, len(self.amounts))),
            amounts=self.amounts,
        )
        neighbours = _new_neighbours(knn, 1)
        self.neighbours = neighbours
        self.found = neighbours.found[0]  # by neighbour
        self.rows = scratch.targets.rows  # [1, neighbour]: those that have the feature
        self.weights = scratch.result.weights[0]
        self._pinned = Pinned((store, _new_search(store, knn, cells), neighbours, scratch))

    def ask(self, row: RowBuffer, noise: float) -> float:
        """Fill `found`, `weights` and `amounts`, and return the row's `Neighbours.unknown`."""
        krige = directly(krige_row, type(self._pinned), type(row.batch), float)
        return krige(self._pinned, row.batch, noise)


def _new_search(store: Store, knn: KNNQuery, cells: int) -> NeighbourSearch:
    common = np.flatnonzero(store.slot_feature[: store.dense.shape[1]] == knn.feature)
    required = RequiredFeature(knn.feature, knn.position, common[common > MISSING], knn.only_leaves)
    return new_neighbour_search(store, knn.metric, required, cells, knn.neighbours, knn.effort)


def _new_neighbours(knn: KNNQuery, rows: int) -> Neighbours:
    most = knn.neighbours
    channels, axes = knn.metric.slopes.shape
    compared = 0 if knn.only_leaves else most
    return Neighbours(
        found=np.empty((rows, most), np.int64),
        distances=np.empty((rows, most)),
        correlations=np.zeros((rows, compared, compared)),
        rises=np.empty((rows, most, channels)),
        unknown=np.empty(rows),
        gaps=np.empty((most, axes)),
    )


def _new_result(rows: int, neighbours: int) -> KrigingResult:
    factor: Floats = np.empty((neighbours + 3, neighbours))
    return KrigingResult(np.empty((rows, neighbours)), np.empty(rows), factor)
