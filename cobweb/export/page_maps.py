"""Where the groups lie beside each other, where no one column shows it. viz/maps.js draws it.

Topics are ovals in a plane through their vectors, and slices are parts of one hill along a line.
Neither the plane nor the line is in the page, so no cell can be read back from a map.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from cobweb.clustering import Group
from cobweb.clustering.outline import restated_column
from cobweb.engine import KNOWN, MEAN, ROOT, Floats, Ints, Summaries
from cobweb.engine.arrays import owners_of
from cobweb.export.levels import Levels
from cobweb.model import Model
from cobweb.privacy.sharing import LEAST_ROWS
from cobweb.schema.features import Column
from cobweb.support.text import printable

SAMPLED_ROWS = 3000
MOST_SLOTS = 200  # the commonest values, which have a say in the line through slices
WITHIN = 0.1  # the say of single rows in the plane, which decides it only for two topics
HILL_POINTS = 48
HILL_TAIL = 0.01  # the share of rows beyond each end
BANDWIDTH = 0.2  # of the standard deviation along the line

Json = dict[str, Any]


class _Sample(NamedTuple):
    """Some rows of a whole, by weight."""

    summaries: Summaries  # of their leaves
    parts: Ints  # each one's place among the parts of that whole, or -1 if that part is tiny


def maps_of(model: Model, levels: Levels) -> dict[str, list[Json]]:
    """The maps of each group that has parts, by its label. That of all rows is empty."""
    clustering = levels.clustering
    groups = clustering.groups
    columns = [column for column in model.schema.with_vectors if column.weight > 0]
    if columns:
        wholes = {"": groups if len(groups) > 1 else groups[0].subgroups}
        if len(groups) > 1:
            wholes |= {group.label: group.subgroups for group, _ in clustering._with_nodes()}
        return {
            label: [_ovals(column, _sample(model, levels, parts), parts) for column in columns]
            for label, parts in wholes.items()
            if len(parts) > 1
        }
    is_aimed = model.schema.options.target is not None
    are_slices = clustering.are_distinct is False and not is_aimed and len(groups) > 1
    if are_slices and restated_column(groups) is None:
        return {"": [_hill(model, _sample(model, levels, groups), groups)]}
    return {}


def _sample(model: Model, levels: Levels, parts: Sequence[Group]) -> _Sample:
    hierarchy = model.hierarchy
    starts = levels.membership.starts
    tops = [[hierarchy.index_of(concept) for concept in part.concepts] for part in parts]
    runs = np.concatenate(tops)
    owners = np.repeat(np.arange(len(parts)), list(map(len, tops)))
    owners[np.array([part._profile.rows for part in parts])[owners] < LEAST_ROWS] = -1
    in_order = np.argsort(starts[runs])
    runs = runs[in_order]

    leaves = hierarchy.weighted_sample(SAMPLED_ROWS, _common_ancestor(model, levels, runs))
    places = np.searchsorted(starts[runs], starts[leaves], "right") - 1
    is_inside = (places >= 0) & (starts[leaves] < (starts + levels.membership.counts)[runs][places])
    return _Sample(hierarchy.summaries(leaves[is_inside]), owners[in_order][places[is_inside]])


def _common_ancestor(model: Model, levels: Levels, runs: Ints) -> int:
    """The lowest concept that holds these, which are in preorder."""
    starts = levels.membership.starts
    index = int(runs[0])
    while index != ROOT and starts[index] + levels.membership.counts[index] <= starts[runs[-1]]:
        index = int(model.hierarchy.parents(index))
    return index


def _projected(points: Floats, parts: Ints, within: float) -> Floats:
    """[point, 2]: coordinates on the principal axes of the parts' centres."""
    points = points - points.mean(axis=0)
    members = [points[parts == part] for part in np.unique(parts)]
    centres = np.array([own.mean(axis=0) * len(own) ** 0.5 for own in members])
    spanning = np.vstack([centres, within * points]) if within else centres
    axes = np.linalg.svd(spanning, full_matrices=False)[2][:2]
    axes[axes @ centres[0] > 0] *= -1  # the first part is at the left
    return np.pad(points @ axes.T, [(0, 0), (0, 2 - len(axes))])


def _ovals(column: Column, sample: _Sample, parts: Sequence[Group]) -> Json:
    """Each part's centre, its standard deviations along its own axes, and their angle."""
    moments = sample.summaries.moments[:, :, column.axis_positions]
    is_known = moments[:, KNOWN].any(axis=1) & (sample.parts >= 0)
    owners = sample.parts[is_known]
    ovals = []
    if is_known.any():
        points = _projected(moments[is_known, MEAN], owners, WITHIN)
        points /= points.std() or 1
        for place, part in enumerate(parts):
            own = points[owners == place]
            if len(own) >= LEAST_ROWS:
                variances, axes = np.linalg.eigh(np.cov(own.T))
                angle = np.degrees(np.arctan2(axes[1, 0], axes[0, 0]))
                figures = np.round([*own.mean(axis=0), *variances.clip(0) ** 0.5, angle], 2)
                ovals.append([part.label, *figures.tolist()])
    return {"picture": "ovals", "name": printable(column.name, 80), "parts": ovals}


def _hill(model: Model, sample: _Sample, parts: Sequence[Group]) -> Json:
    """Each part's smoothed share of the rows, along the line on which the parts differ most."""
    is_shown = sample.parts >= 0
    owners = sample.parts[is_shown]
    heights = []
    if is_shown.any():
        along = _projected(_standardised(model, sample.summaries)[is_shown], owners, 0)[:, 0]
        low, high = np.quantile(along, [HILL_TAIL, 1 - HILL_TAIL])
        grid = np.linspace(low, high, HILL_POINTS)
        kernels = np.exp(-0.5 * ((along[:, None] - grid) / (BANDWIDTH * along.std() or 1)) ** 2)
        kernels /= kernels.sum(axis=0).max()
        for place in sorted(np.unique(owners), key=lambda place: along[owners == place].mean()):
            own = kernels[owners == place].sum(axis=0)
            heights.append([parts[place].label, *own.round(3).tolist()])
    return {"picture": "hill", "parts": heights}


def _standardised(model: Model, summaries: Summaries) -> Floats:
    """[row, term]: the numbers in standard deviations, and whether it has each common value."""
    schema = model.schema
    measured = [feature for feature in schema.measured if feature.weight > 0]
    moments = summaries.moments[:, :, [feature.position for feature in measured]]
    numbers = np.ma.masked_array(moments[:, MEAN], moments[:, KNOWN] == 0)
    scores = ((numbers - numbers.mean(axis=0)) / numbers.std(axis=0)).filled(0)
    scores *= np.sqrt([feature.weight for feature in measured])

    weights = np.array([0, *(feature.weight for feature, _ in schema.values())])
    rows = np.bincount(summaries.slots, minlength=len(weights)) * (weights > 0)
    commonest = np.argsort(-rows, kind="stable")[:MOST_SLOTS]
    terms = np.full(len(weights), len(commonest))  # the other values share a last term
    terms[commonest] = np.arange(len(commonest))
    owners = owners_of(summaries.starts)
    shares = np.zeros((len(summaries.sizes), len(commonest) + 1))
    shares[owners, terms[summaries.slots]] = summaries.counts / summaries.sizes[owners]
    return np.hstack([scores, shares[:, :-1] * np.sqrt(weights[commonest])])
