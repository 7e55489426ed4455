"""Finding the leaves that hold given rows, so that those can be taken out or numbered.

Unless a cap has pooled them, a leaf's rows share every cell that has a weight, so a hash of those
cells, the *key*, finds the leaf. Its rows may differ in their carried cells, of which it has only
totals. A row matches if taking it out leaves totals that the other rows could have.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Container
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cobweb.engine import KNOWN, M2, MEAN, MISSING, NONE, Floats, Ints, Rows, Summaries
from cobweb.engine.arrays import Hashes, are_mixed, mix_bits, owners_of, summaries_of_rows, take
from cobweb.errors import NotLearnedError
from cobweb.model import Model
from cobweb.privacy.identifiers import is_mask
from cobweb.tables.frames import Table

FEW_ROWS = 16  # up to this many are searched for, and for more every leaf is looked at
_ROUNDING = 1e-10  # a relative error


class Found(NamedTuple):
    """Where some rows are."""

    leaf_ids: Ints
    as_counted: Summaries  # each row as its leaf has counted it
    leaves_an_equal: bool  # whether a row that could as well be one of them would stay
    rounding: dict[int, float]  # `Hierarchy.rounding`, once they have been taken out


def find_leaves(model: Model, rows: Rows, never_learned: Container[int], places: Ints) -> Found:
    """Find the leaf of the row at each place, or raise NotLearnedError. None is used twice."""
    rows = take(rows, places)
    hierarchy = model.hierarchy
    roles = _Roles(model)
    keys = roles.hash_rows(rows)
    if len(keys) > FEW_ROWS:
        indexes = hierarchy.leaves()
    else:
        key_numbers = np.where(roles.is_key_number, roles.widened(rows.numbers), np.nan)
        slots_of = np.split(rows.slots, rows.starts[1:-1])
        holders = map(hierarchy.holders, map(roles.key_slots, slots_of), key_numbers)
        indexes = np.unique(np.concatenate(list(holders)))
    candidates = _leaves_by_key(model, roles, keys, indexes)

    wanted = summaries_of_rows(rows, hierarchy.origins)
    leaves = []
    given_slots = []
    slots_by_row = []
    for row, key in enumerate(keys):
        slots = rows.slots[rows.starts[row] : rows.starts[row + 1]].tolist()
        given_slots.append(slots)
        found = _take_from(candidates[key], slots, wanted.moments[row])
        if found is None or places[row] in never_learned:
            is_pooled = roles.are_pooled(hierarchy.summaries(hierarchy.leaves()))
            raise NotLearnedError(int(places[row]), may_be_pooled=bool(is_pooled.any()))
        leaves.append(found[0])
        slots_by_row.append(found[1])

    all_slots = np.array([slot for slots in slots_by_row for slot in slots], np.int32)
    as_counted = wanted._replace(
        starts=np.cumsum([0, *map(len, slots_by_row)]),
        slots=all_slots,
        counts=np.ones(len(all_slots), np.int64),
    )
    leaves_an_equal = any(map(_Leaf.holds, leaves, given_slots, wanted.moments))
    rounding = dict(hierarchy.rounding)
    for leaf in set(leaves):
        for position, error in leaf.rounding_left().items():
            rounding[position] = max(rounding.get(position, 0.0), error)
    ids = np.array([leaf.id for leaf in leaves], np.int64)
    return Found(ids, as_counted, leaves_an_equal, rounding)


def locate(model: Model, table: Table) -> Ints:
    """The id of the leaf that holds each row, or NONE. A leaf is given no more rows than it has."""
    hierarchy = model.hierarchy
    rows = model.query(table)
    roles = _Roles(model)
    indexes = hierarchy.leaves()
    leaves = hierarchy.summaries(indexes)
    ids = np.full(len(rows.numbers), NONE)

    # Most rows are the only one with their cells, words and all, and so need no closer look.
    row_keys = roles.hash_rows(rows, with_words=True)
    leaf_keys = roles.hash_rows(_as_rows(leaves, hierarchy.origins), with_words=True)
    lone_rows = np.flatnonzero(_is_unique(row_keys))
    is_lone = _is_unique(leaf_keys) & (leaves.sizes == 1)
    _, at_rows, at_leaves = np.intersect1d(
        row_keys[lone_rows], leaf_keys[is_lone], assume_unique=True, return_indices=True
    )
    paired = np.flatnonzero(is_lone)[at_leaves]
    ids[lone_rows[at_rows]] = hierarchy.ids(indexes[paired])

    # A row of few words has few leaves to choose among, so it goes first.
    words = np.bincount(owners_of(rows.starts), rows.slots > MISSING, len(ids))
    places = np.flatnonzero(ids == NONE)
    places = places[np.argsort(words[places], kind="stable")]
    rest = take(rows, places)
    keys = roles.hash_rows(rest)
    candidates = _leaves_by_key(model, roles, keys, np.delete(indexes, paired))
    moments = summaries_of_rows(rest, hierarchy.origins).moments
    for row, key in enumerate(keys):
        slots = rest.slots[rest.starts[row] : rest.starts[row + 1]].tolist()
        if found := _take_from(candidates[key], slots, moments[row]):
            ids[places[row]] = found[0].id
    return ids


def leaf_ids_of(model: Model, table: Table) -> Ints:
    """What `locate` gives for a table, unless it is already such an array."""
    if isinstance(table, np.ndarray) and table.ndim == 1 and table.dtype.kind == "i":
        return table
    return locate(model, table)


def _is_unique(keys: Hashes) -> NDArray[np.bool]:
    _, inverse, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return np.asarray(counts[inverse] == 1)


def _as_rows(leaves: Summaries, origins: Floats) -> Rows:
    numbers = np.where(leaves.moments[:, KNOWN] > 0, leaves.moments[:, MEAN] + origins, np.nan)
    return Rows(leaves.starts, leaves.slots, numbers)


def _take_from(
    candidates: list["_Leaf"], slots: list[int], moments: Floats
) -> tuple["_Leaf", list[int]] | None:
    """The first leaf that holds a row, and the row's slots as that leaf counted them."""
    for leaf in candidates:
        counted_slots = leaf.take(slots, moments)
        if counted_slots is not None:
            return leaf, counted_slots
    return None


