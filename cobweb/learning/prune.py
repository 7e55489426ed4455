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
from cobweb.learning.rebuild import rebuild
from cobweb.model import Model
from cobweb.privacy.identifiers import RARE
from cobweb.schema.features import Column
from cobweb.support.locks import uninterrupted

MAX_VALUES = 20_000  # that a model may hold; or twice its cap, if that is more
MAX_RARE_NUMBERS = 128  # columns, each of which takes room in every concept
RARE_SHARE = 0.001  # of the rows; a column that fewer have is rare
KEPT_SHARE = 0.75  # of either limit, so that the next pruning is some way off
SPARE_VALUES = 1000  # that a window may hold unused, however few it uses


@dataclass
class Usage:
    """Attached to a model, to tell when its schema has values that no row has."""

    slots: int = 0  # when unused values were last dropped
    is_pruned: bool = False  # since then


def prune(model: Model) -> None:
    """Pool the rarest values and empty the rarest columns, if either are too many."""
    model.keep_to_budget()
    hierarchy = model.hierarchy
    if not _may_be_crowded(model, hierarchy.rows):
        return
    root = hierarchy.summaries(np.array([ROOT]))
    slots = _pool_rare_values(model, root.slots, root.counts)
    rare_columns = _rare_numeric_columns(model)
    if slots is None and not rare_columns:
        return
    if slots is None:
        slots = np.arange(len(model.schema.slot_value), dtype=np.int32)
    emptied = [feature for column in rare_columns for feature in column.features]
    emptied += [feature.transformed for feature in emptied if feature.transformed]
    slots[[slot for feature in emptied for slot in feature.slots.values()]] = MISSING

    flat = model.flattened()
    summaries = renumbered(flat.summaries, slots)
    positions = [feature.position for feature in emptied if feature.position >= 0]
    summaries.moments[:, :, positions] = 0
    # Pooling each concept with itself adds up the counts of the values that now share a slot.
    n_concepts = len(summaries.sizes)
    merged = pooled(summaries, np.arange(n_concepts), n_concepts)
    merged = merged._replace(moments=summaries.moments)
    with uninterrupted():
        hierarchy.start_over(flat._replace(summaries=merged))
        model.attached(Usage).is_pruned = True
    _warn_once(model)


def pruned_table(model: Model, rows: Rows) -> Rows:
    """The rows with their rarest values pooled, for an empty model that is about to learn them."""
    if not _may_be_crowded(model, len(rows.numbers)):
        return rows
    counts = np.bincount(rows.slots)
    used = np.flatnonzero(counts[1:]) + 1
    slots = _pool_rare_values(model, used, counts[used])
    if slots is None:
        return rows
    model.attached(Usage).is_pruned = True
    _warn_once(model)
    return rows._replace(slots=slots[rows.slots])


def drop_unused_values(model: Model, *, with_columns: bool = False) -> None:
    """Take the values that no row has out of the schema.

    So go the columns that no row has and no option names, if asked or if some were let go.
    """
    schema = model.schema
    root = model.hierarchy.summaries(np.array([ROOT]))
    counts = sums(root.slots, root.counts, len(schema.slot_value))
    emptied = set()
    if with_columns or model.attached(Usage).is_pruned:
        known = model.hierarchy.moments(ROOT)[KNOWN]
        cells = sums(np.array(schema.slot_feature), counts, len(schema.features))
        cells[[feature.index for feature in schema.measured]] = known[: len(schema.measured)]
        emptied = {c.name for c in schema.columns if not any(cells[f.index] for f in c.features)}
        emptied -= schema.options.named().keys()
    if emptied or not counts[1:].all():
        rebuild(model, emptied, counts == 0)
        schema = model.schema
        schema.relevance = {
            name: by for name, by in schema.relevance.items() if name not in emptied
        }
        schema.parents = {name: of for name, of in schema.parents.items() if name not in emptied}
    usage = model.attached(Usage)
    usage.slots = len(model.schema.slot_value)
    usage.is_pruned = False


def drop_unused_if_stale(model: Model) -> None:
    """Drop unused values after a pruning, or once a window's values have doubled."""
    usage = model.attached(Usage)
    is_stale = len(model.schema.slot_value) > stale_at(usage.slots) + SPARE_VALUES
    if usage.is_pruned or (model.schema.options.window and is_stale):
        drop_unused_values(model)


def _may_be_crowded(model: Model, rows: int) -> bool:
    """Whether pruning may be needed. Until the rows outnumber the cap, it bounds values too."""
    schema = model.schema
    has_many = len(schema.slot_value) > MAX_VALUES or len(schema.measured) > MAX_RARE_NUMBERS
    return has_many and rows > model.hierarchy.cap and not schema.options.window


def _pool_rare_values(model: Model, used: Ints, counts: Ints) -> Ints | None:
    """By slot, the one that takes its counts; or None if the used slots are not too many."""
    schema = model.schema
    limit = max(MAX_VALUES, 2 * model.hierarchy.cap)
    if len(used) <= limit:
        return None
    features = model.hierarchy.slot_features(used)
    feature_cells = sums(features, counts, 0)[features]
    # A rare country is worth more than a key, since its column's values repeat far more.
    worth = counts * feature_cells / np.bincount(features)[features]
    # Ties go by the value itself, since the order of slots depends on the kind of table.
    hashes = [
        zlib.crc32(ascii((schema.features[index].column, schema.slot_value[slot])).encode())
        for slot, index in zip(used.tolist(), features.tolist(), strict=True)
    ]
    ranking = np.lexsort((np.array(hashes), -worth))
    rare = ranking[int(KEPT_SHARE * limit) :]

    # By feature: the slot of its pool. The rare values of a set, or of a column that is itself
    # rare, become missing instead. Levels, hours and the like are few, and stay: they have NONE.
    pools = np.full(len(schema.features), MISSING, np.int32)
    is_in_common_column = feature_cells[rare] > 2 * counts[rare].max()
    for index in np.unique(features[rare][is_in_common_column]).tolist():
        feature = schema.features[index]
        if not feature.kind.is_multivalued:
            pools[index] = model.add_value(feature, RARE) if feature.kind.may_identify else NONE
    rare = rare[pools[features[rare]] != NONE]
    slots = np.arange(len(schema.slot_value), dtype=np.int32)
    slots[used[rare]] = pools[features[rare]]
    return slots


def _rare_numeric_columns(model: Model) -> list[Column]:
    """The columns with numbers that must go, because too many such columns are rare."""
    schema = model.schema
    by_position = model.hierarchy.moments(ROOT)[KNOWN].tolist()
    known: dict[Hashable, float] = {}
    for feature in schema.measured:
        known[feature.column] = max(known.get(feature.column, 0), by_position[feature.position])
    # However long the stream, a new column that many rows have must outlast its first checkpoint.
    min_cells = min(RARE_SHARE * model.hierarchy.rows, LONGEST_GAP / 2)
    rare = [name for name, cells in known.items() if 0 < cells < min_cells]
    if len(rare) <= MAX_RARE_NUMBERS:
        return []
    rare.sort(key=lambda name: (-known[name], ascii(name)))
    return [schema.by_name[name] for name in rare[int(KEPT_SHARE * MAX_RARE_NUMBERS) :]]


def _warn_once(model: Model) -> None:
    if not model.schema.has_pooled_values:
        model.schema.has_pooled_values = True
        message = (
            f"to stay within max_concepts, the rarest values are now counted as {RARE!r} and the "
            "rarest columns are let go; if one column is a key, ignore it"
        )
        warn(message)
