"""The features, which the page shows as its columns."""

from collections import Counter
from collections.abc import Hashable, Sequence
from itertools import zip_longest
from typing import Any, cast

import numpy as np

from cobweb.clustering.questions import cycle_of
from cobweb.engine import M2, MEAN, ROOT, Ints
from cobweb.export.document import byte_size
from cobweb.export.levels import Levels
from cobweb.export.membership import CodedLabel
from cobweb.model import Model
from cobweb.parse.scales import ranks_for_display
from cobweb.privacy.identifiers import RARE
from cobweb.privacy.sharing import FINE, OTHER, rounded, rounded_outward
from cobweb.schema.distributions import Normal, Times, Uneven
from cobweb.schema.features import Feature
from cobweb.schema.kinds.base import Measured
from cobweb.schema.kinds.ordinal import Ordinal
from cobweb.schema.kinds.words import IN_FIGURES
from cobweb.schema.transform import RobustTransform
from cobweb.support.text import printable
from cobweb.views.description import shortened
from cobweb.views.leaf_samples import leaf_numbers

VALUE_BYTES = 1_600_000  # for nominal values, their counts in the top of the tree, and their losses
BYTES_PER_COUNT = 6
BYTES_PER_LOSS = 12
MAX_LABEL_LENGTH = 200
RAMP_TAIL = 0.05  # the share of rows beyond each end of a colour scale
RAMP_ROWS = 400  # sampled to find those ends


