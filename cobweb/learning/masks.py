"""Masking the names, addresses and the like that are rare among a column's real categories.

A stray is learned as any value is, under a label that tells nothing. So the tree is the same
whenever it is judged, and one that proves common gets its spelling back with all its rows.
"""

from collections.abc import Hashable

import numpy as np
from numpy.typing import ArrayLike

from cobweb.engine import ROOT, Ints, Rows
from cobweb.engine.arrays import sums
from cobweb.model import Model
from cobweb.privacy.detectors import heading_of
from cobweb.privacy.identifiers import (
    A_NAME,
    AN_ADDRESS,
    LEAST_DETAILS,
    PEOPLE,
    PERSONAL,
    is_mask,
    stray_mask,
    why_values_identify,
    without_few_strays,
)
from cobweb.schema.features import Feature
from cobweb.schema.screened import Screened, Suspects

RARE_CELLS, RARE_SHARE = 2, 0.01  # a value with more of both is a category, such as a shop's name
MOST_SHARE = 0.25  # of the cells; with more, the column is one of names or codes
GROWTH = 1 / 8  # of a column's cells, before rows that come singly have it judged again


def mask_rare_personal_values(model: Model, rows: Rows | None = None) -> list[Hashable]:
    """Judge by the rows so far and these, which are about to be learned.

    Return the columns that now have their first stray.
    """
    _note_new_suspects(model)
    due = []
    for (feature, mask), suspects in model.attached(Screened).suspects.items():
        is_single = rows is not None and len(rows.numbers) == 1
        suspects.wait = suspects.wait - len(rows.slots) if rows and is_single else 0
        if suspects.wait <= 0:
            due.append((feature, mask, suspects))
    if not due:
        return []
    counts = slot_counts(model, rows.slots if rows else ())
    opened = []
    for feature, mask, suspects in due:
        had_strays = bool(feature.vocabulary.withheld)
        cells = int(counts[list(feature.slots.values())].sum())
        strays = _strays(feature, mask, suspects, counts[list(suspects.values)], cells)
        if mask == A_NAME:
            strays |= _possible_people(model, feature, cells)
        suspects.wait = int(GROWTH * cells)
        model.schema.withhold(feature, dict.fromkeys(strays - suspects.masked, mask))
        model.schema.reveal(feature, suspects.masked - strays)
        suspects.masked = strays
        opened += [feature.column] * (bool(strays) and not had_strays)
    return opened


def why_masked_column_identifies(model: Model, feature: Feature) -> str | None:
    """Why a column must go after all, if its masked values have become too many to be strays."""
    if not feature.vocabulary.withheld:
        return None
    slots = list(feature.slots.values())
    counts = slot_counts(model)[slots]
    values = list(map(model.schema.spelled, slots))
    reason = why_values_identify(
        feature.column, without_few_strays(values, counts), int(counts.sum())
    )
    return reason if reason in PERSONAL else None


def slot_counts(model: Model, coming: ArrayLike = ()) -> Ints:
    """Over all the rows that have been learned, and cells that have these slots."""
    slots = len(model.schema.slot_value)
    root = model.hierarchy.summaries(np.array([ROOT]))
    learned = sums(root.slots, root.counts, slots).astype(np.int64)
    return learned + np.bincount(np.asarray(coming, np.intp), minlength=slots)


def _strays(feature: Feature, mask: str, suspects: Suspects, counts: Ints, cells: int) -> set[int]:
    is_thing = heading_of(feature.column).is_thing
    most = max(RARE_CELLS, RARE_SHARE * cells * (not is_thing))
    # One common category does not make the column one of names.
    others = counts.sum() - counts.max() * (counts.max() > most)
    are_many = others > MOST_SHARE * cells and (is_thing or mask != AN_ADDRESS)
    suspects.are_usual = bool(are_many) and (
        why_values_identify(feature.column, suspects.values.values(), cells) not in PERSONAL
    )
    rare = np.array(list(suspects.values))[counts <= most]
    return set() if suspects.are_usual else set(rare.tolist())


def _possible_people(model: Model, feature: Feature, cells: int) -> set[int]:
    """All of a column that looks like people, while it has too few values to be left out."""
    if len(feature.slots) >= LEAST_DETAILS:
        return set()
    values = {slot: model.schema.spelled(slot) for slot in feature.slots.values()}
    if why_values_identify(feature.column, values.values(), cells) != PEOPLE:
        return set()
    return {s for s, v in values.items() if stray_mask(v) in (None, A_NAME) and not is_mask(v)}


def _note_new_suspects(model: Model) -> None:
    schema = model.schema
    screened = model.attached(Screened)
    new = range(screened.stray_slots, len(schema.slot_value))
    named = schema.options.named() if new else {}
    for slot in new:
        feature = schema.features[schema.slot_feature[slot]]
        value = schema.spelled(slot)
        if feature.column not in named and (mask := stray_mask(value)):
            suspects = screened.suspects.setdefault((feature, mask), Suspects())
            suspects.values[slot] = value
            suspects.wait *= suspects.are_usual
            suspects.masked |= schema.withheld.keys() & {slot}
        if len(feature.slots) <= LEAST_DETAILS and (feature, A_NAME) in screened.suspects:
            screened.suspects[feature, A_NAME].wait = 0
    screened.stray_slots = len(schema.slot_value)
