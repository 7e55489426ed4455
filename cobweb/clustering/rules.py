"""A few short rules for each group, found greedily: each covers rows that those before it miss."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cobweb.clustering.plain_cells import CategoryCells, NumberCells, cuts_of, days_of
from cobweb.engine import Floats, Ints
from cobweb.schema.kinds.base import word
from cobweb.values import date_of

MOST_RULES = MOST_TESTS = 3  # for a group, and in a rule
CUTS = 32
PRECISION_WEIGHT = 3  # over coverage
WORTH_A_TEST = 0.01  # of a rule's score
WORTH_A_RULE = 0.05  # of the group's rows, newly covered
LEAST_PRECISION = 0.7  # of a further rule


class Rule(NamedTuple):
    group: int
    group_name: str
    text: str  # "island is Biscoe and body_mass_g >= 4500"; a hole meets no test of a value
    precision: float  # the share of the rows that meet it which are in the group
    coverage: float  # the share of the group's rows that meet it

    def __str__(self) -> str:
        figures = f"precision {self.precision:.0%}, coverage {self.coverage:.0%}"
        return f"group {self.group}: {self.text} ({figures})"


def rules_for(
    cells: list[CategoryCells | NumberCells], labels: Ints, rows: Floats, names: list[str]
) -> Iterator[Rule]:
    """`labels` has each row's group, and `rows` how many it stands for."""
    tests = dict(test for column in cells for test in _tests(column))
    texts = list(tests)
    passes = np.array(list(tests.values()), np.float32).reshape(len(texts), len(rows))
    for group, name in enumerate(names):
        own = rows * (labels == group)
        others = rows * (labels != group)
        left = own.copy()
        for made in range(MOST_RULES):
            chosen = _best_tests(passes, left, others)
            met = passes[chosen].prod(axis=0)
            hits = float(met @ own)
            misses = float(met @ others)
            precision = hits / max(hits + misses, 1e-9)
            if made and (
                met @ left < WORTH_A_RULE * own.sum()
                or precision < LEAST_PRECISION
                or not left.any()
            ):
                break
            text = " and ".join(texts[test] for test in chosen) or "any row"
            yield Rule(group, name, text, precision, hits / max(float(own.sum()), 1e-9))
            left *= 1 - met


def _best_tests(passes: NDArray[np.float32], wanted: Floats, others: Floats) -> list[int]:
    """Add the test that helps most; then choose each again, given the rest."""
    counted = np.array([wanted, others], np.float32)

    def score(hits: Floats, misses: Floats) -> Floats:
        lacking = wanted.sum() - hits
        errors = (lacking + PRECISION_WEIGHT * misses) / (1 + PRECISION_WEIGHT)
        return np.asarray(hits / np.maximum(hits + errors, 1e-9))

    def best_beside(tests: list[int]) -> tuple[int, float]:
        scores = score(*(counted * passes[tests].prod(axis=0)) @ passes.T).round(6)
        return int(scores.argmax()), float(scores.max())

    chosen = list[int]()
    best = float(score(*counted.sum(axis=1)))
    while len(passes) and len(chosen) < MOST_TESTS:
        test, found = best_beside(chosen)
        tests = [*chosen, test]
        for place in range(len(chosen)):
            tests[place], found = best_beside(tests[:place] + tests[place + 1 :])
        if found < best + WORTH_A_TEST:
            break
        chosen = tests
        best = found
    return chosen


def _tests(cells: CategoryCells | NumberCells) -> Iterator[tuple[str, Floats]]:
    name = word(cells.name)
    if isinstance(cells, CategoryCells):
        has_any = cells.held.any(axis=1)
        for value, held in zip(map(word, cells.values), cells.held.T, strict=True):
            yield f"{name} {'has' if cells.is_multivalued else 'is'} {value}", held
            if cells.is_multivalued or len(cells.values) > 2:
                yield (
                    f"{name} {'lacks' if cells.is_multivalued else 'is not'} {value}",
                    has_any - held,
                )
        return
    cuts = cuts_of(cells.numbers, CUTS)
    for cut in days_of(cuts) if cells.is_date else cuts:
        figure = date_of(cut).date().isoformat() if cells.is_date else f"{cut:.15g}"
        yield f"{name} < {figure}", 1.0 * (cells.numbers < cut)
        yield f"{name} >= {figure}", 1.0 * (cells.numbers >= cut)
    yield f"{name} is blank", 1.0 * np.isnan(cells.numbers)