def _leaves_by_key(
    model: Model, roles: "_Roles", keys: Hashes, indexes: Ints
) -> defaultdict[np.uint64, list["_Leaf"]]:
    """Those of these leaves that have each key, unless a cap has pooled their rows."""
    hierarchy = model.hierarchy
    leaves = hierarchy.summaries(indexes)
    leaf_keys = roles.hash_rows(_as_rows(leaves, hierarchy.origins))
    is_pooled = roles.are_pooled(leaves)

    by_key = defaultdict(list)
    for place in np.flatnonzero(~is_pooled & np.isin(leaf_keys, keys)).tolist():
        by_key[leaf_keys[place]].append(_Leaf(hierarchy.ids(indexes[place]), leaves, place, roles))
    # A row may have all the words of several leaves, so the fullest match is tried first.
    for candidates in by_key.values():
        candidates.sort(key=lambda leaf: (-len(leaf.shared_slots), leaf.id))
    return by_key


class _Roles:
    """Which cells a leaf's rows all share, and which of those go into its key.

    A stream stores only the words that were common by then, so text is compared afterwards. A
    masked value may have lost its spelling, so it is like any value that was never seen.
    """

    def __init__(self, model: Model) -> None:
        schema = model.schema
        # By slot:
        self.feature_of = np.array(schema.slot_feature)
        self.is_masked = np.array([is_mask(v) and "#" in str(v) for v in schema.slot_value])

        # By feature. The missing slot belongs to feature 0, even if there are no features.
        columns = [schema[feature.column] for feature in schema.features]
        self.is_weighted = np.array([column.weight > 0 for column in columns] or [False])
        has_words = [
            column.name in schema.waiting or feature is column.words
            for feature, column in zip(schema.features, columns, strict=True)
        ]
        self.is_text = np.array(has_words or [False])
        self.is_multivalued = [feature.kind.is_multivalued for feature in schema.features]

        # By position:
        width = len(model.hierarchy.origins)
        self.is_shared_number = np.zeros(width, bool)
        is_comparable = np.zeros(width, bool)
        transformed = {feature.transformed for feature in schema.with_transform}
        for feature in schema.measured:
            self.is_shared_number[feature.position] = self.is_weighted[feature.index]
            is_derived = feature in transformed or self.is_text[feature.index]
            is_comparable[feature.position] = not is_derived
        for column in schema.with_vectors:  # a leaf's rows have one vector, even if it is carried
            self.is_shared_number[column.features[0].position] = True
            self.is_shared_number[column.axis_positions] = True
            is_comparable[column.axis_positions] = False
        if model.hierarchy.is_weighted:  # a leaf's rows have one weight, too
            self.is_shared_number[schema.weight_position] = True
        self.is_key_number = is_comparable & self.is_shared_number
        self.is_carried_number = is_comparable & ~self.is_shared_number
        self.rounding = np.array([model.hierarchy.rounding.get(at, 0.0) for at in range(width)])

    def widened(self, numbers: Floats) -> Floats:
        """With every position that the hierarchy has."""
        wide = np.full((len(numbers), len(self.is_key_number)), np.nan)
        wide[:, : numbers.shape[1]] = numbers
        return wide

    def hash_rows(self, rows: Rows, with_words: bool = False) -> Hashes:
        """The key of each row or leaf; or a finer hash, which covers its stored words too."""
        starts, slots, _ = rows
        numbers = self.widened(rows.numbers)
        # A value that was never seen has the slot -1 - feature.
        is_unseen = slots < 0
        seen_slots = slots.clip(0)
        features = np.where(is_unseen, -1 - slots, self.feature_of[seen_slots])
        tokens = np.where(is_unseen | self.is_masked[seen_slots], -1 - features, slots)
        is_hashed = ~self.is_text[features] | (with_words & ~is_unseen)
        in_key = (slots != MISSING) & self.is_weighted[features] & is_hashed
        keys = np.zeros(len(numbers), np.uint64)
        np.add.at(keys, owners_of(starts)[in_key], mix_bits(tokens[in_key].astype(np.int64)))
        # Equal numbers must have equal bits, which NaNs need not. Adding 0.0 turns -0.0 into 0.0.
        canonical = np.where(np.isnan(numbers), np.inf, numbers + 0.0)
        for column in canonical.T[self.is_key_number]:
            keys = mix_bits(keys) + mix_bits(column)
        return keys

    def key_slots(self, slots: Ints) -> Ints:
        """Those of a row's slots that its leaf is sure to have."""
        slots = slots[slots > MISSING]
        features = self.feature_of[slots]
        is_key = self.is_weighted[features] & ~self.is_text[features] & ~self.is_masked[slots]
        return np.compress(is_key, slots)

    def are_pooled(self, leaves: Summaries) -> NDArray[np.bool_]:
        return are_mixed(leaves, self.is_weighted[self.feature_of], self.is_shared_number)

    def is_carried(self, slot: int) -> bool:
        if slot == MISSING:
            return False
        feature = self.feature_of[slot] if slot > 0 else -1 - slot
        return not self.is_weighted[feature]


