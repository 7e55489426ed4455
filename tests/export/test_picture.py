import re
from xml.etree import ElementTree

import pytest

from cobweb import CobwebError, ConceptTree, datasets
from cobweb.export import to_dot
from cobweb.export.picture import draw
from cobweb.support.text import percent


def boxes_in(source):
    found = re.findall(r"^\tc(\d+) \[(.*)$", source, re.MULTILINE)
    return {int(concept_id): box for concept_id, box in found}


def test_boxes_give_sizes_and_descriptions(penguins):
    boxes = boxes_in(to_dot(penguins))
    for child in penguins.root.children:
        assert f"{child.count} rows" in boxes[child.id]
        assert child.describe(1) in boxes[child.id]


@pytest.mark.parametrize(("depth", "most"), [(0, 9), (1, 99), (3, 2), (None, 30)])
def test_all_that_the_limits_leave_out_is_marked(penguins, depth, most):
    source = to_dot(penguins, max_depth=depth, max_concepts=most)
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
    assert "size blank" in to_dot(tree)
    assert "size filled in" in to_dot(tree)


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
