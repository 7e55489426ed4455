"""Which holes are filled, and with what."""

import pickle
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from cobweb import CobwebWarning, ConceptTree
from cobweb.cli import main
from cobweb.sklearn import CobwebImputer

pytestmark = pytest.mark.filterwarnings("ignore:left the holes")
N = 400
COUNTRIES = [first + second for first in "BCDGHK" for second in "ABDEGHKLMR"]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def people(rng):
    return pd.DataFrame(
        {
            "age": rng.uniform(5, 80, N).round(1),
            "drives": rng.choice(["yes", "no"], N),
            "status": rng.integers(1, 5, N),
            "garden": np.where(rng.random(N) < 0.8, 0, rng.integers(20, 900, N)),
            "country": np.where(rng.random(N) < 0.5, "US", rng.choice(COUNTRIES, N)),
            "pets": np.where(rng.random(N) < 0.4, "x", None),
            "answer": rng.normal(50, 10, N),
        }
    )


def filled(table, **options):
    return ConceptTree(**options).fit(table).impute(table)


SKIPS = {
    "drives is no": lambda t: t.drives == "no",
    "status is 2": lambda t: t.status == 2,
    "garden is 0": lambda t: t.garden == 0,
    "age is at most": lambda t: t.age < 18,
    "country is not US": lambda t: t.country != "US",
    "pets is blank": lambda t: t.pets.isna(),
    "age is at least": lambda t: (t.drives == "no") | (t.age > 60),
}


@pytest.mark.parametrize("reason", SKIPS)
def test_a_skipped_question_stays_blank_and_a_lost_answer_is_filled(rng, reason):
    table = people(rng)
    is_skipped = SKIPS[reason](table)
    is_lost = ~is_skipped & (rng.random(N) < 0.1) & table.age.between(20, 58)
    table["answer"] = table.answer.mask(is_skipped | is_lost)
    tree = ConceptTree().fit(table)
    with pytest.warns(CobwebWarning, match=reason):
        assert tree.impute(table).answer.isna().tolist() == is_skipped.tolist()
    *answers, lost = [holes for holes in tree.explain_holes(table) if holes.column == "answer"]
    assert lost.is_lost
    assert lost.rows.tolist() == np.flatnonzero(is_lost).tolist()
    assert sum(len(holes.rows) for holes in answers) == is_skipped.sum()


LOSSES = {
    "likelier in a group": lambda t: np.where(t.drives == "no", 0.75, 0.05),
    "rising to certainty": lambda t: 1 / (1 + np.exp((55 - t.age) / 4)),
    "rising by steps": lambda t: np.array([0, 0.02, 0.3, 0.5, 0.75])[t.status],
    "nearly everywhere": lambda t: 0.9,
}


@pytest.mark.parametrize("losses", LOSSES)
def test_holes_that_are_only_likelier_in_some_rows_are_filled(rng, losses):
    table = people(rng)
    table["answer"] = table.answer.mask(rng.random(N) < LOSSES[losses](table))
    assert filled(table).answer.notna().all()


def test_holes_that_come_together_or_in_a_spell_or_in_a_constant_are_filled(rng):
    table = people(rng).drop(columns="pets").assign(site="A")
    table["day"] = pd.date_range("2024-01-01", periods=N)
    table.loc[300:, "answer"] = np.nan
    table.loc[rng.random(N) < 0.3, ["age", "drives"]] = np.nan
    table.loc[rng.random(N) < 0.1, "site"] = np.nan
    assert filled(table).notna().all(axis=None)


@pytest.mark.parametrize("tick", ["Chess", 1, True])
def test_boxes_stay_unticked_however_popular(rng, tick):
    shares = {"rare": 0.02, "some": 0.4, "most": 0.9}
    table = pd.DataFrame({k: np.where(rng.random(N) < p, tick, None) for k, p in shares.items()})
    table["age"] = np.where(rng.random(N) < 0.1, np.nan, rng.normal(40, 9, N))
    result = filled(table)
    assert result[list(shares)].equals(table[list(shares)])
    assert result.age.notna().all()


def test_a_debit_and_a_credit_exclude_each_other(rng):
    is_debit = rng.random(N) < 0.6
    amount = pd.Series(rng.lognormal(4, 1, N))
    table = people(rng)[["age"]].assign(debit=amount.where(is_debit), credit=amount.mask(is_debit))
    table.loc[:9, ["debit", "credit"]] = np.nan
    result = filled(table)
    assert result[10:].equals(table[10:])
    assert (result.debit.isna() != result.credit.isna()).all()


