"""The loops that take eight cells at a time, against numpy."""

import numba
import numpy as np
import pytest

from cobweb.kernel import category_utility, simd_loops
from cobweb.kernel.jit import decorators
from cobweb.kernel.layout import PRECISION, REFIT_AT, WEIGHT


@pytest.fixture(scope="module")
def compiled():
    decorators.register_callees()
    return numba.njit(_nrt=False, **decorators.ARITHMETIC)


@pytest.fixture(scope="module")
def guesses(compiled):
    return compiled(
        lambda scales, first, second: category_utility.numeric_guesses(scales, first, second)
    )


@pytest.fixture(scope="module")
def complete_guesses(compiled):
    return compiled(
        lambda s, a, b, rows, added: category_utility.complete_guesses(s, a, b, rows, added)
    )


def moments_of(cells):
    known = np.sum(~np.isnan(cells), axis=0)
    means = np.nansum(cells, axis=0) / np.maximum(known, 1)
    return np.array([known, means, np.nansum((cells - means) ** 2, axis=0)])


@pytest.mark.parametrize("width", [0, 1, 3, 4, 7, 8, 12, 13, 64])
def test_guesses_are_the_documented_sum_at_every_width(guesses, width):
    rng = np.random.default_rng(width)
    scales = np.zeros((REFIT_AT + 1, width))
    scales[WEIGHT] = rng.random(width)
    scales[PRECISION] = 10 ** rng.uniform(-6, 6, width)
    cells = np.where(rng.random((6, width)) < 0.5, np.nan, rng.normal(size=(6, width)))
    known, _, squares = moments_of(cells)
    ratios = squares / np.maximum(known, 1) * scales[PRECISION]
    expected = np.sum(scales[WEIGHT] * known**2 / np.sqrt(1 + ratios))
    found = guesses(scales, moments_of(cells[:4]), moments_of(cells[4:]))
    assert found == pytest.approx(expected, rel=1e-14, abs=0)


@pytest.mark.parametrize("width", [8, 13, 64])
@pytest.mark.parametrize("added", [0, 1, 4])
def test_the_shorter_sum_for_complete_rows_is_the_same(guesses, complete_guesses, width, added):
    rng = np.random.default_rng(width)
    scales = np.zeros((REFIT_AT + 1, width))
    scales[WEIGHT] = rng.random(width)
    scales[PRECISION] = 10 ** rng.uniform(-6, 6, width)
    first = moments_of(rng.normal(size=(3, width)))
    second = moments_of(rng.normal(size=(added, width)))
    found = complete_guesses(scales, first, second, 3.0 + added, float(added))
    assert found == pytest.approx(guesses(scales, first, second), rel=1e-14, abs=0)


def test_a_spread_that_overflows_guesses_nothing(guesses):
    moments = moments_of(np.array([[-1e100] * 8, [1e100] * 8]))
    scales = np.ones((REFIT_AT + 1, 8))
    scales[PRECISION] = 1e200
    assert guesses(scales, moments, moments) == pytest.approx(0, abs=1e-100)


@pytest.mark.parametrize("held", [np.uint8, float])
def test_dot_products_take_bytes_and_floats(compiled, held):
    both = compiled(lambda a, b, w: (simd_loops.dot(a, w), simd_loops.weighted_dot(a, b, w)))
    rng = np.random.default_rng(0)
    for length in (0, 8, 16, 120):
        first, second = rng.integers(256, size=(2, length))
        weights = rng.random(length + 8)
        expected = first @ weights[:length], first * second @ weights[:length]
        assert both(first.astype(held), second.astype(np.uint8), weights) == pytest.approx(expected)
