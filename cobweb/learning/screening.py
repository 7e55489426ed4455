"""Finding the identifiers in a stream, each as soon as its values have given it away."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from cobweb.engine import KNOWN, ROOT, Rows
from cobweb.learning.dropping import rebuild
from cobweb.learning.strays import mask_column, rows_that_show_contacts, rows_that_show_strays
from cobweb.model import Model
from cobweb.schema import identifiers
from cobweb.schema.features import Feature
from cobweb.schema.identifiers import LEAST_ROWS, MILESTONES, why_first_values_identify
from cobweb.schema.personal import LEAST_PHONE, heading_of
from cobweb.schema.survey import unless_all
from cobweb.views.numbers import leaf_numbers
from cobweb.views.profile import Profile


class Verdict(NamedTuple):
    row: int  # the first that it applies to
    column: Hashable
    reason: str  # or a mask, if the column stays and only such strays go


def verdicts(model: Model, rows: Rows, first_new: int) -> list[Verdict]:
    """In order, for rows that are about to be learned and have brought slots from this one on."""
    schema = model.schema
    found = [] if model.screened_numbers == len(schema.measured) else _on_numbers(model, rows)
    if first_new < len(schema.slot_value):
        for index, added in Counter(schema.slot_feature[first_new:]).items():
            if (feature := schema.features[index]).kind.may_identify and not feature.label:
                found += _on_values(model, feature, rows, first_new, added)
        leaving = {verdict.column for verdict in found}
        masked = (name for name in schema.masked_columns(first_new) if name not in leaving)
        identifiers.warn_of_masks(masked, stacklevel=5)
    found += map(Verdict._make, rows_that_show_contacts(model, rows))
    strays = list(map(Verdict._make, rows_that_show_strays(model, rows)))
    if not found:
        return sorted(strays, key=lambda verdict: verdict.row)
    named = schema.options.named()
    reasons = {v.column: v.reason for v in found if v.column not in named}
    upheld = unless_all(schema, list(schema.by_name), reasons)
    return sorted(
        strays + [v for v in found if v.column in upheld], key=lambda verdict: verdict.row
    )


def carry_out(model: Model, verdict: Verdict) -> Callable[[Rows], Rows]:
    """Return what brings encoded rows up to date."""
    if verdict.reason in identifiers.MASKS:
        if verdict.column in model.schema.by_name:
            identifiers.warn_of_masks([verdict.column], stacklevel=5)
        return mask_column(model, verdict.column, verdict.reason)
    updated = rebuild(model, [verdict.column])
    model.schema.leave_out({verdict.column: verdict.reason})
    identifiers.warn_of({verdict.column: verdict.reason}, stacklevel=5)
    return updated


def _on_values(
    model: Model, feature: Feature, rows: Rows, first_new: int, added: int
) -> Iterator[Verdict]:
    """A column is judged as its different values reach each milestone."""
    name, had = feature.column, len(feature.slots) - added
    reached = [milestone for milestone in MILESTONES if milestone <= had + added]
    if reached[-1] <= had:
        return
    for milestone in reached:
        values = list(islice(feature.slots, milestone))
        worst = why_first_values_identify(name, values, known=milestone)
        if not worst or (feature.kind.is_several and worst not in identifiers.PERSONAL):
            continue
        if milestone <= had:
            return  # it has been judged on more than a stream can see, and kept
        cells = np.flatnonzero(model.hierarchy.slot_features(rows.slots) == feature.index)
        slots, firsts = np.unique(rows.slots[cells], return_index=True)
        cell = int(np.sort(firsts[slots >= first_new])[milestone - had - 1])
        known = Profile.of(model, ROOT).summary(feature).known + cell + 1
        if reason := why_first_values_identify(name, values, known):
            yield Verdict(int(np.searchsorted(rows.starts, cells[cell], "right")) - 1, name, reason)
        return


def _on_numbers(model: Model, rows: Rows) -> list[Verdict]:
    """A column is judged on its first cell, and again on its first dozen."""
    hierarchy, measured, found = model.hierarchy, model.schema.measured, []
    counts = hierarchy.moments(ROOT)[KNOWN, : len(measured)].astype(int)
    model.screened_numbers = int((counts >= LEAST_ROWS).sum())
    head = rows.numbers[:LEAST_ROWS]
    largest = np.fmax.reduce(
        rows.numbers if np.isnan(head).any() else head, axis=0, initial=-np.inf
    )
    for position in np.flatnonzero((counts < LEAST_ROWS) & (largest > -np.inf)).tolist():
        feature, had, column = measured[position], counts[position], rows.numbers[:, position]
        if largest[position] < LEAST_PHONE and not heading_of(feature.column).may_be_key:
            continue
        arriving = np.flatnonzero(~np.isnan(column))[: LEAST_ROWS - had]
        for cells in (1, LEAST_ROWS) if feature.kind.takes_numbers else ():
            if had < cells <= had + len(arriving):
                latest = arriving[: cells - had]
                numbers = column[latest]
                if had:
                    earlier = leaf_numbers(model, hierarchy.sample(hierarchy.rows), [feature])
                    numbers = np.append(earlier[~np.isnan(earlier)], numbers)
                if reason := identifiers.why_first_numbers_identify(feature.column, numbers):
                    found.append(Verdict(int(latest[-1]), feature.column, reason))
                    break
    return found
