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
from cobweb.clustering.warm_start import MAX_ITER, Earlier, is_as_steady, matched, trimmed
from cobweb.engine import NONE, Ints
from cobweb.engine.mixture import accumulate_stats
from cobweb.mixture.em import Fit
from cobweb.mixture.evidence import Evidence
from cobweb.mixture.model import Mixture, likeliest
from cobweb.mixture.search import Search
from cobweb.mixture.selection import choose_subgroups
from cobweb.mixture.stability import stability_of
from cobweb.mixture.topics import best_topics, choose_subtopics

MIN_ROWS = 15  # of the sample, in a subgroup
MIN_SHARE = 0.015  # of the sample, likewise


class Part(NamedTuple):
    """A node, and all that it takes to divide it."""

    node: int
    group: Group
    leaves: Ints  # places among the tree's leaves
    sampled: Ints  # places in the sample
    earlier_node: int  # that it goes on from, or NONE


class _Found(NamedTuple):
    """How a node is divided."""

    search: Search  # among its part of the sample
    mixture: Mixture
    sampled: Ints  # the subgroup of each leaf in that part
    earlier_nodes: list[int]  # by subgroup: the node that it goes on from, or NONE


class Divider:
    """Divides groups, coarsest first. If the rows are unchanged, earlier divisions stay.

    Attributes
    ----------
    parts : list of Part
        Every group and subgroup so far. A parent comes before its children.
    divisions : list of Division
    narrowed_slots : ndarray
        For each of the schema's slots, that of the divisions.
    """

    def __init__(
        self,
        evidence: Evidence,
        labeller: LeafLabeller,
        builder: GroupBuilder,
        earlier: Earlier | None,
        is_unchanged: bool,
    ) -> None:
        self._evidence = evidence
        self._em = evidence.search.em
        self._labeller = labeller
        self._builder = builder
        self._earlier = earlier
        self._keeps_divisions = False
        self.narrowed_slots = evidence.narrowed_slots
        if earlier and is_unchanged and earlier.predictor.divisions:
            self._keeps_divisions = True
            self.narrowed_slots = earlier.predictor.narrowed_slots
        self._min_rows = max(MIN_ROWS, MIN_SHARE * self._em.rows)
        self.parts: list[Part] = []
        self.divisions: list[Division] = []

    def divide_all(self, tops: list[Part], n_nodes: int, spare_concepts: int) -> None:
        """The top mixture has `n_nodes`. Each subgroup of several leaves takes a spare concept."""
        self.parts = list(tops)
        for part in self.parts:  # which grows
            found = self._kept(part) if self._keeps_divisions else self._fit(part)
            if found is None:
                continue
            mixture = found.mixture
            labelled = self._labeller.label_part(part.leaves, mixture, self.narrowed_slots)
            n_leaves = np.bincount(labelled.labels, minlength=mixture.k)
            n_inner = int(np.count_nonzero(n_leaves > 1))
            if not n_leaves.all() or n_inner > spare_concepts:
                continue
            spare_concepts -= n_inner
            self.divisions.append(Division(part.node, mixture))
            self._add_children(part, n_nodes, found, labelled)
            n_nodes += mixture.k

    def _kept(self, part: Part) -> _Found | None:
        """The earlier division, as it is."""
        assert self._earlier is not None
        resp = self._earlier.subgroup_resp(part.earlier_node, part.sampled)
        if resp is None or len(resp) < 2:
            return None
        predictor = self._earlier.predictor
        mixture = trimmed(dict(predictor.divisions)[part.earlier_node], len(self._em.spec.weights))
        nodes = list(predictor.children[part.earlier_node])
        return _Found(self._search_in(part), mixture, resp.argmax(axis=1), nodes)

    def _fit(self, part: Part) -> _Found | None:
        """Earlier subgroups go on if each still has rows."""
        rows = self._em.sample.rows[part.sampled]
        earlier = self._earlier
        resp = earlier.subgroup_resp(part.earlier_node, part.sampled) if earlier else None
        if len(rows) < 2 or (resp is None and rows.sum() < 2 * self._min_rows):
            return None
        search = self._search_in(part)
        em = search.em
        chosen = (choose_subtopics if em.spec.blocks else choose_subgroups)(search)
        if earlier and resp is not None:
            fit = em.improve(em.step(resp), MAX_ITER)
            if chosen is not None and chosen.k == fit.k:
                fresh = em.step(chosen.resp)
                places = matched(fresh.resp, resp, rows)
                if is_as_steady(fresh.labels, places, fit.labels, resp, rows):
                    as_before = sorted(places, key=lambda label: places[label])
                    fit = em.step(np.ascontiguousarray(chosen.resp[:, as_before]))
            if not fit.unused:
                nodes = list(earlier.predictor.children[part.earlier_node])
                return self._found(search, fit, nodes)
        if chosen is None:
            return None
        largest_first = np.argsort(-(rows @ chosen.resp).round(6), kind="stable")
        fit = em.step(np.ascontiguousarray(chosen.resp[:, largest_first]))
        return self._found(search, fit, [NONE] * fit.k)

    def _found(self, search: Search, fit: Fit, earlier_nodes: list[int]) -> _Found:
        em = search.em
        sampled = likeliest(fit.mixture.bounded_losses(em.sample.summaries, em.answers))
        mixture = self._evidence.plain(fit.mixture, is_narrowed=True)
        return _Found(search, mixture, sampled, earlier_nodes)

    def _search_in(self, part: Part) -> Search:
        sample = self._em.sample.subset(part.sampled)
        stats = self._em.spec.empty_stats(1)
        accumulate_stats(sample.summaries, (sample.rows / sample.summaries.sizes)[:, None], stats)
        return Search.of(self._em.spec.within(stats), sample, self._min_rows)

    def _add_children(self, part: Part, first: int, found: _Found, labelled: LeafLabels) -> None:
        search, mixture, sampled, earlier_nodes = found
        seed = self._builder.schema.options.seed
        refit = best_topics if search.em.spec.blocks else Search.quick
        stability = cache(partial(stability_of, search, refit, sampled, mixture.k, seed))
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
