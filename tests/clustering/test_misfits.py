"""Rows that belong to no group."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import planted

from cobweb import Clustering, CobwebError, ConceptTree, load_pickle

STORED = Path(__file__).parents[1] / "stored"
FILLER = ["please", "today", "need", "help", "thanks", "again"]
TOPICS = ["card", "loan", "bill"]


def texts(topics, n, seed):
    """Each has three of its topic's words, and two that any text may have."""
    rng = np.random.default_rng(seed)
    own = [[t + end for end in rng.choice(list("abcdefgh"), 3)] for t in rng.choice(topics, n)]
    return pd.DataFrame({"text": [" ".join([*words, *rng.choice(FILLER, 2)]) for words in own]})


@pytest.fixture(scope="module")
def cut():
    table, labels = planted(2400, 4, nominal=4)
    known = table[labels != 3]
    return ConceptTree().fit(known[:900]).cut(3), known[900:], table[labels == 3]


def test_rows_of_an_unseen_group_do_not_fit_but_ordinary_ones_do(cut):
    clustering, ordinary, unseen = cut
    assert clustering.fits(ordinary).mean() > 0.975
    assert clustering.fits(unseen).mean() < 0.2
    assert clustering.compare(unseen).misfit_share == pytest.approx(
        1 - clustering.fits(unseen).mean()
    )


@pytest.mark.parametrize("share", [0.3, 0.8, 1])
def test_blanks_never_count_against_a_row(cut, share):
    clustering, ordinary, _ = cut
    holed = ordinary.mask(np.random.default_rng(0).random(ordinary.shape) < share)
    assert clustering.fits(holed)[clustering.fits(ordinary)].all()


def test_a_new_value_counts_only_where_the_column_tells_the_groups_apart():
    kinds = [{"colour": "red", "size": "S"}, {"colour": "blue", "size": "L"}]
    rows = [kind | {"month": month} for kind in kinds for month in ("May", "June")] * 100
    later = [kinds[0] | {"month": "July"}, {"colour": "green", "size": "M", "month": "May"}]
    assert ConceptTree().fit(rows).cut(2).fits(later).tolist() == [True, False]


def test_kept_and_edited_groups_judge_alike(cut, tmp_path):
    clustering, ordinary, unseen = cut
    table = pd.concat([ordinary, unseen])
    clustering.save(tmp_path / "groups")
    loaded = Clustering.load(tmp_path / "groups")
    for other in (loaded, loaded.merge([0, 1]), pickle.loads(pickle.dumps(clustering))):
        assert (other.fits(table) == clustering.fits(table)).mean() > 0.998


@pytest.mark.parametrize("max_concepts", [None, 60])
def test_texts_on_unseen_topics_do_not_fit(max_concepts, tmp_path):
    clustering = ConceptTree(max_concepts=max_concepts).fit(texts(TOPICS, 300, 0)).cut(3)
    clustering.save(tmp_path / "groups")
    for groups in (clustering, Clustering.load(tmp_path / "groups")):
        assert groups.fits(texts(TOPICS, 300, 1)).mean() > 0.9
        assert groups.fits(texts(["rain", "song"], 300, 2)).mean() < 0.2
        assert groups.fits([{"text": None}, {"text": "zebra"}]).tolist() == [True, False]


def test_a_comment_does_not_count_where_the_groups_rest_on_other_columns():
    table, _ = planted(300, 3, nominal=4)
    clustering = ConceptTree().fit(table.join(texts(TOPICS, 300, 0))).cut(3)
    assert clustering.fits(table.join(texts(["rain"], 300, 1))).mean() > 0.97


def test_groups_of_earlier_formats():
    usual = {"size": "S", "colour": "red"}
    groups = Clustering.load(STORED / "format-2" / "orders.cobweb")
    assert groups.fits([usual, usual | {"price": 1e9, "units": 1e9}]).tolist() == [True, False]
    with pytest.raises(CobwebError, match=r"cut\(like=these\)"):
        load_pickle(STORED / "format-1" / "clustering.pickle").fits([{}])


def test_baskets_of_rare_things_still_fit_groups_that_have_been_shared(tmp_path):
    rng = np.random.default_rng(0)
    baskets = [{"items": [f"i{n}" for n in rng.choice(400, 4, False)]} for _ in range(150)]
    ConceptTree().fit(baskets).cut(2).save(tmp_path / "groups")
    assert Clustering.load(tmp_path / "groups").fits(baskets).mean() > 0.95


@pytest.fixture(scope="module")
def customers():
    rng = np.random.default_rng(0)
    kind = rng.integers(0, 3, 1200)
    table = pd.DataFrame(rng.normal(size=(1200, 8))).add_prefix("x")
    table["age"] = rng.normal(30 + 15 * kind, 4).round()
    table["income"] = rng.normal(40_000 + 15_000 * kind, 14_000).clip(9000).round()
    table["plan"] = np.array(["basic", "plus", "gold"])[kind]
    table["channel"] = np.array(["web", "shop", "phone"])[kind]
    return ConceptTree().fit(table[:800]).cut(3), table[800:]


@pytest.mark.parametrize(("factor", "fits"), [(1e-3, False), (1.1, True), (1e3, False)])
def test_a_slip_of_units_does_not_fit_but_a_rise_does(customers, factor, fits, tmp_path):
    clustering, later = customers
    clustering.save(tmp_path / "groups")
    for groups in (clustering, Clustering.load(tmp_path / "groups")):
        share = groups.fits(later.assign(income=later["income"] * factor)).mean()
        assert share > 0.95 if fits else share == 0


def test_new_values_of_defining_columns_do_not_fit_among_many_other_columns(customers):
    clustering, later = customers
    assert not clustering.fits(later.assign(plan="trial", channel="app")).any()


def test_one_small_learned_number_does_not_let_every_slip_of_units_through(customers):
    table = customers[1].copy()
    table.loc[table.index[0], "income"] = 1500
    clustering = ConceptTree().fit(table).cut(3)
    assert not clustering.fits(table.assign(income=table["income"] / 1000)).any()
