"""From a tree to a `Clustering`. Nothing in the tree changes.

A mixture is fitted to a sample of the leaves, and then every leaf goes to its likeliest group. If
the tree has a target, `aim.py` says which rows each group of the mixture may have.
"""

from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from cobweb.clustering.aim import Aimer, target_of
from cobweb.clustering.build_groups import GroupBuilder, by_label, whole_concepts, with_given_name
from cobweb.clustering.edit import merged, promoted
from cobweb.clustering.finder import Finder, Found
from cobweb.clustering.group import Group
from cobweb.clustering.leaf_labels import LeafLabeller
from cobweb.clustering.outline import naming_columns
from cobweb.clustering.predictor import GroupPredictor, Nodes
from cobweb.clustering.result import Clustering
from cobweb.clustering.subgroups import Divider, Part
from cobweb.clustering.surrogates import Surrogates
from cobweb.clustering.topic_finder import TopicFinder
from cobweb.clustering.warm_start import Earlier, numbered
from cobweb.engine import NONE, Ints
from cobweb.engine.regroup import spare_concepts
from cobweb.errors import CobwebError, LimitError, warn
from cobweb.mixture.codes import codes_among, possible_codes
from cobweb.mixture.evidence import Evidence
from cobweb.mixture.model import likeliest
from cobweb.mixture.sample import LeafSample, sample_leaves
from cobweb.mixture.selection import Selection
from cobweb.model import Model
from cobweb.support.text import counted
from cobweb.support.validation import MAX_CONCEPTS, real, whole

MAX_GROUP_CELLS = 200_000_000  # groups times values, numbers and searched leaves


class Request(NamedTuple):
    """Without a k it is chosen, within the bounds, even for groups that are `like` earlier ones."""

    k: int | None = None
    like: Clustering | None = None
    max_groups: int | None = None
    min_share: float = 0.0
    room: int = MAX_CONCEPTS  # for groups, under a cap
    may_grow: bool = False  # whether new topics may be added to the k that are like earlier ones

    @classmethod
    def updating(cls, like: Clustering) -> "Request":
        """As many groups as before, and any new topics."""
        return cls(like.k, like, may_grow=True)

    @classmethod
    def checked(
        cls, k: int | None, like: object, max_groups: int | None, min_share: float | None
    ) -> "Request":
        """As users ask: groups that are like earlier ones are as many, unless bounds are given."""
        if like is not None and not isinstance(like, Clustering):
            raise CobwebError(f"like must be a Clustering; found {type(like).__name__}")
        is_bounded = max_groups is not None or min_share is not None
        if k is not None and is_bounded:
            raise CobwebError("max_groups and min_share bound the choice of k; give them or k")
        if like and k is None and not is_bounded:
            return cls.updating(like)
        return cls(
            k,
            like,
            None if max_groups is None else whole("max_groups", max_groups, 1, MAX_CONCEPTS),
            0.0 if min_share is None else real("min_share", min_share, 0, 1),
        )


def cut(model: Model, request: Request) -> Clustering:
    """Flat groups. They have subgroups only if they are like earlier ones that had."""
    like = request.like
    has_subgroups = like is not None and bool(like._predictor.divisions)
    clustering, leaf_nodes = find_groups(model, request, with_subgroups=has_subgroups)
    leaves = model.hierarchy.leaves()
    levels = 1 + max(group.label.count(".") for group, _ in clustering._with_nodes())
    for depth in range(1, levels + 1):
        shown, holders = clustering._down_to(depth)
        concepts = whole_concepts(model.hierarchy, leaves, holders[leaf_nodes])
        for group, ids in zip(shown, concepts, strict=True):
            if len(ids):  # or its subgroups hold its rows
                group._concepts = ids
    return clustering


