"""Any rows' statistics in the page's terms. viz/data.js reads them."""

from collections.abc import Callable
from typing import Any, cast

from cobweb.engine import KNOWN, M2, MEAN
from cobweb.export.membership import CodedLabel
from cobweb.export.page_columns import PageColumns
from cobweb.schema.distributions import Normal, Shares
from cobweb.schema.features import Feature
from cobweb.schema.kinds.base import Measured, word
from cobweb.schema.kinds.words import IN_FIGURES
from cobweb.support.text import as_count, percent
from cobweb.views.description import with_codes, with_trimming
from cobweb.views.profile import Profile


class PageCells:
    """Writes a concept's or a group's statistics for each of the page's columns."""

    def __init__(self, page: PageColumns) -> None:
        self._page = page
        self._overall = page.overall
        self._schema = page.overall.schema
        self._shifts = page.origins - page.overall.origins

    def statistics(
        self,
        profile: Profile,
        count_label: Callable[[CodedLabel], list[float]],
        max_values: int | None = None,
    ) -> dict[str, Any]:
        """The rows' `cells`, and what those leave out."""
        statistics = {"cells": self._cells(profile, count_label, max_values)}
        return statistics | self._held_back(profile)

    def specials(self, profile: Profile) -> dict[int, list[tuple[str, float]]]:
        """By a measured feature's index: the share of the rows at each kind of special value."""
        stated = [feature for column in self._schema.columns for feature in column.stated]
        return {
            feature.index: [(label, count / profile.rows) for label, count in counts]
            for feature in stated
            if not feature.kind.is_counted and (counts := self._special_counts(profile, feature))
        }

    def _special_counts(self, profile: Profile, feature: Feature) -> list[tuple[str, float]]:
        """Point masses such as 0, then codes such as 99, then words such as T."""
        kind = cast(Measured, feature.kind)
        summary = cast(Normal, profile.summary(feature))
        transform = feature.transform
        counts = []
        if transform and feature.transformed and not profile.is_trimmed(feature.transformed):
            if masses := transform.amounts_apart:
                low, high = self._page.ranges[:, feature.position]
                middle = (low + high) / 2
                label = " or ".join(
                    kind.sign_at(is_low=mass < middle, is_high=mass > middle)
                    + kind.exact_text(mass)
                    for mass in masses
                )
                counts.append((label, summary.count - summary.as_compared.count))
            if transform.sentinels:
                label = " or ".join(f"{code:g}" for code in transform.sentinels)
                counts.append((f"code {label}", sum(summary.codes.values())))
        if words := self._schema[feature.column].words:
            shares = cast(Shares, profile.summary(words))
            counts += [(word(each), shares.count(each)) for each in shares if each != IN_FIGURES]
        return [(label, count) for label, count in counts if count > 1e-9]

    def _cells(
        self,
        profile: Profile,
        count_label: Callable[[CodedLabel], list[float]],
        max_values: int | None,
    ) -> list[list[Any]]:
        """For each feature, how many of the rows have a value, and then what those values are.

        A measured feature gives its mean from the origin, its sum of squared deviations, its words,
        and its quartiles if it is skewed. A counted one gives, for each of its commonest values, a
        step along the list and a count. `count_label` counts a coded label in the same rows.
        """
        cells: list[list[Any]] = []
        per_weight = profile.rows / profile.weight  # the page's counts add up to the rows
        for feature in self._schema.features:
            if label := self._page.coded_labels.get(feature.index):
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

    def _held_back(self, profile: Profile) -> dict[str, Any]:
        """What the filter has left out of the cells, lest that pass for blanks.

        "withheld" lists the features that have no figures. "filled" has, for those that lack some
        cells, the share of the rows that have a value. "shown" is the rows that are left.
        """
        features = self._schema.features
        held_back: dict[str, Any] = {
            "withheld": [feature.index for feature in features if profile.is_withheld(feature)]
        }
        filled = {
            feature.index: profile.filled(feature)
            for feature in features
            if profile.lacks_rows
            or profile.is_trimmed(feature)
            or self._schema[feature.column].words
        }
        if filled:
            held_back["filled"] = filled
        if profile.lacks_rows:
            held_back["shown"] = profile.rows - profile.by_weight.withheld_rows
        return held_back

    def _counted_cell(
        self, profile: Profile, feature: Feature, max_values: int | None
    ) -> list[float]:
        tally = profile.tallies.get(feature.index, {})
        ranks = self._page.rank_of_slot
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


def _delta_encoded(known: float, counts: list[tuple[int, float]]) -> list[float]:
    """[known, step, count, step, count, ...], where a step leads from one rank to the next."""
    encoded = [as_count(known)]
    previous = 0
    for rank, count in counts:
        encoded += [rank - previous, as_count(count)]
        previous = rank
    return encoded
