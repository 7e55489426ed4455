"""The rows as the mixture weighs them, with each thing that they say counted once.

Indicators give way to the categories that they spell out, whose levels get slots after the
schema's own. Columns that follow from others are silenced. A mixture that is fitted in these terms
is rewritten for the plain columns, so nothing that places, saves or shows rows knows of them.
"""

from dataclasses import replace

import numpy as np

from cobweb.engine import Ints, Summaries
from cobweb.engine.arrays import owners_of, starts_of, sums
from cobweb.mixture.dependence import followers
from cobweb.mixture.features import FeatureSpec, PointMasses
from cobweb.mixture.indicators import Categories
from cobweb.mixture.model import Mixture
from cobweb.mixture.sample import LeafSample
from cobweb.mixture.search import Search
from cobweb.model import Model
from cobweb.schema.kinds.numeric import Numeric


class Evidence:
    """What counts in one tree.

    Attributes
    ----------
    plain_spec : FeatureSpec
        Of the schema's own columns.
    categories : Categories
    spec : FeatureSpec
        For the last round of EM. A column that follows has a say again here, since a row may
        come with no other.
    search : Search
        For the groups, with rare values pooled.
    narrowed_slots : ndarray
        For each of the schema's slots, that of the search.
    """

    def __init__(self, model: Model, sample: LeafSample) -> None:
        schema = model.schema
        spec = FeatureSpec.of(model, sample)
        self.categories = Categories.of(model, spec, sample)
        members = [schema.features[member.feature] for member in self.categories.members]
        pieces = dict(zip(members, self.categories.of_member.tolist(), strict=True))
        self.plain_spec = replace(spec, sections=spec.sections.beyond(schema, pieces))
        self.spec = _with_levels(self.plain_spec, model, self.categories)
        sample = sample._replace(summaries=self.of(sample.summaries))

        sets = [feature.index for feature in schema.features if feature.kind.is_multivalued]
        is_category = (self.spec.slot_weights > 0) & ~np.isin(self.spec.slot_feature, sets)
        numbers = [
            column.features[0].position
            for column in schema.columns
            if isinstance(column.kind, Numeric) and column.weight > 0
            if column.features[0] not in pieces
        ]
        silent = followers(self.spec, sample, is_category, np.array(numbers, int))
        searched, self._slots = _silenced(self.spec, *silent).narrowed(sample)
        self.narrowed_slots = self._slots[: len(schema.slot_value)]
        summaries = sample.summaries._replace(slots=self._slots[sample.summaries.slots])
        self.search = Search.of(searched, sample._replace(summaries=summaries))

    def of(self, summaries: Summaries) -> Summaries:
        """Within the bounds, and with their levels."""
        summaries = self.plain_spec.bounds.apply(summaries)
        if not self.categories.members:
            return summaries
        counts = (self.categories.shares(summaries) * summaries.sizes[:, None]).round()
        owners, levels = np.nonzero(counts)
        slots = np.concatenate([summaries.slots, len(self.plain_spec.slot_feature) + levels])
        counts = np.concatenate([summaries.counts, counts[owners, levels]])
        owners = np.concatenate([owners_of(summaries.starts), owners])
        order = np.argsort(owners, kind="stable")
        return summaries._replace(
            starts=starts_of(owners, len(summaries.sizes)),
            slots=slots[order].astype(summaries.slots.dtype),
            counts=counts[order].astype(summaries.counts.dtype),
        )

    def plain(self, mixture: Mixture, *, is_narrowed: bool = False) -> Mixture:
        """A mixture of `spec`, or of the search, as one that gives plain rows the same losses."""
        if not self.categories.members:
            return mixture
        slots = self._slots if is_narrowed else np.arange(len(self._slots))
        own, levels = np.split(slots, [len(self.narrowed_slots)])
        state = mixture.state()
        cut_short = {key: state[key][: own.max() + 1] for key in ("by_slot", "slot_columns")}
        plain = Mixture.from_state(state | cut_short)
        self.categories.spread(mixture.components.by_slot[levels], plain.components, own)
        return plain


def _with_levels(spec: FeatureSpec, model: Model, categories: Categories) -> FeatureSpec:
    """Each category is a feature in place of its members, with the mean of their weights."""
    if not categories.members:
        return spec
    features = [model.schema.features[member.feature] for member in categories.members]
    indexes = np.array([feature.index for feature in features])
    spec = _silenced(
        spec, indexes, np.array([f.position for f in features if f.position >= 0], int)
    )

    columns = model.schema.columns
    given = sorted(column.weight for column in columns if column.weight > 0)
    weights = np.array([model.schema[feature.column].weight for feature in features])
    weights = sums(categories.of_member, weights, 0) / np.bincount(categories.of_member)
    owners = categories.of_level
    shares = categories.shares(model.hierarchy.effective_root())[0].round(12)
    weights = weights[owners] / given[(len(given) - 1) // 2] * (shares > 0)
    first_column = len(columns) + len(spec.slot_feature)  # after those of sets' members
    in_no_section = np.append(spec.sections.slot_columns, np.full(len(owners), -1))
    return replace(
        spec,
        slot_feature=np.append(spec.slot_feature, len(model.schema.features) + owners),
        slot_weights=np.append(spec.slot_weights, weights),
        slot_shares=np.append(spec.slot_shares, shares / sums(owners, shares, 0)[owners]),
        slot_columns=np.append(spec.slot_columns, first_column + owners),
        sections=spec.sections._replace(slot_columns=in_no_section),
    )


def _silenced(spec: FeatureSpec, features: Ints, positions: Ints) -> FeatureSpec:
    """With no say for these categories and numbers. A transformed feature goes with its number."""
    is_silent = np.isin(spec.position_columns, spec.position_columns[positions])
    is_heeded = ~is_silent[spec.point_masses.plain]
    return replace(
        spec,
        slot_weights=np.where(np.isin(spec.slot_feature, features), 0, spec.slot_weights),
        weights=np.where(is_silent, 0, spec.weights),
        correlated=spec.correlated[~is_silent[spec.correlated]],
        point_masses=PointMasses._make(each[is_heeded] for each in spec.point_masses),
    )