def test_a_few_answers_are_no_slips_where_answers_are_rare_anyway():
    rows = [{"kind": "a", "budget": n} for n in range(60)] + [{"kind": "a"}] * 340
    rows += [{"kind": "b", "budget": n} for n in range(6)] + [{"kind": "b"}] * 394
    assert "budget" in ConceptTree().fit(rows).impute([{"kind": "b"}])[0]


def test_a_word_among_numbers_is_no_blank():
    rows = [{"sky": "grey", "rain": str(n / 4)} for n in range(200)]
    rows += [{"sky": "clear", "rain": "T"}] * 15
    assert "rain" in ConceptTree().fit(rows).impute([{"sky": "clear"}])[0]


def test_a_lone_box_that_most_tick_stays_unticked(rng):
    table = people(rng)[["age"]].assign(consents=np.where(rng.random(N) < 0.88, "yes", None))
    assert filled(table).equals(table)


@pytest.mark.parametrize("codes", [["no", "yes"], [0, 1]])
def test_a_lost_gate_agrees_with_its_question(rng, codes):
    is_asked = rng.random(N) < 0.4
    gate = pd.Series(np.array(codes)[is_asked.astype(int)])
    table = people(rng)[["age", "answer"]].assign(gate=gate.mask(rng.random(N) < 0.05))
    table["answer"] = table.answer.where(is_asked)
    result = filled(table)
    assert result.gate.tolist() == gate.tolist()
    assert result.answer.notna().tolist() == is_asked.tolist()


def test_a_gate_is_found_among_many_columns_and_many_questions_behind_it(rng):
    table = pd.DataFrame(rng.integers(1, 6, (300, 60)).astype(float)).add_prefix("q")
    table["age"] = rng.uniform(10, 70, 300).round(1)
    table["drives"] = rng.choice(["yes", "no"], 300)
    table.loc[table.drives == "no", "q0":"q19"] = np.nan
    table.loc[table.age < 18, "q20"] = np.nan
    holes = ConceptTree().fit(table).explain_holes(table)
    assert [each.reason for each in holes[:20]] == ["drives is no"] * 20
    assert [each.reason[:14] for each in holes[20:]] == ["age is at most"]


def test_a_skipped_gate_skips_its_own_questions_despite_a_slip(rng):
    table = people(rng)[["age", "drives", "answer"]]
    table["owns"] = np.where(table.drives == "yes", rng.choice(["yes", "no"], N), None)
    is_answered = table.owns == "yes"
    is_answered[(table.drives == "no").idxmax()] = True
    table["answer"] = table.answer.where(is_answered)
    assert filled(table).equals(table)


def test_what_was_learned_decides_for_a_single_row_in_any_tree(rng):
    table = people(rng)[["age", "drives", "answer"]]
    table["answer"] = table.answer.where(table.drives == "yes").round()
    streamed = ConceptTree()
    streamed.learn_many(table[:200])
    streamed.absorb(ConceptTree().fit(table[200:])).forget(table[:1])
    for tree in (pickle.loads(pickle.dumps(streamed)), ConceptTree(max_concepts=60).fit(table)):
        assert "answer" not in tree.impute([{"age": 30, "drives": "no"}])[0]
        assert tree.impute([{"age": 30, "drives": "yes"}])[0]["answer"].is_integer()


def test_a_carried_column_explains_nothing(rng):
    table = people(rng)
    table["answer"] = table.answer.where(table.drives == "yes")
    assert filled(table, carry=["drives"]).answer.notna().all()


def test_the_imputer_gives_a_pipeline_constants_for_answers(rng):
    table = people(rng).drop(columns="country")
    is_skipped = table.drives == "no"
    y = table.answer.mask(is_skipped, 0)
    table["answer"] = table.answer.mask(is_skipped)
    table["since"] = pd.Series(pd.date_range("2020-01-01", periods=N)).mask(is_skipped)
    encoder = make_column_transformer(
        ("passthrough", make_column_selector(dtype_include="number")),
        (OneHotEncoder(), ["drives", "pets"]),
    )
    pipeline = make_pipeline(CobwebImputer(), encoder, Ridge()).fit(table, y)
    result = pipeline[0].transform(table)
    assert result.notna().all(axis=None)
    assert result.answer.equals(y)
    assert result.pets.tolist() == table.pets.fillna("(blank)").tolist()
    assert pipeline[0].transform(table[is_skipped][:1]).answer.tolist() == [0]


