"""Dividing each group into subgroups, and those in turn, for as long as the rows support it.

A group is divided by a mixture of its own, fitted to its part of the sample.
"""

from functools import cache, partial
from typing import NamedTuple

import numpy as np

from cobweb.clustering.build_groups import GroupBuilder, by_label
from cobweb.clustering.group import Group
from cobweb.clustering.leaf_labels import LeafLabeller, LeafLabels
from cobweb.clustering.predictor import Division
from cobweb.clustering.warm_start import MAX_ITER, Earlier, is_as_steady, matched
from cobweb.engine import NONE, Ints
from cobweb.engine.mixture import accumulate_stats
from cobweb.mixture.em import EM, Fit
from cobweb.mixture.model import likeliest
from cobweb.mixture.search import Search
from cobweb.mixture.selection import choose_subgroups
from cobweb.mixture.stability import stability_of

MIN_ROWS = 15  # of the sample, in a subgroup
MIN_SHARE = 0.015  # of the sample, likewise


class Part(NamedTuple):
    """A node, and all that it takes to divide it."""

    node: int
    group: Group
    leaves: Ints  # places among the tree's leaves
    sampled: Ints  # places in the sample
    earlier_node: int  # that it goes on from, or NONE


class Divider:
    """Divides groups, coarsest first.

    Attributes
    ----------
    parts : list of Part
        Every group and subgroup so far. A parent comes before its children.
    divisions : list of Division
    """

    def __init__(
        self,
        em: EM,
        labeller: LeafLabeller,
        builder: GroupBuilder,
        earlier: Earlier | None,
        seed: int,
    ) -> None:
        self._em = em
        self._labeller = labeller
        self._builder = builder
        self._earlier = earlier
        self._seed = seed
        self._min_rows = max(MIN_ROWS, MIN_SHARE * em.rows)
        self.parts: list[Part] = []
        self.divisions: list[Division] = []

    def divide_all(self, tops: list[Part], n_nodes: int, spare_concepts: int) -> None:
        """The top mixture has `n_nodes`. Each subgroup of several leaves takes a spare concept."""
        self.parts = list(tops)
        for part in self.parts:  # which grows
            found = self._fit(part)
            if found is None:
                continue
            search, fit, earlier_nodes = found
            labelled = self._labeller.label_part(part.leaves, fit.mixture)
            n_leaves = np.bincount(labelled.labels, minlength=fit.k)
            n_inner = int(np.count_nonzero(n_leaves > 1))
            if not n_leaves.all() or n_inner > spare_concepts:
                continue
            spare_concepts -= n_inner
            self.divisions.append(Division(part.node, fit.mixture))
            self._add_children(part, n_nodes, search, labelled, earlier_nodes)
            n_nodes += fit.k

    def _fit(self, part: Part) -> tuple[Search, Fit, list[int]] | None:
        """Earlier subgroups go on if each still has rows. Also give the node of each, or NONE."""
        sample = self._em.sample.subset(part.sampled)
        earlier = self._earlier
        resp = earlier.subgroup_resp(part.earlier_node, part.sampled) if earlier else None
        if len(sample.rows) < 2 or (resp is None and sample.rows.sum() < 2 * self._min_rows):
            return None
        stats = self._em.spec.empty_stats(1)
        accumulate_stats(sample.summaries, (sample.rows / sample.summaries.sizes)[:, None], stats)
        search = Search.of(self._em.spec.within(stats), sample, self._min_rows)
        em = search.em
        chosen = choose_subgroups(search)
        if earlier and resp is not None:
            fit = em.improve(em.step(resp), MAX_ITER)
            if chosen is not None and is_as_steady(chosen.resp, fit.resp, resp, sample.rows):
                places = matched(chosen.resp, resp, sample.rows)
                as_before = sorted(places, key=lambda label: places[label])
                fit = em.step(np.ascontiguousarray(chosen.resp[:, as_before]))
            if not fit.unused:
                return search, fit, list(earlier.predictor.children[part.earlier_node])
        if chosen is None:
            return None
        largest_first = np.argsort(-(sample.rows @ chosen.resp).round(6), kind="stable")
        fit = em.step(np.ascontiguousarray(chosen.resp[:, largest_first]))
        return search, fit, [NONE] * fit.k

    def _add_children(
        self, part: Part, first: int, search: Search, labelled: LeafLabels, earlier_nodes: list[int]
    ) -> None:
        mixture = labelled.mixture
        em = search.em
        sampled = likeliest(mixture.bounded_losses(em.sample.summaries, em.answers))
        stability = cache(
            partial(stability_of, search, Search.quick, sampled, mixture.k, self._seed)
        )
        earlier_groups = self._earlier.groups if self._earlier else {}
        earlier = [earlier_groups.get((node,)) for node in earlier_nodes]
        groups = self._builder.siblings(labelled, range(mixture.k), stability, earlier, part.group)
        part.group.subgroups = tuple(groups)
        leaves = by_label(labelled.labels, mixture.k)
        for label, places in enumerate(by_label(sampled, mixture.k)):
            own_leaves = part.leaves[leaves[label]]
            own_sample = part.sampled[places]
            self.parts.append(
                Part(first + label, groups[label], own_leaves, own_sample, earlier_nodes[label])
            )
