"""Judging the columns that a model holds, by the same criteria as those of a table."""

from collections.abc import Callable, Collection, Hashable, Iterator
from functools import partial
from itertools import islice

import numpy as np

from cobweb.checkpoints import next_checkpoint
from cobweb.engine import KNOWN, M2, MEAN, ROOT, Floats, Ints, Rows
from cobweb.engine.arrays import owners_of, sums
from cobweb.errors import warn
from cobweb.learning.rebuild import rebuild
from cobweb.model import Model
from cobweb.privacy.dependence import Entries
from cobweb.privacy.headings import heading_of
from cobweb.privacy.identifiers import (
    FEW_VALUES,
    LEAST_ROWS,
    ColumnProfile,
    Verdict,
    is_counter,
    upheld,
    verdict_on,
)
from cobweb.schema.features import Column, Feature
from cobweb.schema.kinds.multivalued import Multivalued
from cobweb.schema.kinds.numeric import Numeric
from cobweb.schema.kinds.text import Text
from cobweb.schema.options import Options
from cobweb.schema.survey import results_among
from cobweb.support.locks import cached
from cobweb.views.leaf_samples import leaf_numbers

SETTLED_CELLS = 10_000  # a stream's column that has stayed for so many stays for good

Stops = dict[int, set[Hashable]]  # by row: the columns to judge before it is learned


class Survey:
    """The profiles of a model's columns, from its root and its leaves.

    A row that is about to be learned counts too, in what it shows of people.
    """

    def __init__(self, model: Model, coming: Rows | None = None, is_growing: bool = False) -> None:
        schema = model.schema
        self._model = model
        self._coming = coming
        self._is_growing = is_growing
        root = model.hierarchy.summaries(np.array([ROOT]))
        counts = sums(root.slots, root.counts, len(schema.slot_value)).astype(np.int64)
        if coming:
            counts[coming.slots] += 1
        self._counts = counts.tolist()
        moments = model.hierarchy.moments(ROOT)
        moments[MEAN] += model.hierarchy.origins
        self._moments = moments.T.tolist()
        self._may_be_whole = (model.hierarchy.ranges % 1 == 0).all(axis=0).tolist()
        self._results = results_among(list(schema.by_name))
        self._slot_cells = np.bincount(schema.slot_feature, counts, len(schema.features))

    def cells(self, column: Column) -> int:
        feature = column.features[0]
        if feature.position < 0:
            return int(self._slot_cells[feature.index])
        return int(self._moments[feature.position][KNOWN])

    def verdicts(self, names: Collection[Hashable]) -> dict[Hashable, Verdict]:
        """On those of these columns that may be left out. A model's target never is."""
        schema = self._model.schema
        exempt = {*schema.options.keep, schema.options.target, schema.options.row_weight}
        columns = [c for c in schema.columns if c.name in names and c.name not in exempt]
        verdicts = {column.name: verdict_on(self._profile(column)) for column in columns}
        return {name: verdict for name, verdict in verdicts.items() if verdict}

    def upheld(self, verdicts: dict[Hashable, Verdict]) -> dict[Hashable, str]:
        columns = self._model.schema.columns if verdicts else []
        is_first_row = not self._model.hierarchy.rows
        weighted = [c.name for c in columns if c.weight > 0 and (is_first_row or self.cells(c))]
        return upheld(verdicts, weighted)

    def _profile(self, column: Column) -> ColumnProfile:
        schema = self._model.schema
        feature = column.features[0]
        kind = column.kind
        profile = ColumnProfile(
            column.name,
            cells=0,
            is_multivalued=column.is_multivalued,
            is_declared=isinstance(kind, Text) or column.name in schema.options.numeric,
            is_result=column.name in self._results,
            is_growing=self._is_growing,
            others=partial(self._others, column),
        )
        if isinstance(kind, Numeric):
            self._add_numbers(profile, feature)
        elif isinstance(kind, Multivalued) or (feature.kind.may_identify and not feature.label):
            counts = map(self._counts.__getitem__, feature.slots.values())
            profile.counts = {
                value: count
                for value, count in zip(feature.slots, counts, strict=True)
                if count and (not isinstance(kind, Multivalued) or kind.is_member(value))
            }
            profile.cells = sum(profile.counts.values())
        return profile

    def _add_numbers(self, profile: ColumnProfile, feature: Feature) -> None:
        hierarchy = self._model.hierarchy
        position = feature.position
        moments = self._moments[position]
        if not moments[KNOWN]:
            if self._coming and not np.isnan(self._coming.numbers[0, position]):
                profile.cells = 1
                profile.mean = self._coming.numbers[0, position]
            return
        profile.cells = int(moments[KNOWN])
        profile.mean = moments[MEAN]
        profile.variance = moments[M2] / moments[KNOWN]
        # Whole numbers that all differ vary at least as much as a run does.
        may_all_differ = profile.variance > (profile.cells - 1) ** 2 / 12
        are_whole = self._may_be_whole[position]
        may_be_key = are_whole and (may_all_differ or heading_of(profile.name).is_id)
        if not may_be_key or hierarchy.rows > SETTLED_CELLS:
            return
        if not hierarchy.moments_at(self._leaves, position)[:, M2].any():  # none is pooled
            profile.numbers = self._numbers(feature)

    @cached
    def _leaves(self) -> Ints:
        """The leaf of each row."""
        return self._model.hierarchy.sample(self._model.hierarchy.rows)

    def _numbers(self, feature: Feature) -> Floats:
        return leaf_numbers(self._model, self._leaves, [feature])[:, 0]

    def _others(self, column: Column) -> Iterator[Entries]:
        """What all other columns hold, save those that only number the rows."""
        hierarchy = self._model.hierarchy
        summaries = hierarchy.summaries(self._leaves)
        rows = owners_of(summaries.starts)
        owners = hierarchy.slot_features(summaries.slots)
        for other in self._model.schema.columns:
            if other is column or is_counter(self._profile(other)):
                continue
            for feature in other.features[: len(other.kind.parts)]:
                if feature.position < 0:
                    is_own = owners == feature.index
                    yield Entries(rows[is_own], summaries.slots[is_own])
                else:
                    yield Entries(np.arange(len(self._leaves)), self._numbers(feature))