def test_the_command_says_which_holes_it_left_and_writes_whole_numbers(rng, tmp_path, capsys):
    table = people(rng)[["age", "drives", "status", "answer"]]
    table["answer"] = table.answer.where(table.drives == "yes")
    table["status"] = table.status.mask(table.index < 20)
    table.to_csv(tmp_path / "t.csv", index=False)
    assert main(["impute", str(tmp_path / "t.csv"), "--out", str(tmp_path / "o.csv")]) == 0
    report = capsys.readouterr().out
    assert "Filled 20 holes: 20 in status." in report
    assert f"drives is no: {table.answer.isna().sum()} in answer" in report
    result = pd.read_csv(tmp_path / "o.csv")
    assert result.answer.isna().equals(table.answer.isna())
    assert result.status.isin([1, 2, 3, 4]).all()


def test_only_a_column_of_whole_numbers_gets_whole_fills():
    rows = [{"k": "a", "n": n % 4, "x": n / 7} for n in range(40)]
    (row,) = ConceptTree().fit(rows).impute([{"k": "a"}])
    assert row["n"].is_integer()
    assert not row["x"].is_integer()
    assert type(ConceptTree().fit(rows).impute([rows[0], {"k": "a"}])[1]["n"]) is int


FORMULAS = {
    "sum": lambda t: t.a + t.b + t.c,
    "difference": lambda t: t.a - t.b,
    "product": lambda t: (t.a * t.n).round(2),
    "signed product": lambda t: -t.a * t.change,
    "ratio": lambda t: (t.a / t.b).round(4),
    "end of a short span": lambda t: t.start + t.a,
}


def amounts(rng, formula):
    table = pd.DataFrame(rng.lognormal(4, 0.6, (N, 6)).round(2), columns=list("abcxyz"))
    table = table.assign(n=rng.integers(1, 9, N), start=rng.uniform(0, 1e6, N).round(2))
    table["change"] = rng.normal(0, 5, N)
    return table.assign(result=FORMULAS[formula](table))


@pytest.mark.parametrize("formula", FORMULAS)
def test_fills_follow_a_formula_despite_typos_and_other_holes(rng, formula):
    truth = amounts(rng, formula)
    is_hidden = rng.random(truth.shape) < 0.08
    is_hidden[:6] = False
    table = truth.mask(is_hidden)
    table.loc[:2, "result"] *= 1000
    table.loc[3:5, "a"] *= 100
    result = filled(table)[6:]
    is_alone = is_hidden[6:].sum(axis=1) == 1
    for name in ("a", "result"):
        assert result[name][is_alone].values == pytest.approx(truth[name][6:][is_alone], rel=0.01)
    # Where several cells were lost, they agree with each other.
    assert result.result.values == pytest.approx(FORMULAS[formula](result), rel=0.01, abs=0.1)
    assert (result.n % 1 == 0).all()
    assert (result[list("abc")] > 0).all(axis=None)


def test_one_formula_feeds_another(rng):
    table = amounts(rng, "product")
    table["total"] = table.result + table.b
    rows = table[:20].assign(a=np.nan, result=np.nan)
    assert ConceptTree().fit(table).impute(rows).a.values == pytest.approx(table.a[:20], rel=0.01)


def test_fills_along_a_chain_of_formulas_stay_in_range(rng):
    table = pd.DataFrame(rng.uniform([2, 1, 0, 0], [80, 9, 12, 5], (N, 4)), columns=list("pqst"))
    table["goods"] = table.p * table.q
    table["net"] = table.goods + table.s
    table["total"] = table.net + table.t
    rows = table[:60].assign(q=np.nan, t=np.nan, goods=np.nan, net=np.nan)
    filled = ConceptTree().fit(table).impute(rows)
    assert filled.t.between(-1e-6, 5 + 1e-6).all()
    assert filled.total.values == pytest.approx(filled.p * filled.q + filled.s + filled.t)


def test_a_word_among_numbers_explains_a_blank(rng):
    has_none = np.arange(N) % 3 == 0
    table = pd.DataFrame(
        {
            "loan": np.where(has_none, "none", rng.uniform(1, 90, N).round(1).astype(str)),
            "rate": np.where(has_none, np.nan, rng.normal(5, 1, N)),
            "age": rng.normal(40, 9, N),
        }
    )
    table.loc[1, "rate"] = np.nan
    tree = ConceptTree().fit(table)
    assert [(holes.reason, len(holes.rows)) for holes in tree.explain_holes(table)] == [
        ("loan is none", has_none.sum()),
        ("lost", 1),
    ]
    assert (tree.impute(table).rate.isna() == has_none).all()


