"""Columns that rows skip together, as they do a section of a survey.

These are the only missing values that the mixture heeds. A section counts as a yes-or-no column.
"""

from itertools import compress
from typing import NamedTuple

import numpy as np

from cobweb.engine import KNOWN, ROOT, Floats, Ints, Summaries
from cobweb.engine.arrays import owners_of, sums, tabulated
from cobweb.mixture.sample import LeafSample
from cobweb.model import Model
from cobweb.schema.features import Feature
from cobweb.schema.schema import Schema

TOGETHER = 0.8  # the least correlation between two columns' missing values
LEAST_ROWS = 5  # that skip a section, and that answer it
MOST_COLUMNS = 500


class SectionAnswers(NamedTuple):
    given: Floats  # [summary, section]: the share of its rows that have any cell of the section
    hidden: Floats  # the same: the chance that stray missing cells would hide all of an answer


class Sections(NamedTuple):
    slot_columns: Ints  # by slot: the column whose cell it shows to be known, or -1
    position_columns: Ints  # the same by position
    of_column: Ints  # by column: its section, or -1

    @classmethod
    def of(cls, model: Model, sample: LeafSample) -> "Sections":
        schema = model.schema
        hierarchy = model.hierarchy
        columns = _indicators(schema)
        by_feature = np.full(len(schema.features) + 1, -1)
        by_position = np.full(len(hierarchy.origins), -1)
        for place, indicator in enumerate(columns):
            if indicator.kind.is_counted:
                by_feature[indicator.index] = place
            else:
                by_position[indicator.position] = place
        by_slot = by_feature[hierarchy.slot_features(np.arange(len(schema.slot_value)))]
        sections = cls(by_slot, by_position, np.full(len(columns), -1))

        filled = sections._known(hierarchy.summaries(np.array([ROOT])), np.arange(len(columns)))[0]
        rarer = np.minimum(filled, 1 - filled) * sample.rows.sum()
        skipped = np.argsort(-rarer, kind="stable")[
            : min((rarer >= LEAST_ROWS).sum(), MOST_COLUMNS)
        ]
        known = sections._known(sample.summaries, skipped)
        gaps = (known - np.average(known, axis=0, weights=sample.rows)) * sample.rows[
            :, None
        ] ** 0.5
        gaps /= np.maximum(np.linalg.norm(gaps, axis=0), 1e-9)
        for together in gaps.T @ gaps >= TOGETHER:
            members = skipped[together & (sections.of_column[skipped] < 0)]
            if len(members) > 1:
                sections.of_column[members] = sections.of_column.max() + 1
        return sections

    @property
    def n_sections(self) -> int:
        return int(self.of_column.max(initial=-1)) + 1

    def features(self, schema: Schema) -> list[Feature]:
        """One for each column that is in a section."""
        return list(compress(_indicators(schema), self.of_column >= 0))

    def answers(self, summaries: Summaries) -> SectionAnswers:
        members = np.flatnonzero(self.of_column >= 0)
        if len(members) == 0:
            return SectionAnswers(*np.zeros((2, len(summaries.sizes), 0)))
        members = members[np.argsort(self.of_column[members], kind="stable")]
        lengths = np.bincount(self.of_column[members])
        known = self._known(summaries, members)
        given = np.maximum.reduceat(known, np.cumsum(lengths) - lengths, axis=1)
        due = len(self.of_column) - (1 - given) @ lengths
        cells = summaries.moments[:, KNOWN] @ (self.position_columns >= 0)
        listed = summaries.counts * (self.slot_columns[summaries.slots] >= 0)
        cells += sums(owners_of(summaries.starts), listed, len(cells))
        stray = np.clip(1 - cells / summaries.sizes / np.maximum(due, 1), 0, 1)
        return SectionAnswers(given, stray[:, None] ** lengths)

    def _known(self, summaries: Summaries, columns: Ints) -> Floats:
        """[summary, one of these columns]: the share of the rows that have a cell."""
        by_column = summaries._replace(slots=self.slot_columns[summaries.slots] + 1)
        measured = summaries.moments[:, KNOWN] @ (self.position_columns[:, None] == columns)
        return np.asarray(tabulated(by_column, columns + 1) + measured / summaries.sizes[:, None])


def _indicators(schema: Schema) -> list[Feature]:
    """For each column that shapes the tree: a feature that every known cell has once."""
    return [
        column.words or column.features[1 if column.is_multivalued else 0]
        for column in schema.columns
        if column.weight > 0
    ]


def skipping_losses(answers: SectionAnswers, rates: Floats) -> Floats:
    """[summary, group], for the rates at which groups answer: [section, group]."""
    is_sure = answers.hidden == 0
    losses = answers.given @ -np.log(rates) - (1 - answers.given) * is_sure @ np.log1p(-rates)
    rows, sections = np.nonzero((answers.given < 1) & ~is_sure)
    chances = 1 - (1 - answers.hidden[rows, sections, None]) * rates[sections]
    np.subtract.at(losses, rows, (1 - answers.given[rows, sections, None]) * np.log(chances))
    return np.asarray(losses)