def find_groups(model: Model, request: Request, *, with_subgroups: bool) -> tuple[Clustering, Ints]:
    """The groups, with no concepts yet, and the deepest node of each of `hierarchy.leaves()`."""
    model.require_rows()
    hierarchy = model.hierarchy
    leaves = hierarchy.leaves()
    k, like, max_groups, min_share, room, may_grow = request
    keeps_edits = like is not None and like._predictor.is_edited and k == like.k
    if like is not None and keeps_edits:
        k = len(like._predictor.top_nodes)
    fitted_k = 1 if k is None else whole("k", k, 1, MAX_CONCEPTS)
    sample = sample_leaves(hierarchy, leaves, fitted_k)
    fitted_k = min(fitted_k, len(sample.rows))
    _require_room(model, sample, fitted_k)

    codes = like._predictor.schema.codes if like else codes_among(model, sample)
    if codes:
        model = model.with_codes(codes)
    is_aimed = like._predictor.mixture.walls if like else target_of(model.schema)
    evidence = Evidence(model, sample)
    asked = model, None if k is None else fitted_k, min_share
    if evidence.spec.blocks:  # even with a target, since no question can be asked of a vector
        finder: Finder = TopicFinder(*asked, like if may_grow else None, room)
    else:
        finder = (Aimer if is_aimed else Finder)(*asked)
    max_groups = min(max_groups or finder.usual_max_groups, room)

    # The top mixture
    search = evidence.search
    labeller = LeafLabeller(hierarchy, leaves, evidence)
    earlier = None
    unchanged = None
    if like is not None:
        earlier = Earlier.of(like._predictor, like.groups, model, sample.summaries)
        if k == len(like._predictor.top_nodes):
            unchanged = earlier.labels_if_unchanged(model, labeller)
    if earlier and unchanged:
        alike = earlier.search_alike(search)
        selection = Selection(alike, alike.em.step(earlier.top_resp()), {})
        matches = {node: place for place, node in enumerate(earlier.predictor.top_nodes)}
        found = Found(selection, unchanged, matches)
    else:
        found = finder.find(search, sample, labeller, max_groups, earlier)
    selection, labelled, matches, new_topics = found

    # Its groups
    mixture = labelled.mixture
    order = numbered(labelled.weights, matches)
    if k is not None and len(order) < k:
        warn(f"made {counted(len(order), 'group')}, not {k}: {finder.why_fewer}")
    earlier_nodes = [
        earlier.predictor.top_nodes[matches[label]] if earlier and label in matches else NONE
        for label in order
    ]
    earlier_groups = [earlier.groups.get((node,)) if earlier else None for node in earlier_nodes]
    sampled = likeliest(mixture.losses(sample.summaries))
    stability = cache(finder.stability(selection.search, mixture, sampled))
    builder = GroupBuilder(model, leaves, evidence.categories)
    groups = builder.siblings(labelled, order, stability, earlier_groups)
    finder.rename(groups, order, mixture)
    leaves_of = by_label(labelled.labels, mixture.k)
    sampled_of = by_label(sampled, mixture.k)
    parts = []
    for label, group, earlier_node in zip(order, groups, earlier_nodes, strict=True):
        group.forerunner = matches.get(label)
        group.is_new = label in new_topics
        parts.append(Part(label, group, leaves_of[label], sampled_of[label], earlier_node))

    # Their subgroups
    divider = Divider(evidence, labeller, builder, earlier, unchanged is not None)
    if with_subgroups:
        spare = spare_concepts(hierarchy, len(leaves)) - sum(len(p.leaves) > 1 for p in parts)
        divider.divide_all(parts, mixture.k, spare)
        parts = divider.parts
    leaf_nodes = np.empty(len(leaves), np.int64)
    for part in parts:
        leaf_nodes[part.leaves] = part.node

    predictor = GroupPredictor(
        builder.schema,
        hierarchy.origins,
        mixture,
        tuple((label,) for label in order),
        tuple(divider.divisions),
        divider.narrowed_slots if divider.divisions else evidence.narrowed_slots[:0],
    )
    if earlier and keeps_edits:
        groups, predictor = _edited_alike(parts, predictor, earlier)
    groups = [group._numbered(number) for number, group in enumerate(groups)]
    surrogates = Surrogates(predictor, groups, sample, ranges=hierarchy.ranges)
    cited = {column for part in parts for column in naming_columns(part.group)}
    doubts = possible_codes(model, sample, cited)
    clustering = Clustering(
        groups, predictor, surrogates, selection.scores, selection.are_distinct(), doubts
    )
    return clustering, leaf_nodes


def _require_room(model: Model, sample: LeafSample, k: int) -> None:
    cells = len(model.schema.slot_value) + 3 * len(model.hierarchy.origins) + len(sample.rows)
    if k * cells > MAX_GROUP_CELLS:
        raise LimitError(f"{k:,} groups are too many for a tree with so many leaves and values")


def _edited_alike(
    parts: list[Part], predictor: GroupPredictor, earlier: Earlier
) -> tuple[list[Group], GroupPredictor]:
    """Split and merge as the earlier groups were, unless one of their nodes has lost its rows."""
    groups = {part.node: part.group for part in parts}
    nodes_now = {part.earlier_node: part.node for part in parts}
    if any(node not in nodes_now for nodes in earlier.predictor.members for node in nodes):
        warn("a group that was split or merged has no rows now, so no split or merge is kept")
        return [groups[node] for (node,) in predictor.members], predictor

    def as_group(node: int) -> Group:
        parent = predictor.parents[node]
        if parent == NONE:
            return groups[node]
        return promoted(groups[node], as_group(parent), predictor)

    members: list[Nodes] = []
    edited = []
    for nodes in earlier.predictor.members:
        members.append(tuple(nodes_now[node] for node in nodes))
        own = [as_group(node) for node in members[-1]]
        if len(own) > 1:
            own = [with_given_name(merged(own, predictor), earlier.groups[nodes])]
        edited += own
    new = [part for part in parts if part.group.is_new]
    members += [(part.node,) for part in new]
    edited += [part.group for part in new]
    return edited, replace(predictor, members=tuple(members))
