"""Trying a row in the page gives what the tree and the groups give in Python."""

import datetime as dt
import random
from functools import partial

import pandas as pd
import pytest
from support import kinds_of_column

from cobweb import ConceptTree, datasets, export
from cobweb.export import page_columns, page_data

FILL_IN = """row => {
  for (const field of document.querySelectorAll("#fields label")) {
    const input = field.querySelector("input, select");
    input.value = row[field.querySelector("bdi").textContent] ?? "";
    if (input.selectedIndex < 0) input.value = "(something else)";
  }
  document.querySelector("#fields").dispatchEvent(new Event("input"));
  return [...document.querySelectorAll("#route li")].map(
    step => [...step.querySelectorAll(".bar-row")].map(
      child => ({ ...child.dataset, isTaken: child.classList.contains("taken") })));
}"""


@pytest.fixture(params=["cut", "arrange"])
def find(request):
    """Groups beside the tree as it was learned, or groups that are its concepts."""
    return getattr(ConceptTree, request.param)


@pytest.fixture
def explore(explore, monkeypatch):
    """Only a page that has every row can follow a path to its leaf. It need not list odd ones."""
    monkeypatch.setattr(page_data, "check_single_rows", lambda *_: None)
    return partial(explore, rows=True)


@pytest.fixture(scope="module")
def arranged():
    """As in the other files, but with a third of the penguins, since these pages have every row."""
    tree = ConceptTree(carry=["class"]).fit(datasets.load("penguins")[::3])
    clustering = tree.arrange(3)
    assert len(tree.root.children) == 2
    return tree, clustering


def assert_same_levels(page, tree, row, depth=None):
    typed = {name: str(value) for name, value in row.items() if value is not None}
    steps = page.evaluate(FILL_IN, typed)
    assignment = tree.classify(row)
    levels = assignment.levels[:depth]
    taken = [int(child["id"]) for step in steps for child in step if child["isTaken"]]
    assert tuple(taken) == assignment.path[1:][:depth]
    assert [tuple(int(child["id"]) for child in step) for step in steps] == [
        level.categories for level in levels
    ]
    for step, level in zip(steps, levels, strict=True):
        chances, joints = ([float(child[key]) for child in step] for key in ("chance", "joint"))
        assert chances == pytest.approx(level.conditional_probabilities, abs=1e-6)
        assert joints == pytest.approx(level.log2_joint_probabilities, rel=1e-6, abs=1e-6)


def mixed_row(rng):
    kind = rng.randrange(3)
    row = {
        "colour": rng.choice(["red", "green", "blue", "grey"][kind : kind + 2]),
        "town": f"town {rng.randrange(90)}",
        "flag": rng.random() < kind / 2,
        "size": rng.choice("SML"[: kind + 1]),
        "kg": 1e6 + rng.gauss(kind, 0.5),
        "tiny": rng.gauss(kind, 1) * 1e-9,
        "day": dt.date(2020, 1, 1) + dt.timedelta(rng.randrange(300 * kind + 50)),
        "time": dt.datetime(1960, 5, 1) + dt.timedelta(seconds=rng.randrange(9000)),
        "label": "abc"[kind],
        "score": kind,
    }
    return {name: value for name, value in row.items() if rng.random() < 0.8} | {"constant": 7}


def test_every_kind_of_column(explore, find):
    rng = random.Random(1)
    tree = ConceptTree(
        acuity=0.4,
        weights={"colour": 2.5, "kg": 0.3},
        ordinal={"size": ["S", "M", "L", "XL"]},
        carry=["label", "score"],
    )
    tree.learn_many([mixed_row(rng) for _ in range(150)])
    page = explore(tree, clustering=find(tree))
    assert set(page.locator("#fields bdi").all_text_contents()) == {*tree.columns} - {
        "label",
        "score",
    }
    unusual = [{"colour": "mauve"}, {"town": "nowhere"}, {"size": "XL"}, {"kg": -1e9}, {}]
    for change in [*unusual, {"constant": 7.01}] * 4:
        assert_same_levels(page, tree, mixed_row(rng) | change)


