"""Ridding a model of what only rows that have gone held, whether forgotten or out of a window.

The kernel takes a row out of the concepts. Its cells may live on in whatever was noted of the rows
or fitted to them, so all of that is checked against the leaves, and taken from them if need be.
"""

import math
import sys
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from cobweb.clustering.kept import KeptGroups
from cobweb.engine import KNOWN, M2, MEAN, MISSING, ROOT, Floats, Hierarchy, Ints
from cobweb.learning.axes import erase_vectors
from cobweb.learning.prune import Usage, drop_unused_values
from cobweb.learning.refit import fit_transforms_afresh
from cobweb.learning.row_lookup import FEW_ROWS
from cobweb.model import Model
from cobweb.prediction.cache import drop_params
from cobweb.schema.features import Column
from cobweb.schema.kinds.base import Kind
from cobweb.schema.kinds.cycles import Wave
from cobweb.schema.kinds.date import Date
from cobweb.schema.kinds.numeric import Numeric
from cobweb.schema.transform import RobustTransform
from cobweb.schema.transform_selection import FENCE
from cobweb.support.locks import uninterrupted

_ZONES = np.arange(-12 * 3600, 14 * 3600 + 1, 900.0)  # seconds ahead of UTC
_FLOAT_DIGITS = 17
_TOLERANCE = 1e-6  # of a column's variance, for the error in a leaf's sum of squares


class _Numbers(NamedTuple):
    """One numeric feature, in the leaves that have it."""

    means: Floats
    reaches: Floats  # no cell of a leaf lies further from its mean (Samuelson's inequality)
    held: Floats  # the numbers that some row is known to have

    @classmethod
    def at(cls, hierarchy: Hierarchy, leaves: Ints, position: int) -> Self:
        moments = hierarchy.moments_at(leaves, position)
        known, means, squares = moments[moments[:, KNOWN] > 0].T
        means = means + hierarchy.origins[position]
        return cls(means, np.sqrt(squares * (known - 1) / known), means[squares == 0])


def erase_if_due(model: Model) -> None:
    """Make a model fit to be saved. Doing so twice changes nothing more."""
    hierarchy = model.hierarchy
    if hierarchy.erased != hierarchy.forgotten:
        erase(model)
    elif model.schema.options.window:  # `fit` reads the rows before its window too
        _erase_from_schema(model)
    elif model.attached(Usage).is_pruned:
        drop_unused_values(model)


def erase_after_forgetting(model: Model, gone: Floats) -> None:
    """Erase at once if a cell of these rows is left anywhere. That takes a look at every leaf.

    Otherwise what they only helped to set, such as a least gap, waits until the model is saved.
    """
    if len(gone) > FEW_ROWS or model.schema.with_vectors or _has_orphans(model, gone):
        erase(model, gone)
    else:
        _drop_fitted(model)


def _has_orphans(model: Model, gone: Floats) -> bool:
    """Whether the model has noted a value, or one of these numbers, that no row has any more."""
    hierarchy = model.hierarchy
    schema = model.schema
    root = hierarchy.summaries(np.array([ROOT]))
    if np.count_nonzero(root.counts[root.slots != MISSING]) < len(schema.slot_value) - 1:
        return True
    noted = np.vstack([hierarchy.ranges, hierarchy.origins])[:, : gone.shape[1]]
    is_noted = (gone[:, None] == noted).any(axis=1)
    for feature in schema.with_transform:
        if feature.transform:
            numbers = gone[:, feature.position]
            is_noted[:, feature.position] |= _are_read_from(feature.transform, numbers).any(axis=0)
    return not all(
        _is_held(hierarchy, position, gone[row, position])
        for row, position in np.argwhere(is_noted).tolist()
    )


def _is_held(hierarchy: Hierarchy, position: int, number: float) -> bool:
    """True only if some row has the number. It may be False though one does."""
    numbers = np.append(np.full(position, np.nan), number)
    leaves = hierarchy.holders(np.empty(0, np.int64), numbers, FEW_ROWS)
    return number in _Numbers.at(hierarchy, leaves, position).held


def _drop_fitted(model: Model) -> None:
    drop_params(model)
    model.attached(KeptGroups).revision = None  # so that they are cut again


def erase(model: Model, gone: Floats | None = None) -> None:
    """Erase every trace of the rows that have gone. `gone` has their numbers, if they are known."""
    with model.editing(), uninterrupted():
        hierarchy = model.hierarchy
        erase_vectors(model, gone)
        leaves = hierarchy.leaves()
        unfounded = []
        for feature in model.schema.measured:
            left = _Numbers.at(hierarchy, leaves, feature.position)
            taken_out = np.empty(0) if gone is None else gone[:, feature.position]
            _erase_from_scales(hierarchy, feature.position, left, taken_out)
            if (
                feature.transform
                and not _are_read_from(feature.transform, left.held).any(axis=1).all()
            ):
                unfounded.append(feature)
        _erase_from_rounding(hierarchy)
        fit_transforms_afresh(model, unfounded)
        _erase_from_schema(model)
        _drop_fitted(model)
        model.hierarchy.erased = model.hierarchy.forgotten


