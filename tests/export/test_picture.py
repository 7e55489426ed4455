import html
import re
from xml.etree import ElementTree

import pytest

from cobweb import CobwebError, ConceptTree, datasets
from cobweb.export import to_dot, to_html
from cobweb.export.picture import HUES, draw
from cobweb.support.text import percent


def boxes_in(source):
    found = re.findall(r'^\t"?c(-?\d+)"? \[(.*)$', source, re.MULTILINE)
    return {int(concept_id): box for concept_id, box in found}


def outline_in(source):
    """Each box's heading, by that of the box on its left."""
    headings = {
        box: html.unescape(" ".join(re.findall("<b>(.*?)</b>", text)))
        for box, text in boxes_in(source).items()
    }
    outline = {}
    for parent, child in re.findall(r'c(-?\d+)"? -> "?c(-?\d+)', source):
        outline.setdefault(headings[int(parent)], []).append(headings[int(child)])
    return outline


def title_of(group):
    return f"{group.label}: {group.name}"


@pytest.mark.parametrize("depth", [1, 2, None])
def test_it_shows_the_named_levels_and_nothing_between(edited, depth):
    tree, clustering = edited
    source = to_dot(tree, clustering=clustering, max_depth=depth)
    expected = {"all rows": list(map(title_of, clustering))}
    for group, _ in clustering._with_nodes():
        if group.subgroups and (depth is None or group.label.count(".") + 1 < depth):
            expected[title_of(group)] = list(map(title_of, group.subgroups))
    assert outline_in(source) == expected


def test_a_named_box_has_its_size_and_the_colour_that_the_page_gives_its_group(arranged):
    tree, clustering = arranged
    boxes = boxes_in(to_dot(tree, max_depth=None))
    page = to_html(tree, max_depth=0)
    assert all(f"--hue-{number}: {hue};" in page for number, hue in enumerate(HUES))
    for group, _ in clustering._with_nodes():
        assert f"{group.size} rows" in boxes[group.concept]
        assert HUES[int(group.label[0])] in boxes[group.concept]


def test_many_groups_lie_under_their_families():
    tree = ConceptTree(carry=["class"]).fit(datasets.load("soybean"))
    clustering = tree.arrange(19)
    expected = {"all rows": [family.name for family in clustering.families]}
    for name, numbers in clustering.families:
        expected[name] = [title_of(clustering[number]) for number in sorted(numbers)]
    assert outline_in(to_dot(tree, max_depth=1)) == expected
    assert outline_in(to_dot(tree)).items() >= expected.items()


def test_a_path_leads_through_the_named_levels_to_its_leaf(edited, needs_dot):
    tree, clustering = edited
    row = {"island": "Dream", "body_mass_g": 3900, "bill_length_mm": 50}
    assignment = tree.classify(row)
    source = to_dot(tree, clustering=clustering, max_depth=1, assignment=assignment)
    lit = [box for box, text in boxes_in(source).items() if "penwidth" in text]
    (label,) = clustering.predict_subgroup([row], None)
    below = assignment.path[assignment.path.index(clustering[label].concept) :]
    assert tuple(lit[label.count(".") + 1 :]) == below
    assert f"<b>{label[0]}: " in boxes_in(source)[lit[1]]
    draw(source, "svg")


def test_a_groups_probability_spans_the_concepts_that_are_left_out(arranged):
    tree, clustering = arranged
    row = {"bill_length_mm": 44.5, "bill_depth_mm": 17.5, "island": "Dream"}
    assignment = tree.classify(row)
    (number,) = clustering.predict([row])
    assert len(tree[clustering[number].concept].path) == 3
    boxes = boxes_in(to_dot(tree, assignment=assignment))
    for group, chance in zip(clustering, clustering.predict_proba([row])[0], strict=True):
        assert f"probability {html.escape(percent(chance))}" in boxes[group.concept]


def test_plain_boxes_give_sizes_descriptions_and_groups(penguins):
    clustering = penguins.cut(3)
    boxes = boxes_in(to_dot(penguins, clustering=clustering))
    assert any(f"in group {g.number}" in boxes.get(g.concepts[0], "") for g in clustering)
    assert "in group" not in boxes[0]
    for child in penguins.root.children:
        assert f"{child.count} rows" in boxes[child.id]
        assert child.describe(1) in boxes[child.id]


@pytest.mark.parametrize(("depth", "most"), [(0, 9), (1, 99), (3, 2), (None, 30)])
def test_all_that_the_limits_leave_out_is_marked(penguins, depth, most):
    source = to_dot(penguins, clustering=penguins.cut(3), max_depth=depth, max_concepts=most)
    boxes = boxes_in(source)
    assert 1 <= len(boxes) <= most
    for concept in map(penguins.__getitem__, boxes):
        assert depth is None or len(concept.path) - 1 <= depth
        hidden = [child for child in concept.children if child.id not in boxes]
        if len(hidden) == len(concept.children) > 0:
            assert f"{len(hidden)} parts not shown" in boxes[concept.id]
        elif hidden:
            rows = sum(child.count for child in hidden)
            assert f'more{concept.id} [label="{len(hidden)} more not shown\\n{rows} row' in source


def test_a_path_is_shown_whole_with_its_probabilities(penguins, needs_dot):
    assignment = penguins.classify({"island": "Dream", "body_mass_g": 3900})
    source = to_dot(penguins, max_depth=1, max_concepts=2, assignment=assignment)
    boxes = boxes_in(source)
    assert {concept for concept, box in boxes.items() if "penwidth" in box} == {*assignment.path}
    for level in assignment.levels:
        chance = percent(level.conditional_probability(0))
        assert f"probability {chance}" in boxes[level.best_category]
    assert b"&lt;1%" in draw(source, "svg")


def test_a_path_from_another_tree_is_refused(penguins):
    other = ConceptTree().fit([{"size": 1}])
    with pytest.raises(CobwebError, match="classify the row again"):
        to_dot(other, assignment=penguins.classify({}))


def test_rows_that_differ_only_in_blanks_are_named_by_them():
    tree = ConceptTree().fit([{"colour": "red", "size": "big"}] * 2 + [{"colour": "red"}])
    source = to_dot(tree, clustering=tree.cut(1), rows=True)
    assert "size blank" in source
    assert "size filled in" in source


@pytest.mark.parametrize("name", ["credit-g", "soybean", "vote"])
def test_the_default_picture_fits_a_screen(name, needs_dot):
    svg = ElementTree.fromstring(draw(to_dot(ConceptTree().fit(datasets.load(name))), "svg"))
    width, height = (int(svg.get(side).removesuffix("pt")) * 4 / 3 for side in ("width", "height"))
    assert width <= 1920
    assert height <= 1200


def test_text_stays_text(awkward_tree, awkward_text, needs_dot):
    svg = ElementTree.fromstring(draw(to_dot(awkward_tree, title=awkward_text), "svg"))
    title, *lines = [text.text for text in svg.iterfind(".//{*}text")]
    assert title == awkward_text
    assert f"{awkward_text} {awkward_text} 100%" in " ".join(lines)
