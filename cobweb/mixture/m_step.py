"""The mixture that fits some groups' totals. Every estimate leans toward that of all rows."""

import numpy as np

from cobweb.engine import KNOWN, M2, MEAN, Floats
from cobweb.engine.mixture import ComponentParams, SufficientStats
from cobweb.mixture.factors import Factors
from cobweb.mixture.features import FeatureSpec
from cobweb.mixture.model import Mixture

OWN_SPREAD = 0.7  # the part of a group's variance that is its own, and not that of all groups
SPREAD_ROWS = 4  # rows' worth of the shared variance in a group's own
WIDEST = 3  # times the size of a group's own variances, for those that it borrows
MOST_CHANCE = 0.9


def m_step(
    terms: FeatureSpec, totals: SufficientStats, factors: Factors, answered: Floats
) -> Mixture:
    """`answered` is [section, group]: the rows that have the section."""
    sizes = totals.sizes
    centres = ComponentParams(
        -np.log((sizes + 1) / (sizes.sum() + len(sizes))),
        _by_slot(terms, totals.counts),
        *_normals(terms, totals.moments, factors),
    )
    if len(terms.circles.across):
        _add_circles(terms, totals.moments, centres)
    if len(terms.point_masses.plain):
        _add_aparts(terms, totals.moments, centres)
    rates = _rates(answered, sizes) if len(answered) else answered
    return Mixture(centres, terms.limits, terms.sections, rates)


def by_chance(terms: FeatureSpec, counts: Floats) -> Floats:
    """[slot, 1]: the part of the groups' differences in a feature that chance would give.

    This is how far James and Stein would shrink them, so a column of noise has little say.
    """
    expected = terms.by_feature(counts) * terms.slot_shares[:, None] + 1e-300
    seen = counts.sum(axis=1) > 0
    misfit = ((counts - expected) ** 2 / expected).sum(axis=1) * seen
    misfit, values = terms.by_feature(np.stack([misfit, seen], axis=1)).T
    freedom = np.maximum(values - 1, 0) * (counts.shape[1] - 1)
    return np.asarray(np.minimum(freedom / np.maximum(misfit, 1e-9), MOST_CHANCE)[:, None])


def _by_slot(terms: FeatureSpec, counts: Floats) -> Floats:
    if not terms.slot_weights.any():
        return np.zeros(counts.shape)
    overall = terms.slot_shares[:, None]
    chance = by_chance(terms, counts)
    shares = (counts + overall) / (terms.by_feature(counts) + 1) * (1 - chance) + chance * overall
    return -np.log(np.maximum(shares, 1e-300)) * terms.slot_weights[:, None]


def _normals(terms: FeatureSpec, moments: Floats, factors: Factors) -> tuple[Floats, ...]:
    """The parts of `ComponentParams` from `by_number` on."""
    known = moments[:, KNOWN]
    squares = moments[:, M2]
    weights = terms.weights
    # A group that never saw a column expects there what all rows have.
    unseen = np.maximum(1 - known, 0)
    means = moments[:, MEAN] + (terms.means - moments[:, MEAN]) * unseen
    shared = squares.sum(axis=0) / np.maximum(known.sum(axis=0), 1)
    own = (squares + SPREAD_ROWS * shared) / (known + SPREAD_ROWS)
    # A group that is narrow in all its numbers borrows the others' proportions, not their size.
    size = (own + terms.floors) / (shared + terms.floors) @ weights / max(weights.sum(), 1e-9)
    borrowed = shared * np.minimum(WIDEST * size, 1)[:, None]
    variances = borrowed + OWN_SPREAD * (own - borrowed) + terms.floors
    variances += np.maximum(terms.variances - shared, 0) * unseen
    # Measured in steps of √(2π · floor), a density becomes a chance.
    by_number = (weights * np.log(variances / terms.floors) + np.log(factors.rest)) / 2
    half_precision = (weights + (1 / factors.rest - 1)) / variances / 2
    scales = 1 / np.sqrt(variances * factors.rest)
    return by_number, means, half_precision, scales, factors.loadings / np.sqrt(factors.rest)


def _add_circles(terms: FeatureSpec, moments: Floats, centres: ComponentParams) -> None:
    """A von Mises distribution is a normal one around a point of the circle, seen only on it."""
    across, weights, floors = terms.circles
    known = moments[:, KNOWN, across]
    points = moments[:, MEAN] + terms.origins
    points = (points[:, across] + 1j * points[:, across + 1]) * known / (known + 1)
    reach = np.abs(points)
    toward = np.exp(1j * np.angle(points))
    tightness = reach * (2 - reach**2) / (1 - reach**2 + 1e-12)  # Banerjee and others, 2005
    tightness /= 1 + tightness * floors
    spread = np.log(np.i0(tightness)) - tightness + np.log(2 * np.pi / floors) / 2
    centres.by_number[:, across] = weights * spread
    for positions, part in ((across, toward.real), (across + 1, toward.imag)):
        centres.means[:, positions] = part - terms.origins[positions]
        centres.half_precision[:, positions] = weights * tightness / 2


def _add_aparts(terms: FeatureSpec, moments: Floats, centres: ComponentParams) -> None:
    plain, transformed, weights = terms.point_masses
    ordinary = _rates(moments[:, KNOWN, transformed].T, moments[:, KNOWN, plain].T).T
    centres.by_number[:, plain] -= weights * np.log1p(-ordinary)
    centres.by_number[:, transformed] -= weights * np.log(ordinary / (1 - ordinary))


def _rates(hits: Floats, tries: Floats) -> Floats:
    """[question, group]: the chance of a hit."""
    overall = (hits.sum(axis=1, keepdims=True) + 0.5) / (tries.sum(axis=-1, keepdims=True) + 1)
    return np.asarray((hits + overall) / (tries + 1))
