"""What the replay is told: for each row, the kernel's decisions and how each changed the tree."""

from collections.abc import Callable
from typing import Any

import numpy as np

from cobweb.engine import ROOT, Rows
from cobweb.engine.arrays import summaries_of_rows, take
from cobweb.engine.decisions import Decision
from cobweb.errors import CobwebError
from cobweb.export.captions import caption
from cobweb.export.page_columns import labels_of
from cobweb.joint import JointClassification
from cobweb.learning.ingest import Admitted, admit, learn_in_order
from cobweb.model import Model
from cobweb.schema.distributions import Hours, Normal, Shares
from cobweb.schema.features import Feature
from cobweb.schema.kinds.base import Measured, word
from cobweb.schema.kinds.cycles import clock_text
from cobweb.tables.frames import Frame
from cobweb.values import Value
from cobweb.views.assignment import Assignment
from cobweb.views.concept import describer_of
from cobweb.views.description import Describer
from cobweb.views.profile import Profile

MAX_ROWS = 1000
MAX_CELLS = 40  # shown for a row
MAX_MEMBERS = 12  # shown for a set or a text
MAX_LABEL_VALUES = 7  # as many as have a solid colour
MAX_PARTS = 6  # that are described, of a concept that is split

Profiles = Callable[[int], Profile | None]  # by id
Parents = dict[int, int]  # by id
Edits = list[tuple[int, int | None]]  # a concept and its new parent, or None if it goes


def replay_data(model: Model, frame: Frame, max_rows: int) -> dict[str, Any]:
    """Learn the frame's first rows into an empty model, and record every step."""
    options = model.schema.options
    if options.max_concepts or options.window or options.target is not None:
        raise CobwebError("a replay shows plain learning, so it takes no cap, window or target")
    if options.row_weight is not None:
        raise CobwebError("a replay shows each row being placed, which its weight has no say in")
    rows = admit(model, frame, as_batch=True).rows
    if not any(column.weight > 0 for column in model.schema.columns):
        raise CobwebError(
            "there is no column left to learn from: each is empty, ignored or carried"
        )
    model.hierarchy.keep_decisions()
    recorder = _Recorder(model)
    n_rows = min(max_rows, len(frame))
    records = [recorder.learn(take(rows, slice(i, i + 1))) for i in range(n_rows)]
    label = None
    if recorder.label is not None:
        label = {"name": word(recorder.label.name), "values": labels_of(recorder.label_values)}
    return {"objective": options.objective, "label": label, "rows": records}


class _Recorder:
    """Learns a row at a time, and keeps a copy of the tree as the page will have it."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._page_parents: Parents = {}
        self.label = _label_feature(model)
        self.label_values: list[Value] = []  # in the order of their arrival

    def learn(self, row: Rows) -> dict[str, Any]:
        """Learn one row, and return its record."""
        model = self._model
        row = row._replace(numbers=model.schema.with_transformed(row.numbers))
        origins = np.zeros(len(model.hierarchy.origins))
        profile = Profile.among(model.schema, origins, summaries_of_rows(row, origins), 0)
        earlier = _profiles_by_id(model)
        learn_in_order(model, Admitted(row))
        assignment = Assignment._of_latest(model)
        decisions = model.hierarchy.latest_decisions()

        steps = []
        for decision, following in zip(decisions, [*decisions[1:], None], strict=True):
            edits = self._edits_for(decision, following, assignment.leaf)
            names = self._names_at(decision, edits, earlier)
            self._apply(edits)
            steps.append(decision._asdict() | {"edits": edits, "names": names})
        # Only the guard on depth changes the tree in other ways.
        tidying = self._edits_to_reach(self._true_parents())
        self._apply(tidying)

        mentioned = {child for level in assignment.levels for child in level.categories}
        return {
            "cells": _cells(profile),
            "label": self._label_code(profile),
            "steps": steps,
            "tidying": tidying,
            "path": assignment.path,
            "levels": [_ranking(level) for level in assignment.levels],
            "names": {each: self._name(each) for each in sorted(mentioned)},
        }

    def _names_at(self, step: Decision, edits: Edits, earlier: Profiles) -> dict[int, str]:
        """Words for the children that a decision weighs or moves, as they were without the row.

        Each is told from the concept at which the row stands. One that a merge makes has the row.
        """
        at = step.at
        while at != ROOT and not earlier(at):  # a merge has just made it
            at = self._page_parents[at]
        told = [step.best, step.second]
        if step.operator == "split":
            told += [child for child, _ in edits[:MAX_PARTS]]
        names = _captions(earlier, at, told)
        if step.operator == "merge":
            merged, _ = edits[0]
            names |= _captions(_profiles_by_id(self._model), step.at, [merged])
        return names

    def _true_parents(self) -> Parents:
        hierarchy = self._model.hierarchy
        below_root = hierarchy.preorder()[1:]
        ids = hierarchy.ids(below_root)
        parents = hierarchy.ids(hierarchy.parents(below_root))
        return dict(zip(ids.tolist(), parents.tolist(), strict=True))

    def _edits_for(self, step: Decision, following: Decision | None, leaf: int) -> Edits:
        """The edits that do to the page's tree what this step did to the kernel's."""
        if step.operator == "split":
            edits: Edits = [
                (child, step.at)
                for child, parent in self._page_parents.items()
                if parent == step.best
            ]
            return [*edits, (step.best, None)]
        if step.operator == "merge" and following:
            merged = following.at
            return [(merged, step.at), (step.best, merged), (step.second, merged)]
        if step.operator == "create":
            return [(leaf, step.at)]
        if following is None and leaf != step.best:
            # The row was inserted in a leaf, so a new parent, made just before its own, holds both.
            new_parent = leaf - 1
            return [(new_parent, step.at), (step.best, new_parent), (leaf, new_parent)]
        return []

    def _edits_to_reach(self, parents: Parents) -> Edits:
        return [
            (concept, parents.get(concept))
            for concept in sorted(parents.keys() | self._page_parents.keys())
            if parents.get(concept) != self._page_parents.get(concept)
        ]

    def _apply(self, edits: Edits) -> None:
        for concept, parent in edits:
            if parent is None:
                self._page_parents.pop(concept, None)
            else:
                self._page_parents[concept] = parent

    def _name(self, concept_id: int) -> str:
        profile = Profile.of(self._model, self._model.hierarchy.index_of(concept_id))
        return describer_of(self._model, shows_rows=True).name(profile)

    def _label_code(self, row: Profile) -> int | None:
        """The index of the row's label in `label_values`, which gains it if it is new."""
        if self.label is None:
            return None
        summary = row.summary(self.label)
        if not isinstance(summary, Shares) or not summary:
            return None
        values = list(summary)
        self.label_values += [value for value in values if value not in self.label_values]
        return self.label_values.index(values[0])


