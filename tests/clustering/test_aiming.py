"""Groups that are aimed at a target, and the rate or mean with which each group leads."""

import copy
import json
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from cobweb import Clustering, CobwebWarning, ConceptTree, datasets
from cobweb.cli.commands import app


def customers(rows=600, seed=0):
    """Two clumps of height, which have nothing to do with who leaves."""
    rng = np.random.default_rng(seed)
    clump = rng.integers(2, size=rows)
    table = pd.DataFrame(
        {
            "months": rng.integers(1, 60, rows),
            "plan": rng.choice(["basic", "family", "plus", "trial"], rows),
            "height": rng.normal(8 * clump).round(2),
            "weight": rng.normal(8 * clump).round(2),
        }
    )
    chances = np.array([0.03, 0.35, 0.9])[segments_of(table)]
    return table.assign(left=np.where(rng.random(rows) < chances, "yes", "no"))


def segments_of(table):
    return np.where(table["plan"].isin(["basic", "trial"]), 1 + (table["months"] < 20), 0)


def agreement(labels, truth):
    """The share of the rows that have their group's commonest truth."""
    return pd.crosstab(labels, truth).max(axis=1).sum() / len(truth)


def aimed(table, target="left", **options):
    return ConceptTree(target=target, **options).fit(table)


def by_sql(clustering, table):
    with closing(sqlite3.connect(":memory:")) as database:
        table.to_sql("t", database)
        return np.array(database.execute(f"SELECT {clustering.to_sql()} FROM t").fetchall())[:, 0]


@pytest.fixture(scope="module")
def arranged():
    tree = aimed(customers())
    return tree, tree.arrange()


def test_the_planted_segments_are_found_named_and_made_concepts(arranged):
    tree, clustering = arranged
    assert [group.name for group in clustering] == [
        "plan family or plus",
        "plan basic or trial, months >= 20",
        "plan basic or trial, months < 20",
    ]
    new = customers(seed=1)
    assert np.array_equal(clustering.predict(new), segments_of(new))
    sizes = np.bincount(segments_of(customers())).tolist()
    assert [tree[group.concept].count for group in clustering] == sizes
    assert all(group.stability > 0.85 and len(group.subgroups) > 1 for group in clustering)


def test_a_row_is_placed_without_its_target_and_holes_leave_it_several_groups(arranged):
    _, clustering = arranged
    rows = [{}, {"left": "yes"}, {"plan": "trial"}, {"plan": "trial", "months": 20, "left": "yes"}]
    empty, with_target, on_trial, whole = clustering.predict_proba(rows)
    assert empty == pytest.approx([group.share for group in clustering], abs=0.01)
    assert np.array_equal(with_target, empty)
    assert on_trial == pytest.approx([0, 2 / 3, 1 / 3], abs=0.1)
    assert whole == pytest.approx([0, 1, 0])


def test_the_order_of_the_rows_does_not_matter():
    table = customers(300)
    assert str(aimed(table).cut(5)) == str(aimed(table[::-1]).cut(5))


def test_rules_and_sql_are_exact_also_after_merging_and_splitting(arranged):
    _, clustering = arranged
    new = customers(seed=1)
    assert str(clustering.rules()[2]) == (
        "group 2: (plan is basic or trial) and months < 20 (precision 100%, coverage 100%)"
    )
    for edited in clustering, clustering.merge([0, 2]), clustering.split(1):
        assert np.array_equal(by_sql(edited, new), edited.predict(new))
        assert edited.to_sql().agreement == pytest.approx(1)
        assert {rule.group for rule in edited.rules()} == set(range(edited.k))


def test_saved_groups_place_rows_alike(arranged, tmp_path):
    tree, clustering = arranged
    clustering.save(tmp_path / "groups")
    tree.save(tmp_path / "tree")
    new = customers(seed=1)
    for saved in map(Clustering.load, tmp_path.iterdir()):
        assert np.array_equal(saved.predict(new), segments_of(new))
        assert str(saved) == str(clustering)
    assert np.array_equal(copy.deepcopy(clustering).predict(new), segments_of(new))


def test_later_rows_keep_the_segments_even_without_the_target(arranged):
    _, clustering = arranged
    later = customers(400, seed=2)
    edited = clustering.rename({2: "at risk"}).merge([0, 1])
    for tree in aimed(later), ConceptTree().fit(later.drop(columns="left")):
        assert np.array_equal(tree.cut(like=clustering).predict(later), segments_of(later))
        again = tree.arrange(like=edited)
        assert again[1].name == "at risk"
        assert np.array_equal(again.predict(later), edited.predict(later))


def test_segments_that_no_longer_tell_are_given_up_unless_they_are_named(arranged):
    _, clustering = arranged
    later = customers(400, seed=2)
    tree = aimed(later.assign(left=np.where(later["height"] > 4, "yes", "no")))
    assert all("eight" in group.name for group in tree.cut(like=clustering))
    kept = tree.cut(like=clustering.rename({2: "at risk"}))
    assert np.array_equal(kept.predict(later), segments_of(later))


@pytest.mark.parametrize(
    "outcome",
    [
        lambda segments, rng: rng.lognormal(segments, 0.4),
        lambda segments, rng: (segments + (rng.random(len(segments)) < 0.2)) % 3 * 100,
        lambda segments, rng: np.array(["a", "b", "c"])[segments],
    ],
    ids=["skewed", "steps", "classes"],
)
def test_other_kinds_of_target(outcome):
    table = customers()
    segments = segments_of(table)
    table["left"] = outcome(segments, np.random.default_rng(0))
    table.loc[::7, "left"] = None
    assert agreement(aimed(table).cut(3).predict(table), segments) > 0.97


