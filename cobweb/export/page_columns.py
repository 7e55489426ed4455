"""The features, which the page shows as its columns, and any rows' statistics in those terms."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import zip_longest
from typing import Any, cast

import numpy as np

from cobweb.engine import KNOWN, M2, MEAN, ROOT, Ints
from cobweb.export.document import byte_size
from cobweb.export.levels import Levels
from cobweb.export.membership import CodedLabel
from cobweb.model import Model
from cobweb.privacy.identifiers import RARE
from cobweb.privacy.sharing import OTHER, rounded
from cobweb.schema.distributions import Normal, Times
from cobweb.schema.features import Feature
from cobweb.schema.kinds.base import Measured
from cobweb.schema.kinds.ordinal import Ordinal
from cobweb.schema.transform import RobustTransform
from cobweb.support.text import as_count, percent, printable
from cobweb.views.description import with_codes, with_trimming
from cobweb.views.leaf_samples import leaf_numbers
from cobweb.views.profile import Profile
from cobweb.views.sharing import FINE

VALUE_BYTES = 1_600_000  # for nominal values, their counts in the top of the tree, and their losses
BYTES_PER_COUNT = 6
BYTES_PER_LOSS = 12
MAX_LABEL_LENGTH = 200
RAMP_TAIL = 0.05  # the share of rows beyond each end of a colour scale
RAMP_ROWS = 400  # sampled to find those ends


class PageColumns:
    """Describes each feature to the page, and writes a concept's or a group's statistics for it.

    Attributes
    ----------
    coded_labels : dict of int to CodedLabel
        By index: the numeric features that the page shows as categories.
    origins : ndarray
        By position: the overall mean, from which the page measures a feature's numbers.
    listed : dict of int to list of int
        By feature index: the slots that the page has room for, commonest first.
    """

    def __init__(self, model: Model, levels: Levels, top: Ints, n_losses: Ints) -> None:
        """A listed slot costs its counts in the concepts at `top`, and its `n_losses`."""
        self._model = model
        self._filter = levels.concepts.filter
        overall = levels.concepts.profile(ROOT)
        assert overall is not None
        self._overall = overall
        self._schema = overall.schema
        groups = levels.clustering.groups
        self.coded_labels: dict[int, CodedLabel] = {}
        for feature in model.schema.measured:
            label = CodedLabel.of(model, feature, levels.membership)
            if label and (self._filter.shows_rows or label.is_shareable(groups)):
                self.coded_labels[feature.index] = label
        self.origins = overall.origins + overall.moments[MEAN]
        self._shifts = self.origins - overall.origins
        self._bounds = model.hierarchy.bounds
        if not self._filter.shows_rows:
            self._bounds = self._filter.ranges(model.hierarchy.ranges)
        self._sample = model.hierarchy.sample(RAMP_ROWS)
        self.listed = self._slots_that_fit(top, n_losses)
        self._rank_of_slot = {
            slot: rank for slots in self.listed.values() for rank, slot in enumerate(slots)
        }

    # What the page knows of each feature

    def headers(self) -> list[dict[str, Any]]:
        """For each feature: its name, its role, and what is needed to classify a typed row."""
        features = self._schema.features
        names = labels_of([feature.name for feature in features])
        return [
            {"name": name, "weight": feature.weight} | self._role(feature) | self._terms(feature)
            for name, feature in zip(names, features, strict=True)
        ]

    def _role(self, feature: Feature) -> dict[str, Any]:
        """Whether it is shown, whether it is typed in, and what it is worked out from."""
        if feature.index in self.coded_labels:
            return {"kind": "nominal", "isShown": True, "isTyped": False, "isCarried": True}
        column = self._schema[feature.column]
        is_stated = feature in column.stated
        has_several_values = len(self._overall.tallies.get(feature.index, ())) > 1
        role = {
            "kind": "nominal" if feature.kind.is_counted else feature.kind.name,
            "isShown": is_stated or has_several_values,
            "isTyped": is_stated and column.weight > 0,
            "isCarried": column.weight == 0,
        }
        if isinstance(column.kind, Ordinal) and len(column.features) > 1:
            # The levels' shares say more than their mean rank.
            name = printable(column.name, MAX_LABEL_LENGTH)
            return role | {"isShown": not is_stated, "name": name}
        for source in column.features:
            if source.transformed is feature and source.transform:
                transform = _transform_data(source.transform)
                return role | {"source": source.index, "transform": transform}
        if is_stated:
            return role
        return role | {"source": column.features[0].index}

    def _terms(self, feature: Feature) -> dict[str, Any]:
        """What the page needs to read a typed cell, and to score it."""
        if label := self.coded_labels.get(feature.index):
            return {"values": labels_of(label.values), "unlisted": 0}
        terms: dict[str, Any] = {
            name: labels_of(term) if type(term) is tuple else term
            for name, term in feature.kind.page_terms(self._overall.summary(feature)).items()
        }
        if feature.kind.is_counted:
            return terms | self._counted_terms(feature)
        return terms | self._ramp(feature) | self._measured_terms(feature)

    def _counted_terms(self, feature: Feature) -> dict[str, Any]:
        schema = self._schema
        slots = self.listed.get(feature.index, [])
        n_values = len(self._overall.tallies.get(feature.index, {}))
        # A value that is not listed counts as this one.
        rare_slot = feature.slots.get(OTHER) or feature.slots.get(RARE, 0)
        case_matters = schema.keep_case or feature.vocabulary.spellings().case_matters
        return {
            "values": labels_of([schema.slot_value[slot] for slot in slots]),
            "unlisted": n_values - len(slots),
            "pooled": self._rank_of_slot.get(rare_slot, -1),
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
            "absence": float(evidence.absence_weight[position]),
        }

    def _has_hidden_scale(self, feature: Feature) -> bool:
        """Whether the tree's scale for a number comes from a few cells that may not be shown."""
        position = feature.position
        return bool(self._overall.withheld[position] and not self._overall.moments[M2, position])

    def _ramp(self, feature: Feature) -> dict[str, Any]:
        """The numbers and words at the ends of a colour scale, which leaves out the extremes."""
        kind = feature.kind
        overall = without_cycles(cast(Normal, self._overall.summary(feature)))
        if not isinstance(kind, Measured) or not overall.count or feature.label:
            return {}
        if self._has_hidden_scale(feature):
            return {}
        if kind.is_flag(overall):
            return {"ramp": [[0, "0%"], [1, "100%"]]}
        unfiltered = self._model.schema.features[feature.index]
        numbers = leaf_numbers(self._model, self._sample, [unfiltered])
        sentinels = unfiltered.transform.sentinels if unfiltered.transform else ()
        numbers = numbers[~np.isnan(numbers) & ~np.isin(numbers, sentinels)]
        low, high = np.quantile(numbers, [RAMP_TAIL, 1 - RAMP_TAIL]) if len(numbers) else (0, 0)
        if low == high:  # nearly all rows are missing or have one value
            around = overall.centre + np.array([-1.5, 1.5]) * overall.std
            low, high = around.clip(*self._bounds[:, feature.position])
        if not self._filter.shows_rows:
            low, high = rounded([low, high], FINE * (high - low))
        low_text = kind.mean_text(low, high - low)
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
        rankings = [self._commonest_first(tally) for tally in self._overall.tallies.values()]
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

    # The statistics of some rows

    def cells(
        self,
        profile: Profile,
        count_label: Callable[[CodedLabel], list[float]],
        max_values: int | None = None,
    ) -> list[list[Any]]:
        """For each feature, how many of the rows have a value, and then what those values are.

        A measured feature gives its mean from the origin, its sum of squared deviations, its words,
        and its quartiles if it is skewed. A counted one gives, for each of its commonest values, a
        step along the list and a count. `count_label` counts a coded label in the same rows.
        """
        cells: list[list[Any]] = []
        per_weight = profile.rows / profile.weight  # the page's counts add up to the rows
        for feature in self._schema.features:
            if label := self.coded_labels.get(feature.index):
                by_rank = [] if profile.is_withheld(feature) else count_label(label)
                counts = [(rank, n * per_weight) for rank, n in enumerate(by_rank) if n]
                cells.append(_delta_encoded(profile.summary(feature).known, counts))
            elif feature.kind.is_counted:
                cells.append(self._counted_cell(profile, feature, max_values))
            elif self._schema[feature.column].weighs_rows:
                cells.append([0, 0, 0, ""])
            elif self._schema[feature.column].vectors:  # which cannot be typed in, only lacked
                cells.append([profile.summary(feature).known, 0, 0])
            else:
                cells.append(self._measured_cell(profile, feature))
        return cells

    def held_back(self, profile: Profile) -> dict[str, Any]:
        """What the filter has left out of the cells, lest that pass for blanks.

        "withheld" lists the features that have no figures. "filled" has, for those that lack some
        cells, the share of the rows that have a value.
        """
        features = self._schema.features
        filled = {
            feature.index: profile.filled(feature)
            for feature in features
            if profile.lacks_rows or profile.is_trimmed(feature)
        }
        withheld = [feature.index for feature in features if profile.is_withheld(feature)]
        return {"withheld": withheld} | ({"filled": filled} if filled else {})

    def _counted_cell(
        self, profile: Profile, feature: Feature, max_values: int | None
    ) -> list[float]:
        tally = profile.tallies.get(feature.index, {})
        ranks = self._rank_of_slot
        counts = [(ranks[slot], count) for slot, count in tally.items() if slot in ranks]
        counts.sort(key=lambda pair: (-pair[1], pair[0]))
        if feature.kind.is_multivalued:
            known = profile.summary(feature).known
        else:
            known = sum(tally.values())
        return _delta_encoded(known, sorted(counts[:max_values]))

    def _measured_cell(self, profile: Profile, feature: Feature) -> list[float | str]:
        position = feature.position
        known, mean, squares = profile.by_weight.moments[[KNOWN, MEAN, M2], position].tolist()
        transform = feature.transform
        if known and transform and (transform.sentinels or transform.turn):
            summary = cast(Normal, profile.summary(feature))
            mean = self._shifts[position]
            squares = 0
            if summary.count:
                mean = summary.mean - profile.origins[position]
                squares = known * summary.std**2
        cell = [
            as_count(known),
            float(mean - self._shifts[position]) if known else 0,
            squares or 0,  # shorter in JSON than 0.0
            self._words(profile, feature) if known else "",
        ]
        if transform and transform.is_uneven:
            cell += profile.quartiles.get(position, [])
        return cell

    def _words(self, profile: Profile, feature: Feature) -> str:
        """A measured feature's figures as they are shown; empty if it is not."""
        kind = feature.kind
        column = self._schema[feature.column]
        if feature not in column.stated or not isinstance(kind, Measured):
            return ""
        inside = cast(Normal, profile.summary(feature))
        overall = cast(Normal, self._overall.summary(feature))
        if not inside.count:
            return "only codes"
        is_flag = kind.is_flag(overall)
        words = percent(round(inside.mean, 9)) if is_flag else kind.figures(inside, overall)
        return with_codes(with_trimming(words, profile, feature), inside)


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


def _delta_encoded(known: float, counts: list[tuple[int, float]]) -> list[float]:
    """[known, step, count, step, count, ...], where a step leads from one rank to the next."""
    encoded = [as_count(known)]
    previous = 0
    for rank, count in counts:
        encoded += [rank - previous, as_count(count)]
        previous = rank
    return encoded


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
