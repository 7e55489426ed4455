"""Taking columns and unused values out of a model for good, by giving it a new schema."""

from collections.abc import Callable, Collection, Hashable

import numpy as np
from numpy.typing import NDArray

from cobweb.clustering.kept import KeptGroups, kept_groups
from cobweb.engine import MISSING, Ints, Rows
from cobweb.engine.arrays import renumbered
from cobweb.model import Model
from cobweb.schema.features import Feature
from cobweb.schema.kinds.words import IN_FIGURES
from cobweb.schema.schema import Schema


def rebuild(
    model: Model, dropped: Collection[Hashable], is_unused: NDArray[np.bool_] | None = None
) -> Callable[[Rows], Rows]:
    """Drop some columns, and the slots that are unused. Every concept keeps its id and all else.

    The schema is replaced. What is returned brings rows that the old one encoded up to date.
    """
    old = model.schema
    flat = model.flattened()
    schema = old.blank()
    unused = set() if is_unused is None else set(np.flatnonzero(is_unused).tolist())
    features = _copy_columns(old, schema, dropped, unused)
    slots = _copy_values(old, schema, features, unused)
    old_positions = {after.position: before.position for before, after in features.items()}
    positions = [old_positions[feature.position] for feature in schema.measured]

    flat = flat._replace(summaries=renumbered(flat.summaries, slots))
    if model.hierarchy.learned:
        fresh = Model.restored(schema, flat.with_numbers(positions))
    else:
        fresh = Model(schema)
    fresh.attached(KeptGroups).clustering = kept_groups(model)  # which are now out of date
    model.replace_state(fresh)

    def updated(rows: Rows) -> Rows:
        numbers = old.with_transformed(rows.numbers).take(positions, axis=1)
        return Rows(rows.starts, slots[rows.slots], numbers)

    return updated


def _copy_columns(
    old: Schema, new: Schema, dropped: Collection[Hashable], unused: set[int]
) -> dict[Feature, Feature]:
    """Give a blank schema the columns that stay. Return the new feature for each old one."""
    features: dict[Feature, Feature] = {}
    for column in old.columns:
        if column.name in dropped:
            del new.expected[column.name]
            continue
        copy = new.add_column(column.name, column.kind)
        for before, after in zip(column.features, copy.features, strict=True):
            features[before] = after
            if before.kind.is_multivalued:
                new.set_share(after, before.share)
            if before.transformed and before.transform:
                features[before.transformed] = new.set_transform(after, before.transform)
        copy.met = column.met
        if column.vectors:
            copy.vectors = column.vectors
            new.set_axes(copy, column.vectors.axes)
        if column.words and any(
            value != IN_FIGURES and slot not in unused for value, slot in column.words.slots.items()
        ):
            features[column.words] = new.words_of(copy)
    new.waiting = {name: words for name, words in old.waiting.items() if name not in dropped}
    return features


def _copy_values(
    old: Schema, new: Schema, features: dict[Feature, Feature], unused: set[int]
) -> Ints:
    """Give the new schema the values that stay. Return each old slot's new one, or MISSING."""
    slots = [MISSING]
    for slot, (feature, value) in enumerate(old.values(), start=1):
        stays = feature in features and slot not in unused
        slots.append(new.add_value(features[feature], value) if stays else MISSING)
    return np.array(slots, np.int32)
