"""The features, which the page shows as its columns, and any rows' statistics in those terms."""

import json
from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

import numpy as np

from cobweb.engine import KNOWN, M2, MEAN, ROOT
from cobweb.model import Model
from cobweb.schema.features import Feature
from cobweb.schema.kinds.ordinal import Ordinal
from cobweb.support.text import printable
from cobweb.views.profile import Profile

VALUE_BYTES = 1_600_000  # for nominal values, and their counts in the top two levels
BYTES_PER_COUNT = 6
LONGEST_LABEL = 200


class PageColumns:
    """Each nominal column lists its values, commonest first, as far as there is room."""

    def __init__(self, model: Model) -> None:
        self._model, self._overall = model, Profile.of(model, ROOT)
        # The engine measures from the first row's numbers, which the page must not give away.
        self._origins = self._overall.origins + self._overall.moments[MEAN]
        self._shifts = self._origins - self._overall.origins
        self._bounds = model.hierarchy.bounds
        self._listed = self._commonest_slots()
        self._places = {
            slot: place for slots in self._listed.values() for place, slot in enumerate(slots)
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
        column, kind = self._model.schema[feature.column], feature.kind
        is_stated = feature in column.stated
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
            if plain.twin is feature and plain.shape:
                shape = vars(plain.shape) | {"give": plain.shape.give}
                return role | {"source": plain.index, "shape": shape}
        return role if is_stated else role | {"source": column.features[0].index}

    def cells(self, profile: Profile, most: int | None = None) -> list[Any]:
        """For each column, how many rows have a value, and then what those values are.

        Numbers give their mean from the origin and their sum of squared deviations, and then
        their quartiles if they are uneven. Nominal
        columns give, for their `most` commonest values, a step along the list and a count.
        """
        return [
            self._counts(profile, feature, most)
            if feature.kind.is_counted
            else self._numbers(profile, feature)
            for feature in self._model.schema.features
        ]

    def _numbers(self, profile: Profile, feature: Feature) -> list[float]:
        position, is_uneven = feature.position, feature.shape and feature.shape.is_needed
        known, mean, squares = profile.moments[[KNOWN, MEAN, M2], position].tolist()
        quartiles = profile.quartiles.get(position, []) if is_uneven else []
        mean = float(mean - self._shifts[position]) if known else 0
        return [int(known), mean, squares or 0, *quartiles]

    def _counts(self, profile: Profile, feature: Feature, most: int | None) -> list[int]:
        tally = profile.tallies.get(feature.index, {})
        listed = [(self._places[slot], n) for slot, n in tally.items() if slot in self._places]
        listed.sort(key=lambda pair: (-pair[1], pair[0]))
        known = profile.summary(feature).known if feature.kind.is_several else sum(tally.values())
        written, previous = [known], 0
        for place, count in sorted(listed[:most]):
            written += [place - previous, count]
            previous = place
        return written

    def _terms(self, feature: Feature) -> dict[str, Any]:
        model, evidence = self._model, self._model.queries.evidence()
        terms: dict[str, Any] = {
            name: labels_of(term) if type(term) is tuple else term
            for name, term in feature.kind.page_terms(self._overall.summary(feature)).items()
        }
        if feature.kind.is_counted:
            slots = self._listed.get(feature.index, [])
            return terms | {
                "values": labels_of([model.schema.slot_value[slot] for slot in slots]),
                "unlisted": len(self._overall.tallies.get(feature.index, {})) - len(slots),
                "base": float(evidence.column_base[feature.index]),
            }
        return terms | {
            "origin": float(self._origins[feature.position]),
            "unit": float(evidence.number_unit[feature.position]),
            "range": self._bounds[:, feature.position].tolist(),
            "absence": float(evidence.absence_weight[feature.position]),
        }

    def _commonest_slots(self) -> dict[int, list[int]]:
        """Columns take turns, so that one with many values cannot crowd out another."""
        hierarchy, schema = self._model.hierarchy, self._model.schema
        top = hierarchy.summaries(np.array([ROOT, *hierarchy.children(ROOT)]))
        uses = np.bincount(top.slots, minlength=len(schema.slot_value))
        listed: dict[int, list[int]] = {}
        room = VALUE_BYTES
        for turn in zip_longest(*map(self._ranked, self._overall.tallies.values())):
            for slot in filter(None, turn):
                label = printable(schema.slot_value[slot], LONGEST_LABEL)
                room -= byte_size(label) + BYTES_PER_COUNT * int(uses[slot])
                if room < 0:
                    return listed
                listed.setdefault(schema.slot_feature[slot], []).append(slot)
        return listed

    def _ranked(self, tally: dict[int, int]) -> list[int]:
        # Ties left in order of arrival would line up one row's rare values across columns.
        values = self._model.schema.slot_value
        return sorted(tally, key=lambda slot: (-tally[slot], str(values[slot])))


def labels_of(values: Sequence[object]) -> list[str]:
    """A different text for each value, even for 1 and "1"."""
    labels = [printable(value, LONGEST_LABEL) for value in values]
    uses, taken = Counter(labels), set()
    for place, (value, label) in enumerate(zip(values, labels, strict=True)):
        if isinstance(value, str) and (uses[label] > 1 or not label.strip()):
            label = f'"{label}"'
        while label in taken:
            label = f"{label} ({place + 1})"
        labels[place] = label
        taken.add(label)
    return labels


def embedded(data: Any) -> str:
    """JSON that cannot end the script element around it."""
    text = json.dumps(data, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    return text.replace("<", "\\u003c")


def byte_size(data: Any) -> int:
    """What something adds to a list in the page."""
    return len(embedded(data).encode()) + 1
