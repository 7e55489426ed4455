"""A sample of each group's rows, on which to check what is said of it."""

import numpy as np

from cobweb.engine import KNOWN, M2, MEAN, Floats, Ints
from cobweb.engine.arrays import owners_of, owners_of_rows, starts_of, sums
from cobweb.model import Model
from cobweb.schema.distributions import Claim, Trait
from cobweb.schema.features import Feature
from cobweb.values import key_of

SAMPLED_LEAVES = 6000  # shared among the groups
LEAST_LEAVES = 10


class GroupSample:
    def __init__(self, model: Model, members: list[Ints]) -> None:
        """`members` has each group's leaves."""
        hierarchy = model.hierarchy
        most = max(SAMPLED_LEAVES // len(members), LEAST_LEAVES)
        drawn = [_drawn(hierarchy.sizes(leaves), most) for leaves in members]
        self._is_whole = [len(leaves) <= most for leaves in members]
        self._starts = np.cumsum([0, *(len(places) for places, _ in drawn)])
        self._rows = np.concatenate([rows for _, rows in drawn])
        chosen = [leaves[places] for leaves, (places, _) in zip(members, drawn, strict=True)]
        self._summaries = summaries = hierarchy.summaries(np.concatenate(chosen))
        self._schema = model.schema
        self._origins = hierarchy.origins
        self._by_slot = np.argsort(summaries.slots, kind="stable")
        self._slot_starts = starts_of(summaries.slots, len(model.schema.slot_value))
        self._owners = owners_of(summaries.starts)
        self._held: dict[tuple[int, tuple[Claim, ...]], Floats] = {}

    def holds_for_most(self, group: int, traits: list[tuple[Feature, Trait]]) -> bool:
        """Whether over half of a group's rows have all the traits, with room for doubt."""
        own = slice(*self._starts[group : group + 2])
        held = np.prod([self._has(*pair)[own] for pair in traits], axis=0)
        doubt = 0 if self._is_whole[group] else min(len(held) ** -0.5, 0.2)
        # Two vague words, such as "high", may be read more strictly than they are meant.
        least = 0.5 + doubt + 0.1 * (len(traits) > 1)
        return bool(held @ self._rows[own] > least * self._rows[own].sum() + 1e-9)

    def likeness(self, traits: list[tuple[Feature, Trait]]) -> Floats:
        """[trait, trait]: the squared correlation, over all rows, of what they speak of."""
        table = np.array([self._values(*pair) for pair in traits])
        table -= (table @ self._rows / self._rows.sum())[:, None]
        table *= np.sqrt(self._rows)
        table /= np.maximum(np.linalg.norm(table, axis=1, keepdims=True), 1e-150)
        return np.asarray((table @ table.T) ** 2)

    def _values(self, feature: Feature, trait: Trait) -> Floats:
        if len(trait.claims) != 1 or not trait.claims[0].is_range:
            return self._has(feature, trait)
        known, means, _ = self._summaries.moments[:, :, (feature.transformed or feature).position].T
        usual = means[known > 0].mean() if known.any() else 0.0
        return np.where(known > 0, means, usual)

    def _has(self, feature: Feature, trait: Trait) -> Floats:
        """By leaf: the share of its rows that have the trait."""
        if (key := (feature.index, trait.claims)) not in self._held:
            self._held[key] = np.ones(len(self._rows))
            for claim in trait.claims:
                parts = (*self._schema[feature.column].features, feature.transformed)
                part = (
                    next(p for p in parts if p and p.label == claim.part) if claim.part else feature
                )
                count = self._counted if part.kind.is_counted else self._measured
                share = np.minimum(count(part, claim) / self._summaries.sizes, 1)
                self._held[key] *= 1 - share if claim.is_denied else share
        return self._held[key]

    def _counted(self, feature: Feature, claim: Claim) -> Floats:
        keys = feature.slots.keys() & map(key_of, claim.values) if claim.values else feature.slots
        runs = (self._slot_starts[feature.slots[key] :][:2] for key in keys)
        cells = np.concatenate([self._by_slot[:0], *(self._by_slot[a:b] for a, b in runs)])
        return sums(self._owners[cells], self._summaries.counts[cells], len(self._rows))

    def _measured(self, feature: Feature, claim: Claim) -> Floats:
        """The numbers in a pooled leaf are taken to lie in a bell around its mean."""
        moments = self._summaries.moments[:, :, feature.position]
        means = moments[:, MEAN] + self._origins[feature.position]
        spreads = np.sqrt(moments[:, M2] / np.maximum(moments[:, KNOWN], 1))
        with np.errstate(all="ignore"):
            below, above = np.tanh(0.8 * (np.array([[claim.low], [claim.high]]) - means) / spreads)
        is_inside = (claim.low <= means) & (means <= claim.high)
        return np.asarray(moments[:, KNOWN] * np.where(spreads > 0, (above - below) / 2, is_inside))


def _drawn(sizes: Floats, most: int) -> tuple[Ints, Floats]:
    """The places of some leaves, and the rows that each stands for."""
    if len(sizes) <= most:
        return np.arange(len(sizes)), sizes
    places, times = np.unique(owners_of_rows(sizes, most), return_counts=True)
    return places, times * sizes.sum() / times.sum()
