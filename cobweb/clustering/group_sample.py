"""A sample of each group's rows, on which to check what is said of it."""

from functools import partial
from typing import cast

import numpy as np

from cobweb.clustering.category_words import LEVEL
from cobweb.engine import KNOWN, M2, Floats, Hierarchy, Ints
from cobweb.engine.arrays import owners_of, owners_of_draws, owners_of_rows, starts_of, sums
from cobweb.mixture.indicators import Categories
from cobweb.model import Model
from cobweb.schema.distributions import Claim, Trait
from cobweb.schema.features import Feature
from cobweb.support.locks import cached
from cobweb.values import key_of
from cobweb.views.description import FeatureTraits
from cobweb.views.leaf_samples import (
    RowSample,
    even_draws,
    normal_scores,
    numbers_at,
    positions_of,
    sample_of,
)

SAMPLED_LEAVES = 6000  # shared among the groups
LEAST_LEAVES = 10  # of each group

_QUANTILES = 32  # at which a pooled leaf is read
_SCORES = normal_scores((np.arange(_QUANTILES) + 0.5) / _QUANTILES)[:, None]
_DRAWS = even_draws(_QUANTILES)[:, None]


class GroupSample:
    """Sampled leaves of some groups. `members` has each group's leaves.

    Together, the groups are all the rows that they are compared with: the tree's, or a parent's.
    """

    def __init__(self, model: Model, members: list[Ints], categories: Categories) -> None:
        self.categories = categories
        hierarchy = model.hierarchy
        self._schema = model.schema
        self._origins = hierarchy.origins
        self._ranges = hierarchy.ranges
        self.of_groups = [RowSample(model, partial(sample_of, model, m)) for m in members]
        self.of_all = RowSample(model, partial(sample_of, model, np.concatenate(members)))

        most = max(SAMPLED_LEAVES // len(members), LEAST_LEAVES)
        drawn = [_draw(hierarchy, leaves, most) for leaves in members]
        self._is_whole = [len(leaves) <= most for leaves in members]
        self._starts = np.cumsum([0, *(len(leaves) for leaves, _ in drawn)])
        self._rows = np.concatenate([rows for _, rows in drawn])  # that each leaf stands for
        self._summaries = hierarchy.summaries(np.concatenate([leaves for leaves, _ in drawn]))

        slots = self._summaries.slots
        self._by_slot = np.argsort(slots, kind="stable")
        self._slot_starts = starts_of(slots, len(model.schema.slot_value))
        self._owners = owners_of(self._summaries.starts)
        self._known_shares: dict[tuple[int, tuple[Claim, ...]], Floats] = {}
        self._known_subjects: dict[tuple[int, tuple[Claim, ...]], Floats] = {}

    def share_with(self, group: int, traits: FeatureTraits) -> float:
        """The share of a group's sampled rows that have all the traits."""
        own = slice(self._starts[group], self._starts[group + 1])
        shares = np.prod([self._shares(*pair)[own] for pair in traits], axis=0)
        return float(shares @ self._rows[own] / self._rows[own].sum())

    def holds_for_most(self, group: int, traits: FeatureTraits) -> bool:
        """Whether over half of a group's rows have all the traits, allowing for sampling error."""
        least = 0.5 + 1e-9
        if not self._is_whole[group]:
            n_leaves = self._starts[group + 1] - self._starts[group]
            least += min(n_leaves**-0.5, 0.2)
        if len(traits) > 1:
            least += 0.1  # two vague words, such as "high", may be read more strictly than meant
        return bool(self.share_with(group, traits) > least)

    def likeness(self, traits: FeatureTraits) -> Floats:
        """[trait, trait]: the squared correlation, over all rows, of what they speak of."""
        table = np.array([self._subject(*pair) for pair in traits])
        return np.asarray((table @ table.T) ** 2)

    def _subject(self, feature: Feature, trait: Trait) -> Floats:
        """A centred unit vector of the leaves' means for a trait such as "high", or else shares."""
        is_of_mean = all(claim.is_range and not claim.is_strict for claim in trait.claims)
        key = feature.index, () if is_of_mean else trait.claims
        if key not in self._known_subjects:
            values = self._means(feature) if is_of_mean else self._shares(feature, trait)
            vector = (values - values @ self._rows / self._rows.sum()) * np.sqrt(self._rows)
            self._known_subjects[key] = vector / max(float(np.linalg.norm(vector)), 1e-150)
        return self._known_subjects[key]

    def _means(self, feature: Feature) -> Floats:
        """By leaf: its transformed mean or, if it has none, the mean of the others."""
        position = (feature.transformed or feature).position
        known, means, _ = self._summaries.moments[:, :, position].T
        usual = means[known > 0].mean() if known.any() else 0.0
        return np.where(known > 0, means, usual)

    def _shares(self, feature: Feature, trait: Trait) -> Floats:
        """By leaf: the share of its rows that have the trait."""
        key = feature.index, trait.claims
        if key not in self._known_shares:
            shares = np.ones(len(self._rows))
            for claim in trait.claims:
                shares *= self._claim_shares(feature, claim)
            self._known_shares[key] = shares
        return self._known_shares[key]

    def _claim_shares(self, feature: Feature, claim: Claim) -> Floats:
        """By leaf: the share of its rows of which the claim holds."""
        if claim.part == LEVEL:
            return self._level_shares[:, cast(int, claim.values[0])]
        if claim.part:
            parts = self._schema[feature.column].features
            feature = next(part for part in parts if part.label == claim.part)
        count = self._count_values if feature.kind.is_counted else self._count_numbers
        shares = np.minimum(count(feature, claim) / self._summaries.sizes, 1)
        return 1 - shares if claim.is_denied else shares

    @cached
    def _level_shares(self) -> Floats:
        return self.categories.shares(self._summaries)

    def _count_values(self, feature: Feature, claim: Claim) -> Floats:
        """By leaf: how often it has the claim's values, or any value if the claim lists none."""
        keys = feature.slots.keys() & map(key_of, claim.values) if claim.values else feature.slots
        slots = [feature.slots[key] for key in keys]
        starts = self._slot_starts
        runs = [self._by_slot[starts[slot] : starts[slot + 1]] for slot in slots]
        cells = np.concatenate([np.empty(0, int), *runs])
        return sums(self._owners[cells], self._summaries.counts[cells], len(self._rows))

    def _count_numbers(self, feature: Feature, claim: Claim) -> Floats:
        """By leaf: how many of its numbers are as the claim says."""
        moments = self._summaries.moments[:, :, positions_of(feature)]
        numbers_with = partial(numbers_at, moments, feature, self._origins, self._ranges)
        is_pooled = moments[:, M2, 0].any()
        numbers = numbers_with(_SCORES, _DRAWS) if is_pooled else numbers_with(np.zeros((1, 1)))
        if claim.values:
            holds = np.isin(numbers, np.array(claim.values))
        elif claim.low > claim.high:
            holds = (claim.low <= numbers) | (numbers <= claim.high)
        elif claim.is_strict:
            holds = (claim.low < numbers) & (numbers < claim.high)
        else:
            holds = (claim.low <= numbers) & (numbers <= claim.high)
        if claim.is_range and feature.transform:
            holds &= ~np.isin(numbers, feature.transform.sentinels)
        return np.asarray(moments[:, KNOWN, 0] * holds.mean(axis=0))


def _draw(hierarchy: Hierarchy, leaves: Ints, most: int) -> tuple[Ints, Floats]:
    """At most this many of the leaves, and the rows that each stands for."""
    sizes = hierarchy.effective_sizes(leaves)
    if len(leaves) <= most:
        return leaves, sizes
    draw = owners_of_draws if hierarchy.is_weighted else owners_of_rows
    chosen, times = np.unique(draw(sizes, most), return_counts=True)
    return leaves[chosen], times * sizes.sum() / times.sum()
