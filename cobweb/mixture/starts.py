"""Where EM starts from: k-means on a projection. Nothing here is random.

The centres come from bisection: the cluster with the most scatter is cut across its principal
axis, again and again (PCA-Part; Su and Dy, 2007).
"""

import numpy as np

from cobweb.engine import Floats, Ints
from cobweb.engine.arrays import largest, sums
from cobweb.engine.mixture import k_means
from cobweb.mixture.features import FeatureSpec
from cobweb.mixture.projection import MAX_NUMBERS, Projection
from cobweb.mixture.sample import LeafSample

WHITENING = 0.6  # the variance below which an axis is no longer stretched
MAX_ITER = 10
CLUMPY = 0.3  # nats by which a number's entropy lies below a bell's; an even spread has 0.18


class Bisection:
    """Labels for any number of clusters of some points, [leaf, axis]."""

    def __init__(self, points: Floats, rows: Floats) -> None:
        self._points = points
        self._transposed = np.ascontiguousarray(points.T)
        self._rows = rows
        self._members = [np.arange(len(rows))]
        self._scatters = [np.inf if points.size else 0.0]
        self._centres = [(rows @ points / rows.sum())[None]]  # for each number of clusters so far

    def labels(self, k: int) -> Ints:
        """There are fewer clusters only if there are fewer different points."""
        while len(self._members) < k and max(self._scatters) > 0:
            self._bisect(int(np.argmax(self._scatters)))
        centres = self._centres[min(k, len(self._centres)) - 1]
        labels = k_means(self._transposed, self._rows, centres.copy(), MAX_ITER)
        # Numbered by their first points, since which half of a symmetric cut is first is arbitrary.
        _, firsts, labels = np.unique(labels, return_index=True, return_inverse=True)
        return np.argsort(np.argsort(firsts))[labels]

    def _bisect(self, cluster: int) -> None:
        members = self._members[cluster]
        rows = self._rows[members]
        gaps = self._points[members] - self._centres[-1][cluster]
        along = gaps @ np.linalg.eigh(gaps.T * rows @ gaps)[1][:, -1]
        # An axis may point either way, so it is turned toward its longer tail.
        is_beyond = along * np.copysign(1, rows @ along**3) > 1e-9
        if not is_beyond.any():
            self._scatters[cluster] = 0
            return
        centres = np.vstack([self._centres[-1], self._centres[-1][cluster]])
        self._members.append(members[is_beyond])
        self._members[cluster] = members[~is_beyond]
        self._scatters.append(0)
        for half in (cluster, -1):
            points = self._points[self._members[half]]
            rows = self._rows[self._members[half]]
            centres[half] = rows @ points / rows.sum()
            self._scatters[half] = round(float(rows @ ((points - centres[half]) ** 2).sum(1)), 7)
        self._centres.append(centres)


class Starts:
    """Bisections of three views of a sample, the most useful first.

    The whitened view finds long, thin groups. The clumpiest numbers are a view of their own,
    since noise beside them would hide their gaps.
    """

    def __init__(self, spec: FeatureSpec, sample: LeafSample, projection: Projection) -> None:
        plain = projection.points
        whitened = plain / np.sqrt(projection.variances + WHITENING)
        clumpy = _clumpiest(spec, sample)
        self.has_clumps = bool(clumpy.size)
        views = [plain, whitened, clumpy] if self.has_clumps else [plain, whitened]
        self._rows = sample.rows
        self._bisections = [Bisection(points, sample.rows) for points in views]
        self._found: dict[tuple[int, int], Ints] = {}

    def labels(self, k: int, n_init: int | None = None) -> list[Ints]:
        """Those of the first `n_init` bisections, without repeats."""
        distinct = {}
        for place, bisection in enumerate(self._bisections[:n_init]):
            if (place, k) not in self._found:
                self._found[place, k] = bisection.labels(k)
            labels = self._found[place, k]
            distinct[np.sort(np.bincount(labels, self._rows)).round(6).tobytes()] = labels
        return list(distinct.values())


def _clumpiest(spec: FeatureSpec, sample: LeafSample) -> Floats:
    """[leaf, axis]: the numbers whose entropy lies far below a bell's, stretched by how far."""
    bins = 200
    at = np.flatnonzero(spec.weights >= 1)[:MAX_NUMBERS]
    weights = sample.known[:, at] * sample.rows[:, None]
    numbers = (sample.means - spec.means)[:, at] / np.sqrt(spec.variances[at]) * (weights > 0)
    widths = np.sqrt(2 * np.pi * spec.grains / spec.variances)[at].clip(0.1)
    places = (numbers / widths + bins / 2).astype(int).clip(0, bins - 1) + bins * np.arange(len(at))
    counts = sums(places.ravel(), weights.ravel(), bins * len(at)).reshape(-1, bins)
    cells = np.maximum(counts.sum(axis=1), 1)
    entropies = -(counts * np.log(np.maximum(counts, 1e-9) / cells[:, None])).sum(axis=1) / cells
    by_chance = np.count_nonzero(counts, axis=1) / cells
    negentropies = np.log(2 * np.pi * np.e) / 2 - np.log(widths) - entropies - by_chance
    chosen = largest(np.where(negentropies > CLUMPY, negentropies, 0), 3)
    chosen = chosen[np.argsort(-negentropies[chosen].round(9), kind="stable")]
    return np.asarray(numbers[:, chosen] * np.exp(2 * negentropies[chosen]))
