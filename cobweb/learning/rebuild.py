"""Taking columns out of a model for good."""

import math
from collections.abc import Callable, Collection, Hashable

import numpy as np
from numpy.typing import NDArray

from cobweb.engine import MISSING, ROOT, Rows
from cobweb.engine.arrays import renumbered
from cobweb.learning.masks import why_masked_column_identifies
from cobweb.model import Model
from cobweb.privacy.identifiers import LEAST_ROWS, PERSONAL
from cobweb.schema.features import Feature
from cobweb.schema.survey import unless_all
from cobweb.views.profile import Profile


def rebuild(
    model: Model, dropped: Collection[Hashable], is_unused: NDArray[np.bool_] | None = None
) -> Callable[[Rows], Rows]:
    """Drop some columns, and the slots that are unused. Every concept keeps its id and all else.

    The schema is replaced. What is returned brings rows that the old one encoded up to date.
    """
    old = model.schema
    flat = model.flat()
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
    fresh = Model(schema)
    fresh.widen(math.ceil(flat.summaries.counts.sum() / max(model.hierarchy.rows, 1)))
    if model.hierarchy.learned:
        fresh.hierarchy.restore(flat.with_numbers(positions))
    fresh.groups = model.groups  # which are now out of date
    model.replace_state(fresh)

    def updated(rows: Rows) -> Rows:
        numbers = old.with_transformed(rows.numbers).take(positions, axis=1)
        return Rows(rows.starts, slots[rows.slots], numbers)

    return updated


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
