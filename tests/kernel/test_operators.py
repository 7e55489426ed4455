"""A small case for each operator, in which the utilities can be worked out by hand."""

import pytest
from support import learned

from cobweb import category_utility

pytestmark = pytest.mark.parametrize("objective", ["guesses", "information"])


def rows(*words):
    return [dict(enumerate(word)) for word in words]


def children_of_root(tree):
    return [child.count for child in tree.root.children]


def test_a_copy_of_a_row_is_inserted(objective):
    tree = learned(rows("aa", "bb"), objective=objective)
    assignment = tree.learn_one(*rows("aa"))
    assert (assignment.operators, assignment.leaf) == (("insert",), 1)
    assert children_of_root(tree) == [2, 1]


def test_a_row_like_no_other_is_created(objective):
    table = rows("aa", "bb", "cc")
    assert category_utility(table, [0, 1, 2]) == pytest.approx(4 / 9)
    assert category_utility(table, [0, 1, 0]) == pytest.approx(1 / 3)
    tree = learned(table[:2], objective=objective)
    assert tree.learn_one(table[2]).operators == ("create",)
    assert children_of_root(tree) == [1, 1, 1]


def test_two_alike_are_merged_once_something_different_is_known(objective):
    table = rows("aaaa", "aaab", "zzzz", "aaac")
    tree = learned(table[:3], objective=objective)
    assert children_of_root(tree) == [1, 1, 1]
    assert category_utility(table, [0, 0, 1, 0]) > category_utility(table, [0, 1, 2, 0])
    assert tree.learn_one(table[3]).operators == ("merge", "create")
    assert children_of_root(tree) == [3, 1]


def test_a_concept_that_has_come_to_hold_two_kinds_is_split(objective):
    tree = learned(rows("zzzzz", "aaaaa", "aaabb"), objective=objective)
    (mixed,) = (child for child in tree.root.children if not child.is_leaf)
    operators = [tree.learn_one(row).operators for row in rows("aaaaa", "aaabb") * 9]
    assert ("split", "insert") in operators
    assert mixed.id not in tree
    assert children_of_root(tree) == [10, 10, 1]
