"""The mixture against a plain version, which takes one row and one full covariance at a time."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score
from support import frame, learned, planted

from cobweb import ConceptTree
from cobweb.engine.arrays import pooled
from cobweb.mixture import factors, m_step
from cobweb.mixture.em import EM
from cobweb.mixture.features import FLOOR, FeatureSpec
from cobweb.mixture.sample import sample_leaves
from cobweb.mixture.separation import valley_depth


def fitted(table, labels):
    """One round from these labels, and the rows' order among the sample."""
    tree = ConceptTree(plain=[name for name in table if name.startswith("x")])
    ids = tree.learn_many(table)
    model = tree.model
    leaves = model.hierarchy.leaves()
    order = np.argsort(ids)[np.argsort(np.argsort(model.hierarchy.ids(leaves)))]
    sample = sample_leaves(model.hierarchy, leaves, 1)
    return EM(FeatureSpec.of(model, sample), sample).start(labels[order], 3), sample, order


def plain_shares(column, labels):
    counts = pd.crosstab(column, labels)
    overall = counts.sum(axis=1) / counts.sum().sum()
    known = counts.sum()
    expected = np.outer(overall, known)
    freedom = (counts.shape[0] - 1) * (counts.shape[1] - 1)
    chance = min(freedom / ((counts - expected) ** 2 / expected).sum().sum(), 0.9)
    return (counts.add(overall, axis=0) / (known + 1) * (1 - chance)).add(chance * overall, axis=0)


def plain_normals(numbers, labels):
    """Means and variances by group, the floors, and the correlations of a table with no holes."""
    groups = numbers.groupby(labels)
    floors = FLOOR * numbers.var(ddof=0)
    gaps = numbers - groups.transform("mean")
    shared = (gaps**2).mean()
    prior = m_step.SPREAD_ROWS
    own = ((gaps**2).groupby(labels).sum() + prior * shared) / (groups.count() + prior)
    sizes = ((own + floors) / (shared + floors)).mean(axis=1)
    borrowed = np.outer((m_step.WIDEST * sizes).clip(upper=1), shared)
    variances = m_step.OWN_SPREAD * own + (1 - m_step.OWN_SPREAD) * borrowed + floors
    scaled = (gaps / np.sqrt(shared + floors)).to_numpy()
    correlations = scaled.T @ scaled / (len(numbers) + factors.PRIOR_ROWS)
    np.fill_diagonal(correlations, 1)
    return groups.mean().to_numpy(), variances.to_numpy(), floors.to_numpy(), correlations


def plain_losses(table, labels, correlations=None):
    numbers = table.filter(like="x")
    means, variances, floors, own = plain_normals(numbers, labels)
    correlations = own if correlations is None else correlations
    shares = {name: plain_shares(table[name], labels) for name in table.filter(like="n")}
    losses = np.tile(-np.log((np.bincount(labels) + 1) / (len(table) + 3)), (len(table), 1))
    for (row, group), _ in np.ndenumerate(losses):
        for name, column in shares.items():
            if not pd.isna(value := table.at[row, name]):
                losses[row, group] -= np.log(column.at[value, group])
        known = numbers.iloc[row].notna().to_numpy()
        gaps = (numbers.to_numpy()[row] - means[group])[known]
        spreads = variances[group] ** 0.5
        covariance = (correlations * np.outer(spreads, spreads))[np.ix_(known, known)]
        volume = np.linalg.slogdet(covariance)[1] - np.log(floors[known]).sum()
        losses[row, group] += (gaps @ np.linalg.solve(covariance, gaps) + volume) / 2
    return losses


def mixed(numbers, rows=150):
    rng = np.random.default_rng(0)
    table, labels = planted(rows, 3, nominal=3, numeric=0)
    shared = rng.normal(size=(rows, 2)) @ rng.uniform(-1, 1, (2, numbers))
    cells = rng.normal(size=(3, numbers))[labels] + shared + rng.uniform(-2, 2, (rows, numbers))
    return table.join(pd.DataFrame(cells).add_prefix("x")), labels


@pytest.mark.parametrize("numbers", [1, 2, 6])
def test_a_round_gives_the_plain_losses(numbers):
    table, labels = mixed(numbers)
    fit, sample, order = fitted(table, labels)
    expected = plain_losses(table, labels)[order]
    assert fit.mixture.losses(sample.summaries) == pytest.approx(expected)
    assert fit.loss == pytest.approx(-np.log(np.exp(-expected).sum(axis=1)).mean(), abs=1e-4)


