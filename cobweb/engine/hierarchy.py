"""Changing a tree: calling the kernel, and giving it memory or maintenance when it stops."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from cobweb.engine import storage
from cobweb.engine.decisions import Decision, decisions_in
from cobweb.engine.flat_tree import FlatTree
from cobweb.engine.row_buffer import RowBuffer
from cobweb.engine.weights import WeightedAccessors
from cobweb.kernel import (
    agglomerate,
    balance,
    cobweb,
    compress,
    concepts,
    forget,
    refine,
    summaries,
    workspace,
)
from cobweb.kernel.jit.structs import Pinned, directly
from cobweb.kernel.layout import (
    FIRST_CHECKPOINT,
    HIGHEST,
    KNOWN,
    LAST_VARIANCE,
    LEAST_GAP,
    LOWEST,
    M2,
    MAX_NARROW,
    MEAN,
    NONE,
    ORIGIN,
    PRECISION,
    REFIT_AT,
    ROOT,
    STATE,
    VARIANCE,
    Extent,
    Floats,
    Ints,
    Rows,
    Store,
    Summaries,
)
from cobweb.kernel.moments import LEAST_VARIANCE, sum_upward
from cobweb.kernel.workspace import MAX_STEPS, new_workspace

# A new population starts as a few rows, which lose little by being compressed but lie far from
# their neighbours. So this share of the pairs of leaves, the most distant, is compressed last.
SPARED_SHARE = 0.1
FIRST_ROWS = 1 << 15  # room is made for this many at once; their tree tells what the rest need


class Hierarchy(WeightedAccessors):
    """One tree in the kernel's arrays. Between calls it is valid, balanced and under its cap."""

    def __init__(self, store: Store) -> None:
        self.state = {name: store.state[name].data for name in STATE.names or ()}
        self.cap = self.state["max_concepts"][0]
        self.recent = np.zeros(self.state["window"][0], np.int64)
        self.work = new_workspace(0, len(store.slot_weight))
        self.erased = 0
        self.rounding = {}
        self.has_compressed = False
        self._expected_rows = 0  # when the rows in hand have been learned
        self._pinned: cobweb.Learner | None = None
        self._pinned_cells = 0
        self._set_store(store)

    @classmethod
    def new(cls, information: bool, acuity: float, cap: int | None, window: int | None) -> Self:
        """An empty tree."""
        return cls(storage.new_store(information, acuity, cap, window))

    @classmethod
    def like(cls, blank: Store, cap: int | None) -> Self:
        """An empty tree with the slots, weights and scales of an empty store."""
        store = storage.copied(blank)
        store.state["max_concepts"] = cap or storage.NO_CAP
        return cls(store)

    def copy_of_store(self) -> Store:
        return storage.copied(self.store)

    def add_slots(self, known: int, features: list[int], weights: list[float], cells: int) -> None:
        """Add slots after the `known` ones, for rows of about this many cells."""
        self._set_store(storage.with_slots(self.store, known, features, weights, cells))

    def weigh_numbers(self, weights: list[float], are_refitted: list[bool]) -> None:
        """Have a numeric feature for each of these weights. The flags are for the new ones."""
        self._set_store(storage.with_numbers(self.store, weights))
        new = slice(len(weights) - len(are_refitted), len(weights))
        self.store.scales[REFIT_AT, new] = np.where(are_refitted, FIRST_CHECKPOINT, np.inf)
        self.store.scales[[LEAST_GAP, LAST_VARIANCE], new] = np.inf

    def refit_always(self, positions: list[int]) -> None:
        """Stop for refits of these features even if their numbers look ordinary."""
        self.store.scales[LEAST_GAP, positions] = 0

    def weigh_slots(self, slots: list[int], weights: list[float]) -> None:
        """Change some slots' weights, and recompute the sums that depend on them."""
        self.store.slot_weight[slots] = weights
        if self.rows:
            summaries.recompute_sums_of(self.store, self.preorder())

    def awaiting_refit(self) -> Ints:
        """The positions that `learn_rows` stopped for."""
        return np.flatnonzero(self.store.scales[REFIT_AT] == 0)

    def schedule_refits(self, positions: list[int], due: ArrayLike, variances: ArrayLike) -> None:
        """Stop for these features once so many cells are known, or these variances have grown."""
        self.store.scales[REFIT_AT, positions] = due
        self.store.scales[LAST_VARIANCE, positions] = variances
        self.store.state["refitted_at"] = self.learned

    def rewrite_numbers(
        self, positions: list[int], leaves: Ints, moments: Floats, ranges: Floats
    ) -> None:
        """Give the leaves other moments at these positions, and every other concept their sums."""
        all_moments = self.store.moments
        summed = np.zeros((self.index_limit, 3, len(positions)))
        summed[leaves] = moments
        sum_upward(self.store, self.preorder(), summed)
        all_moments[: len(summed), :, positions] = summed
        self.store.scales[ORIGIN, positions] = 0
        self.store.scales[np.ix_([LOWEST, HIGHEST], positions)] = ranges
        variances = self.variances
        overall = all_moments[ROOT][:, positions]
        variances[positions] = overall[M2] / np.maximum(overall[KNOWN], 1)
        self.set_variances(variances)

    def admit_numbers(
        self, positions: Ints, origins: Floats, ranges: Floats, steps: Floats
    ) -> Floats:
        """Widen the scales for summaries that are to come, and return what to add to their means.

        `ranges` is [lowest | highest, position], and `steps` has the least gaps between numbers.
        """
        scales = self.store.scales
        is_new = self.store.moments[ROOT, KNOWN, positions] == 0
        ours = np.where(is_new, origins, scales[ORIGIN, positions])
        scales[ORIGIN, positions] = ours
        ratios = np.array([origins, *ranges]) / np.where(ours, ours, 1)
        is_near = ((ratios >= 0.5) & (ratios <= 2)).all(axis=0)
        # Only within a factor of two is a subtraction exact. Beyond it, no origin is needed.
        self._drop_origins(positions[~is_near])
        scales[LEAST_GAP, positions] = np.minimum(scales[LEAST_GAP, positions], steps)
        lowest, highest = ranges
        joint_lowest = np.fmin(scales[LOWEST, positions], lowest)
        joint_highest = np.fmax(scales[HIGHEST, positions], highest)
        scales[LOWEST, positions] = np.where(is_new, lowest, joint_lowest)
        scales[HIGHEST, positions] = np.where(is_new, highest, joint_highest)
        return np.asarray(origins - scales[ORIGIN, positions])

    def _drop_origins(self, positions: Ints) -> None:
        """Measure these features' means from 0."""
        origins = self.store.scales[ORIGIN]
        moments = self.store.moments[: self.index_limit]
        for position in positions[origins[positions] != 0]:
            is_known = moments[:, KNOWN, position] > 0
            moments[:, MEAN, position] += np.where(is_known, origins[position], 0)
            origins[position] = 0

    def set_variances(self, variances: Floats) -> None:
        """Scale the numbers by these variances, which makes every cached score stale."""
        scales = self.store.scales
        state = self.store.state[0]
        floors = variances * state["acuity"] ** 2
        precisions = np.where(floors > LEAST_VARIANCE, 1 / np.maximum(floors, LEAST_VARIANCE), 0)
        scales[VARIANCE, : len(variances)] = variances
        scales[PRECISION, : len(variances)] = precisions
        state["rescaled_at"] = state["clock"]

    @property
    def is_holding_scales(self) -> bool:
        return bool(self.state["hold_scales"][0])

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
        if window := len(self.recent):
            self._expected_rows = min(self._expected_rows, window)
        if self.rows == 0 and rows > 0:
            first = min(rows, FIRST_ROWS, self.cap)
            self.reserve(Extent(first, first // 3, first // MAX_NARROW, first * slots // rows))

    def learn_rows(self, rows: Rows, cells: int) -> Ints:
        """Learn rows of at most this many slots, and return their leaves' ids.

        This stops short if some columns are `awaiting_refit`.
        """
        ids = np.empty(len(rows.numbers), np.int64)
        batch = Pinned((rows, ids))

        def step(start: int) -> int:
            nonlocal ids
            done = self._learn(batch, cells, start)
            awaits_refit = self.state["refitted_at"][0] == NONE
            if done < len(ids) and len(self) <= self.cap and awaits_refit:
                ids = ids[:done]
                return len(rows.numbers)
            if done > start and len(self) > self.cap:
                self.maintain(keep_top=False)  # which may fuse the latest row's leaf
                ids[done - 1] = self.store.concepts["id"][self.store.state[0]["last_leaf"]]
            return done

        self._run_to_end(len(ids), cells, step)
        return ids

    def learn_buffered(self, row: RowBuffer) -> bool:
        """Learn a row, unless the tree must first have more memory or a refit."""
        try:
            return self._learn(row.batch, row.cells, 0) > 0
        finally:  # also after Ctrl-C
            if self.state["too_tall"][0] != NONE or self.state["concepts"][0] > self.cap:
                self.maintain(keep_top=False)

    def keep_decisions(self) -> None:
        """Record the utilities at each step from now on, for `latest_decisions`."""
        self.work = new_workspace(0, len(self.store.slot_weight), MAX_STEPS)
        self._pinned = None

    def latest_decisions(self) -> list[Decision]:
        """What was compared at each concept as the latest row was learned."""
        return decisions_in(self.work.decisions[: self.work.steps[0]])

    def latest_leaf(self) -> int:
        """The id of the leaf in which the latest row ended."""
        return int(self.ids(self.state["last_leaf"][0]))

    def latest_descent(self) -> tuple[int, bytes]:
        """The index of the latest row's leaf, and its operators as indexes into OPERATOR_NAMES."""
        steps = self._steps
        return self.state["last_leaf"][0], bytes(steps[1 : steps[0] + 1].tolist())

    def learn_summaries(self, given: Summaries) -> None:
        """Learn each summary as one item."""
        self._run_to_end(
            len(given.sizes),
            int(np.diff(given.starts).max()),
            lambda start: summaries.learn_summaries(self.store, self.work, given, start),
        )

    def forget(self, leaf_ids: Ints, rows: Summaries) -> None:
        """Take out rows that these leaves are known to hold."""
        oldest_first = self.window_places()
        self._run_to_end(
            len(leaf_ids),
            self._most_values(),
            lambda start: forget.forget_rows(self.store, self.work, leaf_ids, rows, start),
        )
        to_clear = Counter(leaf_ids.tolist())
        for place in oldest_first[np.isin(self.recent[oldest_first], leaf_ids)].tolist():
            leaf_id = int(self.recent[place])
            if to_clear[leaf_id] > 0:
                to_clear[leaf_id] -= 1
                self.recent[place] = ROOT

    def keep_latest(self, rows: int) -> None:
        """Take out all but so many of a window's rows. It then fills again."""
        places = self.window_places()[:-rows]
        self._run_to_end(
            len(places),
            self._most_values(),
            lambda start: forget.empty_places(self.store, self.work, self.recent, places, start),
        )

    def refresh_variances(self) -> None:
        """Scale the numbers, and watch for their growth, by the rows that there now are."""
        overall = self.store.moments[ROOT]
        variances = overall[M2] / np.maximum(overall[KNOWN], 1)
        self.set_variances(variances)
        watched = self.store.scales[LAST_VARIANCE]
        watched[:] = np.where(watched < np.inf, variances, np.inf)

    def narrow(self, position: int, ends: Floats, least_gap: float, keeps_origin: bool) -> None:
        """Give a number the range and the least gap of the rows that are left."""
        scales = self.store.scales[:, position]
        has_lost_an_end = (scales[[LOWEST, HIGHEST]] != ends).any()
        if has_lost_an_end and scales[LAST_VARIANCE] < np.inf:
            known, _, squares = self.store.moments[ROOT, :, position]
            scales[LAST_VARIANCE] = squares / max(known, 1)
        scales[[LOWEST, HIGHEST]] = ends
        if scales[LEAST_GAP] > 0:
            scales[LEAST_GAP] = least_gap
        if not keeps_origin:
            self._drop_origins(np.array([position]))

    def redistribute(self, ids: Ints) -> None:
        """Take each of these concepts out of the tree, and place it again."""
        self._run_to_end(
            len(ids),
            self._most_values(),
            lambda start: refine.redistribute(self.store, self.work, ids, start),
            keep_top=True,
        )

    def agglomerate(self, index: int) -> None:
        """Pair up a concept's children by category utility, until it has two."""
        subtrees = np.array(self.children(index))
        nearest = np.full(len(subtrees), NONE)
        losses = np.empty((len(subtrees), len(subtrees)))
        self._grow_workspace(0)
        left = len(subtrees)
        while left > 2:
            self.reserve(Extent(left, left, 0, 0))
            self._make_headroom()
            left = agglomerate.agglomerate(self.store, self.work, subtrees, nearest, losses, left)

    def restore(self, flat: FlatTree) -> None:
        """Build an empty hierarchy from a valid flat tree."""
        scales = self.store.scales[:, : len(flat.origins)]
        scales[ORIGIN] = flat.origins
        scales[[LOWEST, HIGHEST]] = flat.ranges
        scales[[LEAST_GAP, LAST_VARIANCE, REFIT_AT]] = flat.reviews
        self.set_variances(flat.variances)
        ids = flat.ids
        parents = flat.parents
        saved = flat.summaries
        inner = len(np.unique(parents[1:]))
        spare = 2 * workspace.table_cost(len(self.store.slot_weight))
        indexes = np.full(len(ids), NONE, np.int64)
        indexes[0] = ROOT
        built = 0
        self.reserve(Extent(len(ids), inner, 1, len(saved.slots) * 5 // 4 + spare))
        while built < len(ids):
            built = summaries.restore(self.store, ids, parents, indexes, saved, built)
            self.reserve(Extent(0, 0, wide_rows=1, entries=spare))
        self.store.state["next_id"] = flat.next_id
        self.store.state["forgotten"] = flat.forgotten
        self.recent[: len(flat.recent)] = flat.recent
        self.erased = flat.erased
        self.rounding = dict(flat.rounding)
        if len(self.recent):  # any of these rows may be the next to be forgotten
            self._grow_workspace(int(np.diff(saved.starts).max()))

    def rehang(self, ids: Ints, parents: Ints, indexes: Ints, dropped: Ints) -> None:
        """Free some inner concepts, and hang the subtrees that this leaves loose from new ones.

        The first three arrays list the root, the new concepts and those subtrees, parents first.
        """
        n_new = int(np.count_nonzero(indexes == NONE))
        spare = 2 * workspace.table_cost(len(self.store.slot_weight))
        self.reserve(Extent(n_new, n_new, 1, spare))
        summaries.take_apart(self.store, dropped)
        built = 0
        while built < len(ids):
            built = summaries.rehang(self.store, ids, parents, indexes, built)
            self.reserve(Extent(0, 0, wide_rows=1, entries=spare))
        self.store.state["next_id"] = max(self.next_id, ids.max() + 1)

    def start_over(self, flat: FlatTree) -> None:
        """Replace all the concepts by those of a flat tree."""
        self._set_store(storage.emptied(self.store))
        self.restore(flat)

    def reserve(self, more: Extent) -> None:
        """Make sure that this much more of the store can be used."""
        # Growing early to the expected size spares copying a large tree, and holding it twice.
        growth = min(max(1.2 * self._expected_rows / max(self.rows, 1), 1.5), 64)
        if self.cap < growth * len(self):
            growth = 1.5
        self._set_store(storage.with_room(self.store, more, growth))
        if len(self.store.by_id) < len(self.store.concepts) // 2:
            self.rebuild_id_index()

    def rebuild_id_index(self) -> None:
        """Index the concepts by id afresh, in a table that suits their number."""
        n_chains = 1 << (len(self.store.concepts).bit_length() - 1)
        chains = np.full(n_chains, NONE, np.int32)
        try:
            concepts.rebuild_id_index(self.store._replace(by_id=chains))
        finally:  # Ctrl-C may come before the kernel has run, or after
            if chains[0] != NONE:
                self._set_store(self.store._replace(by_id=chains))

    def _run_to_end(
        self, items: int, cells: int, step: Callable[[int], int], keep_top: bool = False
    ) -> None:
        """Call `step` with the number of items done until it has done them all."""
        self._grow_workspace(cells)
        done = 0
        while done < items:
            try:
                done = step(done)
            finally:  # also after Ctrl-C
                self.maintain(keep_top)
            if done < items:
                self._make_headroom()

    def _most_values(self) -> int:
        """The most nominal values that any concept can have."""
        return int(self.store.concepts["size"][ROOT]) + int(self.store.dense.shape[1])

    def _grow_workspace(self, cells: int) -> None:
        """Fit the workspace to items of this many values, and to the store's slots."""
        sparse = self.work.sparse
        slots = len(self.store.slot_weight)
        if cells >= len(sparse.slots) or slots > len(sparse.cell_of):
            self.work = new_workspace(
                max(cells, len(sparse.slots) - 1), slots, len(self.work.decisions)
            )
            self._pinned = None

    def _learn(self, batch: cobweb.Batch, cells: int, start: int) -> int:
        if self._pinned is None or cells > self._pinned_cells:
            self._grow_workspace(cells)
            self._pinned = Pinned((self.store, self.work, self.recent))
            self._pinned_cells = cells
            self._steps = self.work.steps.data
        kernel = forget.learn_in_window if len(self.recent) else cobweb.learn_rows
        learn = directly(kernel, type(self._pinned), type(batch), int)
        return learn(self._pinned, batch, start)

    def _set_store(self, store: Store) -> None:
        """Use this store, and let go of all that holds the old arrays."""
        if store is not vars(self).get("store"):
            self.store = store
            self._pinned = None
            self.bound = {}
            self._counts = store.concepts["count"].data

    def _make_headroom(self) -> None:
        self.reserve(Extent(*workspace.headroom(self.store, self.work)))

    def maintain(self, keep_top: bool) -> None:
        """Rebalance and compress the tree as needed. `keep_top` spares the root's own children."""
        state = self.store.state
        try:
            while state["too_tall"][0] != NONE:
                self._rebalance(int(state["too_tall"][0]), keep_top)
            if len(self) > self.cap:
                self._compress()
        except KeyboardInterrupt:
            self.maintain(keep_top)
            raise

    def _rebalance(self, top: int, keep_top: bool) -> None:
        if top == ROOT and keep_top:
            top = max(self.children(ROOT), key=self.store.concepts["height"].__getitem__)
        self.reserve(Extent(*balance.rebalancing_room(self.store, top)))
        balance.rebalance(self.store, self.work.tally, top)
        if keep_top and self.store.state[0]["too_tall"] == ROOT:
            self.store.state[0]["too_tall"] = NONE

    def set_cap(self, cap: int) -> None:
        """Have another cap, and compress the tree if it is over that."""
        self.cap = cap
        self.store.state["max_concepts"] = cap
        if len(self) > cap:
            self._grow_workspace(self._most_values())
            self.maintain(keep_top=False)

    def _compress(self) -> None:
        self.has_compressed = True
        # Compressing well below the cap spreads the cost of scoring all the leaves over many rows.
        target = self.cap - self.cap // 4
        costs = np.full((self.index_limit, 2), np.inf)
        compress.score_leaf_pairs(self.store, self.work, costs)
        distances = np.sort(costs[costs[:, compress.LOSS] < np.inf, compress.DISTANCE])
        far = distances[int(len(distances) * (1 - SPARED_SHARE))]
        while len(self) > target:
            self._make_headroom()
            compress.compress(self.store, self.work, costs, far, target)
