"""The features, which the page shows as its columns, and any rows' statistics in those terms."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import zip_longest
from typing import Any, cast

import numpy as np

from cobweb.engine import KNOWN, M2, MEAN, ROOT
from cobweb.export.document import byte_size
from cobweb.export.labels import Codes, Membership
from cobweb.model import Model
from cobweb.privacy.identifiers import RARE
from cobweb.schema.distributions import Normal, Times
from cobweb.schema.features import Feature
from cobweb.schema.kinds.base import Measured
from cobweb.schema.kinds.ordinal import Ordinal
from cobweb.support.text import percent, printable
from cobweb.views.leaf_samples import leaf_numbers
from cobweb.views.profile import Profile

VALUE_BYTES = 1_600_000  # for nominal values, their counts in the top two levels, and their losses
BYTES_PER_COUNT = 6
BYTES_PER_LOSS = 12
LONGEST_LABEL = 200
RAMP_TAIL = 0.05  # the share of rows beyond each end of a colour scale
RAMP_ROWS = 400


class PageColumns:
    """Each nominal column lists its values, commonest first, as far as there is room."""

    def __init__(self, model: Model, membership: Membership, groups: int) -> None:
        self._model = model
        self._overall = Profile.of(model, ROOT)
        self._groups = groups
        found = {feature: Codes.of(model, feature, membership) for feature in model.schema.measured}
        self.codes = {feature: codes for feature, codes in found.items() if codes}
        # The engine measures from the first row's numbers, which the page must not give away.
        self.origins = self._overall.origins + self._overall.moments[MEAN]
        self._shifts = self.origins - self._overall.origins
        self._bounds = model.hierarchy.bounds
        self._sample = model.hierarchy.sample(RAMP_ROWS)
        self.listed = self._commonest_slots()
        self._places = {
            slot: place for slots in self.listed.values() for place, slot in enumerate(slots)
        }

    def headers(self) -> list[dict[str, Any]]:
        features = self._model.schema.features
        names = labels_of([feature.name for feature in features])
        return [
            {"name": name, "weight": each.weight, **self._role(each), **self._terms(each)}
            for name, each in zip(names, features, strict=True)
        ]

    def _role(self, feature: Feature) -> dict[str, Any]:
        """Whether it is shown, whether it is typed in, and what it is worked out from."""
        column = self._model.schema[feature.column]
        kind = feature.kind
        is_stated = feature in column.stated
        if feature in self.codes:
            return {"kind": "nominal", "isShown": True, "isTyped": False, "isCarried": True}
        tells = is_stated or len(self._overall.tallies.get(feature.index, ())) > 1
        role = {
            "kind": "nominal" if kind.is_counted else kind.name,
            "isShown": tells,
            "isTyped": is_stated and column.weight > 0,
            "isCarried": column.weight == 0,
        }
        if isinstance(column.kind, Ordinal) and len(column.features) > 1:
            # The levels' shares say more than their mean rank.
            name = printable(column.name, LONGEST_LABEL)
            return role | {"isShown": not is_stated, "name": name}
        for plain in column.features:
            if plain.transformed is feature and plain.transform:
                shape = vars(plain.transform) | {"give": plain.transform.give}
                return role | {"source": plain.index, "shape": shape}
        return role if is_stated else role | {"source": column.features[0].index}

    def cells(
        self, profile: Profile, coded: Callable[[Codes], list[int]], most: int | None = None
    ) -> list[Any]:
        """For each column, how many rows have a value, and then what those values are.

        Numbers give their mean from the origin, their sum of squared deviations, their words, and
        their quartiles if they are uneven. Nominal columns give, for their `most` commonest
        values, a step along the list and a count.
        """
        cells: list[Any] = []
        for feature in self._model.schema.features:
            if codes := self.codes.get(feature):
                pairs = [(place, n) for place, n in enumerate(coded(codes)) if n]
                cells.append(_stepped(profile.summary(feature).known, pairs))
            elif feature.kind.is_counted:
                cells.append(self._counts(profile, feature, most))
            else:
                cells.append(self._numbers(profile, feature))
        return cells

    def _numbers(self, profile: Profile, feature: Feature) -> list[Any]:
        position = feature.position
        is_uneven = feature.transform and feature.transform.is_needed
        known, mean, squares = profile.moments[[KNOWN, MEAN, M2], position].tolist()
        quartiles = profile.quartiles.get(position, []) if is_uneven else []
        mean = float(mean - self._shifts[position]) if known else 0
        return [
            int(known),
            mean,
            squares or 0,
            self._words(profile, feature) if known else "",
            *quartiles,
        ]

    def _words(self, profile: Profile, feature: Feature) -> str:
        kind = feature.kind
        column = self._model.schema[feature.column]
        if feature not in column.stated or not isinstance(kind, Measured):
            return ""
        inside, overall = (cast(Normal, some.summary(feature)) for some in (profile, self._overall))
        if kind.is_flag(overall):
            return percent(round(inside.mean, 9))
        return kind.figures(inside, overall)

    def _ramp(self, feature: Feature) -> dict[str, Any]:
        """The numbers at the ends of a colour scale, which leaves out the extremes."""
        kind = feature.kind
        overall = line_of(self._overall.summary(feature))
        if not isinstance(kind, Measured) or not overall.count or feature.label:
            return {}
        if kind.is_flag(overall):
            return {"ramp": [[0, "0%"], [1, "100%"]]}
        numbers = leaf_numbers(self._model, self._sample, [feature])
        numbers = numbers[~np.isnan(numbers)]
        low, high = np.quantile(numbers, [RAMP_TAIL, 1 - RAMP_TAIL]) if len(numbers) else (0, 0)
        if low == high:  # nearly all rows are blank or have one value
            around = overall.centre + np.array([-1.5, 1.5]) * overall.std
            low, high = around.clip(*self._bounds[:, feature.position])
        lowest, highest = self._model.hierarchy.ranges[:, feature.position]
        earlier, later = kind.comparatives
        ends = (
            (low, f" or {earlier}" * bool(low > lowest)),
            (high, f" or {later}" * bool(high < highest)),
        )
        return {"ramp": [[float(end), kind.mean_text(end, high - low) + cut] for end, cut in ends]}

    def _counts(self, profile: Profile, feature: Feature, most: int | None) -> list[int]:
        tally = profile.tallies.get(feature.index, {})
        listed = [(self._places[slot], n) for slot, n in tally.items() if slot in self._places]
        listed.sort(key=lambda pair: (-pair[1], pair[0]))
        known = (
            profile.summary(feature).known if feature.kind.is_multivalued else sum(tally.values())
        )
        return _stepped(known, sorted(listed[:most]))

    def _terms(self, feature: Feature) -> dict[str, Any]:
        model = self._model
        evidence = self._model.queries.evidence()
        if codes := self.codes.get(feature):
            return {"values": labels_of(codes.values), "unlisted": 0}
        terms: dict[str, Any] = {
            name: labels_of(term) if type(term) is tuple else term
            for name, term in feature.kind.page_terms(self._overall.summary(feature)).items()
        }
        if feature.kind.is_counted:
            slots = self.listed.get(feature.index, [])
            return terms | {
                "values": labels_of([model.schema.slot_value[slot] for slot in slots]),
                "unlisted": len(self._overall.tallies.get(feature.index, {})) - len(slots),
                "pooled": self._places.get(
                    feature.slots.get(RARE, 0), -1
                ),  # for a value never seen
                "anyCase": not (
                    model.schema.keep_case or feature.vocabulary.spellings().case_matters
                ),
                "base": float(evidence.column_base[feature.index]),
            }
        return (
            terms
            | self._ramp(feature)
            | {
                "origin": float(self.origins[feature.position]),
                "unit": float(evidence.number_unit[feature.position]),
                "range": self._bounds[:, feature.position].tolist(),
                "absence": float(evidence.absence_weight[feature.position]),
            }
        )

    def _commonest_slots(self) -> dict[int, list[int]]:
        """Columns take turns, so that one with many values cannot crowd out another."""
        hierarchy = self._model.hierarchy
        schema = self._model.schema
        top = hierarchy.summaries(np.array([ROOT, *hierarchy.children(ROOT)]))
        uses = np.bincount(top.slots, minlength=len(schema.slot_value))
        listed: dict[int, list[int]] = {}
        room = VALUE_BYTES
        for turn in zip_longest(*map(self._ranked, self._overall.tallies.values())):
            for slot in filter(None, turn):
                label = printable(schema.slot_value[slot], LONGEST_LABEL)
                room -= (
                    byte_size(label)
                    + BYTES_PER_COUNT * int(uses[slot])
                    + BYTES_PER_LOSS * self._groups
                )
                if room < 0:
                    return listed
                listed.setdefault(schema.slot_feature[slot], []).append(slot)
        return listed

    def _ranked(self, tally: dict[int, int]) -> list[int]:
        # Ties left in order of arrival would line up one row's rare values across columns.
        values = self._model.schema.slot_value
        return sorted(tally, key=lambda slot: (-tally[slot], str(values[slot])))


def _stepped(known: int, counts: list[tuple[int, int]]) -> list[int]:
    written = [known]
    previous = 0
    for place, count in counts:
        written += [place - previous, count]
        previous = place
    return written


def line_of(summary: Any) -> Normal:
    """A date's summary without its hours and weekdays."""
    line: Normal = summary.line if isinstance(summary, Times) else summary
    return line


def labels_of(values: Sequence[object]) -> list[str]:
    """A different text for each value, even for 1 and "1"."""
    labels = [printable(value, LONGEST_LABEL) for value in values]
    uses = Counter(labels)
    taken = set()
    for place, (value, label) in enumerate(zip(values, labels, strict=True)):
        if isinstance(value, str) and (uses[label] > 1 or not label.strip()):
            label = f'"{label}"'
        while label in taken:
            label = f"{label} ({place + 1})"
        labels[place] = label
        taken.add(label)
    return labels
