import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from cobweb import ConceptTree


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
    assert written.class_probability.median() > 0.9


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