@pytest.mark.parametrize("name", ["penguins", "vote"])
def test_real_rows_whole_and_in_part(explore, find, name):
    rows = datasets.load(name)[::3]
    tree = ConceptTree(carry=["class"]).fit(rows)
    page = explore(tree, clustering=find(tree))
    for row in rows[::20]:
        assert_same_levels(page, tree, row)
        known = [cell for cell in row.items() if cell[1] is not None]
        assert_same_levels(page, tree, dict(known[:2]))


def test_ties_go_to_the_lower_id(explore):
    tree = ConceptTree()
    tree.learn_many([{"kg": 0.1, "colour": "red"}, {"kg": 0.7, "colour": "blue"}])
    page = explore(tree, clustering=tree.cut(1))
    for row in ({"kg": 0.4}, {"kg": 0.4, "colour": "mauve"}):
        assert tree.classify(row).classification.conditional_probabilities == (0.5, 0.5)
        assert_same_levels(page, tree, row)


def test_a_path_lights_up_until_it_enters_a_folded_part(explore, penguins):
    page = explore(penguins, clustering=penguins.cut(3), max_depth=2)
    row = {"body_mass_g": 5200}
    page.click("[aria-controls=trial]")
    page.get_by_label("body_mass_g", exact=True).fill("5200")
    lit = [int(box.get_attribute("data-id")) for box in page.locator(".box.lit").all()]
    assert tuple(lit) == penguins.classify(row).path[:3]
    assert "After 2 steps it enters a folded part" in page.inner_text("#route")
    assert "ends in a folded box" in page.inner_text("#answer")
    assert page.locator(".folded").count() == sum(len(c.children) for c in penguins.root.children)
    assert_same_levels(page, penguins, row, depth=2)
    page.click("#clear")
    assert page.locator(".box.lit").count() == 0


@pytest.mark.parametrize(("column", "text"), [("kg", "1,5,0"), ("day", "2021-02-30")])
def test_text_that_cannot_be_read_is_pointed_out(explore, column, text):
    page = explore(ConceptTree().fit([{"kg": 2, "day": dt.date(2021, 1, 1)}]))
    assert page.evaluate(FILL_IN, {column: text}) == []
    assert f"“{text}” is left out" in page.text_content("#fields")
    assert f"cannot be read: {column}" in page.text_content("#answer")


def test_listed_values_stay_exact_when_rare_ones_are_left_out(explore, find, monkeypatch):
    monkeypatch.setattr(page_columns, "VALUE_BYTES", 100)
    tree = ConceptTree(keep=["town"])
    tree.learn_many([{"town": f"t{n}", "kg": n % 3} for n in [*range(30), 7, 7, 7]])
    page = explore(tree, clustering=find(tree, 1))
    assert_same_levels(page, tree, {"town": "t7", "kg": 2})
    assert page.locator("#fields .remark").all_text_contents() == ["", ""]
    page.evaluate(FILL_IN, {"town": "t29"})
    assert "approximate" in page.text_content("#fields")


def test_the_answer_stays_in_view_down_a_long_form(explore):
    tree = ConceptTree().fit([{f"q{n}": answer for n in range(60)} for answer in "aaabb"])
    page = explore(tree, clustering=tree.cut(2))
    page.click("[aria-controls=trial]")
    page.locator("#fields select").last.scroll_into_view_if_needed()
    page.locator("#fields select").last.select_option("b")
    assert page.inner_text("#answer h3") == "This row belongs to Group 1"
    panel, answer = (page.locator(part).bounding_box() for part in ("#trial", "#answer"))
    assert max(0, panel["y"] - 1) <= answer["y"] <= 850 - answer["height"]


def test_hints_and_examples_are_real_values_or_called_averages(explore):
    tree = ConceptTree()
    tree.learn_many([{"kg": kg} for kg in (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 7.1, 9.3)])
    page = explore(tree, clustering=tree.cut(1))
    page.click("[aria-controls=trial]")
    page.click("#example")
    assert page.get_attribute("#fields input", "placeholder") == "e.g. 0"
    assert page.input_value("#fields input") == "0"
    page = explore(tree, max_depth=0)
    assert page.get_attribute("#fields input", "placeholder").startswith("average 2.")


