"""The charts and colours of a table that has every kind of column."""

import re

import numpy as np
import pandas as pd
import pytest

from cobweb import ConceptTree, export

STEM = "Thinking about your most recent stay with us, please rate how much you agree: "
TOPICS = ["parcel courier late lost", "refund card charged invoice", "login reset code locked"]


def shop(n=360):
    """Three kinds of customer, of which the first has two parts."""
    rng = np.random.default_rng(0)
    kind = np.arange(n) % 3
    is_part = (kind == 0) & (np.arange(n) % 2 == 0)
    spend = rng.lognormal(np.log([18, 245, 2800])[kind], 0.3)
    hours = (np.array([8, 14, 23.5])[kind] + rng.normal(0, 1, n)) % 24
    is_told = (kind < 2) | (np.arange(n) % 9 == 2)
    levels = np.array(["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"])
    rating = np.where(rng.random(n) < 0.2 * kind, 99, kind + rng.integers(1, 4, n))
    return pd.DataFrame(
        {
            "spend": [f"${each:,.2f}" for each in spend],
            "discount": [f"{each}%" for each in 10 * kind + rng.integers(1, 6, n)],
            "student": (kind == 0).astype(int),
            "owner": np.where(is_told, kind > 0, np.nan),
            "size": np.array(["XS", "S", "M", "L"])[kind + rng.integers(2, size=n)],
            "at": [f"{int(hour):02}:{int(hour % 1 * 60):02}" for hour in hours],
            "tags": [";".join(rng.permutation(TOPICS[each].split())[:2]) for each in kind],
            "wind": (rng.normal(120 * kind, 15) % 360).round(),
            "rating": rating,
            "delay": np.where((kind > 0) & (np.arange(n) % 4 > 0), rng.lognormal(2, 1, n), 0),
            "plan": np.where(is_part, "family", "single"),
            "seats": 9 * is_part + rng.normal(5, 0.5, n).round(1),
            f"{STEM}the room was clean": levels[kind + rng.integers(3, size=n)],
            f"{STEM}the staff were kind": levels[4 - kind - rng.integers(3, size=n)],
            "segment": kind + 1,
        }
    )


@pytest.fixture(scope="module")
def shop_html():
    tree = ConceptTree(carry="segment").fit(shop())
    clustering = tree.arrange(3)
    by_spend = sorted(clustering, key=lambda group: group.centre["spend"])
    names = {
        group.number: name for group, name in zip(by_spend, ["Low", "Mid", "Top"], strict=True)
    }
    return export.to_html(tree, clustering=clustering.rename(names), max_depth=3)


CHARTS = """() => Object.fromEntries([...document.querySelectorAll(".chart")].map(chart => [
  chart.firstChild.textContent,
  Object.fromEntries([...chart.querySelectorAll(".chart-line")].map(line => [
    line.firstChild.textContent,
    {
      words: [...line.querySelectorAll(".words")].map(each => each.textContent).join(", "),
      widths: [...line.querySelectorAll(".paint:not(.swatch)")].map(c => parseFloat(c.style.width)),
    },
  ])),
]))"""


def all_charts(page):
    page.evaluate("showsAllCharts = true, drawCharts()")
    return page.evaluate(CHARTS)


def test_each_chart_tells_the_truth_under_the_users_names(visit, shop_html):
    page = visit(shop_html)
    charts = all_charts(page)
    assert set(page.inner_text("#legend").split()) == {"Low", "Mid", "Top"}
    title, segment = next(iter(charts.items()))
    assert title.startswith("segment")
    assert [segment[name]["words"] for name in ("Low", "Top")] == ["1: 100%", "3: 100%"]
    assert "segment 3 100%" in page.locator(".group", has_text="Top").inner_text()

    assert charts["student"]["Top"]["words"] == "yes 0%"
    assert charts["owner"]["Top"]["words"] == "yes 100% (67% blank)"
    assert charts["owner"]["Top"]["widths"] == pytest.approx([100 / 3], abs=0.01)
    for name, topic in zip(("Low", "Mid", "Top"), TOPICS, strict=True):
        own = {each.split()[0] for each in charts["tags"][name]["words"].split(", ")}
        assert len(own & set(topic.split())) == 3
    assert re.fullmatch(r"median \$2\d\d, usually \$\d+ to \$\d+", charts["spend"]["Mid"]["words"])
    assert re.fullmatch(r"13\.\d% ± 1\.4%", charts["discount"]["Mid"]["words"])
    assert len(charts["wind"]["Low"]["widths"]) == 2  # either side of north
    coded = np.mean(shop()["rating"][2::3] == 99)
    assert charts["rating · special values"]["Top"]["words"] == f"code 99 in {coded:.0%}"
    assert charts["delay · special values"]["Top"]["words"] == "0 in 25%"
    assert {"room was clean", "staff were kind"} < set(charts)


def test_a_card_opens_its_group_in_the_charts_and_the_tree_and_takes_the_focus(visit, shop_html):
    page = visit(shop_html)
    page.locator(".group", has_text="Low").press("Enter")
    label = page.inner_text("#charts-title").partition(":")[0]
    assert list(page.evaluate(CHARTS)["plan"]) == [f"{label}.1", f"{label}.2", "Low", "All"]
    assert page.inner_text("#breadcrumb [aria-current]") == f"{label}: Low"
    assert 0 < page.locator("#boxes :focus").bounding_box()["y"] < 850

    top = page.locator("#overview").bounding_box()["y"]
    for key in ("ArrowRight", "Enter"):
        page.keyboard.press(key)
    assert list(page.evaluate(CHARTS)["plan"]) == [f"{label}.1", "Low"]
    assert "its parent" in page.inner_text("#distributions .key")
    assert page.locator("#overview").bounding_box()["y"] <= top + 1
    page.click("text=Back to Low")
    assert page.inner_text("#charts-title").startswith(f"{label}: Low")