def leave_out(model: Model, reasons: dict[Hashable, str]) -> Callable[[Rows], Rows]:
    """Remove columns for good. Return what brings encoded rows up to date."""
    updated = rebuild(model, reasons)
    model.schema.leave_out(reasons)
    return updated


def warn_of_idle_weights(options: Options, left_out: Collection[Hashable]) -> None:
    for name in options.weights:
        if name in left_out:
            warn(
                f"the weight of column {name!r} has no effect, since the column is left out; "
                f"to use it, also give keep=[{name!r}], or --keep {name!r} to a command"
            )


# A stream


def first_signs(model: Model, rows: Rows, extent: tuple[int, int]) -> Stops:
    """The rows that may give a column away at once, since its heading already casts doubt on it.

    They are those that bring its first few values. The schema had this `extent` before the rows.
    """
    schema = model.schema
    n_columns, n_slots = extent
    grown = [column.features[0] for column in schema.columns[n_columns:]]
    results = results_among(list(schema.by_name)) if grown else set()
    grown += [schema.features[index] for index in set(schema.slot_feature[n_slots:])]
    stops: Stops = {}
    for feature in grown:
        if not (heading_of(feature.column).is_personal or feature.column in results):
            continue
        if feature.position >= 0:
            places = [np.argmax(~np.isnan(rows.numbers[:, feature.position]))]
        else:
            slots = [s for s in islice(feature.slots.values(), FEW_VALUES + 1) if s >= n_slots]
            cells = [np.argmax(rows.slots == slot) for slot in slots]
            places = list(np.searchsorted(rows.starts, cells, "right") - 1)
        for place in places:
            stops.setdefault(int(place), set()).update([feature.column, *results])
    return stops


def checkpoints_among(model: Model, n_rows: int) -> list[int]:
    """The places, among the next rows, of those that come right after a checkpoint."""
    learned = model.hierarchy.learned
    places = []
    checkpoint = next_checkpoint(learned - 1)
    while checkpoint < learned + n_rows:
        places.append(checkpoint - learned)
        checkpoint = next_checkpoint(checkpoint)
    return places


def judge_stream(
    model: Model, coming: Rows | None, names: Collection[Hashable], signs: Collection[Hashable] = ()
) -> dict[Hashable, str]:
    """Those of these columns that must go before the next row, with the reasons.

    One that has settled is judged only if it is among that row's `signs`.
    """
    survey = Survey(model, coming, is_growing=True)
    columns = [column for column in model.schema.columns if column.name in names]
    due = {c.name for c in columns if c.name in signs or survey.cells(c) < SETTLED_CELLS}
    return survey.upheld(survey.verdicts(due))


def judged_columns(model: Model) -> set[Hashable]:
    """The columns that had enough cells to be judged when the model's last input ended."""
    if not model.hierarchy.rows:
        return set()
    survey = Survey(model)
    return {column.name for column in model.schema.columns if survey.cells(column) >= LEAST_ROWS}


def judge_ended_stream(model: Model, judged: Collection[Hashable]) -> bool:
    """Judge all other columns as a table's, since no more rows will come. Return whether any go."""
    survey = Survey(model)
    reasons = survey.upheld(survey.verdicts(model.schema.by_name.keys() - judged))
    if reasons:
        leave_out(model, reasons)
    return bool(reasons)