def test_skewed_numbers_times_sets_and_text(explore, find):
    labels, samples = kinds_of_column(120)
    table = pd.DataFrame(
        {name: samples[name].cells for name in ("clock", "scale", "listed", "text")}
    )
    table["at"] = samples["hours"].cells.strftime("%Y-%m-%dT%H:%M:%S+05:30")
    table["spend"] = (3.0 ** (2 * labels + table.index % 7 / 5)).where(table.index % 20 > 0, -999)
    tree = ConceptTree().fit(table)
    page = explore(tree, clustering=find(tree))
    rows = table.to_dict("records")
    assert page.locator("#fields bdi").all_text_contents() == list(table)
    assert "median" in page.locator("#distributions").inner_text()
    for row in [
        *rows[:6],
        rows[7] | {"spend": 1e9, "listed": "fee;kayak"},
        {"text": "A late fee"},
        rows[20],
    ]:
        assert_same_levels(page, tree, row)


# Drawing the tree takes most of the time, so only the last row draws more than its answer.
GROUPS_OF = f"""rows => rows.map((row, at) => {{
  const all = [...watchers];
  const needed = all.filter(w => w.keys.join() === "typed" && w.draw !== drawRoute);
  if (at < rows.length - 1) watchers.splice(0, all.length, ...needed);
  ({FILL_IN})(row);
  watchers.splice(0, watchers.length, ...all);
  const ranking = state.trial.named[0].map(({{ group, chance }}) => [group.number, chance]);
  const deepest = [...document.querySelectorAll("#answer .subgroup")].at(-1);
  return [ranking, deepest?.textContent.split(":")[0] ?? String(ranking[0][0])];
}})"""


def assert_same_groups(page, clustering, rows, typed=None):
    typed = typed or [{k: str(v) for k, v in row.items() if v is not None} for row in rows]
    found, labels = zip(*page.evaluate(GROUPS_OF, typed), strict=True)
    assert list(labels) == clustering.predict_subgroup(rows, None).tolist()
    assert [ranking[0][0] for ranking in found] == clustering.predict(rows).tolist()
    chances = [[chance for _, chance in sorted(ranking)] for ranking in found]
    assert chances == pytest.approx(clustering.predict_proba(rows), abs=1e-6)
    assert page.inner_text("#answer h3").endswith(f" to Group {found[-1][0][0]}")


def survey(rng):
    """Correlated, skewed and wild numbers, zeros, and a section that some rows skip."""
    kind = rng.randrange(3)
    size = rng.gauss(0, 1)
    row = mixed_row(rng) | {
        "a": round(4 * kind + size + rng.gauss(0, 0.3), 3),
        "b": round(2 * size + rng.gauss(0, 0.3), 3)
        if rng.random() > 0.02
        else round(9e5 + size, 3),
        "spend": round(3 ** rng.gauss(kind, 1), 2) * (rng.random() < 0.6),
    }
    return row | ({f"q{n}": rng.choice("yn") for n in range(3)} if kind else {})


@pytest.mark.parametrize("cap", [None, 60])
def test_the_group_is_the_one_that_predict_gives_for_any_cells(explore, find, cap):
    rng = random.Random(0)
    rows = [survey(rng) for _ in range(250)]
    tree = ConceptTree(carry=["label", "score"], max_concepts=cap).fit(rows)
    clustering = find(tree, 5)
    assert any(group.subgroups for group in clustering) == (find is ConceptTree.arrange and not cap)
    assert len(clustering._predictor.mixture.rates) == 1
    assert len(clustering._predictor.mixture.components.loadings) > 0
    page = explore(tree, clustering=clustering)
    page.click("[aria-controls=trial]")
    pairs = [{"a": row["a"]} | dict([rng.choice(list(row.items()))]) for row in rows[:60]]
    unusual = [rows[0] | change for change in ({"a": 1e6}, {"b": -4e7}, {"town": "nowhere"})]
    assert_same_groups(page, clustering, [*rows[:60], *pairs, *unusual])
    for row in [*rows[:5], *pairs[:5], *unusual]:
        assert_same_levels(page, tree, row)