def _profiles_by_id(model: Model) -> Profiles:
    """The concepts as they are now, even once learning has changed or removed them."""
    hierarchy = model.hierarchy
    indexes = hierarchy.preorder() if hierarchy.rows else np.zeros(0, np.int64)
    places = {each: place for place, each in enumerate(hierarchy.ids(indexes).tolist())}
    summaries = hierarchy.summaries(indexes)
    origins = hierarchy.origins.copy()

    def profile(concept_id: int) -> Profile | None:
        if concept_id not in places:
            return None
        return Profile.among(model.schema, origins, summaries, places[concept_id])

    return profile


def _captions(profiles: Profiles, whole: int, parts: list[int]) -> dict[int, str]:
    """How each of some concepts differs from one above it, for those that have profiles."""
    above = profiles(whole)
    if above is None:
        return {}
    parent = Describer(above, shows_rows=True)
    return {part: caption(parent, profile) for part in parts if (profile := profiles(part))}


def _label_feature(model: Model) -> Feature | None:
    """The first carried feature that has few enough values to colour the leaves by."""
    for column in model.schema.columns:
        feature = column.features[0]
        is_candidate = column.weight == 0 and not column.is_multivalued
        if is_candidate and 0 < len(feature.slots) <= MAX_LABEL_VALUES:
            return feature
    return None


def _ranking(level: JointClassification[int]) -> list[tuple[int, float, float]]:
    """Each child's id, with its probability and its log2 joint probability."""
    probabilities = np.round(level.conditional_probabilities, 6).tolist()
    joints = np.round(level.log2_joint_probabilities, 3).tolist()
    return list(zip(level.categories, probabilities, joints, strict=True))


def _cells(row: Profile) -> list[tuple[str, str]]:
    """The name and text of each of a row's known cells."""
    features = [feature for column in row.schema.columns for feature in column.stated]
    known = [feature for feature in features if row.summary(feature).known]
    title = Describer(row).title
    return [(title(feature), _cell_text(row, feature)) for feature in known[:MAX_CELLS]]


def _cell_text(row: Profile, feature: Feature) -> str:
    summary = row.summary(feature)
    if isinstance(feature.kind, Measured) and isinstance(summary, Normal):
        return feature.kind.exact_text(summary.mean)
    if isinstance(summary, Hours) and summary.known:
        return clock_text(summary.middle).removesuffix(":00")
    if isinstance(summary, Shares):
        return ", ".join(word(value) for value in list(summary)[:MAX_MEMBERS])
    return ""