class _Leaf:
    """A leaf's shared cells, and what is left of its carried cells as rows are taken from it."""

    def __init__(self, leaf_id: int, leaves: Summaries, place: int, roles: _Roles) -> None:
        cells = slice(leaves.starts[place], leaves.starts[place + 1])
        slots = leaves.slots[cells]
        counts = leaves.counts[cells]
        features = roles.feature_of[slots]
        is_shared = roles.is_weighted[features]
        carried = zip(slots[~is_shared].tolist(), counts[~is_shared].tolist(), strict=True)
        self.id = leaf_id
        self.shared_slots = slots[is_shared].tolist()
        self._roles = roles
        self._words = set(slots[is_shared & roles.is_text[features]].tolist())
        self._carried = Counter(dict(carried))
        self._rows = leaves.sizes[place]
        self._moments = leaves.moments[place].copy()
        self._is_spread = roles.is_carried_number & (self._moments[M2] > 0)
        # The rounding in these totals stays in what is left of them, however small that becomes.
        self._errors = _ROUNDING * (self._moments[M2] + _ROUNDING * self._moments[MEAN] ** 2)
        self._tolerances = self._errors + roles.rounding

    def holds(self, slots: list[int], moments: Floats) -> bool:
        """Whether such a row could be among those that are left."""
        return self._without(slots, moments) is not None

    def rounding_left(self) -> dict[int, float]:
        """By position, a bound on the error that taking rows out leaves in the sum of squares.

        It is a power of ten, so that it tells next to nothing of those rows.
        """
        is_inexact = self._is_spread & (self._moments[KNOWN] > 0) & (self._errors > 0)
        return {
            position: 10.0 ** math.ceil(math.log10(self._errors[position]))
            for position in np.flatnonzero(is_inexact).tolist()
        }

    def take(self, slots: list[int], moments: Floats) -> list[int] | None:
        """Take a row out, and return its slots as they were counted; or None if it is not here.

        The row's `moments` are changed to have the leaf's own shared numbers.
        """
        left = self._without(slots, moments)
        if left is None:
            return None
        shared = self._roles.is_shared_number
        moments[KNOWN, shared] = self._moments[KNOWN, shared] > 0
        moments[MEAN, shared] = self._moments[MEAN, shared]
        self._rows -= 1
        self._carried, self._moments = left
        return [*self.shared_slots, *filter(self._roles.is_carried, slots)]

    def _without(self, slots: list[int], moments: Floats) -> tuple[Counter[int], Floats] | None:
        """The carried counts and moments that would be left, or None if the row is not here."""
        if not (self._rows and self._words.issubset(slots)):
            return None
        counts_left = self._counts_without(list(filter(self._roles.is_carried, slots)))
        moments_left = self._moments_without(moments)
        if counts_left is None or moments_left is None:
            return None
        return counts_left, moments_left

    def _counts_without(self, carried: list[int]) -> Counter[int] | None:
        """The carried counts that would be left, if the other rows could have such."""
        left = self._carried.copy()
        left.subtract(carried)
        rows_needed = Counter[int]()  # by feature
        for slot, count in left.items():
            if count < 0:
                return None
            feature = int(self._roles.feature_of[slot])
            if self._roles.is_multivalued[feature]:
                rows_needed[feature] = max(rows_needed[feature], count)
            else:
                rows_needed[feature] += count
        return left if max(rows_needed.values(), default=0) < self._rows else None

    def _moments_without(self, row: Floats) -> Floats | None:
        """The carried moments that would be left, if the other rows could have such."""
        moments: Floats = self._moments.copy()
        for position in np.flatnonzero(self._roles.is_carried_number).tolist():
            known, mean, squares = moments[:, position]
            known_left = known - row[KNOWN, position]
            if not 0 <= known_left < self._rows:
                return None
            if known_left == known:  # the row lacks this number
                continue
            # Welford's update, in reverse. One cell or none can have no spread.
            gap = row[MEAN, position] - mean
            squares_left = squares - gap * gap * known / max(known_left, 1)
            tolerance = self._tolerances[position]
            if squares_left < -tolerance or (known_left <= 1 and squares_left > tolerance):
                return None
            moments[KNOWN, position] = known_left
            moments[MEAN, position] = mean - gap / max(known_left, 1)
            moments[M2, position] = max(squares_left, 0)
        return moments
