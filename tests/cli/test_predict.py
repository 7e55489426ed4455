import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from cobweb import ConceptTree
from cobweb.learning.cross_validation import auc_and_lift


def test_predict_guesses_a_category_from_the_other_rows_and_scores_itself(cobweb):
    table = pd.read_csv("penguins.csv")
    table.loc[:9, "class"] = None
    table.loc[20, "class"] = "Gentoo"
    table.to_csv("t.csv", index=False)
    said = cobweb("predict t.csv --column class --out o.csv").out
    own, baseline = map(float, re.findall(r"(\d+\.\d)%", said))
    assert (own > 96, baseline, "334 rows" in said) == (True, pytest.approx(42, abs=2), True)
    written = pd.read_csv("o.csv")
    pd.testing.assert_frame_equal(written[table.columns], pd.read_csv("t.csv"))
    assert set(written.class_guess[[*range(10), 20]]) == {"Adelie"}
    assert written.class_guess_probability.median() > 0.9


def test_predict_gives_a_number_an_interval_from_a_saved_model(cobweb):
    table = pd.read_csv("penguins.csv").dropna()
    table[::2].to_csv("old.csv", index=False)
    table[1::2].drop(columns="body_mass_g").to_csv("new.csv", index=False)
    cobweb("learn old.csv --target body_mass_g --model m")
    assert "Cross" not in cobweb("predict new.csv --model m --out o.csv").out
    low, guess, high = (
        pd.read_csv("o.csv")[f"body_mass_g_{end}"] for end in ("low", "guess", "high")
    )
    truth = table.body_mass_g[1::2].to_numpy()
    assert ((low <= guess) & (guess <= high)).all()
    assert (guess - truth).std() < 0.6 * truth.std()


def test_predict_counts_a_surveys_rows_and_not_their_weights(cobweb):
    table = pd.read_csv("penguins.csv")
    table["w"] = np.random.default_rng(0).uniform(500, 3000, len(table))
    table.to_csv("t.csv", index=False)
    said = cobweb("predict t.csv --column class --row-weight w --out o.csv").out
    assert re.findall(r"([\d,]+) rows", said) == ["344", "344"]


def test_predict_needs_a_column_that_has_values(refusal):
    assert "--column" in refusal("predict penguins.csv --out o.csv")
    assert "'island'" in refusal("predict penguins.csv --column iland --out o.csv")
    pd.read_csv("penguins.csv").assign(y=None).to_csv("t.csv", index=False)
    assert "is empty" in refusal("predict t.csv --column y --out o.csv")


def test_odd_names_the_line_the_cell_and_what_was_expected(cobweb):
    table = pd.read_csv("penguins.csv")
    table.loc[200, "body_mass_g"] /= 100
    table.to_csv("t.csv", index=False)
    lines = cobweb("odd t.csv -n 3").out.splitlines()
    assert len(lines) == 3
    assert re.fullmatch(
        r"line 202: body_mass_g \d\d, expected about [45],\d00 \(.* bits\)", lines[0]
    )
    assert cobweb("odd t.csv --json").json[0]["row"] == 202


def test_an_unreadable_cell_is_the_oddest(cobweb):
    lines = [f"{n},{2 * n + n % 3}.5,2024-03-{1 + n % 28:02}" for n in [*range(100, 200, 2)] * 4]
    lines[5] = "110,22o,2024-03-27"
    lines[9] = "118,237,2024-03-O7"
    Path("t.csv").write_text("\n".join(["size,weight,day", *lines]))
    first, second = cobweb("odd t.csv -n 2").out.splitlines()
    assert first.startswith("line 7: weight 22o, expected about 22")
    assert second.startswith("line 11: day 2024-03-O7, expected 2024-03-")
    assert cobweb("odd t.csv -n 1 --json").json[0]["bits"] is None
    table = pd.read_csv("t.csv")
    odd, _ = ConceptTree().fit(table[10:]).odd_rows(table, n=2)
    assert (odd[:3], odd.bits) == ((5, "weight", "22o"), float("inf"))


def test_copies_of_rows_do_not_raise_the_score(cobweb):
    draw = np.random.default_rng(0)
    table = pd.DataFrame(draw.normal(size=(400, 3)), columns=list("abc"))
    table["coin"] = draw.choice(["heads", "tails"], 400)
    pd.concat([table, table]).to_csv("t.csv", index=False)
    said = cobweb("predict t.csv --column coin --out o.csv").out
    written = pd.read_csv("o.csv")
    assert float(re.search(r"([0-9.]+)% right", said)[1]) < 60
    assert (written.coin == written.coin_guess).mean() < 0.6


def visits(key, labels, patients=60):
    """Five visits of each patient, whose outcome is one toss of a coin."""
    draw = np.random.default_rng(0)
    people = pd.DataFrame(
        draw.normal([60, 170, 75], 10, (patients, 3)).round(), columns=list("ahw")
    )
    people.insert(0, key, labels)
    people["relapsed"] = draw.choice(["no", "yes"], patients)
    table = people.loc[people.index.repeat(5)]
    return table.assign(w=(table.w + draw.normal(0, 0.5, len(table))).round(1))


@pytest.mark.parametrize(
    ("key", "labels", "option"),
    [
        ("patient_id", [f"P{n}" for n in range(60)], ""),
        ("koehenkilö", [f"K{n}" for n in range(60)], ""),
        ("unit", range(1, 61), ""),
        ("dossier", np.random.default_rng(0).integers(10**6, size=60), ""),
        ("who", [f"K{n}" for n in range(60)], "--ignore who"),
    ],
)
def test_the_rows_of_a_key_share_a_fold(cobweb, key, labels, option):
    visits(key, labels).to_csv("t.csv", index=False)
    said = cobweb(f"predict t.csv --column relapsed --out o.csv {option}").out
    assert float(re.search(r"([0-9.]+)% right", said)[1]) < 70
    assert f"same {key} were kept together" in said
    assert f"Nothing is predicted from {key} itself" in said
    assert "matters" not in said


