"""Carrying earlier groups forward, so that group 2 stays group 2, and 2.1 stays 2.1."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from cobweb.clustering.edit import pooled_profile
from cobweb.clustering.group import Group
from cobweb.clustering.leaf_labels import LeafLabeller, LeafLabels
from cobweb.clustering.predictor import GroupPredictor, Nodes
from cobweb.engine import KNOWN, M2, MEAN, MISSING, Floats, Ints, Rows, Summaries
from cobweb.engine.arrays import picked, renumbered, summaries_of_rows
from cobweb.engine.mixture import resp_of
from cobweb.errors import CobwebError
from cobweb.mixture.em import EM, Fit
from cobweb.mixture.model import Mixture, likeliest
from cobweb.mixture.search import Search
from cobweb.mixture.selection import Selection
from cobweb.model import Model
from cobweb.schema.features import vectors_of
from cobweb.values import key_of
from cobweb.views.profile import Profile

MAX_ITER = 5
FAR_BETTER = 0.1  # in nats a row, and as a share of all that fresh groups gain
ROUNDING = 1e-9  # of a sum over the same rows in another order, relative to that of all rows
_BY_POSITION = (  # the arrays of a mixture's state that have a last axis of positions
    *("by_number", "means", "steepness", "scales", "loadings"),
    *("low", "high", "give", "is_fenced", "position_columns"),
)

Matches = dict[int, int]  # by the label of a new group: the place of the one that it goes on from


def with_nodes(
    predictor: GroupPredictor, groups: Iterable[Group], members: Iterable[Nodes]
) -> Iterator[tuple[Group, Nodes]]:
    """These groups and all their subgroups, in preorder, each with its nodes."""
    for group, nodes in zip(groups, members, strict=True):
        yield group, nodes
        yield from with_nodes(predictor, group.subgroups, predictor.parts_of(nodes))


def profiles_by_node(
    predictor: GroupPredictor, groups: Iterable[tuple[Group, Nodes]]
) -> dict[int, Profile]:
    """The rows of each node that has any, given every group and subgroup with its nodes."""
    parts: dict[int, list[Profile]] = defaultdict(list)
    for group, nodes in groups:
        if not group.subgroups:
            for node in predictor.lineage(nodes[0]):
                parts[node].append(group._profile)
    return {node: pooled_profile(profiles) for node, profiles in parts.items()}


class Earlier(NamedTuple):
    """Earlier groups, and today's sample in their terms."""

    predictor: GroupPredictor
    groups: dict[Nodes, Group]  # subgroups too
    sample: Summaries

    @classmethod
    def of(
        cls, predictor: GroupPredictor, groups: Iterable[Group], model: Model, sample: Summaries
    ) -> "Earlier":
        by_nodes = {
            nodes: group for group, nodes in with_nodes(predictor, groups, predictor.members)
        }
        return cls(predictor, by_nodes, _translated(predictor, model, sample))

    @property
    def is_users_own(self) -> bool:
        """Whether a user has named, split or merged any of them."""
        return self.predictor.is_edited or any(group.is_renamed for group in self.groups.values())

    def labels_if_unchanged(self, model: Model, labeller: LeafLabeller) -> LeafLabels | None:
        """The leaves in the earlier groups, if each of those still has just the rows that it had.

        EM stops short of a fixed point, so fitting the same rows again would move a few of them.
        """
        predictor = self.predictor
        overall = next(iter(self.groups.values()))._overall
        origins = model.hierarchy.origins
        width = len(origins)
        if not (
            overall.rows == model.hierarchy.rows
            and np.array_equal(predictor.origins[:width], origins)
            and predictor.schema.copy()._state() == model.schema.copy()._state()
        ):
            return None
        labelled = labeller.label_by(trimmed(predictor.mixture, width))
        stats = labelled.stats
        profiles = profiles_by_node(predictor, zip(self.groups.values(), self.groups, strict=True))
        slack = ROUNDING * np.array([overall.moments[KNOWN], overall.stds, overall.moments[M2]])
        is_unchanged = all(
            stats.sizes[node] == profiles[node].rows
            and np.array_equal(stats.counts[profiles[node].slots, node], profiles[node].counts)
            and (
                abs(stats.moments[node] - profiles[node].moments[:, :width]) <= slack[:, :width]
            ).all()
            for node in predictor.top_nodes
        )
        return labelled if is_unchanged else None

    def search_alike(self, search: Search) -> Search:
        """With factors only if the earlier mixture has them."""
        if search.has_factors and not self.predictor.mixture.components.loadings.any():
            return search.without_factors()
        return search

    def top_resp(self) -> Floats:
        """[leaf, place in `predictor.top_nodes`]."""
        losses = self.predictor.mixture.losses(self.sample)[:, self.predictor.top_nodes]
        return resp_of(np.ascontiguousarray(losses))[0]

    def subgroup_resp(self, node: int, places: Ints) -> Floats | None:
        """[one of these leaves, subgroup], if the node was divided."""
        mixture = dict(self.predictor.divisions).get(node)
        if mixture is None:
            return None
        return resp_of(mixture.losses(self.predictor.narrowed(picked(self.sample, places))))[0]


