"""Masking the names and phone numbers that were stored before their column had shown its nature."""

from collections.abc import Callable, Hashable, Iterator

import numpy as np

from cobweb.engine import HOLE, ROOT, Ints, Rows
from cobweb.learning.dropping import rebuild
from cobweb.model import Model
from cobweb.schema import personal
from cobweb.schema.features import Feature
from cobweb.schema.identifiers import LEAST_ROWS, stray_mask

WORDS_PER_STRAY = 3  # cells; with fewer, the column is one of names or codes


def mask_strays(model: Model) -> list[Hashable]:
    """Judge by all the rows that have been learned, and return the columns that had strays."""
    no_cells = np.empty(0, np.int64)
    names = [f.column for f in _suspects(model) if _surplus(model, f, no_cells)[0][0] >= 0]
    for name in names:
        mask_column(model, name)
    return names


def rows_that_show_strays(model: Model, rows: Rows) -> Iterator[tuple[int, Hashable]]:
    """For a stream: each column that these rows prove to be of words, and the row that does."""
    suspects = _suspects(model)
    for feature in suspects:
        suspects[feature] -= len(rows.slots)
        if suspects[feature] > 0:
            continue
        cells = np.flatnonzero(model.hierarchy.slot_features(rows.slots) == feature.index)
        cells = cells[rows.slots[cells] != HOLE]
        surplus, counted, strays = _surplus(model, feature, rows.slots[cells])
        suspects[feature] = -int(surplus[-1])
        for cell in cells[((surplus >= 0) & (counted >= LEAST_ROWS) & (strays > 0))[1:]][:1]:
            yield int(np.searchsorted(rows.starts, cell, "right")) - 1, feature.column


def mask_column(model: Model, name: Hashable) -> Callable[[Rows], Rows]:
    """Mask its strays, and return what brings encoded rows up to date."""
    return rebuild(
        model, (), lambda f, value: (stray_mask(name, value) if f.column == name else None) or value
    )


def _suspects(model: Model) -> dict[Feature, int]:
    schema = model.schema
    for slot in range(model.screened_slots, len(schema.slot_value)):
        feature = schema.features[schema.slot_feature[slot]]
        is_new = feature not in model.suspects and stray_mask(
            feature.column, schema.slot_value[slot]
        )
        if is_new and feature.column not in schema.options.named():
            model.suspects[feature] = 0
    model.screened_slots = len(schema.slot_value)
    return model.suspects


def _surplus(model: Model, feature: Feature, arriving: Ints) -> tuple[Ints, Ints, Ints]:
    """Now and after each arriving cell: the words to spare, the cells, and the strays."""
    root, values = model.hierarchy.summaries(np.array([ROOT])), model.schema.slot_value
    marks = np.zeros((len(values), 3), np.int64)
    for slot in feature.slots.values():
        is_word = personal.is_word(str(values[slot]))
        is_stray = bool(stray_mask(feature.column, values[slot]))
        marks[slot] = 1 if is_word else -WORDS_PER_STRAY, 1, is_stray
    totals = np.vstack([root.counts @ marks[root.slots], marks[arriving]]).cumsum(axis=0)
    return totals[:, 0], totals[:, 1], totals[:, 2]
