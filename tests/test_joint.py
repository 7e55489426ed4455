import dataclasses
import math

import pytest

from cobweb import JointClassification


def test_conditionals_are_computed_in_log_space():
    joint = JointClassification("abcd", [-5000, -5001, -5060, -math.inf])
    probabilities = [joint.conditional_probability(rank) for rank in range(len(joint))]
    assert probabilities == pytest.approx([2 / 3, 1 / 3, 2**-60 * 2 / 3, 0], rel=1e-12, abs=0)
    assert JointClassification("ab", [0, -60]).conditional_probability(1) == 2**-60


def test_the_score_is_the_joint_unless_given():
    assert JointClassification("ab", [-1, -2]).score(1) == -2
    joint = JointClassification("ab", [-1, -2], scores=[7, 7])
    assert (joint.best_category, joint.category(1)) == ("a", "b")
    assert (joint.score(1), joint.joint_log2_probability(1)) == (7, -2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("ab", [-2, -1]), "must not ascend; found -1.0 after -2.0"),
        (("ab", [-1, -2], [0, 1]), "scores must not ascend"),
        (("ab", [0.5, -1]), "at most 0; found 0.5"),
        (("ab", [-1, math.nan]), "NaN"),
        (("ab", [-1]), "as many"),
        (("ab", [-1, -2], [1]), "as many scores"),
        (("ab", [-math.inf, -math.inf]), "above zero"),
        (([], []), "above zero"),
    ],
)
def test_a_breach_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        JointClassification(*arguments)


@pytest.mark.parametrize("rank", [-1, 2])
def test_a_rank_out_of_range_is_refused(rank):
    with pytest.raises(ValueError, match="from 0 to 1"):
        JointClassification("ab", [-1, -2]).category(rank)


def test_it_is_immutable():
    joints = [-1, -2]
    joint = JointClassification("ab", joints)
    joints[0] = -9
    assert joint == JointClassification("ab", [-1, -2])
    with pytest.raises(dataclasses.FrozenInstanceError):
        joint.scores = ()


def test_printing_keeps_text_as_text():
    lines = str(JointClassification(["a\x1b[2J", "b"], [-1, -2])).splitlines()
    assert lines[1].split() == ["0", "a\\x1b[2J", "0.6667", "-1.000", "-1.000"]
