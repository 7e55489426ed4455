"""What a tree holds.

An *index* is a concept's place in the arrays, and lasts only until the tree changes. Its *id* is
what users see.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cobweb.engine.arrays import evenly, starts_of
from cobweb.kernel import concepts, forget, likelihood, summaries
from cobweb.kernel.layout import (
    HIGHEST,
    KNOWN,
    LEAST_GAP,
    LOWEST,
    MISSING,
    NONE,
    ORIGIN,
    PRECISION,
    REFIT_AT,
    ROOT,
    TRACE,
    VARIANCE,
    WEIGHT,
    Floats,
    Ints,
    Store,
    Summaries,
)

Indexes = int | list[int] | Ints


class Accessors:
    """The methods of `Hierarchy` that only read."""

    store: Store  # for the engine alone
    state: dict[str, Sequence[int]]  # views of its fields, which are quicker to read than records
    _counts: Sequence[float]  # likewise, the concepts' rows
    bound: dict[type, Any]  # things that hold the store's arrays; emptied when those are replaced
    recent: Ints  # a ring of the leaves of a window's rows; ROOT where there is no row
    weight_position = NONE  # of the number that is a row's weight
    erased: int  # the `forgotten` rows when their traces were last erased
    rounding: dict[
        int, float
    ]  # by position: the error that forgetting may have left in a leaf's M2

    def __len__(self) -> int:
        return self.state["concepts"][0]

    @property
    def rows(self) -> int:
        return int(self._counts[ROOT])

    @property
    def learned(self) -> int:
        """All the rows that ever were, the forgotten ones too."""
        return int(self._counts[ROOT]) + self.state["forgotten"][0]

    @property
    def forgotten(self) -> int:
        """The rows that have been taken out, or have left a window."""
        return self.state["forgotten"][0]

    @property
    def revision(self) -> int:
        """A number that rises with every row that is learned or forgotten."""
        return 2 * self.learned - self.rows

    @property
    def height(self) -> int:
        return int(self.store.concepts["height"][ROOT])

    @property
    def next_id(self) -> int:
        return self.state["next_id"][0]

    @property
    def index_limit(self) -> int:
        """A number that every index is below."""
        return self.state["concepts_used"][0]

    # By numeric feature. There may be more of them than the schema has, of weight 0.

    @property
    def origins(self) -> Floats:
        """What the means in any moments are measured from."""
        return np.array(self.store.scales[ORIGIN])

    @property
    def variances(self) -> Floats:
        return np.array(self.store.scales[VARIANCE])

    @property
    def precisions(self) -> Floats:
        """1 / (acuity² · variance), or 0 for a constant."""
        return np.array(self.store.scales[PRECISION])

    @property
    def ranges(self) -> Floats:
        """[lowest | highest, feature], not measured from the origin."""
        return np.array(self.store.scales[LOWEST : HIGHEST + 1])

    @property
    def bounds(self) -> Floats:
        """Where numbers are clipped when classifying, which is just outside the ranges."""
        bounds = self.ranges
        likelihood.write_bounds(self.store, bounds)
        return bounds

    @property
    def reviews(self) -> Floats:
        """When to refit: [LEAST_GAP | LAST_VARIANCE | REFIT_AT, feature], as in `Store.scales`."""
        return np.array(self.store.scales[LEAST_GAP : REFIT_AT + 1])

    @property
    def refit_at(self) -> Floats:
        """The number of known cells at which each feature is next refitted."""
        return np.array(self.store.scales[REFIT_AT])

    @property
    def number_weights(self) -> Floats:
        """Their say in classifying, of which a row's own weight has none."""
        weights = self.store.scales[WEIGHT]
        is_row_weight = np.arange(len(weights)) == self.weight_position
        return np.where((weights == TRACE) | is_row_weight, 0, weights)

    # By concept. Each takes one index or an array of them, and those typed Any answer in kind.

    def ids(self, indexes: Indexes) -> Any:
        return self.store.concepts["id"][indexes]

    def sizes(self, indexes: Indexes) -> Any:
        """Rows, as floats."""
        return self.store.concepts["count"][indexes]

    def parents(self, indexes: Indexes) -> Any:
        """Indexes; NONE for the root."""
        return self.store.concepts["parent"][indexes]

    def heights(self, indexes: Indexes) -> Any:
        """Steps down to the deepest leaf."""
        return self.store.concepts["height"][indexes]

    def moments(self, indexes: Indexes) -> Floats:
        return np.array(self.store.moments[indexes])

    def moments_at(self, indexes: Ints, position: int) -> Floats:
        return self.store.moments[indexes, :, position]

    def largest_first(self, indexes: Ints) -> Ints:
        """Sort concepts by size. Ties go by id, because loading a tree changes its indexes."""
        return indexes[np.lexsort((self.ids(indexes), -self.sizes(indexes)))]

    def every_id(self) -> Ints:
        """All the concepts' ids, in ascending order."""
        ids = self.store.concepts["id"][: self.index_limit]
        return np.sort(ids[ids != NONE])

    def slot_features(self, slots: Ints) -> Ints:
        """The index of each slot's feature, for values never seen too; -1 for a missing value."""
        return np.where(slots > MISSING, self.store.slot_feature[np.maximum(slots, 0)], -1 - slots)

    def has_learned(self, feature: int, position: int) -> bool:
        """Whether any row has a value for a feature. Its position is -1 unless it is numeric."""
        if position >= 0:
            return bool(self.store.moments[ROOT, KNOWN, position])
        return feature in self.store.slot_feature[self.summaries(np.array([ROOT])).slots]

    def index_of(self, concept_id: int) -> int:
        """Where the concept with this id is, or NONE."""
        store = self.store
        index = int(store.by_id[concept_id % len(store.by_id)])
        while index != NONE and store.concepts["id"][index] != concept_id:
            index = int(store.concepts["next_by_id"][index])
        return index

    def children(self, index: int) -> list[int]:
        """The indexes of a concept's children, by ascending id."""
        nodes = self.store.concepts
        found = []
        child = int(nodes["first_child"][index])
        while child != NONE:
            found.append(child)
            child = int(nodes["next_sibling"][child])
        return sorted(found, key=nodes["id"].__getitem__)

    def preorder(self) -> Ints:
        order = np.empty(len(self), np.int64)
        concepts.preorder(self.store, order)
        return order

    def leaves(self) -> Ints:
        order = self.preorder()[1:]
        return np.extract(self.store.concepts["first_child"][order] == NONE, order)

    def holders(self, slots: Ints, numbers: Floats, most: int | None = None) -> Ints:
        """The leaves that may have these values, and these numbers by position. NaN is any."""
        found = np.empty(most or len(self), np.int64)
        return found[: forget.find_holders(self.store, slots.astype(np.int64), numbers, found)]

    def window_places(self) -> Ints:
        """The places in `recent` that have a row, the oldest first."""
        places = np.roll(np.arange(len(self.recent)), -self.learned)
        return np.compress(self.recent[places] != ROOT, places)

    def window_leaves(self) -> Ints:
        """The leaf of each of a window's rows, the oldest first."""
        ids = self.store.concepts["id"][: self.index_limit]
        by_id = np.argsort(ids)
        places = np.searchsorted(ids, self.recent[self.window_places()], sorter=by_id)
        return np.asarray(by_id[places])

    def sample(self, most: int, top: int = ROOT) -> Ints:
        """The leaves of at most this many of a concept's rows, evenly spread."""
        places = evenly(int(self.sizes(top)), most)
        concepts.find_rows(self.store, int(top), places)
        return places

    def summaries(self, indexes: Ints, needed: Ints | None = None) -> Summaries:
        """A copy of some concepts' statistics. Any slots but the `needed` ones may be left out."""
        nodes = self.store.concepts[indexes]
        n_dense = np.count_nonzero(nodes["dense"] != NONE)
        most = nodes["size"].sum() + n_dense * self.store.dense.shape[1]
        if needed is not None and len(needed) * len(indexes) < most:
            return self._summaries_with(indexes, needed)
        starts = np.zeros(len(indexes) + 1, np.int64)
        slots = np.empty(most, np.int32)
        counts = np.empty(most, np.int64)
        summaries.write_counts(self.store, indexes, starts, slots, counts)
        listed = slice(starts[-1])
        sizes = nodes["count"].copy()
        return Summaries(sizes, starts, slots[listed], counts[listed], self.store.moments[indexes])

    def _summaries_with(self, indexes: Ints, slots: Ints) -> Summaries:
        counts = np.empty((len(indexes), len(slots)), np.int64)
        summaries.write_counts_of(self.store, indexes, slots, counts)
        owners, places = np.nonzero(counts)
        return Summaries(
            self.store.concepts["count"][indexes],
            starts_of(owners, len(indexes)),
            slots[places].astype(np.int32),
            counts[owners, places],
            self.store.moments[indexes],
        )

    def terms(self, indexes: Ints) -> Floats:
        """Each concept's score: its rows times its expected guesses, or minus its entropy."""
        scores = np.empty(len(indexes))
        summaries.write_scores(self.store, indexes, scores)
        return scores

    def cells(self, indexes: Ints) -> Floats:
        """Each concept's known cells, weighted."""
        store = self.store
        known = store.moments[indexes, KNOWN] @ store.scales[WEIGHT]
        return np.asarray(store.concepts["cells"][indexes] + known)

    def root_gain(self) -> float:
        """The utility of the root's partition, before dividing by the number of children."""
        scores = self.terms(np.array([ROOT, *self.children(ROOT)]))
        return float(scores[1:].sum() - scores[0]) / self.rows