def test_a_part_that_is_often_nought_is_filled_with_exactly_that(rng):
    table = amounts(rng, "sum")
    table["c"] = table.c.where(table.index >= 300, 0)
    table["result"] = (table.a + table.b + table.c).round(2)
    assert (ConceptTree().fit(table).impute(table[:20].assign(c=np.nan)).c == 0).all()


def test_a_formula_must_hold_for_repeated_rows_too():
    rows = [{"married": 1, "years": n / 7} for n in range(1, 100)]
    rows += [{"married": 0, "years": 0.0}] * 100
    assert ConceptTree().fit(rows).impute([{"years": 0.0}])[0]["married"] == 0


def test_a_strong_correlation_is_no_formula(rng):
    table = amounts(rng, "sum")
    table["result"] *= rng.normal(1, 0.04, N)
    (row,) = ConceptTree().fit(table).impute([dict.fromkeys("abc", 1e4)])
    assert row["result"] <= table.result.max()


def test_a_question_that_a_few_of_a_group_answer_is_still_skipped(rng):
    table = people(rng)
    is_retired = table.status == 2
    table["answer"] = table.answer.mask(np.arange(N) % 12 < np.where(is_retired, 11, 1))
    assert filled(table).answer.isna().equals(table.answer.isna() & is_retired)


def test_what_is_recorded_only_when_it_happens_is_never_filled(rng):
    wind = rng.poisson(9, 2 * N)
    has_gust = rng.random(2 * N) < 1 / (1 + np.exp((13 - wind) / 1.5))
    table = pd.DataFrame({"wind": wind * 1.15078, "gust": np.where(has_gust, wind + 8, np.nan)})
    (holes,) = ConceptTree().fit(table).explain_holes(table)
    assert not holes.is_lost
    assert re.fullmatch(r"seldom given, .* where wind is at most \d+\.\d\d?", holes.reason)


def test_words_and_bounds_compete_with_figures(rng):
    depth = rng.uniform(0, 100, N).round(1)
    figures = (depth * 3).round().astype(int).astype(str)
    truth = pd.DataFrame({"depth": depth, "iron": np.where(depth < 70, "ND", figures)})
    truth["zinc"] = np.where(depth < 60, "<180", figures)
    table = truth.assign(iron=truth.iron[60:], zinc=truth.zinc[:-60])
    tree = ConceptTree(numeric=["iron", "zinc"]).fit(table)
    result = tree.impute(table)
    assert ((result.iron == "ND") == (depth < 70))[abs(depth - 70) > 3].all()
    assert ((result.zinc == "<180") == (depth < 60))[abs(depth - 60) > 3].all()
    assert tree.impute([{"depth": 5}]) == [{"depth": 5, "iron": "ND", "zinc": "≤180"}]


@pytest.mark.parametrize("usual", [0, 40])
def test_a_column_of_mostly_one_number_gets_it_unless_another_is_likelier(rng, usual):
    table = people(rng)[["age", "answer", "status"]]
    is_other = rng.random(N) < np.where(table.status == 4, 0.95, 0.08)
    table["n"] = np.where(is_other, rng.choice([10, 20, 20, 20], N), usual)
    result = ConceptTree().fit(table[100:]).impute(table[:100].assign(n=np.nan))
    assert result.n.isin([10, 20, usual]).all()
    assert (result.n[result.status < 4] == usual).mean() > 0.95
    assert (result.n[result.status == 4] != usual).mean() > 0.9


def test_a_total_of_the_answered_items_says_nothing_of_the_others(rng):
    items = pd.DataFrame(rng.choice([-1, 0, 1], (N, 5), p=[0.1, 0.1, 0.8]), columns=list("abcde"))
    table = items.mask(rng.random(items.shape) < 0.06)
    result = filled(table.assign(total=table.sum(axis=1)))[list("abcde")]
    assert (result.values[table.isna()] == 1).mean() > 0.9
    result = filled(table.assign(total=items.sum(axis=1)))[list("abcde")]
    assert (result == items)[table.isna().sum(axis=1) == 1].all(axis=None)