class PageColumns:
    """Describes each feature to the page.

    Attributes
    ----------
    coded_labels : dict of int to CodedLabel
        By index: the numeric features that the page shows as categories.
    overall : Profile
        That of all rows, as it may be shown.
    ranges : ndarray
        [lowest | highest, position], rounded outward.
    origins : ndarray
        By position: the overall mean, from which the page measures a feature's numbers.
    listed : dict of int to list of int
        By feature index: the slots that the page has room for, commonest first.
    rank_of_slot : dict of int to int
        The place of each of those in its list.
    """

    def __init__(self, model: Model, levels: Levels, top: Ints, n_losses: Ints) -> None:
        """A listed slot costs its counts in the concepts at `top`, and its `n_losses`."""
        self._model = model
        self._filter = levels.concepts.filter
        overall = levels.concepts.profile(ROOT)
        assert overall is not None
        self.overall = overall
        self._schema = overall.schema
        groups = levels.clustering.groups
        self.coded_labels: dict[int, CodedLabel] = {}
        for feature in model.schema.measured:
            label = CodedLabel.of(model, feature, levels.membership)
            if label and (self._filter.shows_rows or label.is_shareable(groups)):
                self.coded_labels[feature.index] = label
        self.origins = overall.origins + overall.moments[MEAN]
        self.ranges = self._filter.ranges(model.hierarchy.ranges)
        self._bounds = self.ranges
        if self._filter.shows_rows:
            self.ranges = rounded_outward(self.ranges)
            self._bounds = model.hierarchy.bounds
        self._short_names = shortened([str(column.name) for column in self._schema.columns])
        self._sample = model.hierarchy.sample(RAMP_ROWS)
        self.listed = self._slots_that_fit(top, n_losses)
        self.rank_of_slot = {
            slot: rank for slots in self.listed.values() for rank, slot in enumerate(slots)
        }

    def headers(self) -> list[dict[str, Any]]:
        """For each feature: its name, its role, and what is needed to classify a typed row."""
        features = self._schema.features
        names = labels_of([self.name_of(feature) for feature in features])
        return [
            self._naming(feature, name) | self._role(feature) | self._terms(feature)
            for name, feature in zip(names, features, strict=True)
        ]

    def name_of(self, feature: Feature) -> Hashable:
        """As on the cards, without the words that a survey's questions all begin with."""
        short = self._short_names.get(str(feature.column))
        return f"{short} {feature.label}".rstrip() if short else feature.name

    def _naming(self, feature: Feature, name: str) -> dict[str, Any]:
        """A scale's levels go by the column's own name. A short name comes with the `heading`."""
        column = self._schema[feature.column]
        if isinstance(column.kind, Ordinal) and feature.label:
            name = printable(self.name_of(column.features[0]), MAX_LABEL_LENGTH)
        if str(column.name) in self._short_names:
            return {"name": name, "heading": printable(column.name, 5 * MAX_LABEL_LENGTH)}
        return {"name": name}

    def _role(self, feature: Feature) -> dict[str, Any]:
        """Whether it is shown, whether it is typed in, and what it is worked out from."""
        column = self._schema[feature.column]
        is_stated = feature in column.stated
        has_several_values = len(self.overall.tallies.get(feature.index, ())) > 1
        is_counted = feature.kind.is_counted or feature.index in self.coded_labels
        role = {
            "kind": "nominal" if is_counted else feature.kind.name,
            "weight": feature.weight,
            "isShown": is_stated or has_several_values,
            "isTyped": is_stated and column.weight > 0,
            "isCarried": column.weight == 0,
        }
        if column.name == self._schema.options.target:
            role["isTarget"] = True
        if isinstance(column.kind, Ordinal) and len(column.features) > 1:
            # The levels' shares say more than their mean rank.
            return role | {"isShown": not is_stated}
        for source in column.features:
            if source.transformed is feature and source.transform:
                transform = _transform_data(source.transform)
                return role | {"source": source.index, "transform": transform}
        if feature is column.words:
            in_figures = self.rank_of_slot.get(feature.slots.get(IN_FIGURES, 0), -1)
            role |= {"isTyped": False, "inFigures": in_figures}
        elif is_stated:
            return role
        return role | {"source": column.features[0].index}

    def _terms(self, feature: Feature) -> dict[str, Any]:
        """What the page needs to read a typed cell, to score it, and to colour by it."""
        if label := self.coded_labels.get(feature.index):
            return {"values": labels_of(label.values), "unlisted": 0, "isCoded": True}
        terms: dict[str, Any] = {
            name: labels_of(term) if type(term) is tuple else term
            for name, term in feature.kind.page_terms(self.overall.summary(feature)).items()
        }
        if feature.kind.is_counted:
            return terms | self._counted_terms(feature) | self._order(feature)
        return terms | self._ramp(feature) | self._measured_terms(feature)

    def _order(self, feature: Feature) -> dict[str, Any]:
        """For values that have an order: each one's rank or None, and any cycle that they make."""
        kind = self._schema[feature.column].kind
        values = [self._schema.slot_value[slot] for slot in self.listed.get(feature.index, [])]
        if cycle := cycle_of(self._schema, feature):
            return {"ranks": [cycle.index(str(value)) for value in values], "cycle": cycle}
        if isinstance(kind, Ordinal):
            return {"ranks": [kind.rank_of(value) for value in values]}
        ranks = None if feature.kind.is_multivalued else ranks_for_display(values, OTHER)
        return {"ranks": ranks} if ranks else {}

    def _counted_terms(self, feature: Feature) -> dict[str, Any]:
        schema = self._schema
        slots = self.listed.get(feature.index, [])
        n_values = len(self.overall.tallies.get(feature.index, {}))
        # A value that is not listed counts as this one.
        rare_slot = feature.slots.get(OTHER) or feature.slots.get(RARE, 0)
        case_matters = schema.keep_case or feature.vocabulary.spellings().case_matters
        return {
            "values": labels_of([schema.slot_value[slot] for slot in slots]),
            "unlisted": n_values - len(slots),
            "pooled": self.rank_of_slot.get(rare_slot, -1),
            "anyCase": not case_matters,
            "base": float(self._model.queries.evidence().column_base[feature.index]),
        }

    def _measured_terms(self, feature: Feature) -> dict[str, Any]:
        evidence = self._model.queries.evidence()
        position = feature.position
        unit = 1 if self._has_hidden_scale(feature) else evidence.number_unit[position]
        return {
            "origin": float(self.origins[position]),
            "unit": float(unit),
            "range": self._bounds[:, position].tolist(),
            "learned": self.ranges[:, position].tolist(),
            "absence": float(evidence.absence_weight[position]),
        }

    def _has_hidden_scale(self, feature: Feature) -> bool:
        """Whether the tree's scale for a number comes from a few cells that may not be shown."""
        position = feature.position
        return bool(self.overall.withheld[position] and not self.overall.moments[M2, position])

    def _ramp(self, feature: Feature) -> dict[str, Any]:
        """The numbers and words at the ends of a colour scale, which leaves out the extremes."""
        kind = feature.kind
        overall = without_cycles(cast(Normal, self.overall.summary(feature)))
        if not isinstance(kind, Measured) or not overall.count or feature.label:
            return {}
        if self._has_hidden_scale(feature):
            return {}
        if kind.is_flag(overall):
            return {"ramp": [[0, "0%"], [1, "100%"]]}
        if feature.transform and feature.transform.turn:
            start = feature.transform.turn[0]
            ends = [start, start + feature.transform.period]
            return {"ramp": [[end, kind.exact_text(end)] for end in ends]}
        unfiltered = self._model.schema.features[feature.index]
        numbers = leaf_numbers(self._model, self._sample, [unfiltered])
        sentinels = unfiltered.transform.sentinels if unfiltered.transform else ()
        numbers = numbers[~np.isnan(numbers) & ~np.isin(numbers, sentinels)]
        low, high = np.quantile(numbers, [RAMP_TAIL, 1 - RAMP_TAIL]) if len(numbers) else (0, 0)
        if low == high:  # nearly all rows are missing or have one value
            around = overall.centre + np.array([-1.5, 1.5]) * overall.std
            low, high = around.clip(*self._bounds[:, feature.position])
        low_scale = high - low
        if isinstance(overall, Uneven) and low > 0:  # on a scale of ratios, a small end matters
            low_scale = min(low_scale, low)
        if not self._filter.shows_rows:
            low, high = rounded([low, high], FINE * np.array([low_scale, high - low]))
        low_text = kind.mean_text(low, low_scale)
        high_text = kind.mean_text(high, high - low)
        lowest, highest = self._model.hierarchy.ranges[:, feature.position]
        if len(numbers):  # a sentinel is no end of the scale
            lowest = numbers.min() if lowest in sentinels else lowest
            highest = numbers.max() if highest in sentinels else highest
        lower, higher = kind.comparatives
        if low > lowest:
            low_text += f" or {lower}"
        if high < highest:
            high_text += f" or {higher}"
        return {"ramp": [[float(low), low_text], [float(high), high_text]]}

    def _slots_that_fit(self, top: Ints, n_losses: Ints) -> dict[int, list[int]]:
        """Each counted feature's commonest slots, as far as `VALUE_BYTES` goes.

        Features take turns, so that one with many values cannot crowd out another.
        """
        hierarchy = self._model.hierarchy
        schema = self._schema
        top_slots = self._filter.slots[hierarchy.summaries(top).slots]
        uses = np.bincount(top_slots, minlength=len(schema.slot_value))
        rankings = [self._commonest_first(tally) for tally in self.overall.tallies.values()]
        listed: dict[int, list[int]] = {}
        room = VALUE_BYTES
        for turn in zip_longest(*rankings):
            for slot in filter(None, turn):
                room -= byte_size(printable(schema.slot_value[slot], MAX_LABEL_LENGTH))
                room -= BYTES_PER_COUNT * int(uses[slot]) + BYTES_PER_LOSS * int(n_losses[slot])
                if room < 0:
                    return listed
                listed.setdefault(schema.slot_feature[slot], []).append(slot)
        return listed

    def _commonest_first(self, tally: dict[int, float]) -> list[int]:
        # Ties left in order of arrival would line up one row's rare values across columns.
        values = self._schema.slot_value
        return sorted(tally, key=lambda slot: (-tally[slot], str(values[slot])))


def _transform_data(transform: RobustTransform) -> dict[str, Any]:
    """What viz/derive.js reads."""
    return {
        "edge": transform.edge,
        "unit": transform.unit,
        "skew": transform.skew,
        "low": transform.low,
        "high": transform.high,
        "give": transform.give,
        "pointMasses": transform.point_masses,
        "wraps": bool(transform.turn),
    }


def without_cycles(summary: Normal) -> Normal:
    """A date's summary without its hours and weekdays, or any other as it is."""
    return summary.line if isinstance(summary, Times) else summary


def labels_of(values: Sequence[object]) -> list[str]:
    """A different text for each value, even for 1 and "1"."""
    labels = [printable(value, MAX_LABEL_LENGTH) for value in values]
    uses = Counter(labels)
    taken = set()
    for i, (value, label) in enumerate(zip(values, labels, strict=True)):
        if isinstance(value, str) and (uses[label] > 1 or not label.strip()):
            label = f'"{label}"'
        while label in taken:
            label = f"{label} ({i + 1})"
        labels[i] = label
        taken.add(label)
    return labels