def test_colours_follow_ratios_levels_and_circles(visit, shop_html):
    page = visit(shop_html)
    paints = """() => ["Low", "Mid", "Top"].map(name => colouringBy(state.colourBy)
      .bands(groups.find(group => group.name === name).box)[0].paint.colour)"""
    page.select_option("#colour-by", "spend")
    low, middle, top = (float(each.split()[3].rstrip("%,")) for each in page.evaluate(paints))
    assert middle - low == pytest.approx(top - middle, abs=10)

    page.select_option("#colour-by", "size")
    assert page.inner_text("#legend").split() == ["XS", "S", "M", "L"]
    assert all(each.startswith("color-mix") for each in page.evaluate(paints))
    for column, labels in (("at", "00:00 06:00 12:00 18:00"), ("wind", "0 90 180 270")):
        page.select_option("#colour-by", column)
        assert page.inner_text("#legend .ring").split() == labels.split()

    page.select_option("#colour-by", "tags")
    tooltip = page.locator(".box").first.get_attribute("title")
    row = page.locator(".distribution", has_text="tags").locator(".bar-row").first
    tag, figure = row.inner_text().split()
    assert f"{tag}: {figure}" in tooltip


def test_every_group_has_a_line_with_its_own_commonest_value(explore):
    letters = [first + second for first in "abcd" for second in "stuvwxyz"]
    tree = ConceptTree().fit([{"letter": each, "same": each.upper()} for each in letters * 5])
    lines = explore(tree, clustering=tree.cut(32), max_depth=0).evaluate(CHARTS)["letter"]
    del lines["All"]
    assert sorted(line["words"] for line in lines.values()) == [f"{each} 100%" for each in letters]


def test_a_coded_label_is_counted_in_leaves_that_mix_its_values(explore):
    rows = [{"shop": "ab"[n % 2], "label": 1 + n % 3 * (n % 2)} for n in range(60)]
    rows += [{"shop": shop, "label": label} for shop, label in (("c", 2), ("d", 3))] * 10
    tree = ConceptTree(carry="label").fit(rows)
    page = explore(tree, clustering=tree.cut(4))
    widths = page.evaluate(CHARTS)["label · not used for grouping"]["All"]["widths"]
    assert widths == [50, 25, 25]


def test_weights_have_a_chart_of_their_own(explore):
    rows = [{"shop": "ab"[n % 2], "kg": n % 2 * 9 + n % 3, "w": 0.5 + n % 2} for n in range(60)]
    tree = ConceptTree(row_weight="w").fit(rows)
    lines = explore(tree, clustering=tree.cut(2)).evaluate(CHARTS)["Share of all rows · weights"]
    assert lines["0"]["words"] == "75%, unweighted 50%"


def test_slices_are_drawn_as_parts_of_one_hill(visit, data_in, shop_html):
    rng = np.random.default_rng(0)
    cloud = rng.normal(size=(400, 1)) + rng.normal(0, 0.4, (400, 4))
    tree = ConceptTree().fit(pd.DataFrame(cloud, columns=list("abcd")))
    clustering = tree.arrange(3)
    html = export.to_html(tree, max_depth=1)
    (hill,) = data_in(html)["maps"][""]
    by_mean = [group.label for group in sorted(clustering, key=lambda group: group.centre["a"])]
    assert [label for label, *_ in hill["parts"]] in (by_mean, by_mean[::-1])
    heights = np.array([heights for _, *heights in hill["parts"]])
    shares = [clustering[int(label)].share for label, *_ in hill["parts"]]
    assert heights.sum(axis=1) / heights.sum() == pytest.approx(shares, abs=0.03)
    assert visit(html).locator(".hill-chart polygon").count() == 3
    assert data_in(shop_html)["maps"] == {}


def test_topics_are_ovals_that_lie_as_far_apart_as_their_vectors(visit, data_in):
    rng = np.random.default_rng(0)
    first, second, shift = rng.normal(size=(3, 24))
    centres = np.array([first, second, second + 0.7 * shift])
    rows = [{"v": centres[n % 3] + rng.normal(0, 0.2, 24)} for n in range(180)]
    tree = ConceptTree().fit(rows)
    numbers = tree.arrange(3).predict(rows[:3])
    html = export.to_html(tree, max_depth=2)
    (ovals,) = data_in(html)["maps"][""]
    far, near, other = (np.array(ovals["parts"][number][1:3]) for number in numbers)
    assert 4 * ovals["parts"][numbers[1]][4] < np.hypot(*near - other) < np.hypot(*near - far)
    page = visit(html)
    assert "going by 1 column" in page.inner_text("#summary")
    page.locator(".ovals-chart text").nth(1).click()
    assert page.inner_text("#charts-title").startswith("1: ")
    page.evaluate("update({ tab: 'search', query: groups[2].name })")
    assert "2: " in page.inner_text("#matches")