def _erase_from_scales(hierarchy: Hierarchy, position: int, left: _Numbers, gone: Floats) -> None:
    """Take a number's range, origin and least gap from the leaves. All were rows' own cells."""
    means, reaches, held = left
    ends = np.zeros(2)
    if len(means):
        ends = np.array([(means - reaches).min(), (means + reaches).max()])
        # The earlier range is a closer bound on pooled leaves, but must not give a row away.
        earlier = hierarchy.ranges[:, position]
        gives_away = np.isin(earlier, gone) & ~np.isin(earlier, held)
        ends = np.where(gives_away, ends, ends.clip(*earlier))
    least_gap = np.diff(np.unique(means)).min(initial=np.inf)
    hierarchy.narrow(position, ends, least_gap, keeps_origin=hierarchy.origins[position] in held)


def _erase_from_rounding(hierarchy: Hierarchy) -> None:
    """Take the bound on each carried number's rounding error from the rows that are left.

    The closest bound would tell the size of a number that was subtracted. If the rows that are left
    are too close together to cover the error, it is unbounded.
    """
    bounds = {}
    for position, error in hierarchy.rounding.items():
        known, _, squares = hierarchy.moments(ROOT)[:, position]
        if known:
            # As a power of ten it seldom falls, and so still covers the error next time.
            bound = 10.0 ** math.ceil(math.log10(_TOLERANCE * squares / known)) if squares else 0
            bounds[position] = bound if error <= bound else sys.float_info.max
    hierarchy.rounding = bounds


def _are_read_from(transform: RobustTransform, numbers: Floats) -> NDArray[np.bool_]:
    """[a number that can be read from the transform, one of these]: whether they are the same."""
    core = np.array([0.0, 1.0])
    if transform.is_needed:
        margin = FENCE * (transform.high - transform.low) / (1 + 2 * FENCE)
        core = np.array([transform.low + margin, transform.high - margin])
    ends = transform.inverse(core)[:, None]
    exact = np.array([transform.edge, *transform.point_masses])[:, None]
    is_end = np.isclose(numbers, ends, rtol=1e-12, atol=1e-9 * transform.unit)
    return np.vstack([is_end, numbers == exact])


def _erase_from_schema(model: Model) -> None:
    """Drop the values and columns that no row has, and the settings that no row calls for."""
    with model.editing(), uninterrupted():
        drop_unused_values(model, with_columns=True)
        leaves = model.hierarchy.leaves()
        for column in model.schema.columns:
            kind = _settled_kind(model.hierarchy, leaves, column)
            if kind != column.kind:
                column.kind = kind
                model.attached(KeptGroups).revision = None


def _settled_kind(hierarchy: Hierarchy, leaves: Ints, column: Column) -> Kind:
    """The column's kind, with the settings that a single row can have set taken from the leaves."""
    kind = column.kind
    first, *others = column.features
    if isinstance(kind, Numeric) and kind.places:
        means = _Numbers.at(hierarchy, leaves, first.position).means
        return replace(kind, places=_places_of(means, kind.places))
    if isinstance(kind, Date) and kind.offset and others:
        return replace(kind, offset=_zone_of(hierarchy, leaves, column, kind.offset))
    return kind


def _places_of(numbers: Floats, most: int) -> int:
    """The decimal places that these numbers need, up to so many."""
    for places in range(min(most, _FLOAT_DIGITS)):
        numbers = numbers[~np.isclose(numbers.round(places), numbers, rtol=1e-15, atol=0)]
        if not len(numbers):
            return places
    return most


def _zone_of(hierarchy: Hierarchy, leaves: Ints, column: Column, offset: float) -> float:
    """This offset if a row may be in its zone; or else that of a zone that has a row, or 0."""
    positions = [feature.position for feature in column.features if feature.position >= 0]
    moments = np.stack([hierarchy.moments_at(leaves, position) for position in positions], axis=2)
    moments = moments[moments[:, KNOWN, 0] > 0]
    if moments[:, M2].any():
        return offset
    seconds, *waves = (moments[:, MEAN] + hierarchy.origins[positions]).T
    wave_kinds = [f.kind for f in column.features if isinstance(f.kind, Wave)]

    def has_row(zone: float) -> bool:
        expected = [kind.of(seconds + zone) for kind in wave_kinds]
        return bool(np.isclose(waves, expected, rtol=0, atol=1e-6).all(axis=0).any())

    return next(filter(has_row, filter(None, [offset, *_ZONES.tolist()])), 0.0)
