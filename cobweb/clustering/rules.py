"""A few short rules for each group, by sequential covering: each adds rows that the others miss."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cobweb.clustering.plain_cells import CategoryCells, PlainCells, midnights, thresholds
from cobweb.engine import Floats, Ints
from cobweb.privacy.sharing import Mask
from cobweb.schema.kinds.base import word
from cobweb.values import date_of

MAX_RULES = 3  # for a group
MAX_TESTS = 3  # in a rule
N_THRESHOLDS = 32  # tried for a number
PRECISION_WEIGHT = 3  # over coverage, in a rule's F-score
MIN_TEST_GAIN = 0.01  # in that score, for a further test
MIN_NEW_COVERAGE = 0.05  # of the group's rows, for a further rule
MIN_PRECISION = 0.7  # of a further rule
_BLOCK_CELLS = 100_000


class Rule(NamedTuple):
    """A short condition that picks out the rows of a group. `Clustering.rules` gives these.

    Attributes
    ----------
    group : int
        The group's number.
    group_name : str
        Its name.
    text : str
        Up to three tests, as in "island is Biscoe and body_mass_g >= 4500". A missing value meets
        no test of a value. A group that is aimed at a target has all the tests that define it.
    precision : float
        Of the rows that meet the rule, the share that are in the group.
    coverage : float
        Of the group's rows, the share that meet the rule.

    Examples
    --------
    >>> from cobweb import ConceptTree
    >>> rows = [{"colour": "red"}] * 30 + [{"colour": "blue"}] * 20
    >>> print(ConceptTree().fit(rows).cut(2).rules()[0])
    group 0: colour is red (precision 100%, coverage 100%)
    """

    group: int
    group_name: str
    text: str
    precision: float
    coverage: float

    def __str__(self) -> str:
        figures = f"precision {self.precision:.0%}, coverage {self.coverage:.0%}"
        return f"group {self.group}: {self.text} ({figures})"


def rules_for(
    cells: list[PlainCells], labels: Ints, rows: Floats, names: list[str]
) -> Iterator[Rule]:
    """Find each group's rules. `labels` has each row's group, and `rows` how many it stands for."""
    tests = dict(test for column in cells for test in _candidate_tests(column))
    texts = list(tests)
    passes = np.empty((len(texts), len(rows)), bool)
    for place, text in enumerate(texts):
        passes[place] = tests.pop(text)  # so that no test is held twice
    for group, name in enumerate(names):
        inside = np.where(labels == group, rows, 0)
        outside = rows - inside
        size = float(inside.sum())
        uncovered = inside.copy()
        for n_made in range(MAX_RULES):
            chosen = _best_tests(passes, uncovered, outside)
            meets = passes[chosen].all(axis=0)
            true_positives = float(meets @ inside)
            false_positives = float(meets @ outside)
            precision = true_positives / max(true_positives + false_positives, 1e-9)
            adds_enough = uncovered.any() and meets @ uncovered >= MIN_NEW_COVERAGE * size
            if n_made > 0 and not (adds_enough and precision >= MIN_PRECISION):
                break
            text = " and ".join(texts[test] for test in chosen) or "any row"
            yield Rule(group, name, text, precision, true_positives / max(size, 1e-9))
            uncovered[meets] = 0


def _best_tests(passes: Mask, positives: Floats, negatives: Floats) -> list[int]:
    """Choose one rule's tests: add the one that helps most, then choose each again given the rest.

    `passes` is [test, row]. `positives` and `negatives` weigh the rows that the rule should meet,
    and should not.
    """
    weights = np.array([positives, negatives], np.float32)

    def f_score(true_positives: Floats, false_positives: Floats) -> Floats:
        false_negatives = positives.sum() - true_positives
        errors = (false_negatives + PRECISION_WEIGHT * false_positives) / (1 + PRECISION_WEIGHT)
        return np.asarray(true_positives / np.maximum(true_positives + errors, 1e-9))

    def best_to_add(tests: list[int]) -> tuple[int, float]:
        remaining = weights * passes[tests].all(axis=0)
        # The product turns the tests into floats, so it is given a few at a time.
        blocks = np.array_split(passes, 1 + passes.size // _BLOCK_CELLS)
        true_positives, false_positives = np.vstack([block @ remaining.T for block in blocks]).T
        scores = f_score(true_positives, false_positives).round(6)
        return int(scores.argmax()), float(scores.max())

    chosen: list[int] = []
    best_score = float(f_score(*weights.sum(axis=1)))  # of a rule that all rows meet
    while len(passes) and len(chosen) < MAX_TESTS:
        test, score = best_to_add(chosen)
        tests = [*chosen, test]
        for i in range(len(chosen)):
            tests[i], score = best_to_add(tests[:i] + tests[i + 1 :])
        if score < best_score + MIN_TEST_GAIN:
            break
        chosen = tests
        best_score = score
    return chosen


def _candidate_tests(cells: PlainCells) -> Iterator[tuple[str, Mask]]:
    """Each test of one column: its text, and which rows pass it."""
    name = word(cells.name)
    if isinstance(cells, CategoryCells):
        verb = "has" if cells.is_multivalued else "is"
        negation = "lacks" if cells.is_multivalued else "is not"
        has_any = cells.one_hot.sum(axis=1) > 0
        for value, has_value in zip(cells.values, cells.one_hot.T > 0, strict=True):
            yield f"{name} {verb} {word(value)}", has_value
            if cells.is_multivalued or len(cells.values) > 2:
                yield f"{name} {negation} {word(value)}", has_any & ~has_value
        if len(cells.values) == 1:
            yield f"{name} is blank", ~has_any
        return
    numbers = cells.numbers
    limits = thresholds(numbers, N_THRESHOLDS)
    if cells.is_date:
        limits = midnights(limits)
    for limit in limits:
        figure = date_of(limit).date().isoformat() if cells.is_date else f"{limit:.15g}"
        yield f"{name} < {figure}", numbers < limit
        yield f"{name} >= {figure}", numbers >= limit
    yield f"{name} is blank", np.isnan(numbers)
