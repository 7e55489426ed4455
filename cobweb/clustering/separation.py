"""What a fit's groups look like in the numbers alone, judged with one full covariance."""

import numpy as np

from cobweb.clustering.fitting import Fit, Fitter
from cobweb.engine import KNOWN, MEAN, Floats
from cobweb.engine.groups import Totals

_EDGES = np.linspace(-0.3, 1.3, 17)  # of the bins, where two groups' centres are at 0 and 1
_AT = np.arange(len(_EDGES))
_WIDTHS = np.abs(_AT - _AT[:, None]).clip(1)
_IN_ORDER = (_AT[:, None, None] - _AT[:, None]) * (_AT[:, None] - _AT) > 0


class Separation:
    def __init__(self, fitter: Fitter, axes: Floats, fit: Fit, totals: Totals) -> None:
        terms, spread, rows = fitter.terms, fitter.spread, fitter.pieces.rows
        self._spread, self._rows, self._sizes = spread, fit.shares * rows[:, None], totals.sizes
        self._grains = (terms.grains / terms.variances)[terms.correlated]
        is_known = totals.moments[:, KNOWN, terms.correlated] > 0
        self._centres = spread.standardised(totals.moments[:, MEAN]) * is_known

        within = spread.within(fit.shares, totals)
        variances, pooled = within.diagonal().copy(), rows @ spread.pooled**2 / fitter.rows
        # A pooled leaf keeps no correlations, so it is given those among its group's leaves.
        among = np.sqrt(np.maximum(variances - pooled, 1e-9))
        self._correlations = (within / among / among[:, None]).clip(-1, 1)
        np.fill_diagonal(self._correlations, 1)
        within += self._correlations * np.sqrt(pooled * pooled[:, None])
        np.fill_diagonal(within, np.maximum(variances, self._grains))
        variances, turns = np.linalg.eigh(axes.T @ within @ axes)
        self._whitening = axes @ turns / np.sqrt(variances.clip(0) + 0.002)

    def told(self) -> float:
        """Half the log of how far the groups shrink the numbers' volume: Wilks's lambda."""
        shares = self._sizes / self._sizes.sum()
        gaps = (self._centres - shares @ self._centres) @ self._whitening
        return float(np.linalg.slogdet(np.eye(gaps.shape[1]) + gaps.T * shares @ gaps)[1]) / 2

    def has_valley(self, depth: float) -> bool:
        """Whether the rows thin out between some group and its nearest, as a tail never does."""
        points = self._centres @ self._whitening
        distances = ((points[:, None] - points) ** 2).sum(axis=2)
        np.fill_diagonal(distances, np.inf)
        pairs = {(min(pair), max(pair)) for pair in enumerate(distances.argmin(axis=1).tolist())}
        return any(
            self._depth(*pair) >= depth for pair in sorted(pairs, key=lambda p: -distances[p])
        )

    def _depth(self, one: int, other: int) -> float:
        """Along the line that best tells two groups apart."""
        spread, rows = self._spread, self._rows[:, one] + self._rows[:, other]
        start, step = self._centres[one], self._centres[other] - self._centres[one]
        line, at = self._whitening @ (step @ self._whitening), np.flatnonzero(rows)
        if not (len(at) and line @ step > 0):
            return 0.0
        line /= line @ step
        # Rows that lack the telling numbers would fill any valley.
        lacking = (spread.known[at] == 0) @ line**2 / (line @ line)
        at = at[lacking <= max(0.2, np.quantile(lacking, 0.25))]
        lines = (spread.known[at] > 0) * line
        lines /= np.maximum(lines @ step, 0.25)[:, None]
        # Neither the steps of a whole number nor the gaps between pooled leaves are valleys.
        variances, pooled = lines**2 @ self._grains, spread.pooled[at] * lines
        if pooled.any():
            variances += (pooled @ self._correlations * pooled).sum(axis=1).clip(0)
        places = ((spread.numbers[at] - start) * lines).sum(axis=1)
        return valley_depth(places, np.sqrt(variances), rows[at])


def valley_depth(places: Floats, blurs: Floats, rows: Floats) -> float:
    """The log likelihood ratio by which some stretch has fewer rows than one on each side of it.

    Each piece's rows lie around its place, with its blur as their standard deviation.
    """
    below = rows @ np.tanh(0.85 * (_EDGES - places[:, None]) / (blurs[:, None] + 1e-9)) / 2
    counts = np.abs(below - below[:, None]) + 1e-9  # [edge, edge]
    # From here on, [far edge of a side, near edge of the valley, its other edge].
    side, side_width = counts[:, :, None], _WIDTHS[:, :, None]
    ratios = _fit(side, side_width) + _fit(counts, _WIDTHS)
    ratios -= _fit(side + counts, side_width + _WIDTHS)
    by_side = (ratios * _IN_ORDER * (side / side_width > counts / _WIDTHS)).max(axis=0)
    return float(np.minimum(by_side, by_side.T).max())


def _fit(counts: Floats, widths: Floats) -> Floats:
    return np.asarray(counts * np.log(counts / widths))
