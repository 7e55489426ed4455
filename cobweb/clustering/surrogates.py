"""What is worked out from a sample of the learned rows: rules, SQL, and how well rows fit.

A clustering holds the sample only in memory. What is saved is what has been worked out.
"""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from cobweb.clustering.conditions import rule_of
from cobweb.clustering.group import Group
from cobweb.clustering.misfits import MisfitDetector, UsualFit
from cobweb.clustering.plain_cells import PlainCells, plain_cells_of
from cobweb.clustering.predictor import GroupPredictor
from cobweb.clustering.questions import cycle_of
from cobweb.clustering.rules import Rule, rules_for
from cobweb.clustering.segment_sql import sql_for_walls
from cobweb.clustering.shared import profiles_of
from cobweb.clustering.sql import MAX_SQL_GROUPS, Sql, heading_of, sql_for
from cobweb.clustering.sql_cells import Amounts, Words, Written, as_sql_reads, written_in
from cobweb.clustering.unpooling import unpooled
from cobweb.engine import KNOWN, MISSING, NONE, Floats, Ints, Summaries
from cobweb.engine.arrays import concatenated, owners_of, starts_of, summaries_of_rows
from cobweb.errors import CobwebError
from cobweb.mixture.sample import LeafSample
from cobweb.mixture.walls import YES, Walls
from cobweb.privacy.sharing import LEAST_ROWS
from cobweb.schema.encode import encode
from cobweb.schema.features import Column
from cobweb.schema.row_weights import weights_of
from cobweb.tables.frames import Frame
from cobweb.views.sharing import shareable_slots

MOST_COLUMNS = 200
HOLES = 0.15  # of the cells of a copy of the sample, which shows SQL what to do with NULL
HOLED_ROWS = 0.05  # what each row of that copy counts


