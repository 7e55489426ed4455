"""Named tuples of arrays, passed to compiled code as one address."""

import sys
from typing import NamedTuple

import numba
import numpy as np
import pytest

from cobweb.kernel.jit.structs import Pinned, by_address, contents_of
from cobweb.kernel.layout import Rows


@by_address
class Inner(NamedTuple):
    cells: np.ndarray
    step: int


@by_address
class Outer(NamedTuple):
    flag: bool
    inner: Inner


def advance(outer):
    if outer.flag:
        outer.inner.cells[0] += outer.inner.step


@pytest.mark.parametrize("allocates", [False, True])
def test_each_call_sees_its_own_tuple_and_keeps_no_hold_on_it(allocates):
    compiled = numba.njit(_nrt=allocates)(advance)
    cells = np.zeros(1)
    holders = sys.getrefcount(cells)
    for flag, step in [(True, 2), (False, 30), (True, 400)]:
        compiled(Outer(flag, Inner(cells, step)))
    assert (cells[0], sys.getrefcount(cells)) == (402, holders)


def test_a_pinned_tuple_outlives_the_call_that_unpacked_it():
    """Only the package's own tuples may be pinned: the user's cache keeps their classes' names."""

    def total(pinned):
        rows, leaf_ids = contents_of(pinned)
        return rows.numbers[0, 0] + leaf_ids[0]

    empty = np.zeros(2, np.int64), np.zeros(0, np.int32)
    pinned = [Pinned((Rows(*empty, np.full((1, 1), n)), np.ones(1, np.int64))) for n in (2.0, 3.0)]
    assert list(map(numba.njit(_nrt=False)(total), pinned)) == [3, 4]
