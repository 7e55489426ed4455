"""Masking the names and phone numbers that are few among a column's real categories."""

from collections.abc import Callable, Collection, Hashable, Iterator

import numpy as np

from cobweb.engine import HOLE, ROOT, Ints, Rows
from cobweb.engine.arrays import sums
from cobweb.learning.dropping import rebuild
from cobweb.model import Model
from cobweb.schema.features import Feature
from cobweb.schema.identifiers import CONTACTS, LEAST_DETAILS, LEAST_ROWS, stray_mask
from cobweb.schema.personal import heading_of
from cobweb.schema.values import Value

OTHERS_PER_STRAY = 3  # cells; with fewer, the column is one of names or codes
THINGS_PER_STRAY = 100
RARE_CELLS, RARE_SHARE = 2, 0.01  # a value with more of both is a category, such as a shop's name


def mask_strays(model: Model) -> list[Hashable]:
    """Judge by all the rows that have been learned, and return the columns that had strays."""
    found = []
    for feature, mask in _suspects(model):
        counts, slots = _counts(model), np.array(list(feature.slots.values()))
        cells, looks = counts[slots], _looks(model, feature, mask)[slots]
        most = max(RARE_CELLS, RARE_SHARE * cells.sum() * (not heading_of(feature.column).is_thing))
        rare = {model.schema.slot_value[slot] for slot in slots[(looks > 0) & (cells <= most)]}
        if rare and (OTHERS_PER_STRAY + 1) * (cells @ looks) <= cells.sum():
            found.append((feature.column, mask, rare))
    for name, mask, values in found:
        mask_column(model, name, mask, values)
    return [name for name, _, _ in found]


def rows_that_show_strays(model: Model, rows: Rows) -> Iterator[tuple[int, Hashable, str]]:
    """For a stream, which cannot wait to see what is rare: the row that shows a column has strays.

    Each comes with its column and their mask. Among things such as towns, many values look like
    names, so they must be much fewer.
    """
    suspects = _suspects(model)
    for feature, mask in suspects:
        suspects[feature, mask] -= len(rows.slots)
        if suspects[feature, mask] > 0:
            continue
        cells, looks = _cells(model, feature, rows), _looks(model, feature, mask)
        counts, ones = _counts(model), np.arange(1, len(cells) + 1)
        known = counts[list(feature.slots.values())].sum() + ones
        strays = counts @ looks + np.cumsum(looks[rows.slots[cells]])
        others = THINGS_PER_STRAY if heading_of(feature.column).is_thing else OTHERS_PER_STRAY
        lacking = (others + 1) * strays - known
        suspects[feature, mask] = int(lacking[-1]) if len(cells) else 0
        for cell in cells[(lacking <= 0) & (known >= LEAST_ROWS) & (strays > 0)][:1]:
            yield _row_of(rows, cell), feature.column, mask


def rows_that_show_contacts(model: Model, rows: Rows) -> Iterator[tuple[int, Hashable, str]]:
    """The same for a column whose first cells are all masked contacts, with why it must go."""
    _suspects(model)
    for feature in list(model.opened_by_contact):
        cells, first = _cells(model, feature, rows), next(iter(feature.slots.values()))
        counts = _counts(model)
        had = int(counts[list(feature.slots.values())].sum())
        if had + len(cells) >= LEAST_DETAILS:
            model.opened_by_contact.remove(feature)
        if had < LEAST_DETAILS <= had + len(cells):
            cells = cells[: LEAST_DETAILS - had]
            if counts[first] + (rows.slots[cells] == first).sum() == LEAST_DETAILS:
                reason = CONTACTS[str(model.schema.slot_value[first])]
                yield _row_of(rows, cells[-1]), feature.column, reason


def mask_column(
    model: Model, name: Hashable, mask: str, only: Collection[Hashable] | None = None
) -> Callable[[Rows], Rows]:
    """Mask its strays, and return what brings encoded rows up to date."""

    def replaced(feature: Feature, value: Value) -> Value:
        is_meant = feature.column == name and (only is None or value in only)
        return mask if is_meant and stray_mask(value) == mask else value

    return rebuild(model, (), replaced)


def _suspects(model: Model) -> dict[tuple[Feature, str], int]:
    schema = model.schema
    for slot in range(model.screened_slots, len(schema.slot_value)):
        feature, value = schema.features[schema.slot_feature[slot]], schema.slot_value[slot]
        if value in CONTACTS and next(iter(feature.slots)) == value:
            model.opened_by_contact.append(feature)
        elif (mask := stray_mask(value)) and feature.column not in schema.options.named():
            model.suspects[feature, mask] = 0
    model.screened_slots = len(schema.slot_value)
    return model.suspects


def _counts(model: Model) -> Ints:
    """By slot, over all the rows that have been learned."""
    root = model.hierarchy.summaries(np.array([ROOT]))
    return sums(root.slots, root.counts, len(model.schema.slot_value)).astype(np.int64)


def _looks(model: Model, feature: Feature, mask: str) -> Ints:
    """By slot: 1 for those of a feature's values that look like strays of this mask."""
    looks, values = np.zeros(len(model.schema.slot_value), np.int64), model.schema.slot_value
    looks[[slot for slot in feature.slots.values() if stray_mask(values[slot]) == mask]] = 1
    return looks


def _cells(model: Model, feature: Feature, rows: Rows) -> Ints:
    is_own = model.hierarchy.slot_features(rows.slots) == feature.index
    return np.flatnonzero(is_own & (rows.slots != HOLE))


def _row_of(rows: Rows, cell: int) -> int:
    return int(np.searchsorted(rows.starts, cell, "right")) - 1
