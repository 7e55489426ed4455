"""Taking columns out of a model for good."""

from collections.abc import Callable, Collection, Hashable

import numpy as np
from numpy.typing import NDArray

from cobweb.clustering.kept import KeptGroups, kept_groups
from cobweb.engine import MISSING, Rows
from cobweb.engine.arrays import renumbered
from cobweb.model import Model
from cobweb.schema.features import Feature


def rebuild(
    model: Model, dropped: Collection[Hashable], is_unused: NDArray[np.bool_] | None = None
) -> Callable[[Rows], Rows]:
    """Drop some columns, and the slots that are unused. Every concept keeps its id and all else.

    The schema is replaced. What is returned brings rows that the old one encoded up to date.
    """
    old = model.schema
    flat = model.flattened()
    schema = model.schema.blank()
    features: dict[Feature, Feature] = {}
    for column in old.columns:
        if column.name in dropped:
            del schema.expected[column.name]
        else:
            kept = schema.add_column(column.name, column.kind)
            for theirs, ours in zip(column.features, kept.features, strict=True):
                features[theirs] = ours
                if theirs.kind.is_multivalued:
                    schema.set_share(ours, theirs.share)
                if theirs.transformed and theirs.transform:
                    features[theirs.transformed] = schema.set_transform(ours, theirs.transform)
    schema.waiting = {name: words for name, words in old.waiting.items() if name not in dropped}
    unused = set() if is_unused is None else set(np.flatnonzero(is_unused).tolist())
    listed = [
        schema.add_value(features[f], v) if f in features and slot not in unused else MISSING
        for slot, (f, v) in enumerate(old.values(), 1)
    ]
    slots = np.array([MISSING, *listed], np.int32)
    for theirs, ours in features.items():
        for key, slot in theirs.vocabulary.withheld.items():
            if slots[slot] != MISSING:
                ours.vocabulary.withheld[key] = int(slots[slot])
                schema.withheld[int(slots[slot])] = old.withheld[slot]
    by_position = {ours.position: theirs.position for theirs, ours in features.items()}
    positions = [by_position[feature.position] for feature in schema.measured]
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
