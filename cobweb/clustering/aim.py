"""Groups that are aimed at a tree's target: a mixture whose walls are those of its segments."""

from collections.abc import Callable
from functools import partial

import numpy as np

from cobweb.clustering.conditions import conditions_of, name_of
from cobweb.clustering.finder import Finder, Found
from cobweb.clustering.group import Group
from cobweb.clustering.leaf_labels import LeafLabeller
from cobweb.clustering.outcomes import has_outcome
from cobweb.clustering.questions import binned_columns
from cobweb.clustering.segments import Segmenter
from cobweb.clustering.shared import profiles_of
from cobweb.clustering.target import Target
from cobweb.clustering.warm_start import FAR_BETTER, Earlier, matched
from cobweb.engine import Floats, Ints, Summaries
from cobweb.engine.mixture import resp_of
from cobweb.mixture.model import Mixture
from cobweb.mixture.sample import SEARCHED_ROWS, LeafSample, sample_leaves
from cobweb.mixture.search import Search
from cobweb.mixture.selection import LADDER, Selection
from cobweb.mixture.stability import drawing_order, stability_by
from cobweb.mixture.walls import Walls
from cobweb.model import Model
from cobweb.privacy.sharing import LEAST_ROWS
from cobweb.schema.features import Feature
from cobweb.schema.schema import Schema
from cobweb.support.locks import cached
from cobweb.views.sharing import shareable_slots

MIN_SHARE = 0.01  # of the rows, in a segment
SEARCHED_CELLS = 1_000_000  # a target may be rare or faint, so the sample is larger than usual
LUCK = 8.0  # nats that a question may gain by fitting the rows that it was chosen on


def target_of(schema: Schema) -> Feature | None:
    """The target's feature, if it is one that groups can be aimed at."""
    column = schema.by_name.get(schema.options.target)
    return column.features[0] if column and has_outcome(column) else None


class Aimer(Finder):
    """Finds the segments of one tree. It holds a sample of the leaves, and not the tree."""

    why_fewer = "the rows allow no more"

    def __init__(self, model: Model, k: int | None, min_share: float) -> None:
        super().__init__(model, k, max(min_share, min(MIN_SHARE, 1 / (4 * (k or 1)))))
        self._origins = model.hierarchy.origins
        most = max(SEARCHED_ROWS, SEARCHED_CELLS // max(len(self._schema.features), 20))
        self._sample = sample_leaves(model.hierarchy, model.hierarchy.leaves(), k or 1, most)
        self._columns = list(binned_columns(self._schema, self._origins, self._sample))

    @cached
    def _target(self) -> Target:
        if feature := target_of(self._schema):
            return Target.of(self._schema, self._origins, feature, self._sample)
        n_leaves = len(self._sample.rows)
        return Target(np.zeros((n_leaves, 1)), np.zeros(n_leaves))

    @property
    def usual_max_groups(self) -> int:
        """Few enough to take in at a glance, unless there are more classes."""
        return max(LADDER, self._target.shares.shape[1])

    def find(
        self,
        search: Search,
        sample: LeafSample,
        labeller: LeafLabeller,
        max_groups: int,
        earlier: Earlier | None,
    ) -> Found:
        segmenter = Segmenter(self._columns, self._target, self._sample.rows, self._min_share)
        found = segmenter.grow(self._k or max_groups, is_exact=self._k is not None)
        target = self._schema.options.target
        walls = Walls(target, found.questions, found.answers, self._schema, self._origins)
        kept = self._kept(earlier, walls) if earlier else None
        walls = kept or walls
        resp = _resp_within(walls, sample.summaries)
        matches = {}
        if earlier and kept:
            matches = {node: place for place, node in enumerate(earlier.predictor.top_nodes)}
        elif earlier:
            matches = matched(resp, earlier.top_resp(), sample.rows)
        fit = search.em.step(resp)._replace(resp=resp)
        selection = Selection(search, fit, {})
        return Found(selection, labeller.label_within(sample, selection, walls), matches)

    def stability(self, search: Search, mixture: Mixture, sampled: Ints) -> Callable[[], Floats]:
        return partial(self._stability_of, mixture)

    def rename(self, groups: list[Group], labels: list[int], mixture: Mixture) -> None:
        """By their answers."""
        assert mixture.walls
        is_shareable = shareable_slots(profiles_of(groups))
        for group, label in zip(groups, labels, strict=True):
            if group._profile.rows < LEAST_ROWS:
                continue
            group.conditions = conditions_of(mixture.walls, label, group._overall, is_shareable)
            if not group.is_renamed:
                group.name = name_of(mixture.walls, label, group._overall, is_shareable)

    def _stability_of(self, mixture: Mixture) -> Floats:
        """By group: how well it comes back when the segments are grown afresh."""
        assert mixture.walls
        summaries, rows = self._sample
        labels = _resp_within(mixture.walls, summaries).argmax(axis=1)
        order = drawing_order(rows, mixture.losses(summaries).min(axis=1))
        seed = self._schema.options.seed
        rng = np.random.default_rng([seed, 1])

        def found_in(drawn: Floats) -> Ints:
            target = self._target.subset(order).resampled(drawn[order], rng)
            target = target.subset(np.argsort(order))
            segmenter = Segmenter(self._columns, target, drawn, self._min_share)
            return segmenter.grow(mixture.k, is_exact=True).labels

        return stability_by(found_in, rows, order, labels, mixture.k, seed)

    def _kept(self, earlier: Earlier, fresh: Walls) -> Walls | None:
        """The earlier walls, unless k or the columns have changed, or fresh ones tell far more."""
        predictor = earlier.predictor
        walls = predictor.mixture.walls
        if walls is None or len(predictor.top_nodes) != (self._k or fresh.k):
            return None
        if not all(question.suits(self._schema) for question in walls.questions):
            return None
        walls = walls.within(self._schema, self._origins)
        if earlier.is_users_own:
            return walls
        if fresh.target is not None and fresh.target != walls.target:
            return None
        summaries, rows = self._sample
        before = self._target.evidence(rows, _resp_within(walls, summaries))
        afresh = self._target.evidence(rows, _resp_within(fresh, summaries))
        is_behind = afresh - before > max(FAR_BETTER * afresh, LUCK * len(fresh.questions))
        return None if is_behind else walls


def _resp_within(walls: Walls, summaries: Summaries) -> Floats:
    """[leaf, group]. A leaf that the walls leave several groups is shared by their sizes."""
    losses = walls.losses(summaries)
    sizes = resp_of(losses)[0].sum(axis=0)
    return resp_of(losses - np.log1p(sizes))[0]
