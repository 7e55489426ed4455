"""The steps of a cut that differ when groups are aimed at a target, as they are without one."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from cobweb.clustering.group import Group
from cobweb.clustering.leaf_labels import LeafLabeller, LeafLabels
from cobweb.clustering.warm_start import Earlier, Matches, carry_forward
from cobweb.engine import Floats, Ints
from cobweb.mixture.model import Mixture
from cobweb.mixture.sample import LeafSample
from cobweb.mixture.search import Search
from cobweb.mixture.selection import LADDER, MAX_GROUPS, Selection, choose_k, fit_k
from cobweb.mixture.stability import stability_of
from cobweb.model import Model


class Found(NamedTuple):
    selection: Selection
    labelled: LeafLabels
    matches: Matches
    new_topics: range = range(0)  # their labels


class Finder:
    """Finds the top groups: those of the likeliest mixture. Without a k, it chooses one."""

    why_fewer = "the tree has no more distinct leaves"  # groups than were asked for

    def __init__(self, model: Model, k: int | None, min_share: float) -> None:
        self._schema = model.schema.copy()
        self._k = k
        self._min_share = min_share

    @property
    def usual_max_groups(self) -> int:
        # The rows of each patient or school lie in a clump, but a group for each would say nothing.
        return LADDER if self._schema.codes else MAX_GROUPS

    def find(
        self,
        search: Search,
        sample: LeafSample,
        labeller: LeafLabeller,
        max_groups: int,
        earlier: Earlier | None,
    ) -> Found:
        """A group for every leaf. `sample` has the leaves of the search, with all their values."""
        if self._k is None:
            selection = choose_k(search, max_groups, self._min_share)
        else:
            selection = fit_k(search, self._k)
        matches: Matches = {}
        if earlier:
            labels_of = partial(labeller.label_sample, sample)
            selection, matches = carry_forward(search, selection, earlier, labels_of)
        return Found(selection, labeller.label_all(sample, selection), matches)

    def stability(self, search: Search, mixture: Mixture, sampled: Ints) -> Callable[[], Floats]:
        """What measures each group's stability. `sampled` has the labels of the search's leaves."""
        seed = self._schema.options.seed
        return partial(stability_of, search, Search.best, sampled, mixture.k, seed)

    def rename(self, groups: list[Group], labels: list[int], mixture: Mixture) -> None:
        """Ordinary groups keep the names that their rows give them."""
