"""Numbering the values of counted features. A value's number is its *slot*."""

from collections.abc import Hashable, Iterable, Iterator

from cobweb.engine import MISSING
from cobweb.privacy.contacts import mask_for
from cobweb.privacy.identifiers import RARE, is_mask
from cobweb.schema.features import Feature
from cobweb.schema.options import Options
from cobweb.support.validation import MAX_VALUES, require_at_most
from cobweb.values import Value, key_of


class Slots:
    """A schema's features, and the values that they have had.

    Attributes
    ----------
    features : list of Feature
        By index.
    slot_feature, slot_value : list
        For each slot, the index of its feature and its value. Slot 0 is `MISSING`.
    """

    def __init__(self, options: Options) -> None:
        self.options = options
        self.features: list[Feature] = []
        self.slot_feature: list[int] = [0]
        self.slot_value: list[Value] = [""]

    def slot_of(self, feature: Feature, value: Value, learning: bool) -> int:
        """A counted value's slot. One never seen gets a new slot only while learning.

        Otherwise it gets the slot of the rare values that a cap has pooled or, if there is none, a
        negative number that tells its feature.
        """
        if slot := feature.slots.get(key_of(value)):
            return slot
        value = self.masked(feature, value)
        if learning:
            return self.add_value(feature, value)
        return feature.slots.get(key_of(value)) or feature.slots.get(RARE, -1 - feature.index)

    def masked(self, feature: Feature, value: Value) -> Value:
        """The value, or its mask if it is a contact detail and its column is not in `keep`."""
        mask = mask_for(feature.column, value) if isinstance(value, str | int) else None
        return value if mask is None or feature.column in self.options.keep else mask

    def masked_columns(self, since: int = 0) -> list[Hashable]:
        """The columns that have a mask among the slots from this one on."""
        columns = [
            self.features[self.slot_feature[slot]].column
            for slot, value in enumerate(self.slot_value[since:], since)
            if is_mask(value) and value != RARE
        ]
        return list(dict.fromkeys(columns))

    def add_value(self, feature: Feature, value: Value) -> int:
        """The slot of exactly this value, which is new if need be."""
        key = key_of(value)
        if slot := feature.slots.get(key):
            return slot
        slot = len(self.slot_value)
        if slot > MAX_VALUES:
            self.require_room(feature, 1)
        self.slot_feature.append(feature.index)
        self.slot_value.append(value)
        feature.slots[key] = slot
        return slot

    def slot_weights(self, slots: Iterable[int]) -> list[float]:
        """Each slot's weight. Rows do not resemble each other by having pooled values."""
        features = self.features
        owners = self.slot_feature
        values = self.slot_value
        return [0.0 if values[slot] == RARE else features[owners[slot]].weight for slot in slots]

    def require_room(self, feature: Feature, new_values: int) -> None:
        """Raise LimitError unless so many more values can have slots."""
        found = len(self.slot_value) - 1 + new_values
        require_at_most(MAX_VALUES, found, "distinct values", f"ignore column {feature.column!r}")

    def values(self) -> Iterator[tuple[Feature, Value]]:
        """The feature and value of each slot after `MISSING`."""
        for slot in range(MISSING + 1, len(self.slot_value)):
            yield self.features[self.slot_feature[slot]], self.slot_value[slot]
