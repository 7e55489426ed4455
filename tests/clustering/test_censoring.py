"""Cells such as <0.5, which say only that a number lies beyond a limit."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats
from sklearn.metrics import adjusted_rand_score

from cobweb import ConceptTree
from cobweb.engine import KNOWN, M2, MEAN
from cobweb.mixture.censoring import Censoring


@pytest.mark.parametrize("side", [-1, 1])
def test_a_groups_mean_and_spread_are_those_of_greatest_likelihood(side):
    numbers = np.random.default_rng(0).normal(3, 2, 500)
    limit = 3 + side
    seen = numbers[side * (numbers - limit) < 0]

    def loss(params):
        mean, std = params
        beyond = stats.norm.logcdf(side * (mean - limit) / std)
        return -stats.norm.logpdf(seen, mean, std).sum() - (len(numbers) - len(seen)) * beyond

    plain = [len(numbers), 0, 0]
    transformed = [len(seen), seen.mean(), seen.var() * len(seen)]
    censoring = Censoring(*np.array([[0], [1], [limit], [side]]))
    found = censoring.completed(np.array([plain, transformed]).T[None], np.zeros(2))[0, :, 1]
    expected = optimize.minimize(loss, [0, 1], method="Nelder-Mead").x
    assert [found[MEAN], np.sqrt(found[M2] / found[KNOWN])] == pytest.approx(expected, abs=0.01)


def below(numbers):
    return np.where(numbers < 0.5, "<0.5", numbers.astype(str))


def above(numbers):
    return np.where(numbers < 0.5, ">99.5", (100 - numbers).round(1).astype(str))


@pytest.mark.parametrize("spell", [below, above])
@pytest.mark.parametrize("medians", [(0.5, 3, 15), (8, 0.6, 0.6)])
def test_a_group_that_straddles_a_limit_stays_whole(medians, spell):
    for seed in range(4):
        rng = np.random.default_rng(seed)
        labels = rng.integers(3, size=500)
        numbers = np.array([np.roll(medians, shift) for shift in range(3)])[labels, :2]
        table = pd.DataFrame(spell((numbers * rng.lognormal(0, 0.3, numbers.shape)).round(1)))
        assert adjusted_rand_score(labels, ConceptTree().fit(table).cut().predict(table)) > 0.97


def test_limits_make_no_groups_among_independent_columns():
    numbers = np.random.default_rng(0).lognormal(-0.3, 0.8, (400, 4)).round(2)
    assert len(ConceptTree().fit(pd.DataFrame(below(numbers))).cut()) == 1