def test_a_key_has_no_say_unless_it_is_kept(cobweb):
    table = visits("unit", range(1, 61))
    table["relapsed"] = np.where(table.unit > 30, "yes", "no")
    table.to_csv("t.csv", index=False)
    result = cobweb("predict t.csv --column relapsed --out o.csv")
    assert "unit, because" in result.err
    assert result.out == cobweb("predict t.csv --column relapsed --out p.csv --ignore unit").out
    assert Path("o.csv").read_text() == Path("p.csv").read_text()
    said = cobweb("predict t.csv --column relapsed --out o.csv --keep unit").out
    assert "matters most: unit" in said
    assert "same unit were kept together" in said


def test_an_amount_that_marks_its_rows_keeps_its_say(cobweb):
    draw = np.random.default_rng(1)
    table = visits("price", draw.choice(900, 60, replace=False) + 100)
    table["sold"] = 200 - table.price / 10 + draw.normal(0, 3, len(table))
    table.to_csv("t.csv", index=False)
    said = cobweb("predict t.csv --column sold --out o.csv").out
    assert "same price were kept together" in said
    assert float(re.search(r"R² ([0-9.]+)\. The", said)[1]) > 0.9


def test_guesses_of_a_skewed_amount_add_up_to_its_total(cobweb):
    draw = np.random.default_rng(0)
    table = pd.DataFrame({"x": draw.normal(size=400), "cost": draw.lognormal(3, 1.2, 400)})
    table.to_csv("t.csv", index=False)
    cobweb("predict t.csv --column cost --out o.csv")
    assert pd.read_csv("o.csv").cost_guess.sum() == pytest.approx(table.cost.sum(), rel=0.1)


def test_categories_and_amounts_are_no_keys(cobweb):
    draw = np.random.default_rng(0)
    town = draw.integers(26, size=400)
    age = draw.integers(18, 70, 400)
    table = pd.DataFrame({"town": [f"{chr(65 + n)}ville" for n in town], "north": town % 3 == 0})
    table = table.assign(age=age, square=age**2, is_old=age > 50, coast=town % 2)
    table.to_csv("t.csv", index=False)
    said = cobweb("predict t.csv --column coast --out o.csv").out
    assert float(re.search(r"([0-9.]+)% right", said)[1]) > 90
    assert "together" not in said


def test_copies_with_no_measurement_share_a_fold(cobweb):
    table = pd.DataFrame(np.random.default_rng(0).choice(list("abc"), (150, 12))).add_prefix("q")
    pd.concat([table] * 3).to_csv("t.csv", index=False)
    said = cobweb("predict t.csv --column q0 --out o.csv").out
    assert float(re.search(r"([0-9.]+)% right", said)[1]) < 50


def test_each_class_has_a_probability_to_sort_by(cobweb):
    draw = np.random.default_rng(0)
    x = draw.normal(size=400)
    churn = np.where(x + draw.normal(0, 0.3, 400) > 0.8, "left", "stayed")
    pd.DataFrame({"x": x, "churn": churn}).to_csv("t.csv", index=False)
    said = cobweb("predict t.csv --column churn --out o.csv").out
    written = pd.read_csv("o.csv")
    both = written[["churn_probability_left", "churn_probability_stayed"]]
    assert np.allclose(both.sum(axis=1), 1, atol=1e-3)
    assert (both.max(axis=1) == written.churn_guess_probability).all()
    assert (written.nlargest(40, "churn_probability_left").churn == "left").mean() > 0.9
    auc, lift = re.search(r"of left: AUC (\S+), and a lift of (\S+)", said).groups()
    assert float(auc) > 0.93
    assert float(lift) == pytest.approx(1 / np.mean(churn == "left"), rel=0.15)


def test_very_many_classes_get_no_column_each(cobweb):
    x = np.arange(240)
    pd.DataFrame({"x": x + 0.5, "y": [f"c{n}" for n in x // 4]}).to_csv("t.csv", index=False)
    assert "over 50 values" in cobweb("predict t.csv --column y --out o.csv").err
    assert list(pd.read_csv("o.csv")) == ["x", "y", "y_guess", "y_guess_probability"]


def test_auc_and_lift_are_those_of_every_order_of_the_ties():
    draw = np.random.default_rng(0)
    scores = draw.integers(4, size=200).astype(float)
    is_positive = draw.random(200) < scores / 4
    gaps = scores[is_positive, None] - scores[~is_positive]
    auc = np.mean(gaps > 0) + np.mean(gaps == 0) / 2
    lift = is_positive[scores == 3].mean() / is_positive.mean()
    assert auc_and_lift(is_positive, scores) == pytest.approx((auc, lift))


@pytest.mark.parametrize("line", ["predict t.csv --out o.csv --column", "cluster t.csv --target"])
def test_a_column_that_settles_the_target_is_named(cobweb, line):
    table = pd.read_csv("penguins.csv")
    table.assign(ringed=table.sex.map({"male": 0, "female": 1})).to_csv("t.csv", index=False)
    said = " ".join(cobweb(f"{line} sex").err.split())
    assert re.findall(r"column '(\w+)' alone settles 'sex'.*?--ignore", said) == ["ringed"]
    assert "settles" not in cobweb(f"{line} sex --ignore ringed").err