class Surrogates:
    def __init__(
        self,
        predictor: GroupPredictor,
        groups: Sequence[Group],
        sample: LeafSample | None,
        found: dict[str, Any] | None = None,
        ranges: Floats | None = None,  # of the learned numbers
    ) -> None:
        self._ranges = ranges
        self._predictor = predictor
        self._sample = sample
        self._found = found or {}
        self._groups = groups

    def for_groups(self, predictor: GroupPredictor, groups: Sequence[Group]) -> "Surrogates":
        """For the same rows, split or merged. How well they fit the top mixture still holds."""
        found = {key: value for key, value in self._found.items() if key == "fit"}
        return Surrogates(predictor, groups, self._sample, found, self._ranges)

    def for_sharing(self) -> "Surrogates":
        """All that can be worked out, for groups that have lost their rare values."""
        self.complete()
        found = self.state()
        if "fit" in found:
            found["fit"] = list(self.usual_fit.when_shared())
        return Surrogates(self._predictor, self._groups, None, found)

    def state(self) -> dict[str, Any]:
        if self._sample and "fit" not in self._found:
            detector = MisfitDetector(self._groups, self._predictor)
            self._found["fit"] = list(detector.usual_fit(self._sample))
        return dict(self._found)

    def complete(self) -> None:
        """Work out all that there is, so that it is saved."""
        if self._sample and (k := len(self._groups)) <= MAX_SQL_GROUPS:
            self.rules([""] * k)
            self.sql()

    @property
    def usual_fit(self) -> UsualFit:
        return UsualFit(*self.state().get("fit", ()))

    def rules(self, names: list[str]) -> list[Rule]:
        if "rules" not in self._found:
            predictor = self._predictor
            (summaries, rows) = self._require_sample()
            cells = self._plain_cells(summaries)
            labels = predictor.losses(summaries).argmin(axis=1)
            rules = list(rules_for(cells, labels, rows, names))
            if walls := predictor.mixture.walls:
                rules = self._with_exact_rules(rules, walls, LeafSample(summaries, rows), labels)
            described = self._described()
            self._found["rules"] = [list(rule) for rule in rules if rule.group in described]
        return [Rule(group, names[group], *rest) for group, _, *rest in self._found["rules"]]

    def _with_exact_rules(
        self, rules: list[Rule], walls: Walls, sample: LeafSample, labels: Ints
    ) -> list[Rule]:
        """A group that is made of whole segments has their answers for its rules."""
        is_shareable = shareable_slots(profiles_of(self._groups))
        for group, nodes in enumerate(self._predictor.members):
            if any(self._predictor.parents[node] != NONE for node in nodes):
                continue
            rules = [rule for rule in rules if rule.group != group]
            inside = sample.rows * (labels == group)
            for node in nodes:
                meets = np.ones(len(labels))
                for question, answer in walls.path(node):
                    yes, no = walls.shares(question, sample.summaries)
                    meets *= yes if answer == YES else no
                hits = float(meets @ inside)
                precision = hits / max(float(meets @ sample.rows), 1e-9)
                text = rule_of(walls, node, self._groups[0]._overall, is_shareable)
                rules.append(Rule(group, "", text, precision, hits / max(inside.sum(), 1e-9)))
        return sorted(rules, key=lambda rule: rule.group)

    def sql(self) -> Sql:
        if "sql" not in self._found:
            self._fit_sql(self._require_sample(), {})
        return Sql.of(*self._found["sql"])

    def fit_sql_to_file(self, rows: Frame, headings: Mapping[Hashable, str]) -> None:
        """Have the SQL match some of a file's rows as they were written, and be tested on those."""
        if len(self._groups) > MAX_SQL_GROUPS:
            return
        predictor = self._predictor
        summaries = summaries_of_rows(predictor.encode(rows), predictor.origins)
        schema = predictor.schema
        weights = np.ones(len(rows))
        if schema.weight_position >= 0:
            weights = weights_of(schema, encode(schema, rows, learning=False))
        labels = predictor.losses(summaries).argmin(axis=1)
        written = written_in(predictor.schema, rows, headings, labels)
        self._fit_sql(LeafSample(summaries, weights / (weights.mean() or 1)), written)

    def _fit_sql(self, sample: LeafSample, written: Mapping[Hashable, Written]) -> None:
        predictor = self._predictor
        both = concatenated([sample.summaries, self._holed(sample.summaries)])
        reads = {
            column.name: list(as_sql_reads(predictor.schema, column, written.get(column.name)))
            for column in self._plain_cells(both)
        }
        cells = [read for own in reads.values() for read in own]
        losses = predictor.losses(both)
        walls = predictor.mixture.walls
        if walls and walls.questions:
            firsts = {name: own[0] for name, own in reads.items() if own}
            features = [question.feature(walls.schema) for question in walls.questions]
            asked = [None if cycle_of(walls.schema, f) else firsts.get(f.column) for f in features]
            inside = partial(self._sql_in_segment, cells, losses)
            sql = sql_for_walls(walls, asked, sample.summaries, sample.rows, inside)
        else:
            sql = sql_for(cells, losses, self._described() or [0], sample.rows, HOLED_ROWS)
        self._found["sql"] = [str(sql), sql.agreement]

    def _sql_in_segment(
        self, cells: list[Words | Amounts], losses: Floats, segment: int, rows: Floats
    ) -> Sql:
        """Its group's number or, if it has been split, an expression that is fitted to its rows."""
        predictor = self._predictor
        groups = [
            group
            for group in self._described()
            if any(predictor.lineage(node)[0] == segment for node in predictor.members[group])
        ]
        if len(groups) > 1 and rows.any():
            sql = sql_for(cells, losses, groups, rows, HOLED_ROWS)
            return Sql.of(sql.replace(heading_of(sql.agreement, cells), "CASE", 1), sql.agreement)
        group = (groups or self._described() or [0])[0]
        right = rows @ (losses[: len(rows)].argmin(axis=1) == group)
        return Sql.of(str(group), float(right / max(rows.sum(), 1e-9)))

    def _described(self) -> list[int]:
        """The groups that have enough rows for it not to give them away."""
        return [n for n, group in enumerate(self._groups) if group._profile.rows >= LEAST_ROWS]

    def _plain_cells(self, summaries: Summaries) -> list[PlainCells]:
        predictor = self._predictor
        is_shareable = shareable_slots(profiles_of(self._groups))
        return plain_cells_of(
            predictor.schema, predictor.origins, summaries, self._columns(), is_shareable
        )

    def _columns(self) -> list[Column]:
        """Those that shape the groups or, of very many, those that most set some group apart."""
        strengths: dict[Hashable, float] = defaultdict(float)
        for group in self._groups:
            for trait in group.features:
                strengths[trait.column] += trait.strength
        overall = self._groups[0]._overall
        shaping = [
            column
            for column in overall.schema.columns
            if column.weight > 0 and overall.unweighted.known(column) >= LEAST_ROWS
        ]
        return sorted(shaping, key=lambda column: -strengths[column.name])[:MOST_COLUMNS]

    def _holed(self, summaries: Summaries) -> Summaries:
        schema = self._predictor.schema
        owners = owners_of(summaries.starts)
        places = {column.name: place for place, column in enumerate(schema.columns)}
        columns = np.array([places[feature.column] for feature in schema.features] or [MISSING])
        is_kept = np.random.default_rng(0).random((len(summaries.sizes), len(places))) > HOLES
        cells = is_kept[owners, columns[np.array(schema.slot_feature)[summaries.slots]]]
        moments = summaries.moments.copy()
        measured = [f.index for f in schema.measured]
        moments[:, KNOWN:, : len(measured)] *= is_kept[:, None, columns[measured]]
        starts = starts_of(owners[cells], len(summaries.sizes))
        return Summaries(
            summaries.sizes, starts, summaries.slots[cells], summaries.counts[cells], moments
        )

    def _require_sample(self) -> LeafSample:
        if self._sample is None:
            raise CobwebError("these groups no longer have their rows; use tree.cut(like=these)")
        return unpooled(self._predictor.schema, self._predictor.origins, self._sample, self._ranges)
