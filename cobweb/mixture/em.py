"""Expectation and maximisation (Dempster, Laird and Rubin, 1977).

The M step makes a mixture from the *responsibilities*, `resp`, which are P(group | leaf). The E
step makes better responsibilities from that mixture.
"""

from typing import NamedTuple

import numpy as np

from cobweb.engine import Floats, Ints
from cobweb.engine.mixture import SufficientStats, accumulate_stats, resp_of
from cobweb.mixture.factors import FactorAnalysis, Factors
from cobweb.mixture.features import FeatureSpec
from cobweb.mixture.m_step import m_step
from cobweb.mixture.model import Mixture
from cobweb.mixture.sample import LeafSample
from cobweb.mixture.sections import skipping_losses

# Without this extra weight, rows that skip a section fit any other group as well as their own.
# With much more, the groups would follow which columns were recorded in which year.
SKIP_BONUS = 0.15
TOL = 1.5e-3  # nats a row; a smaller change is convergence


def entropy(chances: Floats) -> Floats:
    return np.asarray(-(chances * np.log(np.maximum(chances, 1e-300))).sum(axis=-1))


class Fit(NamedTuple):
    mixture: Mixture
    factors: Factors
    by_group: Floats  # [leaf, group]: minus the log of their joint probability
    resp: Floats  # [leaf, group]
    losses: Floats  # by leaf: minus the log likelihood
    loss: float  # their mean over the rows
    has_converged: bool

    @property
    def k(self) -> int:
        return self.mixture.k

    @property
    def labels(self) -> Ints:
        return np.asarray(self.resp.argmax(axis=1))

    @property
    def unused(self) -> int:
        """How many groups are no leaf's likeliest."""
        return self.k - int(np.count_nonzero(np.bincount(self.labels)))


class EM:
    """Fits mixtures to a sample, which must be within the bounds of the spec."""

    def __init__(self, spec: FeatureSpec, sample: LeafSample) -> None:
        self.spec = spec
        self.sample = sample
        self.rows = float(sample.rows.sum())
        self.answers = spec.sections.answers(sample.summaries)
        self._factor_analysis = FactorAnalysis(spec, sample)
        self._scaling = (sample.rows / sample.summaries.sizes)[:, None]

    def scaled(self, resp: Floats) -> Floats:
        """So that each leaf counts as the rows that it stands for."""
        return resp * self._scaling

    def stats(self, resp: Floats) -> SufficientStats:
        stats = self.spec.empty_stats(resp.shape[1])
        accumulate_stats(self.sample.summaries, self.scaled(resp), stats)
        return stats

    def answered(self, resp: Floats) -> Floats:
        """[section, group]: the rows that have the section."""
        return np.asarray(self.answers.given.T * self.sample.rows @ resp)

    def posterior_entropy(self, fit: Fit) -> float:
        """The entropy of a row's group, given its cells."""
        return float(self.sample.rows @ entropy(fit.resp)) / self.rows

    def skipping_loss(self, fit: Fit) -> float:
        """The part of a row's loss that is for which sections it skips, with no bonus."""
        if not len(fit.mixture.rates):
            return 0.0
        losses = fit.resp * skipping_losses(self.answers, fit.mixture.rates)
        return float(self.sample.rows @ losses.sum(axis=1)) / self.rows

    def step(self, resp: Floats, previous_loss: float = np.inf) -> Fit:
        """An M step and then an E step."""
        stats = self.stats(resp)
        factors = self._factor_analysis.fit(resp, stats)
        mixture = m_step(self.spec, stats, factors, self.answered(resp))
        by_group = mixture.bounded_losses(self.sample.summaries, self.answers)
        if len(mixture.rates):
            by_group += SKIP_BONUS * skipping_losses(self.answers, mixture.rates)
        resp, losses = resp_of(by_group)
        loss = float(self.sample.rows @ losses) / self.rows
        return Fit(mixture, factors, by_group, resp, losses, loss, abs(previous_loss - loss) < TOL)

    def start(self, labels: Ints, k: int) -> Fit:
        return self.step((labels[:, None] == np.arange(k)).astype(float))

    def one_group(self) -> Fit:
        return self.step(np.ones((len(self.sample.rows), 1)))

    def improve(self, fit: Fit, max_iter: int) -> Fit:
        """Step until convergence, or until a group would die out."""
        unused = fit.unused
        for _ in range(max_iter):
            if fit.has_converged:
                break
            better = self.step(fit.resp, fit.loss)
            if better.unused > unused:
                return fit._replace(has_converged=True)
            fit = better
        return fit
