"""The page in Chromium and Firefox, used as a reader would use it."""

import numpy as np
import pytest

from cobweb import ConceptTree, datasets, export


@pytest.fixture(scope="module")
def species(penguins):
    """Three groups beside the penguins' tree, and the page that shows them."""
    clustering = penguins.cut(3)
    return clustering, export.to_html(penguins, clustering=clustering)


@pytest.fixture(scope="module")
def default_html(penguins):
    return export.to_html(penguins)


def box(page, concept):
    return page.locator(f'.box[data-id="{concept.id}"]')


def test_it_opens_on_the_groups_and_on_boxes_sized_by_rows(visit, penguins, species):
    clustering, html = species
    page = visit(html)
    for card, group in zip(page.locator(".group").all(), clustering.groups, strict=True):
        assert group.name in card.inner_text()
        assert group.features[0].text in card.inner_text()
    whole = box(page, penguins.root).bounding_box()["height"]
    for child in penguins.root.children:
        share = box(page, child).bounding_box()["height"] / whole
        assert share == pytest.approx(child.count / 344, abs=0.01)


def test_the_first_columns_are_the_groups_and_their_subgroups(explore, edited):
    tree, clustering = edited
    page = explore(tree, clustering=clustering)
    columns = {}
    for each in page.locator(".box.named").all():
        title = each.locator(".name").text_content()
        columns.setdefault(each.bounding_box()["x"], []).append(title)
    subgroups = [subgroup for group in clustering for subgroup in group.subgroups]
    expected = [[f"{g.label}: {g.name}" for g in level] for level in (clustering, subgroups)]
    assert [columns[x] for x in sorted(columns)[:2]] == expected
    assert "numbered boxes" in page.inner_text("#relation")


def test_a_card_lists_its_subgroups_and_each_leads_to_its_concept(explore, edited):
    tree, clustering = edited
    page = explore(tree, clustering=clustering)
    for card, group in zip(page.locator(".group-card").all(), clustering, strict=True):
        card.locator(".group").click()
        assert page.inner_text("#subject h2") == f"{group.label}: {group.name}"
        links = card.locator(".subgroups button").all()
        for link, subgroup in zip(links, group.subgroups, strict=True):
            link.click()
            assert link.inner_text() == f"{subgroup.label}: {subgroup.name}"
            assert page.inner_text("#subject h2") == link.inner_text()
            assert page.inner_text("#charts-title").startswith(link.inner_text())
            assert page.evaluate("state.chosen.id") == subgroup.concept
    shown = page.inner_text("#subject")
    page.reload()
    assert page.inner_text("#subject") == shown


def test_the_caveats_are_printed(explore, arranged):
    tree = ConceptTree().fit([{"plan": plan, "fee": plan.upper()} for plan in "ab" * 30])
    caveats = tree.arrange(2).caveats()
    assert "only restate" in caveats
    assert explore(tree).inner_text("#caveats") == caveats
    assert explore(arranged[0]).locator("#caveats").is_hidden()


def test_a_name_that_a_user_gave_stays_text(explore, arranged, awkward_text):
    tree, clustering = arranged
    renamed = clustering.rename({0: awkward_text, "0.1": awkward_text})
    page = explore(tree, clustering=renamed, max_depth=2)
    assert page.text_content(".subgroups button") == f"0.1: {awkward_text}"
    assert page.text_content(".box.named .name") == f"0: {awkward_text}"
    assert page.locator("script, img").count() == 2


def test_a_click_zooms_and_the_breadcrumb_leads_back(visit, penguins, species):
    page = visit(species[1])
    child = penguins.root.children[0]
    box(page, child).click()
    assert box(page, penguins.root).count() == 0
    assert "; ".join(page.locator(".facts li").all_inner_texts()) == child.describe()
    page.click("#breadcrumb >> text=All rows")
    assert box(page, penguins.root).count() == 1


