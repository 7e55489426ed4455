"""The mixture that fits some groups' statistics. Every estimate leans toward that of all rows."""

import numpy as np

from cobweb.engine import KNOWN, M2, MEAN, Floats
from cobweb.engine.mixture import ComponentParams, SufficientStats
from cobweb.mixture.factors import Factors
from cobweb.mixture.features import FeatureSpec
from cobweb.mixture.model import Mixture

OWN_SPREAD = 0.6  # the part of a group's variance that is its own, and not that of all groups
SPREAD_ROWS = 4  # rows' worth of the shared variance in a group's own
WIDEST = 3  # times the size of a group's own variances, for those that it borrows
MOST_CHANCE = 0.9


def m_step(
    spec: FeatureSpec, stats: SufficientStats, factors: Factors, answered: Floats
) -> Mixture:
    """`answered` is [section, group]: the rows that have the section."""
    sizes = stats.sizes
    moments = stats.moments
    if len(spec.censoring.plain):
        moments = spec.censoring.completed(moments, spec.floors)
    means, variances = _means_and_variances(spec, moments)
    components = ComponentParams(
        -np.log((sizes + 1) / (sizes.sum() + len(sizes))),
        _nominal_losses(spec, stats.counts),
        *_normal_params(spec, means, variances, factors),
    )
    if len(spec.censoring.plain):
        spec.censoring.add_losses(components, variances, spec.weights)
    if len(spec.circles.across):
        _add_circles(spec, stats.moments, components)
    if len(spec.point_masses.plain):
        _add_point_masses(spec, stats.moments, components)
    for block in spec.blocks:
        if block.has_blanks:
            _add_blanks(block.axes.start, stats, components)
    rates = _rates(answered, sizes) if len(answered) else answered
    return Mixture(components, spec.bounds, spec.sections, rates)


def shrinkage(spec: FeatureSpec, counts: Floats) -> Floats:
    """[slot, 1]: the part of the groups' differences in a feature that chance would give.

    This is how far James and Stein would shrink them, so a column of noise has little say.
    """
    expected = spec.by_feature(counts) * spec.slot_shares[:, None] + 1e-300
    seen = counts.sum(axis=1) > 0
    misfit = ((counts - expected) ** 2 / expected).sum(axis=1) * seen
    misfit, values = spec.by_feature(np.stack([misfit, seen], axis=1)).T
    freedom = np.maximum(values - 1, 0) * (counts.shape[1] - 1)
    return np.asarray(np.minimum(freedom / np.maximum(misfit, 1e-9), MOST_CHANCE)[:, None])


def _nominal_losses(spec: FeatureSpec, counts: Floats) -> Floats:
    if not spec.slot_weights.any():
        return np.zeros(counts.shape)
    overall = spec.slot_shares[:, None]
    chance = shrinkage(spec, counts)
    shares = (counts + overall) / (spec.by_feature(counts) + 1) * (1 - chance) + chance * overall
    return -np.log(np.maximum(shares, 1e-300)) * spec.slot_weights[:, None]


def _means_and_variances(spec: FeatureSpec, moments: Floats) -> tuple[Floats, Floats]:
    known = moments[:, KNOWN]
    squares = moments[:, M2]
    weights = spec.weights
    # A group that never saw a column expects there what all rows have.
    unseen = np.maximum(1 - known, 0)
    means = moments[:, MEAN] + (spec.means - moments[:, MEAN]) * unseen
    shared = squares.sum(axis=0) / np.maximum(known.sum(axis=0), 1)
    own = (squares + SPREAD_ROWS * shared) / (known + SPREAD_ROWS)
    # A group that is narrow in all its numbers borrows the others' proportions, not their size.
    size = (own + spec.floors) / (shared + spec.floors) @ weights / max(weights.sum(), 1e-9)
    borrowed = shared * np.minimum(WIDEST * size, 1)[:, None]
    variances = borrowed + OWN_SPREAD * (own - borrowed) + spec.floors
    variances += np.maximum(spec.variances - shared, 0) * unseen
    for axes, *_ in spec.blocks:  # with its own variance, one group would collect the leftovers
        variances[:, axes] = np.average(
            shared[axes] + spec.floors[axes], weights=spec.weights[axes]
        )
    return means, variances


def _normal_params(
    spec: FeatureSpec, means: Floats, variances: Floats, factors: Factors
) -> tuple[Floats, ...]:
    """The parts of `ComponentParams` from `by_number` on."""
    weights = spec.weights
    # Measured in steps of √(2π · floor), a density becomes a chance.
    by_number = (weights * np.log(variances / spec.floors) + np.log(factors.rest)) / 2
    half_precision = (weights + (1 / factors.rest - 1)) / variances / 2
    scales = 1 / np.sqrt(variances * factors.rest)
    return by_number, means, half_precision, scales, factors.loadings / np.sqrt(factors.rest)


def _add_circles(spec: FeatureSpec, moments: Floats, components: ComponentParams) -> None:
    """A von Mises distribution is a normal one around a point of the circle, seen only on it."""
    across, weights, floors = spec.circles
    known = moments[:, KNOWN, across]
    points = moments[:, MEAN] + spec.origins
    points = (points[:, across] + 1j * points[:, across + 1]) * known / (known + 1)
    reach = np.abs(points)
    toward = np.exp(1j * np.angle(points))
    tightness = reach * (2 - reach**2) / (1 - reach**2 + 1e-12)  # Banerjee and others, 2005
    tightness /= 1 + tightness * floors
    spread = np.log(np.i0(tightness)) - tightness + np.log(2 * np.pi / floors) / 2
    components.by_number[:, across] = weights * spread
    for positions, part in ((across, toward.real), (across + 1, toward.imag)):
        components.means[:, positions] = part - spec.origins[positions]
        components.half_precision[:, positions] = weights * tightness / 2


def _add_point_masses(spec: FeatureSpec, moments: Floats, components: ComponentParams) -> None:
    plain, transformed, weights = spec.point_masses
    weights = np.where(np.isin(plain, spec.censoring.plain), 0, weights)
    ordinary = _rates(moments[:, KNOWN, transformed].T, moments[:, KNOWN, plain].T).T
    components.by_number[:, plain] -= weights * np.log1p(-ordinary)
    components.by_number[:, transformed] -= weights * np.log(ordinary / (1 - ordinary))


def _add_blanks(position: int, stats: SufficientStats, components: ComponentParams) -> None:
    """Each group has a chance of having the number."""
    (filled,) = _rates(stats.moments[None, :, KNOWN, position], stats.sizes)
    components.base[:] -= np.log1p(-filled)
    components.by_number[:, position] -= np.log(filled / (1 - filled))


def _rates(hits: Floats, tries: Floats) -> Floats:
    """[question, group]: the chance of a hit."""
    overall = (hits.sum(axis=1, keepdims=True) + 0.5) / (tries.sum(axis=-1, keepdims=True) + 1)
    return np.asarray((hits + overall) / (tries + 1))