def test_an_exclusive_or_is_found_among_noise():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(500, 6)), columns=list("abcdef"))
    table["left"] = (table["c"] > 0) != (table["e"] > 0)
    assert agreement(aimed(table).cut(4).predict(table), table["left"]) > 0.95


def test_a_blank_that_tells_is_an_answer():
    table = customers(300)
    table["score"] = table["height"].mask(table["left"] == "yes")
    clustering = aimed(table).cut()
    assert [group.name for group in clustering] == ["score filled in", "score blank"]
    assert np.array_equal(clustering.predict(table), table["left"] == "yes")
    assert np.array_equal(by_sql(clustering, table), table["left"] == "yes")


@pytest.mark.parametrize("seed", range(4))
def test_a_target_of_noise_gives_no_segments(seed):
    rng = np.random.default_rng(seed)
    noise = rng.lognormal(0, 2, 200) if seed % 2 else rng.random(200) < 0.2
    tree = aimed(customers(200, seed).assign(left=noise))
    assert tree.cut().k == 1
    clustering = tree.cut(4)
    assert "their differences in it may be chance" in str(clustering)
    # They would be the same for any other noise.
    other = aimed(customers(200, seed).assign(left=rng.permutation(noise))).cut(4)
    assert [group.name for group in other] == [group.name for group in clustering]


def test_nor_does_a_coin_that_is_tossed_once_for_all_of_a_persons_rows():
    rng = np.random.default_rng(0)
    people = customers(70).assign(toss=rng.random(70) < 0.5)
    visits = pd.concat([people] * 8).assign(pulse=rng.normal(size=560))
    assert aimed(visits.drop(columns="left"), "toss").cut().k == 1
    assert aimed(visits.drop(columns="toss")).cut().k > 1


def test_the_number_of_groups_can_be_given_or_bounded():
    tree = aimed(customers())
    assert tree.cut(6).k == 6
    assert "Only 3 segments differ in it beyond chance" in tree.cut(6).caveats()
    assert tree.cut(max_groups=2).k == 2
    assert min(group.share for group in tree.cut(min_share=0.2)) >= 0.2
    with pytest.warns(CobwebWarning, match="not 9: the rows allow no more"):
        assert min(group.size for group in aimed(customers(30)).cut(9)) >= 5


def test_each_group_leads_with_its_rate_and_lift(arranged):
    table = customers()
    rates = (table["left"] == "yes").groupby(segments_of(table)).mean()
    lifts = rates / (table["left"] == "yes").mean()
    outcomes = [group.outcomes["left"] for group in arranged[1]]
    assert [each.inside for each in outcomes] == pytest.approx(rates.tolist())
    assert [each.lift for each in outcomes] == pytest.approx(lifts.tolist())
    assert f"%), left yes {rates[2]:.0%}, lift {lifts[2]:.1f}, stability" in str(arranged[1])


def test_a_segment_gives_its_conditions_once_whatever_it_is_named(arranged, tmp_path):
    clustering = arranged[1]
    conditions = {"plan": "plan basic or trial", "months": "months < 20"}
    clustering.rename({2: "At risk"}).save(tmp_path / "groups")
    renamed = Clustering.load(tmp_path / "groups")
    assert (renamed[2].name, renamed[2].conditions) == ("At risk", conditions)
    assert clustering.outline(1).count("months < 20") == 1
    assert "At risk: plan basic or trial; months < 20; " in renamed.outline(1)


def test_a_long_list_of_values_is_short_in_the_name_and_whole_beneath_it():
    towns = np.repeat(list("abcdefghij"), [90, *[40] * 9])
    table = pd.DataFrame({"town": towns, "left": np.where(towns < "e", "yes", "no")})
    clustering = aimed(table).cut(2)
    assert {group.name for group in clustering} == {
        "town a or 3 more",
        "town other than a or 3 more",
    }
    assert "town a, b, c or d; " in clustering.outline(1)


def test_so_does_a_carried_column():
    penguins = pd.DataFrame(datasets.load("penguins"))
    mass = penguins["body_mass_g"]
    penguins["centred"] = mass - mass.mean()
    clustering = ConceptTree(carry=["class", "body_mass_g", "centred"]).fit(penguins).cut(3)
    outcomes = clustering[1].outcomes
    assert outcomes["class"].value == "Gentoo"
    own = mass[clustering.predict(penguins) == 1]
    assert outcomes["body_mass_g"].lift == pytest.approx(own.mean() / mass.mean())
    assert outcomes["centred"].lift is None
    assert outcomes["class"].text in str(clustering)


def test_what_few_rows_have_is_in_no_output(tmp_path):
    table = customers(300)
    table["left"] = np.where(table.index < 3, "arrested", "stayed")
    table["fine"] = np.where(table.index == 5, 7777, 0)
    table.loc[:2, "plan"] = "secret"
    clustering = aimed(table, carry=["fine"]).cut(3)
    clustering.save(tmp_path / "groups")
    shown = f"{clustering} {clustering.rules()} {clustering.to_sql()} {clustering._repr_html_()}"
    shown += str(Clustering.load(tmp_path / "groups")._to_json())
    assert "left not stayed" in shown
    assert not any(text in shown for text in ("arrested", "secret", "fine mean"))


def test_the_command_line(arranged, tmp_path):
    customers().to_csv(tmp_path / "t.csv", index=False)
    command = ["cluster", str(tmp_path / "t.csv"), "--target", "left"]
    outcome = arranged[1][2].outcomes["left"]
    lines = CliRunner().invoke(app, command).stdout.splitlines()
    heading = next(at for at, line in enumerate(lines) if line.startswith("2  plan basic or trial"))
    assert lines[heading + 1].strip() == outcome.text
    report = json.loads(CliRunner().invoke(app, [*command, "--json"]).stdout)
    assert report["groups"][2]["outcomes"] == [outcome._asdict()]
