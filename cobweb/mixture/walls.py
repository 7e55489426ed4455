"""Walls confine each group of a mixture to the rows that answer some questions its way.

A row that answers them all is left with one group. Where a hole leaves it several, its other cells
choose among those, as in any mixture.
"""

import math
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from cobweb import values
from cobweb.engine import KNOWN, MEAN, Floats, Ints, Summaries
from cobweb.engine.arrays import owners_of, sums
from cobweb.privacy.sharing import rounded
from cobweb.schema.features import Feature
from cobweb.schema.schema import Schema
from cobweb.values import Value, key_of

WALL = 1e6  # nats, for a wrong answer
YES = 1
NO = -1


class Question(NamedTuple):
    """Whether a row's cell is one of these values or, for a number, at least this limit."""

    column: Hashable
    label: str  # of the column's feature, such as a date's weekday
    values: tuple[Value, ...] = ()
    limit: float = -math.inf
    blank: int = 0  # the answer of a missing value; 0 if it gives none
    is_aimed: bool = True  # or it was chosen without the target, to make up the number of groups

    def feature(self, schema: Schema) -> Feature:
        return {feature.label: feature for feature in schema[self.column].features}[self.label]

    def slots(self, schema: Schema) -> list[int]:
        """Those of its values that the schema has."""
        slots = self.feature(schema).slots
        return [slots[key] for key in map(key_of, self.values) if key in slots]

    def suits(self, schema: Schema) -> bool:
        """Whether the schema has the column, as the same sort of thing, and heeds it."""
        if self.column not in schema.by_name or schema[self.column].weight == 0:
            return False
        sorts = {(f.label, f.kind.is_counted) for f in schema[self.column].features}
        return (self.label, bool(self.values)) in sorts


class Walls(NamedTuple):
    """The schema and the origins are those of the summaries that it is given."""

    target: Hashable
    questions: tuple[Question, ...]  # each after those that lead to it
    answers: Ints  # [question, group]: YES, NO, or 0 if the group may have either
    schema: Schema
    origins: Floats

    @property
    def k(self) -> int:
        return len(self.questions) + 1

    def losses(self, summaries: Summaries) -> Floats:
        """[summary, group]: the mean over the summary's rows."""
        wrong = np.zeros((len(summaries.sizes), self.k))
        for question, answers in zip(self.questions, self.answers, strict=True):
            yes, no = self.shares(question, summaries)
            wrong[:, answers == YES] += no[:, None]
            wrong[:, answers == NO] += yes[:, None]
        return WALL * wrong

    def shares(self, question: Question, summaries: Summaries) -> tuple[Floats, Floats]:
        """By summary: the share of its rows that answer yes, and the share that answer no."""
        feature = question.feature(self.schema)
        if feature.kind.is_counted:
            yes = _share_with(summaries, question.slots(self.schema))
            known = yes
            if not feature.kind.is_multivalued:
                known = _share_with(summaries, list(feature.slots.values()))
        else:
            known = summaries.moments[:, KNOWN, feature.position] / summaries.sizes
            yes = known * (numbers_of(summaries, feature, self.origins) >= question.limit)
        no = known - yes
        if question.blank == YES:
            return 1 - no, no
        if question.blank == NO:
            return yes, 1 - yes
        return yes, no

    def path(self, group: int) -> list[tuple[Question, int]]:
        """The questions that lead to a group, with its answers."""
        answers = self.answers[:, group].tolist()
        return [pair for pair in zip(self.questions, answers, strict=True) if pair[1]]

    def within(self, schema: Schema, origins: Floats) -> "Walls":
        """The same walls, for rows in other terms."""
        return self._replace(schema=schema, origins=origins)

    def state(self) -> list[Any]:
        """As JSON, with only the values that the schema has."""
        questions = []
        for question in self.questions:
            held = tuple(self.schema.slot_value[slot] for slot in question.slots(self.schema))
            limit = repr(question.limit)  # JSON has no infinity
            questions.append(values.to_json((*question[:2], held, limit, *question[4:])))
        return [values.to_json(self.target), questions, self.answers.tolist()]

    @classmethod
    def from_state(cls, state: list[Any], schema: Schema, origins: Floats) -> "Walls":
        target, listed, answers = state
        questions = []
        for column, label, held, limit, blank, is_aimed in map(values.from_json, listed):
            question = Question(
                column, label, tuple(held), float(limit), int(blank), bool(is_aimed)
            )
            question.feature(schema)  # which raises if there is none
            questions.append(question)
        table = np.array(answers, np.int64).reshape(len(questions), len(questions) + 1)
        return cls(values.from_json(target), tuple(questions), table, schema, origins)


def numbers_of(summaries: Summaries, feature: Feature, origins: Floats) -> Floats:
    """By summary: its mean, or NaN. Adding the origin back must not take it across a limit."""
    origin = origins[feature.position]
    numbers = summaries.moments[:, MEAN, feature.position] + origin
    numbers = rounded(numbers, 1e-12 * np.maximum(abs(numbers), abs(origin)))
    return np.where(summaries.moments[:, KNOWN, feature.position] > 0, numbers, np.nan)


def _share_with(summaries: Summaries, slots: list[int]) -> Floats:
    counts = summaries.counts * np.isin(summaries.slots, slots)
    return np.asarray(
        sums(owners_of(summaries.starts), counts, len(summaries.sizes)) / summaries.sizes
    )
