"""The missing values that are answers. No others are heeded by the mixture.

Columns that rows skip together are a *section*, as in a survey. A column that has only one value
can say nothing but whether it is filled, so it is a *tick box*. Each counts as a yes-or-no column.
"""

from collections import Counter
from collections.abc import Mapping
from itertools import compress
from typing import NamedTuple

import numpy as np

from cobweb.engine import KNOWN, M2, Floats, Ints, Summaries
from cobweb.engine.arrays import owners_of, sums, tabulated
from cobweb.mixture.sample import LeafSample
from cobweb.model import Model
from cobweb.parse.words import spelling
from cobweb.privacy.identifiers import RARE, is_mask
from cobweb.schema.features import Feature
from cobweb.schema.kinds.nominal import Nominal
from cobweb.schema.kinds.numeric import Numeric
from cobweb.schema.schema import Schema

TOGETHER = 0.8  # the least correlation between two columns' missing values
LEAST_ROWS = 5  # that skip a section, and that answer it
MOST_COLUMNS = 500
STRAYS = 0.03  # of a tick box's known cells
TICK = -2  # in place of a section


class SectionAnswers(NamedTuple):
    given: Floats  # [summary, section]: the share of its rows that have any cell of the section
    hidden: Floats  # the same: the chance that stray missing cells would hide all of an answer


class Sections(NamedTuple):
    slot_columns: Ints  # by slot: the column whose cell it shows to be known, or -1
    position_columns: Ints  # the same by position
    of_column: Ints  # by column: its section, or -1, or TICK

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

        root = hierarchy.effective_root()
        filled = sections._known(root, np.arange(len(columns)))[0]
        rarer = np.minimum(filled, 1 - filled) * sample.rows.sum()
        skipped = np.argsort(-rarer, kind="stable")[
            : min((rarer >= LEAST_ROWS).sum(), MOST_COLUMNS)
        ]
        is_tick = np.zeros(len(columns), bool)
        for place in np.flatnonzero(rarer >= LEAST_ROWS).tolist():
            is_tick[place] = _has_one_value(schema, columns[place], root)
        known = sections._known(sample.summaries, skipped)
        gaps = (known - np.average(known, axis=0, weights=sample.rows)) * sample.rows[
            :, None
        ] ** 0.5
        gaps /= np.maximum(np.linalg.norm(gaps, axis=0), 1e-9)
        for together in gaps.T @ gaps >= TOGETHER:
            members = skipped[together & (sections.of_column[skipped] < 0)]
            if len(members) > 1 and not is_tick[members].all():
                sections.of_column[members] = sections.of_column.max() + 1
        ticks = np.flatnonzero(is_tick & (sections.of_column < 0))
        sections.of_column[ticks] = TICK
        by_slot[np.isin(by_slot, ticks)] = -1
        by_position[np.isin(by_position, ticks)] = -1
        return sections

    def beyond(self, schema: Schema, categories: Mapping[Feature, int]) -> "Sections":
        """Without those that are only the columns of one category, given by feature."""
        owners = np.array([categories.get(feature, -1) for feature in _indicators(schema)])
        of_column = self.of_column.copy()
        for section in reversed(range(self.n_sections)):
            own = owners[of_column == section]
            if own.min() == own.max() >= 0:
                of_column[of_column == section] = -1
                of_column[of_column > section] -= 1
        return self._replace(of_column=of_column)

    @property
    def n_sections(self) -> int:
        return int(self.of_column.max(initial=-1)) + 1

    def features(self, schema: Schema) -> list[Feature]:
        """One for each column whose missing values are answers."""
        return list(compress(_indicators(schema), self.of_column != -1))

    def ticks(self, schema: Schema) -> set[Feature]:
        return set(compress(_indicators(schema), self.of_column == TICK))

    def answers(self, summaries: Summaries) -> SectionAnswers:
        members = np.flatnonzero(self.of_column >= 0)
        if len(members) == 0:
            return SectionAnswers(*np.zeros((2, len(summaries.sizes), 0)))
        members = members[np.argsort(self.of_column[members], kind="stable")]
        lengths = np.bincount(self.of_column[members])
        known = self._known(summaries, members)
        given = np.maximum.reduceat(known, np.cumsum(lengths) - lengths, axis=1)
        due = np.count_nonzero(self.of_column != TICK) - (1 - given) @ lengths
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


def _has_one_value(schema: Schema, feature: Feature, root: Summaries) -> bool:
    """Letter case and a few stray cells, as in a sheet that was typed in, do not count."""
    kind = schema[feature.column].kind
    if isinstance(kind, Numeric):
        return bool(root.moments[0, M2, feature.position] == 0)
    if not isinstance(kind, Nominal):
        return False
    counts: Counter[str] = Counter()
    is_own = np.isin(root.slots, list(feature.slots.values()))
    for slot, count in zip(root.slots[is_own], root.counts[is_own], strict=True):
        value = schema.slot_value[slot]
        if value == RARE or is_mask(value):  # these stand for many values
            return False
        counts[spelling(value).casefold()] += count
    strays = counts.total() - max(counts.values())
    return strays < min(LEAST_ROWS, STRAYS * counts.total())


def skipping_losses(answers: SectionAnswers, rates: Floats) -> Floats:
    """[summary, group], for the rates at which groups answer: [section, group]."""
    is_sure = answers.hidden == 0
    losses = answers.given @ -np.log(rates) - (1 - answers.given) * is_sure @ np.log1p(-rates)
    rows, sections = np.nonzero((answers.given < 1) & ~is_sure)
    chances = 1 - (1 - answers.hidden[rows, sections, None]) * rates[sections]
    np.subtract.at(losses, rows, (1 - answers.given[rows, sections, None]) * np.log(chances))
    return np.asarray(losses)
