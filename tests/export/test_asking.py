"""What the search and the form make of text as people type it."""

import datetime as dt
import random

import pytest

from cobweb import ConceptTree, export

KITS = [["yeast", "flour", "oven"], ["tent", "rope", "map"], ["ink", "chalk", "easel"]]
STEM = "Thinking about your most recent stay with us, please tell us the "


@pytest.fixture(scope="module")
def shop():
    rng = random.Random(0)
    rows = []
    for kind in [0, 1, 2] * 80:
        day = dt.date(2021 + kind, 2, 1) + dt.timedelta(rng.randrange(300))
        grams = round(rng.gauss(700 + 500 * kind, 60))
        rows.append(
            {
                "spend": f"${rng.lognormvariate(3 + 2.5 * kind, 0.3):.2f}",
                "owns": ";".join(rng.sample(KITS[kind], 2)),
                "joined": f"{day:%d/%m/%Y} {8 + 5 * kind:02}:{rng.randrange(60):02}",
                "fans": f"{rng.uniform(10, 40) * (1 + kind):.1f}K",
                "mass": f"{grams} g" if grams < 1000 else f"{grams / 1000} kg",
                "wait": f"{1 + kind}h {rng.randrange(60):02}m",
                "rain": "T" if rng.random() < 0.3 * kind else f"{rng.uniform(1, 9):.1f}",
                f"{STEM}nights booked": 2 + 3 * kind + rng.randrange(2),
                f"{STEM}meals eaten": 4 + 6 * kind + rng.randrange(3),
            }
        )
    rows[5][f"{STEM}meals eaten"] = 4
    rows[6]["wait"] = "19h 00m"
    tree = ConceptTree().fit(rows)
    clustering = tree.arrange(3)
    return rows, clustering, export.to_html(tree, table=rows)


def field(page, name):
    return page.get_by_role("textbox", name=name)


def test_search_reads_amounts_times_years_and_comparisons(visit, shop):
    page = visit(shop[2], address="#tab=search")

    def found(query):
        page.fill("#query", query)
        figures = page.locator(".match").first.locator(".bar-row > span:last-child")
        return page.locator(".match h4").first.inner_text(), figures.all_inner_texts()

    _, figures = found("spend 250")
    assert figures
    assert all(150 < float(each.split()[1].strip("$,")) < 400 for each in figures)
    assert found("08:30")[0].startswith("joined hour 08:00")
    for query in ("2022", "joined 2022"):
        heading, figures = found(query)
        assert heading.startswith("joined in 2022")
        assert {each[:4] for each in figures} == {"2022"}
    _, figures = found("mass > 1500 g")
    assert figures
    assert all(float(each.split()[0]) > 1.5 for each in figures)
    found("mass > 9")
    assert "No box has its usual values there" in page.inner_text("#matches")
    found("mass > 0")
    assert page.inner_text(".match .link") == "All rows"
    page.fill("#query", "ostrich")
    page.click(".hint >> text=>")
    assert page.locator(".match .bar-row").count() > 0


def test_the_form_reads_cells_as_the_library_does(visit, shop):
    _, clustering, html = shop
    page = visit(html)
    chances = """([name, text]) => {
      type([[columns.find(column => column.name === name), text]]);
      return ranked(state.trial.named[0], each => -each.group.number).map(each => each.chance);
    }"""
    typed = {
        "fans": ["34.1K", "0.07M", "50,000"],
        "mass": ["950 g", "1.45kg", "<1 kg"],
        "wait": ["2h 04m", "1h55", "170 min"],
        "rain": ["T", "4.5"],
    }
    for name, texts in typed.items():
        for text in texts:
            (expected,) = clustering.predict_proba([{name: text}])
            assert page.evaluate(chances, [name, text]) == pytest.approx(expected, abs=0.02), text


def test_the_form_says_what_it_could_not_use(visit, shop):
    _, clustering, html = shop
    page = visit(html, address="#tab=trial")

    def tried(name, text):
        page.click("#clear")
        field(page, name).fill(text)
        return page.inner_text("#answer"), page.inner_text("#fields")

    (bakers,) = clustering.predict([{"owns": "yeast;flour"}])
    assert f"belongs to Group {bakers}" in tried("owns", "yeast, flour")[0]
    answer, remarks = tried("owns", "yest")
    assert "no group" in answer
    assert "“yest” is left out" in remarks
    answer, remarks = tried("joined", "25/03/2204")
    assert "Unlike any learned row in: joined" in answer
    assert "No learned row is this late" in remarks
    answer, remarks = tried("joined", "03/25/2024")
    assert "no group" in answer
    assert "has the day first, and there is no month 25" in remarks


@pytest.mark.parametrize("width", [1300, 390])
def test_a_link_keeps_the_tried_row_and_opens_on_it(visit, shop, width):
    page = visit(shop[2], width)
    page.locator(".group").first.click()
    zoomed = page.inner_text("#breadcrumb")
    page.click("[aria-controls=trial]")
    field(page, "owns").press_sequentially("tent")
    answer = page.inner_text("#answer")
    address = page.evaluate("location.hash")
    page.evaluate("history.back()")
    page.wait_for_selector("#route", state="hidden")
    assert page.inner_text("#breadcrumb") == zoomed
    page = visit(shop[2], width, address)
    assert (field(page, "owns").input_value(), page.inner_text("#answer")) == ("tent", answer)
    assert 0 <= page.locator("#answer").bounding_box()["y"] < 700


def test_an_odd_row_has_its_questions_short_name(data_in, shop):
    rows, clustering, html = shop
    odd = {each["place"]: each for each in data_in(html)["odd"]["rows"]}
    assert odd[6]["why"].startswith("higher than")
    assert odd[5] == {
        "place": 5,
        "group": clustering.predict(rows)[5],
        "column": "meals eaten",
        "why": "lower than the rest of the row suggests",
    }