def test_the_keyboard_moves_through_the_tree_and_the_tabs(visit, penguins, species):
    page = visit(species[1])
    second = penguins.root.children[1]
    page.focus("#breadcrumb button")
    for key in ("Tab", "ArrowRight", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    assert f"Box {second.id} " in page.inner_text("#subject")
    assert box(page, penguins.root).count() == 0
    for key in ("Escape", "Tab", "ArrowRight", "Tab", "B", "i", "s"):
        page.keyboard.press(key)
    assert box(page, penguins.root).count() == 1
    assert "island Biscoe" in page.inner_text("#matches")


def test_details_put_the_most_distinctive_first_beside_either_reference(explore):
    tree = ConceptTree()
    rows = [(kind, size) for kind, size in zip("aabb", "smll", strict=True)] * 5
    tree.learn_many(
        [{"same": "x", "size": size, "kind": kind, "also": kind} for kind, size in rows]
    )
    page = explore(tree, clustering=tree.cut(2))
    concept = tree[tree.classify({"kind": "a", "size": "s"}).leaf]
    assert concept.parent.count == 10
    box(page, concept).click()
    assert page.locator(".distribution h4").first.inner_text() == "size"
    first_row = page.locator(".distribution .bar-row").first
    assert first_row.inner_text().split() == ["s", "100%", "50%"]
    assert page.inner_text(".facts") == "size s 100%, parent 50%"
    page.select_option("#compare-with", "all")
    assert first_row.inner_text().split() == ["s", "100%", "25%"]


def test_colouring_by_a_column_changes_the_legend_and_the_boxes(visit, penguins, default_html):
    page = visit(default_html)
    page.select_option("#colour-by", "class")
    assert page.inner_text("#legend").split() == ["Adelie", "Gentoo", "Chinstrap"]
    assert "Adelie: 44%, Gentoo: 36%" in box(page, penguins.root).get_attribute("title")
    page.select_option("#colour-by", "body_mass_g")
    assert "4202 ± 801" in box(page, penguins.root).get_attribute("title")


def test_search_leads_to_where_a_value_is_most_common(explore, arranged):
    penguins, _ = arranged
    page = explore(penguins)
    page.click("[aria-controls=search]")
    page.fill("#query", "class gentoo")
    page.locator("#matches button").first.click()
    found = penguins[int(page.locator(".box").first.get_attribute("data-id"))]
    assert found.distribution("class")["Gentoo"] == 1
    assert found.count > 60
    page.fill("#query", "mass")
    assert "highest body_mass_g" in page.inner_text("#matches")
    page.fill("#query", "ostrich")
    assert "No column or value matches" in page.inner_text("#matches")


def test_a_narrow_window_needs_no_scrolling_sideways(visit, default_html):
    page = visit(default_html, width=340)
    page.locator(".group").first.click()
    for control in ("[aria-controls=details]", "[aria-controls=trial]", "#example"):
        page.click(control)
        assert page.evaluate("document.documentElement.scrollWidth") <= 340


def test_text_stays_text(explore, awkward_tree, awkward_text):
    page = explore(awkward_tree, title=awkward_text)
    assert page.title() == page.inner_text("h1") == awkward_text
    assert page.inner_text(".distribution h4") == awkward_text
    assert awkward_text in page.locator(".distribution .bar-row bdi").all_inner_texts()
    assert page.locator("script, img").count() == 2


def test_an_empty_tree_says_so(explore):
    assert "no rows yet" in explore(ConceptTree()).inner_text("body")


def test_a_tree_of_few_rows_says_how_to_see_them(explore):
    assert "rows=True" in explore(ConceptTree().fit([{"kg": 2.5}] * 4)).inner_text("#summary")


def test_a_group_of_few_rows_has_no_figures(explore):
    rows = [{"plan": "ab"[n % 2], "kg": n % 2 * 9 + n % 5} for n in range(80)]
    tree = ConceptTree(plain=["kg"]).fit([*rows, {"plan": "c", "kg": 987}])
    page = explore(tree, clustering=tree.arrange(3))
    page.locator(".group").last.click()
    assert page.inner_text("#distributions").count("Not shown") == 2
    assert page.inner_text("#charts").count("too few to show") == 2
    assert "NaN" not in page.inner_html("main")


def test_one_row_makes_one_group_and_one_step(explore):
    page = explore(ConceptTree().fit([{"colour": "red", "kg": 2.5}]), rows=True)
    assert "1 row in one group" in page.inner_text("#summary")
    page.select_option("#colour-by", "kg")
    page.locator(".box").last.click()
    assert "NaN" not in page.inner_html("main")
    page.click("[aria-controls=trial]")
    page.click("#example")
    assert page.locator("#route li").count() == 1


def test_a_group_beyond_the_palette_is_still_named(explore):
    tree = ConceptTree().fit([{"letter": letter} for letter in "abcdefghijklmnop" * 3])
    page = explore(tree, clustering=tree.cut(16), rows=True)
    page.click("[aria-controls=trial]")
    page.select_option("#fields select", page.locator(".group strong").last.inner_text()[-1])
    assert page.inner_text("#route .shares") == "All in Group 15"


def test_a_chosen_group_is_marked_while_colouring_by_a_column(visit, penguins, species):
    clustering, html = species
    page = visit(html)
    assert "Colour shows the groups" in page.inner_text("#relation")
    page.select_option("#colour-by", "class")
    page.locator(".group").nth(1).click()
    assert "Colour shows class" in page.inner_text("#relation")
    assert "share in Group 1" in page.inner_text("#legend")
    whole = box(page, penguins.root)
    share = whole.locator(".group-mark").bounding_box()["height"] / whole.bounding_box()["height"]
    assert share == pytest.approx(clustering.groups[1].size / 344, abs=0.01)


def test_search_finds_the_rows_nearest_a_number(explore):
    page = explore(ConceptTree().fit([{"deck": deck + 0.5} for deck in (1, 2, 3)] * 10))
    page.click("[aria-controls=search]")
    for query, nearest in [
        ("deck 1.5", "1.5"),
        ("deck=2.4", "2.5"),
        ("9 Deck", "3.5"),
        ("2.6", "2.5"),
    ]:
        page.fill("#query", query)
        assert page.locator("#matches .bar-row > span > bdi").first.inner_text() == nearest


def test_search_puts_exact_matches_first(explore):
    rows = [{"day": answer, "yes or no": answer, "y": answer} for answer in ("no", "no", "yes")]
    page = explore(ConceptTree().fit(rows * 5))
    page.click("[aria-controls=search]")
    for query, first in [("y", "y no"), ("y yes", "y yes"), ("yes y", "y yes")]:
        page.fill("#query", query)
        assert page.locator("#matches h4").first.inner_text().startswith(f"{first} ·")


def test_search_reads_a_time_of_day(explore):
    rows = [{"at": f"{hour:02}:{minute:02}"} for hour in (8, 18) for minute in range(60)]
    page = explore(ConceptTree().fit(rows))
    page.click("[aria-controls=search]")
    for query, first in [("08:30", "at 08:00"), ("at 6:30 pm", "at 18:00")]:
        page.fill("#query", query)
        assert page.locator("#matches h4").first.inner_text().startswith(f"{first} ·")


def test_a_share_of_sets_is_of_the_filled_cells(explore):
    tags = [["red", "big"], ["blue", "small"], None, None]
    tree = ConceptTree().fit([{"tags": each, "n": n} for n, each in enumerate(tags)] * 20)
    page = explore(tree)
    page.click("[aria-controls=search]")
    page.fill("#query", "tags red")
    assert "50%" in page.locator("#matches h4").first.inner_text()


def test_a_colour_scale_spans_most_of_a_skewed_column(data_in):
    amounts = np.random.default_rng(0).lognormal(3, 1.2, 1000)
    tree = ConceptTree().fit([{"amount": amount} for amount in amounts])
    (low, _), (high, _) = data_in(export.to_html(tree))["columns"][0]["ramp"]
    assert np.mean([amounts < low, amounts > high], axis=1) == pytest.approx(0.05, abs=0.025)


def test_many_cards_lie_under_their_families(explore):
    tree = ConceptTree(carry=["class"]).fit(datasets.load("soybean"))
    clustering = tree.arrange(19)
    page = explore(tree, max_depth=1)
    expected = []
    for name, numbers in clustering.families:
        expected += [name, *(clustering[number].name for number in numbers)]
    assert len(clustering.families) > 1
    assert page.locator("#groups .family, #groups strong").all_inner_texts() == expected


def test_a_surveys_weight_is_not_called_rows(explore):
    rows = [row | {"w": 2.5} for row in datasets.load("penguins")]
    text = explore(ConceptTree(row_weight="w").fit(rows)).inner_text("body")
    assert "344 rows fall into" in text
    assert "weight 860" in text
    assert "860 rows" not in text