def test_codes_circles_and_later_years(explore):
    rng = random.Random(0)
    rows = [
        {
            "wind": round(rng.gauss(120 * (n % 3), 15)) % 360,
            "answer": rng.choice([98, 99]) if rng.random() < 0.15 else n % 3 + rng.randint(1, 3),
            "year": round(2025 + rng.random() / 12 - (n < 4) * rng.uniform(1, 3), 3),
        }
        for n in range(240)
    ]
    tree = ConceptTree().fit(rows)
    assert list(tree.model.schema.describe().values()) == [
        "numeric, wraps around at 360",
        "numeric, 98 and 99 are codes",
        "numeric, wild values reined in",
    ]
    clustering = tree.cut(4)
    page = explore(tree, clustering=clustering)
    page.click("[aria-controls=trial]")
    changes = [{"wind": -10}, {"wind": 360}, {"answer": 99}, {"answer": 50}, {"year": 2025.5}]
    tried = [*rows[:8], *(rows[9] | change for change in changes)]
    assert_same_groups(page, clustering, tried)
    for row in tried[7:]:
        assert_same_levels(page, tree, row)


def test_tick_boxes_and_one_hot_columns_beside_a_section(explore):
    rng = random.Random(0)
    rows = []
    for kind in [0, 1, 2] * 60:
        plan = rng.choice([kind, rng.randrange(4)])
        row = {"a": round(rng.gauss(2 * kind, 1), 2)}
        row |= {f"plan_{n}": int(plan == n) for n in (1, 2, 3)}
        row |= {f"box{n}": ["x", 1][n % 2] for n in range(4) if rng.random() < 0.2 + 0.2 * kind}
        rows.append(row | ({f"q{n}": rng.choice("abc") for n in range(2)} if kind else {}))
    tree = ConceptTree().fit(rows)
    clustering = tree.cut(3)
    assert len(clustering._predictor.mixture.rates) == 1
    page = explore(tree, clustering=clustering)
    page.click("[aria-controls=trial]")
    assert_same_groups(page, clustering, [*rows[:20], {"a": 1.0}, {"a": 1.0, "box0": "x"}])


def test_a_shared_page_gives_the_same_group_and_subgroup(visit, find):
    rng = random.Random(0)
    rows = [survey(rng) | {"town": rng.choice(["Leeds", "York"])} for _ in range(250)]
    tree = ConceptTree(carry=["label", "score"]).fit([*rows, rows[0] | {"town": "Ulverston"}])
    clustering = find(tree, 3)
    page = visit(export.to_html(tree, clustering=clustering))
    page.click("[aria-controls=trial]")
    typed = [{name: str(value) for name, value in row.items()} for row in rows[:100]]
    labels = [label for _, label in page.evaluate(GROUPS_OF, typed)]
    assert labels == clustering.predict_subgroup(rows[:100], None).tolist()
    taken = [
        child["id"]
        for step in page.evaluate(FILL_IN, typed[0])
        for child in step
        if child["isTaken"]
    ]
    path = tree.classify(rows[0]).path[1:]
    assert len(taken) < len(path)
    assert tuple(map(int, taken)) == path[: len(taken)]


def whole_and_partial_penguins():
    rows = [row for row in datasets.load("penguins")[::15] if row["body_mass_g"]]
    return rows + [{name: row[name]} for row in rows for name in ("body_mass_g", "bill_depth_mm")]


def test_groups_subgroups_and_paths_agree_however_the_groups_were_changed(explore, edited):
    tree, clustering = edited
    page = explore(tree, clustering=clustering)
    page.click("[aria-controls=trial]")
    rows = whole_and_partial_penguins()
    assert_same_groups(page, clustering, rows)
    for row in rows[::4]:
        assert_same_levels(page, tree, row)
        (label,) = clustering.predict_subgroup([row], 3)
        lit = page.locator(".box.lit.named").last.get_attribute("title")
        assert lit.startswith(f"{label}: ")


def test_a_path_follows_the_trees_own_groups_while_the_page_shows_others(explore, arranged):
    tree, _ = arranged
    clustering = tree.cut(5)
    page = explore(tree, clustering=clustering)
    page.click("[aria-controls=trial]")
    rows = whole_and_partial_penguins()
    assert_same_groups(page, clustering, rows)
    for row in rows[::4]:
        assert_same_levels(page, tree, row)


