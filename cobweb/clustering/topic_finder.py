"""The steps of a cut that differ when the rows have vectors."""

from collections.abc import Callable
from functools import partial

import numpy as np

from cobweb.clustering.finder import Finder, Found
from cobweb.clustering.leaf_labels import LeafLabeller
from cobweb.clustering.misfits import coordinates_of
from cobweb.clustering.result import Clustering
from cobweb.clustering.warm_start import Earlier, Matches, is_far_behind, matched
from cobweb.engine import NONE, Floats, Ints
from cobweb.mixture.model import Mixture
from cobweb.mixture.novelty import new_topics
from cobweb.mixture.sample import LeafSample
from cobweb.mixture.search import Search
from cobweb.mixture.selection import Selection
from cobweb.mixture.stability import stability_of
from cobweb.mixture.topics import TopicSearch, best_topics
from cobweb.model import Model
from cobweb.schema.features import vectors_of


class TopicFinder(Finder):
    """Finds topics. To the `growing` ones it adds any that are new, as far as there is `room`."""

    why_fewer = "the tree has no more distinct leaves, or no rows now on an earlier topic"

    def __init__(
        self, model: Model, k: int | None, min_share: float, growing: Clustering | None, room: int
    ) -> None:
        super().__init__(model, k, min_share)
        self._origins = model.hierarchy.origins
        self._growing = growing
        self._room = room

    def find(
        self,
        search: Search,
        sample: LeafSample,
        labeller: LeafLabeller,
        max_groups: int,
        earlier: Earlier | None,
    ) -> Found:
        search = TopicSearch.like(search)
        if earlier and self._k == len(earlier.predictor.top_nodes):
            selection, matches, added = self._carried_forward(search, sample, earlier)
            return Found(selection, labeller.label_all(sample, selection), matches, added)
        if self._k is None:
            selection = search.choose(max_groups, self._min_share)
        else:
            selection = search.selection(search.best(self._k))
        matches = matched(selection.fit.resp, earlier.top_resp(), sample.rows) if earlier else {}
        return Found(selection, labeller.label_all(sample, selection), matches)

    def _carried_forward(
        self, search: TopicSearch, sample: LeafSample, earlier: Earlier
    ) -> tuple[Selection, Matches, range]:
        """Each leaf is in its likeliest earlier topic, unless it is in a new one.

        Topics that may not grow give way to fresh ones that are far likelier, as other groups do.
        """
        resp = earlier.top_resp()
        k = resp.shape[1]
        new = self._new_topics(sample, earlier)
        is_new = (new != NONE) & (k + new < self._room)
        labels = np.where(is_new, k + new, resp.argmax(axis=1))
        fit = search.fit_of(labels)
        if self._growing is None and not earlier.is_users_own:
            fresh = search.best(k)
            if fresh.k > fit.k or is_far_behind(search.em, fit, fresh):
                return search.selection(fresh), matched(fresh.resp, resp, sample.rows), range(0)
        places = np.unique(labels).tolist()
        matches = {label: place for label, place in enumerate(places) if place < k}
        return search.selection(fit), matches, range(len(matches), len(places))

    def _new_topics(self, sample: LeafSample, earlier: Earlier) -> Ints:
        """By leaf: its new topic, or NONE."""
        labels = np.full(len(sample.rows), NONE)
        if self._growing is None:
            return labels
        old = earlier.predictor
        usual = self._growing._surrogates.usual_fit
        for name, landmarks in usual.landmarks_in(old.schema).items():
            column = self._schema.by_name.get(name)
            if column and column.weight and sample.known[:, column.axis_positions].any():
                has, now = coordinates_of(sample.summaries, column, self._origins)
                _, then = coordinates_of(earlier.sample, old.schema[name], old.origins)
                axes = vectors_of(old.schema[name]).axes
                strangeness = landmarks.strangeness(axes, then)
                found = new_topics(now, sample.rows[has], strangeness, axes.spread, usual.rows)
                labels[has] = np.where(found == NONE, labels[has], found + labels.max() + 1)
        return labels

    def stability(self, search: Search, mixture: Mixture, sampled: Ints) -> Callable[[], Floats]:
        """Where topics are added, a fresh cut of as many may spend its last ones elsewhere."""
        k = mixture.k
        cuts = [k] if self._growing is None else [k, k + 2 + k // 4]
        of_cut = partial(stability_of, search, best_topics, sampled, seed=self._schema.options.seed)
        return lambda: np.max([of_cut(each)[:k] for each in cuts], axis=0)
