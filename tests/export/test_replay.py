"""The replay shows what the kernel did."""

import re

import numpy as np
import pytest
from support import learned

from cobweb import CobwebError, CobwebWarning, datasets, export
from cobweb.reference import Cobweb

OPERATORS = ["insert", "create", "merge", "split"]
VOTES = [{k: v for k, v in row.items() if k != "class" and v} for row in datasets.load("vote")[:60]]


@pytest.mark.parametrize("objective", ["guesses", "information"])
def test_the_decisions_and_utilities_are_those_of_the_definition(data_in, objective):
    rows = data_in(export.to_replay(VOTES, objective=objective))["rows"]
    reference = Cobweb(objective)
    for given, told in zip(VOTES, rows, strict=True):
        tops = [list(child.rows) for child in reference.root.children]
        if tops:
            alone = reference.category_utility([*tops, [given]])
            assert told["steps"][0]["utilities"][1] == pytest.approx(alone)
        assert (told["path"][-1], tuple(s["operator"] for s in told["steps"])) == reference.learn(
            given
        )
        for step in told["steps"]:
            allowed = [utility for utility in step["utilities"] if utility is not None]
            assert step["utilities"][OPERATORS.index(step["operator"])] == pytest.approx(
                max(allowed)
            )
        assert told["tidying"] == []
    assert {step["operator"] for row in rows for step in row["steps"]} == set(OPERATORS)


EVERY_MOMENT = """() => {
  moments.forEach((_, at) => show(at, false));
  return [...document.querySelectorAll(".node")].map(n => [n.dataset.parent, n.dataset.id]);
}"""


@pytest.mark.parametrize("rows", [VOTES, [{"x": 1.5**n} for n in range(80)], [{"a": "x"}] * 3])
def test_every_moment_can_be_shown_and_the_last_has_the_real_tree(visit, rows):
    edges = visit(export.to_replay(rows, plain=list(rows[0]))).evaluate(EVERY_MOMENT)
    tree = learned(rows, plain=list(rows[0]))
    assert {(int(parent), int(child)) for parent, child in edges if parent} == set(tree.graph.edges)


@pytest.fixture(scope="module")
def votes_html():
    return export.to_replay(VOTES)


def test_the_controls_step_seek_and_play(visit, votes_html):
    page = visit(votes_html, 390)
    page.click("#next-split")
    assert page.inner_text("#step .taken b") == "split ✓"
    assert page.locator(".node.A").count() == page.locator(".node.here").count() == 1
    concepts = page.locator(".node").count()
    words = page.inner_text("#step")
    address = page.evaluate("location.hash")
    page.keyboard.press("ArrowRight")
    assert (page.inner_text("#step h2"), page.locator(".node").count()) == ("A split", concepts - 1)
    page.click("#next-row")
    page.click("#previous")
    assert "joint classification" in page.inner_text("#step")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    page = visit(votes_html, address=address)
    assert page.inner_text("#step") == words
    page.select_option("#speed", "fast")
    page.click("#play")
    page.wait_for_selector("#step >> text=joint classification")
    assert page.evaluate("[timer !== null, momentInAddress() === now]") == [True, True]


def test_a_decision_says_why_it_won_and_describes_what_it_moves(visit, votes_html):
    page = visit(votes_html, 390)
    button = page.locator("#next-split").bounding_box()
    page.mouse.click(button["x"] + 5, button["y"] + 5)  # with no scrolling to it
    words = page.inner_text(".outcome")
    assert "scored without the row" in words
    gain, children = re.search(r"gain of (\S+) over (\d+)", words).groups()
    utility = float(page.get_attribute(".taken", "data-utility"))
    assert float(gain) / int(children) == pytest.approx(utility, abs=1e-3)
    parts = page.locator(".parts li:not(.note)").all_inner_texts()
    assert len(parts) > 1
    assert all(re.fullmatch(r"concept \d+, of \d+ rows? \(.+\)", part) for part in parts)
    for control_or_reason in ("#next", "#next-split", ".outcome", "#tree"):
        box = page.locator(control_or_reason).bounding_box()
        assert 0 <= box["y"] <= 850 - box["height"]
    page.evaluate("go(moments.findIndex(m => m.step?.operator === 'merge' && undoesSplit(m)))")
    assert "split that has just parted A and B" in page.inner_text(".outcome")


LEAST_DISTANCE = """() => Math.min(...moments.map((moment, at) => {
  if (moment.step?.operator !== "merge") return Infinity;
  show(at, false);
  const named = [...document.querySelectorAll(".node:is(.A, .B, .here)")];
  const places = named.map(node => drawnAt.get(Number(node.dataset.id)));
  return Math.min(...places.flatMap(
    (one, n) => places.slice(0, n).map(other => Math.hypot(one.x - other.x, one.y - other.y))));
}))"""


def test_the_circles_of_a_merge_never_cover_each_other(visit, votes_html):
    assert 24 < visit(votes_html, 390).evaluate(LEAST_DISTANCE) < 100


def test_text_stays_text(visit, awkward_text):
    page = visit(export.to_replay([{awkward_text: awkward_text}], title=awkward_text))
    assert page.inner_text("#cells dt") == page.inner_text("#cells dd") == awkward_text
    assert page.locator("script, img").count() == 2


def test_no_identifier_or_later_row_is_shown(data_in):
    rows = [
        {"email": f"u{n}@example.org", "shop": "web" if n < 30 else "post", "x": n % 7}
        for n in range(90)
    ]
    rows[3]["shop"] = "Miller@example.com"
    with pytest.warns(CobwebWarning, match="email|masked"):
        page = export.to_replay(rows, rows=20)
    assert len(data_in(page)["rows"]) == 20
    assert not [word for word in ("example.org", "Miller", '"post"') if word in page]


@pytest.mark.parametrize(
    "options", [{"rows": 0}, {"rows": 1001}, {"max_concepts": 9}, {"window": 5}]
)
def test_what_cannot_be_replayed_is_refused(options):
    with pytest.raises(CobwebError):
        export.to_replay(np.eye(3), **options)


def test_a_time_of_day_keeps_its_minutes(visit):
    page = visit(export.to_replay([{"at": f"{8 + n % 12:02}:{37 - n:02}"} for n in range(36)]))
    assert page.inner_text("#cells dd") == "08:37"