@pytest.mark.parametrize("numbers", [4, 50])
def test_holes_are_left_out_exactly_under_the_factors(numbers):
    rng = np.random.default_rng(0)
    table, labels = mixed(numbers)
    table.iloc[1:] = table.iloc[1:].mask(rng.random(table.iloc[1:].shape) < 0.3)
    fit, sample, order = fitted(table, labels)
    loadings = fit.factors.loadings[:, :numbers]
    rest = fit.factors.rest[:numbers]
    expected = plain_losses(table, labels, loadings.T @ loadings + np.diag(rest))[order]
    assert fit.mixture.bounded_losses(sample.summaries, None) == pytest.approx(expected)


def test_a_pooled_leaf_has_the_mean_loss_of_its_rows():
    table, labels = mixed(1)
    fit, sample, _ = fitted(table, labels)
    pools = np.arange(len(table)) % 10
    each = pd.DataFrame(fit.mixture.losses(sample.summaries)).groupby(pools).mean().to_numpy()
    assert fit.mixture.losses(pooled(sample.summaries, pools, 10)) == pytest.approx(each)


@pytest.mark.parametrize("options", [{}, {"max_concepts": 200}])
def test_long_slanted_groups_are_told_apart(options):
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=900)
    along = rng.normal(0, 6, 900)
    table = np.c_[along, along + 5 * labels] + rng.normal(0, 0.5, (900, 2))
    clustering = ConceptTree(**options).fit(table).cut()
    assert adjusted_rand_score(labels, clustering.predict(table)) > 0.95


def test_more_numbers_than_rows():
    rng = np.random.default_rng(0)
    labels = rng.integers(4, size=250)
    table = 0.6 * rng.normal(size=(4, 400))[labels] + rng.normal(size=(250, 400))
    table += 2 * rng.normal(size=(250, 1))
    assert adjusted_rand_score(labels, ConceptTree().fit(table).cut().predict(table)) > 0.98


@pytest.mark.parametrize(("name", "k"), [("soybean", 19), ("penguins", 3), ("credit-g", 4)])
def test_probabilities_are_honest_with_two_cells(name, k):
    table = frame(name).drop(columns="class")
    clustering = ConceptTree().fit(table).cut(k)
    dice = np.random.default_rng(1).random(table.shape) + table.isna().to_numpy()
    chances = clustering.predict_proba(table.where(dice.argsort().argsort() < 2))
    same = np.mean(chances.argmax(axis=1) == clustering.predict(table))
    assert chances.max(axis=1).mean() == pytest.approx(same, abs=0.07)
    shares = [group.share for group in clustering.groups]
    assert clustering.predict_proba([{}])[0] == pytest.approx(shares, abs=0.02)


def test_a_block_of_holes_that_marks_nothing_does_not_shape_the_groups():
    rng = np.random.default_rng(0)
    table, labels = planted(900, 3, nominal=3, numeric=0)
    block = pd.DataFrame(rng.normal(size=(900, 8))).add_prefix("lab")
    table = table.join(block[rng.random(900) < 0.5])
    assert adjusted_rand_score(labels, ConceptTree().fit(table).cut().predict(table)) > 0.85


def test_skipped_sections_mark_and_name_groups():
    rng = np.random.default_rng(0)
    owns = rng.random(400) < 0.5
    answers = pd.DataFrame(rng.choice(list("abc"), (400, 9))).add_prefix("q")
    table = answers.mask(np.c_[np.outer(owns, [1] * 4), np.outer(~owns, [1] * 4), 0 * owns] > 0)
    clustering = ConceptTree().fit(table).cut()
    assert adjusted_rand_score(owns, clustering.predict(table)) == 1
    assert all("blank" in g.name or "filled in" in g.name for g in clustering.groups)


def test_a_column_that_is_nearly_always_zero_does_not_outweigh_real_groups():
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=900)
    claims = rng.normal(10, 2, 900) * (rng.random(900) < 0.06)
    table = np.c_[3 * labels[:, None] + rng.normal(size=(900, 3)), claims]
    assert adjusted_rand_score(labels, ConceptTree().fit(table).cut(2).predict(table)) > 0.9


def test_every_leaf_of_a_capped_tree_can_be_a_group():
    tree = learned(frame("credit-g"), max_concepts=300)
    leaves = len(tree.model.hierarchy.leaves())
    assert tree.cut(leaves).k == leaves


def test_a_valley_is_as_deep_as_its_weaker_side_makes_it():
    sharp = np.zeros(2)
    # Five rows fill one bin, and the eight bins beside them are empty.
    assert valley_depth(np.array([0.05, 0.95]), sharp, np.array([100.0, 5])) == pytest.approx(
        5 * np.log(9)
    )
    tail = np.linspace(-0.25, 1.25, 16)
    assert valley_depth(tail, 0 * tail, 100 * np.exp(-3 * tail)) == pytest.approx(0, abs=1e-6)
