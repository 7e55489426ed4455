"""Finding the identifiers in a stream, each as soon as its values have given it away."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from cobweb.engine import KNOWN, MISSING, ROOT, Ints, Rows
from cobweb.learning.masks import slot_counts, why_masked_column_identifies
from cobweb.learning.rebuild import rebuild
from cobweb.model import Model
from cobweb.privacy import identifiers
from cobweb.privacy.detectors import LEAST_PHONE, heading_of
from cobweb.privacy.identifiers import (
    CONTACTS,
    LEAST_DETAILS,
    LEAST_ROWS,
    MILESTONES,
    PERSONAL,
    stray_mask,
    why_first_values_identify,
)
from cobweb.schema.features import Feature
from cobweb.schema.screened import Screened
from cobweb.schema.survey import results_among, unless_all
from cobweb.values import Value
from cobweb.views.leaf_samples import leaf_numbers
from cobweb.views.profile import Profile


class Verdict(NamedTuple):
    row: int  # the first that it applies to
    column: Hashable
    reason: str


def verdicts(model: Model, rows: Rows, first_new: int) -> list[Verdict]:
    """In order, for rows that are about to be learned and have brought slots from this one on."""
    schema = model.schema
    found = (
        [] if model.attached(Screened).numbers == len(schema.measured) else _on_numbers(model, rows)
    )
    if first_new < len(schema.slot_value):
        for index, added in Counter(schema.slot_feature[first_new:]).items():
            if (feature := schema.features[index]).kind.may_identify and not feature.label:
                found += _on_values(model, feature, rows, added)
    for feature in _opened_by_contact(model):
        found += _on_contacts(model, feature, rows)
    if not found:
        return []
    named = schema.options.named()
    reasons = {v.column: v.reason for v in found if v.column not in named}
    upheld = unless_all(schema, list(schema.by_name), reasons)
    return sorted((v for v in found if v.column in upheld), key=lambda verdict: verdict.row)


def carry_out(model: Model, verdict: Verdict) -> Callable[[Rows], Rows]:
    """Return what brings encoded rows up to date."""
    updated = rebuild(model, [verdict.column])
    model.schema.leave_out({verdict.column: verdict.reason})
    identifiers.warn_of({verdict.column: verdict.reason})
    return updated


def _on_values(model: Model, feature: Feature, rows: Rows, added: int) -> Iterator[Verdict]:
    """A column is judged as its different values reach each milestone."""
    name = feature.column
    had = len(feature.slots) - added
    reached = [milestone for milestone in MILESTONES if milestone <= had + added]
    if reached[-1] <= had:
        return
    for milestone in reached:
        slots = list(islice(feature.slots.values(), milestone))
        values = list(map(model.schema.spelled, slots))
        is_doubtful = _may_identify(feature, [value for value in values if not stray_mask(value)])
        if milestone > had and (is_doubtful or _may_identify(feature, values)):
            cells = _cells(model, feature, rows)
            cells = cells[: np.argmax(rows.slots[cells] == slots[-1]) + 1]
            counts = slot_counts(model, rows.slots[cells])[slots]
            judged = identifiers.without_few_strays(values, counts)
            known = Profile.of(model, ROOT).summary(feature).known + len(cells)
            if reason := why_first_values_identify(name, judged, known):
                yield Verdict(_row_of(rows, cells[-1]), name, reason)
                return
        if is_doubtful:
            return  # it has been judged on all that a stream can see, or more, and kept


def _may_identify(feature: Feature, values: list[Value]) -> bool:
    """As they would, if none repeated."""
    reason = why_first_values_identify(feature.column, values, known=len(values))
    return reason in identifiers.PERSONAL if feature.kind.is_multivalued else reason is not None


def _opened_by_contact(model: Model) -> list[Feature]:
    """The features whose first cell was masked, and which may have too few cells to tell why."""
    schema = model.schema
    screened = model.attached(Screened)
    for slot in range(screened.contact_slots, len(schema.slot_value)):
        feature = schema.features[schema.slot_feature[slot]]
        if schema.slot_value[slot] in CONTACTS and next(iter(feature.slots.values())) == slot:
            screened.opened_by_contact.append(feature)
    screened.contact_slots = len(schema.slot_value)
    return list(screened.opened_by_contact)


def _on_contacts(model: Model, feature: Feature, rows: Rows) -> Iterator[Verdict]:
    """A column goes if its first few cells are all masked alike."""
    slots = list(feature.slots.values())
    cells = _cells(model, feature, rows)
    lacking = LEAST_DETAILS - int(slot_counts(model)[slots].sum())
    if lacking <= len(cells):
        model.attached(Screened).opened_by_contact.remove(feature)
        if (
            lacking > 0
            and slot_counts(model, rows.slots[cells[:lacking]])[slots[0]] == LEAST_DETAILS
        ):
            reason = CONTACTS[str(model.schema.slot_value[slots[0]])]
            yield Verdict(_row_of(rows, cells[lacking - 1]), feature.column, reason)


def _cells(model: Model, feature: Feature, rows: Rows) -> Ints:
    is_own = model.hierarchy.slot_features(rows.slots) == feature.index
    return np.flatnonzero(is_own & (rows.slots != MISSING))


def _row_of(rows: Rows, cell: int) -> int:
    return int(np.searchsorted(rows.starts, cell, "right")) - 1


def _on_numbers(model: Model, rows: Rows) -> list[Verdict]:
    """A column is judged on its first cell, and again on its first dozen."""
    hierarchy = model.hierarchy
    measured = model.schema.measured
    found = []
    counts = hierarchy.moments(ROOT)[KNOWN, : len(measured)].astype(int)
    model.attached(Screened).numbers = int((counts >= LEAST_ROWS).sum())
    if not model.schema.by_name.keys().isdisjoint(("probability", "leaf")):
        results = results_among(list(model.schema.by_name))
        new = {f.column for f in measured if not counts[f.position]}
        found += [Verdict(0, name, results[name]) for name in results if new & results.keys()]
    head = rows.numbers[:LEAST_ROWS]
    largest = np.fmax.reduce(
        rows.numbers if np.isnan(head).any() else head, axis=0, initial=-np.inf
    )
    for position in np.flatnonzero((counts < LEAST_ROWS) & (largest > -np.inf)).tolist():
        feature = measured[position]
        had = counts[position]
        column = rows.numbers[:, position]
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


class IdentifierMonitor:
    """Columns may prove to be identifiers as they gain values."""

    def __init__(self, model: Model, every_column: bool = False) -> None:
        self._model = model
        self._judged: set[Hashable] = set()  # on enough cells, so only private values can count
        self._kept: set[Hashable] = set()  # whatever they look like
        if model.hierarchy.rows and not every_column:
            overall = Profile.of(model, ROOT)
            self._judged = {c.name for c in model.schema.columns if overall.known(c) >= LEAST_ROWS}
            self._kept = self._judged.intersection(self._reasons())

    def drop_identifiers(self) -> dict[Hashable, str]:
        """Leave out those that have proved so by now, and return them with the reasons."""
        model = self._model
        if not model.hierarchy.rows:
            return {}
        reasons = {
            name: why
            for name, why in self._reasons().items()
            if name not in self._kept and (name not in self._judged or why in PERSONAL)
        }
        if found := unless_all(model.schema, list(model.schema.by_name), reasons):
            rebuild(model, found)
            model.schema.leave_out(found)
        return found

    def _reasons(self) -> dict[Hashable, str]:
        overall = Profile.of(self._model, ROOT)
        schema = self._model.schema
        named = schema.options.named()
        reasons = {
            c.name: c.kind.why_identified(c.name, list(map(overall.summary, c.features)))
            or why_masked_column_identifies(self._model, c.features[0])
            for c in schema.columns
            if c.name not in named
        }
        return {name: why for name, why in reasons.items() if why}