def carry_forward(
    search: Search, fresh: Selection, earlier: Earlier, labels_of: Callable[[Selection], Ints]
) -> tuple[Selection, Matches]:
    """Go on from the earlier groups, unless they will not do.

    That happens when k changes, or when they came from too few of the rows. Groups that a user has
    named, split or merged are not given up for likelier ones. Where the fresh groups move no more
    rows than going on would, they are taken, so that the groups do not drift from month to month.
    `labels_of` gives the groups in which the sampled leaves would end up.
    """
    resp = earlier.top_resp()
    k = resp.shape[1]
    rows = search.em.sample.rows
    matches = matched(fresh.fit.resp, resp, rows)
    if fresh.fit.k == k:
        search = earlier.search_alike(search)
        fit = search.em.improve(search.em.step(resp), MAX_ITER)
        is_stuck = is_far_behind(fresh.search.em, fit, fresh.fit) or fit.unused > fresh.fit.unused
        may_go_on = not is_stuck or earlier.is_users_own
        continued = Selection(search, fit, fresh.scores)
        if may_go_on and not is_as_steady(
            labels_of(fresh), matches, labels_of(continued), resp, rows
        ):
            return continued, {place: place for place in range(k)}
    return fresh, matches


def is_far_behind(em: EM, continued: Fit, fresh: Fit) -> bool:
    """Whether the fresh groups, which are those of this EM, are far likelier."""
    gain = em.one_group().loss - fresh.loss
    return em.step(continued.resp).loss - fresh.loss > FAR_BETTER * max(gain, 1)


def is_as_steady(
    fresh: Ints, matches: Matches, continued: Ints, earlier: Floats, rows: Floats
) -> bool:
    """Whether as many fresh groups are the earlier ones, with no more rows moved than going on."""
    if len(matches) < earlier.shape[1]:
        return False
    places = np.array([matches[label] for label in range(len(matches))])
    before = likeliest(-earlier)
    return bool(rows @ (places[fresh] != before) <= rows @ (continued != before))


def matched(fresh: Floats, earlier: Floats, rows: Floats) -> Matches:
    """Pair fresh groups with earlier ones by their responsibilities, the greatest overlap first."""
    overlaps = fresh.T * rows @ earlier
    matches = {}
    while overlaps.max() > 0.5:  # rows
        label, place = divmod(int(overlaps.argmax()), earlier.shape[1])
        matches[label] = place
        overlaps[label] = 0
        overlaps[:, place] = 0
    return matches


def trimmed(mixture: Mixture, width: int) -> Mixture:
    """For summaries of so many positions. A tree has spare ones, which it loses when saved."""
    state = mixture.state()
    narrow = Mixture.from_state(state | {key: state[key][..., :width] for key in _BY_POSITION})
    return narrow._replace(walls=mixture.walls)


def numbered(sizes: Floats, matches: Matches) -> list[int]:
    """The labels that have rows. Matched ones keep their places; the others go largest first."""
    labels = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)].tolist()
    kept = {matches[label]: label for label in labels if label in matches}
    kept = {place: label for place, label in kept.items() if place < len(labels)}
    others = (label for label in labels if label not in kept.values())
    return [kept[place] if place in kept else next(others) for place in range(len(labels))]


def _translated(earlier: GroupPredictor, model: Model, summaries: Summaries) -> Summaries:
    """Summaries of a tree whose columns, values and transforms may differ from the earlier ones."""
    schema = earlier.schema
    theirs = {(feature.column, feature.label): feature for feature in schema.features}
    shared = {
        feature: theirs[feature.column, feature.label]
        for feature in model.schema.features
        if (feature.column, feature.label) in theirs
    }
    if schema.columns and not shared:
        raise CobwebError("the earlier groups share no column with this tree")
    slots = [
        shared[feature].slots.get(key_of(value), MISSING) if feature in shared else MISSING
        for feature, value in model.schema.values()
    ]
    counted = renumbered(summaries, np.array([MISSING, *slots], np.int32))
    origins = model.hierarchy.origins
    numbers = np.full((len(summaries.sizes), len(schema.measured)), np.nan)
    for ours, old in shared.items():
        if min(ours.position, old.position) >= 0:
            known, means = summaries.moments[:, [KNOWN, MEAN], ours.position].T
            numbers[known > 0, old.position] = means[known > 0] + origins[ours.position]
    for column in model.schema.with_vectors:  # whose axes may have turned
        if old_column := schema.by_name.get(column.name):
            if not column.kind.agrees_with(old_column.kind):
                raise CobwebError(
                    f"column {column.name!r} is {column.kind}, "
                    f"but was {old_column.kind} in the earlier groups"
                )
            positions = old_column.axis_positions
            vectors = vectors_of(column).axes.vectors_at(numbers[:, positions])
            numbers[:, positions] = vectors_of(old_column).axes.coordinates_at(vectors)
    rows = Rows(0 * summaries.starts, summaries.slots[:0], schema.with_transformed(numbers))
    moments = summaries_of_rows(rows, earlier.origins).moments
    moments[:, KNOWN] *= summaries.sizes[:, None]
    return counted._replace(moments=moments)
