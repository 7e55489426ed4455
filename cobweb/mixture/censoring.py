"""Numbers that are known only to lie beyond a limit, as "<0.5" is: the Tobit model (Tobin, 1958).

A group's normal distribution runs on past the limit, and a cell there has the chance of all that
lies beyond. So a group that straddles the limit gains nothing from being cut in two at it.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cobweb.engine import KNOWN, M2, MEAN, Floats, Ints
from cobweb.engine.mixture import ComponentParams
from cobweb.model import Model

_STEPS = 8  # of EM
_FARTHEST = 30.0  # standard deviations, at which a tail's chance is still a float

_erfc = np.vectorize(math.erfc, otypes=[float])


class Censoring(NamedTuple):
    """By censored column. Its limit is a point mass, so the transformed number is missing there."""

    plain: Ints
    transformed: Ints
    limits: Floats  # transformed, and measured from the origin
    sides: Ints  # -1 if the cells lie below the limit, and 1 if above

    @classmethod
    def of(cls, model: Model) -> "Censoring":
        found = []
        for feature in model.schema.with_transform:
            side = model.schema[feature.column].kind.censored_side
            transform = feature.transform
            if side and feature.transformed and transform and len(transform.point_masses) == 1:
                position = feature.transformed.position
                limit = replace(transform, point_masses=()).of_one(*transform.point_masses)
                if side * (limit - (transform.low + transform.high) / 2) > 0:
                    limit -= model.hierarchy.origins[position]
                    found.append((feature.position, position, limit, side))
        plain, transformed, limits, sides = np.array(found).reshape(-1, 4).T
        return cls(plain.astype(int), transformed.astype(int), limits, sides.astype(int))

    def completed(self, moments: Floats, floors: Floats) -> Floats:
        """The groups' moments, with what each expects of its cells beyond the limit."""
        seen, seen_means, seen_squares = moments[:, :, self.transformed].transpose(1, 0, 2)
        unseen = np.maximum(moments[:, KNOWN, self.plain] - seen, 0)
        cells = np.maximum(seen + unseen, 1e-9)
        tail_means = self.limits
        tail_variances = np.zeros(seen.shape)
        for _ in range(_STEPS):
            means = (seen * seen_means + unseen * tail_means) / cells
            between = seen * unseen / cells * (seen_means - tail_means) ** 2
            squares = seen_squares + unseen * tail_variances + between
            variances = squares / cells + floors[self.transformed]
            reach = self._reach(means, variances)
            # The moments of a truncated normal distribution, by the inverse Mills ratio.
            mills = np.exp(-(reach**2) / 2) / math.sqrt(2 * math.pi) / _tail(reach)
            tail_means = means + self.sides * np.sqrt(variances) * mills
            tail_variances = variances * (1 + reach * mills - mills**2)
        completed = moments.copy()
        completed[:, KNOWN, self.transformed] = seen + unseen
        completed[:, MEAN, self.transformed] = means
        completed[:, M2, self.transformed] = squares
        return completed

    def add_losses(self, components: ComponentParams, variances: Floats, weights: Floats) -> None:
        """Charge every cell for lying beyond the limit, and give that back to those that do not."""
        reach = self._reach(components.means[:, self.transformed], variances[:, self.transformed])
        losses = -weights[self.transformed] * np.log(_tail(reach))
        components.by_number[:, self.plain] += losses
        components.by_number[:, self.transformed] -= losses

    def _reach(self, means: Floats, variances: Floats) -> Floats:
        """The standard deviations from each mean outward to the limit."""
        reach = self.sides * (self.limits - means) / np.sqrt(variances)
        return np.asarray(reach.clip(-_FARTHEST, _FARTHEST))


def _tail(reach: Floats) -> Floats:
    """The chance that a standard normal number is greater."""
    return np.asarray(_erfc(reach / math.sqrt(2)) / 2)
