"""Keeping a model small while ever-new values and columns pass through a cap or a window.

At a checkpoint, a capped model pools its rarest values as one, and lets go of columns that almost
no row has. The schema keeps them until `drop_unused_values`, since rows in hand may have them.
"""

import zlib
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from cobweb.checkpoints import LONGEST_GAP, stale_at
from cobweb.engine import KNOWN, MISSING, NONE, ROOT, Ints, Rows
from cobweb.engine.arrays import pooled, renumbered, sums
from cobweb.errors import warn
from cobweb.learning.masks import slot_counts
from cobweb.learning.rebuild import rebuild
from cobweb.model import Model
from cobweb.privacy.identifiers import RARE
from cobweb.schema.features import Column
from cobweb.support.locks import uninterrupted

LEAST_VALUES = 20_000  # that a model may hold; or twice its cap, if that is more
MOST_RARE_NUMBERS = 128  # columns, each of which takes room in every concept
RARE_SHARE = 0.001  # of the rows
KEPT = 0.75  # of either limit, so that the next thinning is some way off
SPARE_VALUES = 1000  # that a window may hold unused, however few it uses


@dataclass
class Usage:
    """Attached to a model."""

    slots: int = 0  # when unused values were last dropped
    is_pruned: bool = False  # since then


def prune(model: Model) -> None:
    hierarchy = model.hierarchy
    if not _may_be_crowded(model, hierarchy.rows):
        return
    root = hierarchy.summaries(np.array([ROOT]))
    slots = _pooling(model, root.slots, root.counts)
    going = _rarest_measured(model)
    if slots is None and not going:
        return
    slots = np.arange(len(model.schema.slot_value), dtype=np.int32) if slots is None else slots
    features = [
        f for column in going for own in column.features for f in (own, own.transformed) if f
    ]
    slots[[slot for feature in features for slot in feature.slots.values()]] = MISSING
    flat = model.flattened()
    summaries = renumbered(flat.summaries, slots)
    positions = [feature.position for feature in features if feature.position >= 0]
    summaries.moments[:, :, positions] = 0
    merged = pooled(summaries, np.arange(len(summaries.sizes)), len(summaries.sizes))
    with uninterrupted():
        hierarchy.start_over(flat._replace(summaries=merged._replace(moments=summaries.moments)))
        model.attached(Usage).is_pruned = True
    _warn_once(model)


def pruned_table(model: Model, rows: Rows) -> Rows:
    """Pool at once, for an empty model that is about to learn all these rows."""
    if _may_be_crowded(model, len(rows.numbers)):
        counts = np.bincount(rows.slots)
        used = np.flatnonzero(counts[1:]) + 1
        if (slots := _pooling(model, used, counts[used])) is not None:
            model.attached(Usage).is_pruned = True
            _warn_once(model)
            return rows._replace(slots=slots[rows.slots])
    return rows


def drop_unused_values(model: Model) -> None:
    """Take the values that no row has out of the schema, and the columns that were let go."""
    counts = slot_counts(model)
    schema = model.schema
    emptied = set()
    if model.attached(Usage).is_pruned:
        known = model.hierarchy.moments(ROOT)[KNOWN]
        cells = sums(np.array(schema.slot_feature), counts, len(schema.features))
        cells[[feature.index for feature in schema.measured]] = known[: len(schema.measured)]
        emptied = {c.name for c in schema.columns if not any(cells[f.index] for f in c.features)}
    if emptied or not counts[1:].all():
        rebuild(model, emptied - schema.options.named().keys(), counts == 0)
    usage = model.attached(Usage)
    usage.slots = len(model.schema.slot_value)
    usage.is_pruned = False


def drop_unused_if_stale(model: Model) -> None:
    usage = model.attached(Usage)
    is_stale = len(model.schema.slot_value) > stale_at(usage.slots) + SPARE_VALUES
    if usage.is_pruned or (model.schema.options.window and is_stale):
        drop_unused_values(model)


def may_have_unused_values(model: Model) -> bool:
    return bool(model.schema.options.window) or model.attached(Usage).is_pruned


def _may_be_crowded(model: Model, rows: int) -> bool:
    """Until the rows outnumber the cap, it bounds their values too."""
    schema = model.schema
    has_many = len(schema.slot_value) > LEAST_VALUES or len(schema.measured) > MOST_RARE_NUMBERS
    return has_many and rows > model.hierarchy.cap and not schema.options.window


def _pooling(model: Model, used: Ints, counts: Ints) -> Ints | None:
    """If the values are too many: by slot, the one that takes its counts."""
    schema = model.schema
    most = max(LEAST_VALUES, 2 * model.hierarchy.cap)
    if len(used) <= most:
        return None
    owners = model.hierarchy.slot_features(used)
    cells = sums(owners, counts, 0)[owners]
    # A rare country is worth more than a key, since its column's values repeat far more.
    worth = counts * cells / np.bincount(owners)[owners]
    # Ties go by the value itself, since the order of slots depends on the kind of table.
    ties = [
        zlib.crc32(ascii((schema.features[owner].column, schema.spelled(slot))).encode())
        for slot, owner in zip(used.tolist(), owners.tolist(), strict=True)
    ]
    rare = np.lexsort((np.array(ties), -worth))[int(KEPT * most) :]
    takers = np.zeros(len(schema.features), np.int32)  # HOLE, for a set or a column that goes
    for owner in np.unique(owners[rare][cells[rare] > counts[rare].max() * 2]).tolist():
        if not (feature := schema.features[owner]).kind.is_multivalued:
            takers[owner] = model.add_value(feature, RARE) if feature.kind.may_identify else NONE
    slots = np.arange(len(schema.slot_value), dtype=np.int32)
    rare = rare[takers[owners[rare]] != NONE]  # levels, hours and the like are few, and stay
    slots[used[rare]] = takers[owners[rare]]
    return slots


def _rarest_measured(model: Model) -> list[Column]:
    """The columns with numbers that must go."""
    schema = model.schema
    by_position = model.hierarchy.moments(ROOT)[KNOWN].tolist()
    known: dict[Hashable, float] = {}
    for feature in schema.measured:
        known[feature.column] = max(known.get(feature.column, 0), by_position[feature.position])
    # However long the stream, a new column that many rows have must get through its first step.
    most = min(RARE_SHARE * model.hierarchy.rows, LONGEST_GAP / 2)
    rare = [name for name, cells in known.items() if 0 < cells < most]
    if len(rare) <= MOST_RARE_NUMBERS:
        return []
    rare.sort(key=lambda name: (-known[name], ascii(name)))
    return [schema.by_name[name] for name in rare[int(KEPT * MOST_RARE_NUMBERS) :]]


def _warn_once(model: Model) -> None:
    if not model.schema.is_thinned:
        model.schema.is_thinned = True
        message = (
            f"to stay within max_concepts, the rarest values are now counted as {RARE!r} and the "
            "rarest columns are let go; if one column is a key, ignore it"
        )
        warn(message)
