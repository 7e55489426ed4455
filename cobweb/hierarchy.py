"""Driving the kernel: giving it memory, and tidying the tree when it stops for that."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from cobweb import storage
from cobweb.kernel import balance, concepts, fold, learn, refine, room, summaries
from cobweb.kernel.layout import (
    NONE,
    PRECISION,
    ROOT,
    VARIANCE,
    Floats,
    Ints,
    Rows,
    Store,
    Summaries,
)
from cobweb.kernel.moments import LEAST_VARIANCE
from cobweb.kernel.operators import new_work

# A new population starts as a few rows, which lose little by being folded away but lie far from
# their neighbours. So this share of the fringe, the most distant, is folded last.
SPARED_SHARE = 0.1
FIRST_ROWS = 1 << 15  # room is made for this many at once; their tree tells what the rest need


class Hierarchy:
    """One tree in the kernel's arrays. Between calls it is valid, balanced and under its cap."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.cap = int(store.state["max_concepts"][0])
        self._expected_rows = 0  # when the rows in hand have been learned
        self.work = new_work(0, len(store.slot_weight))

    def __len__(self) -> int:
        return int(self.store.state["concepts"][0])

    @property
    def rows(self) -> int:
        return int(self.store.concepts["count"][ROOT])

    @property
    def height(self) -> int:
        return int(self.store.concepts["height"][ROOT])

    def index_of(self, concept_id: int) -> int:
        """Where the concept with this id is, or NONE."""
        store = self.store
        index = int(store.by_id[concept_id % len(store.by_id)])
        while index != NONE and store.concepts["id"][index] != concept_id:
            index = int(store.concepts["next_by_id"][index])
        return index

    def children(self, index: int) -> list[int]:
        """Indexes, by ascending id."""
        nodes, found = self.store.concepts, []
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

    def summaries(self, indexes: Ints) -> Summaries:
        nodes = self.store.concepts[indexes]
        most = (
            nodes["size"].sum()
            + np.count_nonzero(nodes["dense"] != NONE) * self.store.dense.shape[1]
        )
        starts = np.zeros(len(indexes) + 1, np.int64)
        slots, counts = np.empty(most, np.int32), np.empty(most, np.int64)
        summaries.write_counts(self.store, indexes, starts, slots, counts)
        listed, sizes = slice(starts[-1]), nodes["count"].copy()
        return Summaries(sizes, starts, slots[listed], counts[listed], self.store.moments[indexes])

    def terms(self, indexes: Ints) -> Floats:
        terms = np.empty(len(indexes))
        summaries.write_terms(self.store, indexes, terms)
        return terms

    def root_gain(self) -> float:
        """The utility of the root's partition, before dividing by the number of children."""
        terms = self.terms(np.array([ROOT, *self.children(ROOT)]))
        return float(terms[1:].sum() - terms[0]) / self.rows

    def set_variances(self, variances: Floats) -> None:
        scales, state = self.store.scales, self.store.state[0]
        floors = variances * state["acuity"] ** 2
        precisions = (floors > LEAST_VARIANCE) / np.maximum(floors, LEAST_VARIANCE)
        scales[[VARIANCE, PRECISION], : len(floors)] = variances, precisions
        state["rescaled_at"] = state["clock"]

    @contextmanager
    def holding_scales(self, variances: Floats) -> Iterator[None]:
        """Learn by these variances, which are those of all the rows to come."""
        self.set_variances(variances)
        self.store.state["hold_scales"] = True
        try:
            yield
        finally:
            self.store.state["hold_scales"] = False

    def expect(self, rows: int, slots: int) -> None:
        """Prepare for some rows that have this many slots in all."""
        self._expected_rows = self.rows + rows
        if self.rows == 0 and rows > 0:
            first = min(rows, FIRST_ROWS, self.cap)
            self.reserve(first, first // 3, first * slots // rows)

    def learn_rows(self, rows: Rows, cells: int) -> Ints:
        """Learn rows of at most this many slots, and return their leaves' ids."""
        ids = np.empty(len(rows.numbers), np.int64)

        def step(start: int) -> int:
            done = learn.learn_rows(self.store, self.work, rows, ids, start)
            if done > start and len(self) > self.cap:
                self._tidy(keep_top=False)  # which may fold away the latest row's leaf
                ids[done - 1] = self.store.concepts["id"][self.store.state[0]["last_leaf"]]
            return done

        self._drive(len(ids), cells, step)
        return ids

    def learn_summaries(self, given: Summaries) -> None:
        self._drive(
            len(given.sizes),
            int(np.diff(given.starts).max()),
            lambda start: summaries.learn_summaries(self.store, self.work, given, start),
        )

    def redistribute(self, ids: Ints) -> None:
        self._drive(
            len(ids),
            int(self.store.concepts["size"][ROOT]) + self.store.dense.shape[1],
            lambda start: refine.redistribute(self.store, self.work, ids, start),
            keep_top=True,
        )

    def restore(self, ids: Ints, parents: Ints, saved: Summaries) -> None:
        """Build an empty hierarchy from a valid tree in preorder, with counts for its leaves."""
        inner = len(np.unique(parents[1:]))
        spare = 2 * room.table_cost(len(self.store.slot_weight))
        indexes = np.full(len(ids), NONE, np.int64)
        indexes[0], built = ROOT, 0
        self.reserve(len(ids), inner, len(saved.slots) * 5 // 4 + spare)
        while built < len(ids):
            built = summaries.restore(self.store, ids, parents, indexes, saved, built)
            self.reserve(0, 0, spare)

    def reserve(self, new_concepts: int, dense_rows: int, entries: int) -> None:
        # Growing early to the expected size spares copying a large tree, and holding it twice.
        growth = min(max(1.1 * self._expected_rows / max(self.rows, 1), 1.5), 16)
        if self.cap < growth * len(self):
            growth = 1.5
        self.store = storage.with_room(self.store, new_concepts, dense_rows, entries, growth)
        if len(self.store.by_id) < len(self.store.concepts) // 2:
            self._shorten_chains()

    def _shorten_chains(self) -> None:
        chains = np.full(1 << len(self.store.concepts).bit_length() - 1, NONE, np.int32)
        try:
            concepts.rechain(self.store._replace(by_id=chains))
        finally:  # Ctrl-C may come before the kernel has run, or after
            if chains[0] != NONE:
                self.store = self.store._replace(by_id=chains)

    def _drive(
        self, items: int, cells: int, step: Callable[[int], int], keep_top: bool = False
    ) -> None:
        """Call `step` with the number of items done until it has done them all."""
        probe, slots = self.work.probe, len(self.store.slot_weight)
        if cells >= len(probe.slots) or slots > len(probe.cell_of):
            self.work = new_work(max(cells, len(probe.slots) - 1), slots)
        done = 0
        while done < items:
            try:
                done = step(done)
            finally:  # also after Ctrl-C
                self._tidy(keep_top)
            if done < items:
                self._make_headroom()

    def _make_headroom(self) -> None:
        new_concepts, entries = room.headroom(self.store, self.work)
        self.reserve(new_concepts, new_concepts, entries)

    def _tidy(self, keep_top: bool) -> None:
        state = self.store.state
        try:
            while state["too_tall"][0] != NONE:
                self._rebalance(int(state["too_tall"][0]), keep_top)
            if len(self) > self.cap:
                self._fold()
        except KeyboardInterrupt:
            self._tidy(keep_top)
            raise

    def _rebalance(self, top: int, keep_top: bool) -> None:
        if top == ROOT and keep_top:
            top = max(self.children(ROOT), key=self.store.concepts["height"].__getitem__)
        pieces, entries = balance.rebalancing_room(self.store, top)
        self.reserve(pieces, pieces, entries)
        balance.rebalance(self.store, self.work.tally, top)
        if keep_top and self.store.state[0]["too_tall"] == ROOT:
            self.store.state[0]["too_tall"] = NONE

    def _fold(self) -> None:
        # Folding well below the cap spreads the cost of surveying the fringe over many rows.
        target = self.cap - self.cap // 4
        costs = np.full((self.store.state[0]["concepts_used"], 2), np.inf)
        fold.survey_fringe(self.store, self.work, costs)
        distances = np.sort(costs[costs[:, fold.LOSS] < np.inf, fold.DISTANCE])
        far = distances[int(len(distances) * (1 - SPARED_SHARE))]
        while len(self) > target:
            self._make_headroom()
            fold.fold(self.store, self.work, costs, far, target)