@pytest.mark.parametrize("depth", [0, 1])
def test_a_shallow_page_still_gives_the_subgroup(explore, edited, depth):
    tree, clustering = edited
    page = explore(tree, clustering=clustering, max_depth=depth)
    page.click("[aria-controls=trial]")
    assert_same_groups(page, clustering, whole_and_partial_penguins()[::5])
    assert "ends in a folded box" in page.inner_text("#answer")


def test_the_groups_keep_their_room_when_trying_a_row_would_not_fit(explore, arranged, monkeypatch):
    tree, clustering = arranged
    monkeypatch.setattr(page_data, "predictor_data", lambda *_: "x" * page_data.DATA_BYTES)
    page = explore(tree)
    page.click("[aria-controls=trial]")
    assert "no room for trying a row" in page.inner_text("#trial")
    assert page.locator(".box.named").count() > clustering.k


def test_cells_are_read_as_the_file_spells_them(explore):
    rng = random.Random(0)
    rows = [
        {
            "paid": f"${rng.uniform(900, 2000) * (1 + n % 2):,.2f}",
            "kg": f"{rng.uniform(1, 9):.1f} kg".replace(".", ","),
            "off": f"{rng.randrange(40)}%",
            "day": f"{1 + n % 28:02}/{1 + n % 2 * 6:02}/2024 {rng.randrange(1, 12)}:30 pm",
            "opens": f"{8 + n % 2 * 3}:{rng.randrange(60):02} am",
            "wait": f"{n % 30}:{rng.randrange(60):02}:00",
            "town": f"Town {'abcdefgh'[rng.randrange(8)]}{'ijklmnop'[rng.randrange(8)]}",
        }
        for n in range(150)
    ]
    tree = ConceptTree().fit(rows)
    assert list(tree.kinds.values()) == [*["numeric"] * 3, "date", "clock", "numeric", "nominal"]
    page = explore(tree, clustering=(clustering := tree.cut(3)))
    page.click("[aria-controls=trial]")
    typed = [row | {"town": f" {row['town'].upper()}"} for row in rows[:30]]
    assert_same_groups(page, clustering, rows[:30], typed)
    page.click("#example")
    assert set(page.locator("#fields .remark").all_text_contents()) == {""}


def test_groups_aimed_by_the_hour_and_the_weekday(explore):
    rng = random.Random(0)
    times = [dt.datetime(2024, 1, 1) + dt.timedelta(hours=rng.randrange(2000)) for _ in range(200)]
    rows = [{"at": at, "is_odd": at.weekday() > 4 or not 6 <= at.hour < 22} for at in times]
    tree = ConceptTree(target="is_odd").fit(rows)
    clustering = tree.arrange()
    assert "at hour 22:00 to 05:59" in clustering.outline(1)
    assert "at weekday Saturday to Sunday" in clustering.outline(1)
    page = explore(tree, clustering=clustering)
    for row in rows[:10]:
        assert_same_levels(page, tree, row)


def test_groups_aimed_at_a_target(explore):
    rng = random.Random(2)
    rows = [mixed_row(rng) | {"tags": rng.sample("pqrs", 2)} for _ in range(200)]
    for row in rows:
        is_heavy = row.get("kg", 0) >= 1e6 + 1
        row["label"] = "red" if row.get("colour") == "red" else f"{is_heavy} {'p' in row['tags']}"
        row["tags"] = ";".join(row["tags"])
    tree = ConceptTree(target="label", sets=["tags"], ignore=["time", "town"]).fit(rows)
    clustering = tree.arrange()
    assert all(column in clustering.outline(1) for column in ("colour red", "kg >=", "tags has p"))
    page = explore(tree, clustering=clustering)
    leads = [group.outcomes["label"].text for group in clustering]
    assert page.locator(".group strong + .outcome").all_text_contents() == leads
    for row in [*rows[:12], {"kg": 1e6 + 1, "colour": "mauve"}, {"tags": "p"}]:
        assert_same_levels(page, tree, row)
