"""Finding the leaves that hold given rows, so that those can be taken out."""

from collections import Counter, defaultdict

import numpy as np
from numpy.typing import NDArray

from cobweb.engine import KNOWN, MEAN, MISSING, Floats, Ints, Rows, Summaries
from cobweb.engine.arrays import are_mixed, owners_of, summaries_of_rows
from cobweb.errors import NotLearnedError
from cobweb.model import Model
from cobweb.privacy.identifiers import is_mask

_ROUNDING = 1e-9


def find_leaves(model: Model, rows: Rows) -> tuple[Ints, Summaries]:
    """Each row's leaf id, and the row as that leaf has counted it. No learned row is used twice."""
    hierarchy = model.hierarchy
    roles = _Roles(model)
    leaves = hierarchy.leaves()
    held = hierarchy.summaries(leaves)
    asked = summaries_of_rows(rows, hierarchy.origins)
    numbers = np.full((len(asked.sizes), len(hierarchy.origins)), np.nan)
    numbers[:, : rows.numbers.shape[1]] = rows.numbers
    keys = roles.keys(rows.starts, rows.slots, numbers)
    known = held.moments[:, KNOWN]
    means = held.moments[:, MEAN] + hierarchy.origins
    held_keys = roles.keys(held.starts, held.slots, np.where(known > 0, means, np.nan))
    is_exact = ~are_mixed(held, roles.shapes[roles.owners], roles.shared)  # not pooled by a cap
    candidates = defaultdict(list)
    for place in np.flatnonzero(is_exact & np.isin(held_keys, keys)).tolist():
        candidates[held_keys[place]].append(_Leaf(hierarchy.ids(leaves[place]), held, place, roles))
    for listed in candidates.values():
        listed.sort(key=lambda leaf: -len(leaf.own))
    ids = []
    taken = []
    moments = asked.moments
    for row, key in enumerate(keys):
        slots = rows.slots[rows.starts[row] : rows.starts[row + 1]].tolist()
        for leaf in candidates[key]:
            if (found := leaf.take(slots, moments[row])) is not None:
                ids.append(leaf.id)
                taken.append(found)
                break
        else:
            raise NotLearnedError(row, may_be_pooled=not is_exact.all())
    starts = np.cumsum([0, *map(len, taken)])
    every = [slot for each in taken for slot in each]
    counted = starts, np.array(every, np.int32), np.ones(len(every), np.int64)
    return np.array(ids, np.int64), Summaries(asked.sizes, *counted, moments)


class _Roles:
    """Which cells a leaf's rows all share, and which of those identify it.

    A stream stores only the words that were common by then, so text is compared afterwards. A
    masked value may have lost its spelling, so it is like any value that was never seen.
    """

    def __init__(self, model: Model) -> None:
        schema = model.schema
        width = len(model.hierarchy.origins)
        columns = [schema[feature.column] for feature in schema.features]
        self.owners = np.array(schema.slot_feature)
        self.shapes = np.array([column.weight > 0 for column in columns] or [False])  # by feature
        self.is_text = np.array([c.name in schema.waiting for c in columns] or [False])
        self.is_multivalued = [feature.kind.is_multivalued for feature in schema.features]
        self.masks = np.array([is_mask(v) and "#" in str(v) for v in schema.slot_value])
        transformed_features = {feature.transformed for feature in schema.with_transform}
        self.shared, self.keyed, self.checked = np.zeros((3, width), bool)  # by position
        for feature in schema.measured:
            is_own = feature not in transformed_features and not self.is_text[feature.index]
            self.shared[feature.position] = shapes = self.shapes[feature.index]
            (self.keyed if shapes else self.checked)[feature.position] = is_own

    def keys(self, starts: Ints, slots: Ints, numbers: Floats) -> NDArray[np.uint64]:
        features = np.where(slots < 0, -1 - slots, self.owners[slots.clip(0)])
        tokens = np.where((slots < 0) | self.masks[slots.clip(0)], -1 - features, slots)
        counts = (slots != MISSING) & self.shapes[features] & ~self.is_text[features]
        keys = np.zeros(len(numbers), np.uint64)
        np.add.at(keys, owners_of(starts)[counts], _mixed(tokens[counts].astype(np.int64)))
        for column in np.where(np.isnan(numbers), np.inf, numbers + 0.0).T[self.keyed]:
            keys = _mixed(keys) + _mixed(column)
        return keys


class _Leaf:
    """What is left of a leaf's carried cells, as rows are taken from it."""

    def __init__(self, leaf_id: int, leaves: Summaries, place: int, roles: _Roles) -> None:
        cells = slice(*leaves.starts[place : place + 2])
        slots = leaves.slots[cells]
        counts = leaves.counts[cells]
        is_own = roles.shapes[roles.owners[slots]]
        self.id = leaf_id
        self.own = slots[is_own].tolist()
        self._roles = roles
        self._words = set(slots[is_own & roles.is_text[roles.owners[slots]]].tolist())
        self._carried = Counter(
            dict(zip(slots[~is_own].tolist(), counts[~is_own].tolist(), strict=True))
        )
        self._rows = leaves.sizes[place]
        self._moments = leaves.moments[place].copy()

    def take(self, slots: list[int], moments: Floats) -> list[int] | None:
        """The row's slots, if it can be here. Its moments are then made the leaf's own."""
        roles = self._roles
        carried = [
            slot
            for slot in slots
            if slot != MISSING and not roles.shapes[roles.owners[slot] if slot > 0 else -1 - slot]
        ]
        left = self._carried.copy()
        numbers = self._without(moments)
        left.subtract(carried)
        filled = Counter[int]()
        for slot, count in left.items():
            if count < 0:
                return None
            feature = int(roles.owners[slot])
            filled[feature] = (
                max(filled[feature], count)
                if roles.is_multivalued[feature]
                else filled[feature] + count
            )
        fits = self._rows > max(filled.values(), default=0) and self._words.issubset(slots)
        if not fits or numbers is None:
            return None
        moments[KNOWN, roles.shared] = self._moments[KNOWN, roles.shared] > 0
        moments[MEAN, roles.shared] = self._moments[MEAN, roles.shared]
        self._rows = self._rows - 1
        self._carried = left
        self._moments = numbers
        return [*self.own, *carried]

    def _without(self, row: Floats) -> Floats | None:
        """The moments that would be left, if the other rows could have such."""
        moments: Floats = self._moments.copy()
        for position in np.flatnonzero(self._roles.checked).tolist():
            known, mean, squares = moments[:, position]
            left = known - row[KNOWN, position]
            gap = row[MEAN, position] - mean
            if not 0 <= left < self._rows:
                return None
            if left < known:
                rest = squares - gap * gap * known / max(left, 1)
                slack = _ROUNDING * (squares + _ROUNDING * mean * mean)
                if rest < -slack or (left <= 1 and rest > slack):
                    return None
                moments[:, position] = left, mean - gap / max(left, 1), max(rest, 0)
        return moments


def _mixed(values: NDArray[np.uint64] | Ints | Floats) -> NDArray[np.uint64]:
    """The last step of SplitMix64, on the values' bits."""
    bits = np.ascontiguousarray(values).view(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    return np.asarray(bits ^ (bits >> np.uint64(31)))
