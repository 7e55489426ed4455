"""Finding the likeliest mixture: many starts get a few rounds, and the best go on."""

from dataclasses import dataclass, replace

import numpy as np

from cobweb.engine import Floats, Summaries
from cobweb.mixture.em import Fit, Fitter
from cobweb.mixture.starts import PCAInit

SPARE_CONCEPTS = 16  # the tree is first cut into this many more groups than are wanted
DRAWS = 10
HEATS = ((6, 2), (3, 5), (1, 20))  # how many starts go on, and for how many rounds
MANY_GROUPS = 40  # beyond this, further starts cost much and rarely win


def concepts_for(k: int) -> int:
    return k + SPARE_CONCEPTS * (k <= MANY_GROUPS)


@dataclass(frozen=True)
class Search:
    fitter: Fitter
    map: PCAInit
    seed: int

    def best(self, k: int, concepts: Summaries, draws: int = DRAWS) -> Fit:
        fits = [self._from_concepts(k, concepts)]
        if k > MANY_GROUPS:
            return self.fitter.improve(fits[0], 3)
        fits += self._drawn(k, draws if k > 1 else 0, np.random.default_rng(self.seed))
        for kept, rounds in HEATS:
            fits = [self.fitter.improve(fit, rounds) for fit in sorted(fits, key=_rank)[:kept]]
        if k == 1:
            return fits[0]
        other = self.fitter.with_misfits(self.fitter.improve(self.fitter.merged(fits[0], 1), 1))
        return self.fitter.improve(min(fits[0], self.fitter.improve(other, 3), key=_rank), 5)

    def ladder(self, most: int, concepts: Summaries) -> list[Fit]:
        """A quick fit for each k from 1 to `most`. Each may start from one of its neighbours."""
        rng = np.random.default_rng(self.seed)
        fits = list[Fit]()
        for k in range(most, 0, -1):
            above = self.fitter.merged(fits[-1], 1) if fits else self._from_concepts(k, concepts)
            tries = [above, *self._drawn(k, 2 if k <= most // 2 else 1, rng)]
            fits.append(self.fitter.improve(min(tries, key=_loss), 3, keeps_groups=False))
        fits.reverse()
        for fewer in range(most // 2):
            other = self.fitter.step(self.fitter.with_misfits(fits[fewer]).shares)
            if _loss(other) < _loss(fits[fewer + 1]):
                fits[fewer + 1] = self.fitter.improve(other, 3, keeps_groups=False)
        return fits

    def reweighted(self, rows: Floats, seed: int) -> "Search":
        pieces = self.fitter.pieces._replace(rows=rows)
        return replace(self, fitter=Fitter(self.fitter.terms, pieces), seed=seed)

    def _from_concepts(self, k: int, concepts: Summaries) -> Fit:
        """Start from the largest concepts, and merge them by the mixture's own measure."""
        largest = np.argsort(-concepts.sizes, kind="stable")[: k if k > MANY_GROUPS else None]
        centres = self.map.place(concepts)[largest]
        labels = self.map.around(centres, self.fitter.pieces.rows)
        fit = self.fitter.start(labels, max(k, len(centres)))
        while (spare := fit.mixture.k - k) > 0:
            fit = self.fitter.merged(fit, max(1, spare // 2))
        return fit

    def _drawn(self, k: int, draws: int, rng: np.random.Generator) -> list[Fit]:
        rows = self.fitter.pieces.rows
        starts = self.map.drawn(k, rows, rng, draws)
        distinct = {np.sort(np.bincount(labels, rows)).tobytes(): labels for labels in starts}
        return [self.fitter.start(labels, k) for labels in distinct.values()]


def _rank(fit: Fit) -> tuple[int, float]:
    return fit.unused, _loss(fit)


def _loss(fit: Fit) -> float:
    """Rounding must not decide between equal fits."""
    return round(fit.loss, 7)
