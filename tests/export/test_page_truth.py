"""What the page shows agrees with Python, with its address, and with itself."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest
from support import frame, kinds_of_column

from cobweb import ConceptTree, datasets, export
from cobweb.support.text import percent


@pytest.fixture(scope="module")
def soybean():
    tree = ConceptTree(carry=["class"]).fit(datasets.load("soybean"))
    return tree, export.to_html(tree, clustering=tree.cut(19))


def test_the_charts_come_before_the_tree_and_have_a_picture_for_each_kind(explore):
    labels, samples = kinds_of_column(200)
    table = pd.DataFrame(
        {name: samples[name].cells for name in ("clock", "scale", "listed", "hours")}
    )
    table = table.assign(
        noise=np.arange(200) % 7, kg=9.0 * labels + table.index % 3, kind=labels.astype(str)
    )
    tree = ConceptTree(nominal="kind").fit(table)
    page = explore(tree, clustering=(clustering := tree.cut(len(set(labels)))))
    assert (
        page.locator("#charts").bounding_box()["y"] < page.locator("#overview").bounding_box()["y"]
    )
    page.click("#more-charts")
    pictures = {
        chart.locator("figcaption").inner_text(): chart.get_attribute("class").split()[1]
        for chart in page.locator(".chart").all()
    }
    expected = {
        "clock": "strip",
        "scale": "steps",
        "listed": "members",
        "hours hour": "strip",
        "kg": "range",
        "kind": "stack",
    }
    assert {name: pictures[name].removesuffix("-chart") for name in expected} == expected
    assert list(pictures).index("noise") > max(map(list(pictures).index, expected))
    words = page.locator(".chart", has_text="kg").locator(".words").all_inner_texts()
    means = [group.distribution("kg").mean for group in clustering.groups]
    assert [float(each.split()[0]) for each in words[:-1]] == pytest.approx(means, abs=0.051)
    assert f"Stability {clustering.groups[0].stability:.2f}" in page.inner_text(".group")


def test_odd_rows_are_listed_with_what_was_expected(explore):
    table = frame("penguins")
    table.loc[7, "flipper_length_mm"] = 19.5
    tree = ConceptTree().fit(table)
    clustering = tree.arrange(3)
    group = f"Group {clustering.predict(table)[7]}"
    told = [group, "flipper_length_mm", "lower than the rest of the row suggests"]
    for given, place in ((table, "row 7"), (None, "Box")):
        cells = explore(tree, table=given, rows=True).locator("#odd td").all_inner_texts()
        assert (cells[0][: len(place)], *cells[1:5]) == (place, *told, "19.5")
        assert 180 <= float(cells[5].removeprefix("about ")) <= 205
    cells = explore(tree, table=table).locator("#odd tr").nth(1).locator("td").all_inner_texts()
    assert cells == ["row 7", *told]
    assert explore(tree).locator("#odd").count() == 0


def test_the_address_keeps_the_choices_through_reload_and_back(visit, soybean):
    def shown():
        controls = [page.input_value(part) for part in ("#colour-by", "#query")]
        picked = page.locator(".group[aria-pressed=true] .size").all_text_contents()
        parts = [
            page.text_content(part) for part in ("#subject", "#legend", "#matches", "#breadcrumb")
        ]
        return controls, picked, parts

    page = visit(soybean[1])
    page.locator(".group").nth(16).click()
    page.select_option("#colour-by", "class")
    earlier = shown()
    page.locator(".box:not(.dim)").first.click()
    assert shown()[1] == earlier[1] != []
    page.click("[aria-controls=search]")
    page.locator("#query").press_sequentially("rot")
    later = shown()
    address = "#" + page.evaluate("location.hash").lstrip("#")
    page.evaluate("history.go(-2)")
    page.wait_for_selector("#matches > .hint:only-child", state="attached")
    assert shown() == earlier
    page = visit(soybean[1], address=address)
    assert shown() == later
    page.reload()
    assert shown() == later
    assert visit(soybean[1], address="#zoom=x&group=99&colour=?").locator(".box").count() > 3


def test_a_picked_group_lights_only_its_own_boxes(visit, soybean):
    page = visit(soybean[1])
    page.locator(".group").nth(0).click()
    shares = page.evaluate(
        """[...boxOf].map(([concept, box]) =>
          [shareInGroup(concept, groups[0]), concept.count, box.classList.contains("dim")])"""
    )
    size = page.evaluate("groups[0].count")
    assert all(
        is_dim == (share < 0.5 and share * rows <= size / 2) for share, rows, is_dim in shares
    )
    assert any(share > 0 and is_dim for share, _, is_dim in shares)


def test_every_class_has_a_paint_of_its_own_and_none_is_a_groups(visit, soybean):
    paints = """[...document.querySelectorAll("#legend .swatch")]
      .map(each => getComputedStyle(each).background)"""
    page = visit(soybean[1])
    of_groups = page.evaluate(paints)
    page.select_option("#colour-by", "class")
    assert len({*of_groups, *page.evaluate(paints)}) == 19 + 19


def test_a_label_of_a_few_numbers_is_coloured_as_categories(explore):
    table = frame("iris").assign(**{"class": np.repeat([1, 2, 3], 50)})
    page = explore(ConceptTree(carry="class").fit(table))
    page.select_option("#colour-by", "class")
    assert page.inner_text("#legend").split() == ["1", "2", "3"]
    assert "1: 33%, 2: 33%, 3: 33%" in page.locator(".box").first.get_attribute("title")
    page.select_option("#colour-by", table.columns[1])
    assert "or lower" in page.inner_text("#legend")


def test_a_single_row_shows_its_own_values(visit):
    rng = np.random.default_rng(0)
    start = dt.datetime(2024, 1, 1)
    rows = [
        {
            "age": float(rng.integers(80)),
            "year": 2008 + n % 2,
            "at": start + dt.timedelta(hours=41 * n),
        }
        for n in range(150)
    ]
    tree = ConceptTree().fit(rows)
    leaf = tree.learn_one({"age": 0.42, "year": 2007, "at": dt.datetime(2024, 5, 26, 18, 30)}).leaf
    page = visit(export.to_html(tree, rows=True), address=f"#box={leaf}")
    words = set(page.locator(".range-row > span:first-child:not(.note)").all_inner_texts())
    assert words == {"0.42", "2007", "2024-05-26 18:30"}
    assert "year 2007," in tree[leaf].describe()
    for query, first in [
        ("lowest year", "2007"),
        ("age 0.4", "0.42"),
        ("at 26 May 2024 19:00", "2024-05-26 18:30"),
    ]:
        page.evaluate("query => update({ query, tab: 'search' })", query)
        assert page.locator("#matches .bar-row > span > bdi").first.inner_text() == first


def test_shares_are_rounded_as_python_rounds_them(explore, penguins):
    shares = [n / 400 for n in range(401)]
    assert explore(penguins).evaluate("s => s.map(percent)", shares) == list(map(percent, shares))


def test_a_fact_runs_left_to_right_around_a_hebrew_name(explore):
    tree = ConceptTree().fit([{"גיל הלקוח": n % 2 * 40 + n % 5} for n in range(40)])
    fact = explore(tree, clustering=tree.cut(2)).locator(".group .note bdi[dir=ltr]").first
    name = fact.locator("bdi")
    assert name.inner_text() == "גיל הלקוח"
    assert name.bounding_box()["x"] == pytest.approx(fact.bounding_box()["x"], abs=1)


def test_on_a_phone_a_tap_brings_the_details_into_view(visit, soybean):
    tree, _ = soybean
    html = export.to_html(tree, clustering=tree.cut(19), rows=True)
    deepest = max(map(tree.__getitem__, tree.graph), key=lambda concept: len(concept.path))
    page = visit(html, 390, f"#zoom={deepest.parent.id}")
    assert page.locator("#breadcrumb").bounding_box()["height"] < 30
    for target, view in ((".box >> nth=-1", "#subject"), (".group >> nth=0", "#charts-title")):
        page.click(target)
        assert 0 <= page.locator(view).bounding_box()["y"] < 500


def test_the_keyboards_box_stays_in_view(visit, soybean):
    page = visit(soybean[1])
    page.evaluate("focusBox(root)")
    for key in ("ArrowRight", *["ArrowDown"] * 4):
        page.keyboard.press(key)
    box = page.locator(":focus").bounding_box()
    assert -1 <= box["y"] <= box["y"] + box["height"] <= 851


LEAST_CONTRAST = """dark => {
  const sheet = [...document.styleSheets[0].cssRules];
  const theme = [sheet[0], ...(dark ? sheet[1].cssRules : [])].map(rule => rule.style);
  const named = name => theme.map(s => s.getPropertyValue(`--${name}`)).findLast(Boolean).trim();
  const rgb = name => named(name).match(/\\w\\w/g).map(hex => parseInt(hex, 16) / 255);
  const linear = c => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4);
  const light = ([r, g, b]) => 0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b) + 0.05;
  const ratio = (a, b) => Math.max(light(a) / light(b), light(b) / light(a));
  const hues = [0, 1, 2, 3, 4, 5, 6].flatMap(n => [`hue-${n}`, `value-${n}`]);
  const washes = [...hues, "low", "high", "grey-2"].map(hue =>
    rgb(hue).map((c, at) => c * named("tint") + rgb("well")[at] * (1 - named("tint"))));
  const plain = ["page", "card", "well"].map(rgb);
  return Math.min(
    ...["ink", "faint"].flatMap(text => [...plain, ...washes].map(back => ratio(rgb(text), back))),
    ...["accent", "wrong"].flatMap(text => plain.map(back => ratio(rgb(text), back))));
}"""


@pytest.mark.parametrize("dark", [False, True])
def test_text_has_enough_contrast_on_every_background(visit, soybean, dark):
    assert visit(soybean[1]).evaluate(LEAST_CONTRAST, dark) >= 4.5


@pytest.mark.parametrize("n_blank", [0, 30])
def test_cells_that_are_left_out_for_privacy_do_not_pass_for_blanks(explore, n_blank):
    bonuses = [73519, 41200, 52008] + [None] * n_blank + [0] * (297 - n_blank)
    rows = [
        {"plan": "ab"[n // 150], "tier": "xy"[n // 150], "bonus": bonus}
        for n, bonus in enumerate(bonuses)
    ]
    rows += [{"plan": "c", "tier": "z", "bonus": 0}] * 2
    tree = ConceptTree(carry=["bonus"]).fit(rows)
    page = explore(tree, clustering=tree.cut(3))
    blanks = page.locator(".distribution .bar-row", has_text="(blank)")
    assert blanks.locator(".figure").all_inner_texts() == (["10%"] if n_blank else [])
    all_rows = page.locator(".chart", has_text="tier").locator(".stack").last
    widths = all_rows.evaluate("bar => [...bar.children].map(c => parseFloat(c.style.width))")
    assert sum(widths) == pytest.approx(100)
