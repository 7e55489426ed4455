"""What the replay is told: for each row, the kernel's decisions and how each changed the tree."""

from typing import Any

import numpy as np

from cobweb.engine import ROOT, Rows
from cobweb.engine.arrays import summaries_of_rows, take
from cobweb.engine.decisions import Decision
from cobweb.errors import CobwebError
from cobweb.export.page_columns import labels_of
from cobweb.learning.ingest import Admitted, admit, learn_in_order
from cobweb.model import Model
from cobweb.schema.distributions import Hours, Normal, Shares
from cobweb.schema.features import Feature
from cobweb.schema.kinds.base import Measured, word
from cobweb.schema.kinds.cycles import clock_text
from cobweb.tables.frames import Frame
from cobweb.views.assignment import Assignment
from cobweb.views.concept import describer_of
from cobweb.views.profile import Profile

MOST_ROWS = 1000
SHOWN_CELLS = 40
MOST_LABELS = 7  # as many as have a solid colour

Parents = dict[int, int]  # by id
Edits = list[tuple[int, int | None]]  # a concept and its new parent, or None if it goes


def replay_data(model: Model, frame: Frame, most: int) -> dict[str, Any]:
    options = model.schema.options
    if options.max_concepts or options.window or options.target is not None:
        raise CobwebError("a replay shows plain learning, so it takes no cap, window or target")
    rows = admit(model, frame, as_batch=True).rows
    if not any(column.weight > 0 for column in model.schema.columns):
        raise CobwebError(
            "there is no column left to learn from: each is empty, ignored or carried"
        )
    model.hierarchy.keep_decisions()
    recorder = _Recorder(model)
    told = [recorder.learn(take(rows, slice(at, at + 1))) for at in range(min(most, len(frame)))]
    label = recorder.label and {
        "name": word(recorder.label.name),
        "values": labels_of(recorder.seen),
    }
    return {"objective": options.objective, "label": label, "rows": told}


class _Recorder:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._parents = Parents()
        carried = (
            c.features[0] for c in model.schema.columns if c.weight == 0 and not c.is_multivalued
        )
        self.label = next((f for f in carried if 0 < len(f.slots) <= MOST_LABELS), None)
        self.seen: list[Any] = []  # the label's values

    def learn(self, row: Rows) -> dict[str, Any]:
        model = self._model
        hierarchy = self._model.hierarchy
        row = row._replace(numbers=model.schema.with_transformed(row.numbers))
        cells = Profile.among(
            model.schema,
            np.zeros(len(hierarchy.origins)),
            summaries_of_rows(row, 0 * hierarchy.origins),
            0,
        )
        learn_in_order(model, Admitted(row))
        assignment = Assignment._of_latest(model)
        decisions = hierarchy.latest_decisions()
        now = self._tree()
        steps = [
            decision._asdict() | {"edits": self._follow(decision, following, assignment.leaf, now)}
            for decision, following in zip(decisions, [*decisions[1:], None], strict=True)
        ]
        levels = [
            list(
                zip(
                    each.categories,
                    np.round(each.conditional_probabilities, 6).tolist(),
                    np.round(each.log2_joint_probabilities, 3).tolist(),
                    strict=True,
                )
            )
            for each in assignment.levels
        ]
        named = {child for level in levels for child, _, _ in level}
        named |= {each for decision in decisions for each in (decision.best, decision.second)}
        return {
            "cells": self._cells(cells),
            "label": self._label_of(cells),
            "steps": steps,
            # Only the guard on depth changes the tree in other ways.
            "tidying": self._edit(
                [
                    (c, now.get(c))
                    for c in sorted({*now, *self._parents})
                    if now.get(c) != self._parents.get(c)
                ]
            ),
            "path": assignment.path,
            "levels": levels,
            "names": {each: self._name(each) for each in sorted(named & now.keys())},
        }

    def _tree(self) -> Parents:
        hierarchy = self._model.hierarchy
        below = hierarchy.preorder()[1:]
        ids = hierarchy.ids(below)
        parents = hierarchy.ids(hierarchy.parents(below))
        return dict(zip(ids.tolist(), parents.tolist(), strict=True))

    def _follow(self, step: Decision, following: Decision | None, leaf: int, now: Parents) -> Edits:
        """Do to the page's tree what the kernel did to its own."""
        if step.operator == "split":
            freed = [child for child, parent in self._parents.items() if parent == step.best]
            return self._edit([*((child, step.at) for child in freed), (step.best, None)])
        if step.operator == "merge" and following:
            return self._edit(
                [(following.at, step.at), (step.best, following.at), (step.second, following.at)]
            )
        if step.operator == "create":
            return self._edit([(leaf, step.at)])
        if (
            following is None and leaf != step.best
        ):  # the concept made just before the leaf holds both
            return self._edit([(leaf - 1, step.at), (step.best, leaf - 1), (leaf, leaf - 1)])
        return []

    def _edit(self, edits: Edits) -> Edits:
        for concept, parent in edits:
            self._parents[concept] = ROOT if parent is None else parent
            if parent is None:
                del self._parents[concept]
        return edits

    def _name(self, concept_id: int) -> str:
        profile = Profile.of(self._model, self._model.hierarchy.index_of(concept_id))
        return describer_of(self._model).name(profile)

    def _cells(self, row: Profile) -> list[tuple[str, str]]:
        stated = (f for column in row.schema.columns for f in column.stated if row.summary(f).known)
        return [(word(feature.name), _cell_text(row, feature)) for feature in stated][:SHOWN_CELLS]

    def _label_of(self, row: Profile) -> int | None:
        summary = self.label and row.summary(self.label)
        if not isinstance(summary, Shares) or not (values := list(summary)):
            return None
        self.seen += [value for value in values if value not in self.seen]
        return self.seen.index(values[0])


def _cell_text(row: Profile, feature: Feature) -> str:
    summary = row.summary(feature)
    if isinstance(feature.kind, Measured) and isinstance(summary, Normal):
        return feature.kind.exact_text(summary.mean)
    if isinstance(summary, Hours) and summary.known:
        return clock_text(summary.middle).removesuffix(":00")
    return ", ".join(map(word, list(summary)[:12])) if isinstance(summary, Shares) else ""
