import re

import numba
import numpy as np
import pytest
from support import learned

from cobweb.kernel import intrinsics, jit, learn, utility


def vector_arithmetic_in(function, *arguments):
    """Compile a caller of `function` as the kernel would, and list its operations on vectors."""
    compiled = numba.njit(_nrt=False, pipeline_class=jit.Pipeline, **jit._ARITHMETIC)(
        lambda a, b, c: function(a, b, c)
    )
    compiled(*arguments)
    code = compiled.inspect_llvm(compiled.signatures[0])
    return set(re.findall(r"= (fmul|fdiv)[a-z ]* <(?:vscale x )?\d+ x double>", code))


@pytest.mark.parametrize("function", [utility.numeric_guesses, utility.numeric_entropy])
def test_the_numeric_loops_use_vector_instructions(function):
    moments = np.ones((3, 64))
    assert vector_arithmetic_in(function, np.ones((4, 64)), moments, moments) == {"fmul", "fdiv"}


def test_the_merge_loop_uses_vector_instructions():
    store = learned([{"a": "x"}])._model.hierarchy.store
    assert "fmul" in vector_arithmetic_in(
        utility.dense_overlap, store, store.dense[0], store.dense[0]
    )


def test_log2_is_accurate():
    log2 = numba.njit(lambda x: intrinsics.log2(x))
    for x in [1.0, 2.0, 2**0.5, 1 + 1e-12, *10 ** np.random.default_rng(0).uniform(-300, 300, 200)]:
        assert log2(x) == pytest.approx(np.log2(x), rel=4e-15, abs=0)


def test_the_cache_goes_by_every_kernel_file():
    assert learn.learn_rows.py_func.__qualname__.endswith(jit._DIGEST)
    assert b"def numeric_guesses" in jit._SOURCES