def test_a_blank_that_a_sum_counts_as_nought_is_left_unless_the_sum_misses_it(rng):
    truth = pd.DataFrame(rng.uniform([20, 1, 1], [900, 9, 15], (N, 3)).round(2))
    truth.columns = ["amount", "fee", "discount"]
    truth[["fee", "discount"]] *= rng.random((N, 2)) < [0.4, 0.5]
    truth["total"] = (truth.amount + truth.fee - truth.discount).round(2)
    ledger = truth.mask(truth == 0)
    table = ledger.copy()
    for place, name in enumerate(table):
        table.loc[table.index % 40 == place, name] = np.nan
    tree = ConceptTree().fit(table)
    result = tree.impute(table)
    assert result.fee[ledger.fee.isna()].isna().all()
    assert result.discount[ledger.discount.isna()].isna().all()
    assert result.values == pytest.approx(ledger.values, abs=0.011, nan_ok=True)
    reasons = {holes.reason for holes in tree.explain_holes(table) if holes.column == "fee"}
    assert reasons == {"counts as 0 in a sum", "lost"}


@pytest.mark.parametrize("heading", ["state", "unit"])
def test_a_code_is_filled_with_that_of_similar_rows_and_not_with_their_mean(rng, heading):
    codes = np.arange(N) % 40
    traits = rng.normal(size=(40, 4))[codes] + rng.normal(0, 0.15, (N, 4))
    truth = pd.DataFrame(traits).add_prefix("x").assign(**{heading: codes + 1})
    table = truth.assign(**{heading: truth[heading][60:]})
    assert (filled(table)[heading] == truth[heading])[:60].mean() > 0.9


def test_a_minority_that_is_always_at_nought_is_filled_with_it(rng):
    table = people(rng)[["age", "answer", "status"]]
    table["n"] = np.where(table.status == 1, 0, rng.lognormal(3, 0.5, N).round(1))
    result = ConceptTree().fit(table[100:]).impute(table[:100].assign(n=np.nan))
    assert ((result.n == 0) == (result.status == 1)).all()


@pytest.mark.parametrize("dtype", [int, bool])
def test_one_hot_columns_get_a_single_one(rng, dtype):
    flags = pd.get_dummies(rng.choice(list("abcd"), N), dtype=dtype)
    table = flags.mask(rng.random(flags.shape) < 0.15).assign(age=rng.normal(40, 9, N))
    assert (filled(table)[list("abcd")].sum(axis=1) == 1).all()


def test_fills_are_no_more_precise_than_their_columns(rng):
    size = rng.uniform(0, 30, N)
    minutes = (size * 40).astype(int)
    truth = pd.DataFrame(
        {
            "speed": size.round() * 1.15078,
            "price": rng.uniform(1, 90, N).round(2),
            "time": [f"{n // 60}h {n % 60:02}m" if n > 59 else f"{n}m" for n in minutes],
        }
    )
    result = filled(truth.mask(rng.random(truth.shape) < 0.1).assign(z=size**2 + rng.random(N)))
    assert np.allclose(result.speed / 1.15078, (result.speed / 1.15078).round())
    assert result.price.equals(result.price.round(2))
    assert not result.time.str.contains("s").any()


def test_the_command_says_when_it_used_a_formula(rng, tmp_path, capsys):
    table = amounts(rng, "sum").round(2)
    table.assign(result=table.result[7:]).to_csv(tmp_path / "t.csv", index=False)
    assert main(["impute", str(tmp_path / "t.csv"), "--out", str(tmp_path / "o.csv")]) == 0
    assert "by a formula from other columns: 7 in result." in capsys.readouterr().out


def test_a_short_scale_is_not_filled_with_an_answer_that_hardly_anyone_gives():
    draw = np.random.default_rng(0)
    age = draw.normal(45, 12, 900).round()
    ends = np.where((age > 45) == (draw.random(900) < 0.75), 5, 1)
    ends[::15] = draw.integers(2, 5, 60)
    graded = (age / 12 + draw.normal(0, 0.4, 900)).round()
    table = pd.DataFrame({"age": age, "x": draw.normal(size=900), "ends": ends, "graded": graded})
    holed = table.astype(float)
    holed.loc[:99, "ends"] = None
    holed.loc[100:199, "graded"] = None
    filled = ConceptTree().fit(holed).impute(holed)
    assert (filled.ends == np.where(age > 45, 5, 1))[:100].mean() > 0.75
    assert (filled.graded == (age / 12).round())[100:200].mean() > 0.85
