import json
import os
import re
import shutil
from pathlib import Path

import numba
import numpy as np
import pytest
from support import run_python

from cobweb.kernel import category_utility
from cobweb.kernel.jit import decorators, fast_compile, intrinsics

PACKAGE = Path(decorators.__file__).parents[2]


@pytest.fixture(autouse=True)
def callees():
    decorators.register_callees()


def vector_arithmetic_in(function, *arguments):
    """Compile a caller of `function` as the kernel would, and list its operations on vectors."""
    compiled = numba.njit(_nrt=False, **decorators.ARITHMETIC)(lambda a, b, c: function(a, b, c))
    compiled(*arguments)
    code = compiled.inspect_llvm(compiled.signatures[0])
    return set(re.findall(r"= (fmul|fdiv)[a-z ]* <(?:vscale x )?\d+ x double>", code))


def test_the_loop_of_entropies_uses_vector_instructions():
    arguments = np.ones((4, 64)), np.ones((3, 64)), np.ones((3, 64))
    assert vector_arithmetic_in(category_utility.numeric_entropy, *arguments) == {"fmul", "fdiv"}


def test_log2_is_accurate():
    log2 = numba.njit(lambda x: intrinsics.log2(x))
    for x in [1.0, 2.0, 2**0.5, 1 + 1e-12, *10 ** np.random.default_rng(0).uniform(-300, 300, 200)]:
        assert log2(x) == pytest.approx(np.log2(x), rel=4e-15, abs=0)


def test_the_shortcut_works_with_this_numba():
    assert decorators.registrar() is fast_compile.register


def environment(**changes):
    inherited = {name: value for name, value in os.environ.items() if "NUMBA" not in name}
    return inherited | {name: str(value) for name, value in changes.items()}


ONE_ENTRY = """
import json, cobweb
from cobweb.kernel import concepts
cobweb.ConceptTree().model.hierarchy.preorder()
stats = concepts.preorder.stats
print(json.dumps([stats.cache_path, len(stats.cache_hits)]))"""


@pytest.mark.skipif(os.name != "posix", reason="moves the home folder")
def test_compiled_code_is_kept_in_the_users_cache_until_any_kernel_file_changes(tmp_path):
    home = tmp_path / "home"
    copy = tmp_path / "cobweb"
    shutil.copytree(PACKAGE, copy, ignore=shutil.ignore_patterns("__pycache__"))

    def place_and_hits(home):
        chosen = environment(HOME=home, XDG_CACHE_HOME=home / ".cache")
        return json.loads(run_python(ONE_ENTRY, cwd=tmp_path, env=chosen).stdout)

    place, hits = place_and_hits(home)
    assert (Path(place).is_relative_to(home), hits) == (True, 0)
    assert place_and_hits(home) == [place, 1]
    with (copy / "kernel" / "layout.py").open("a") as layout:
        layout.write("# changed\n")
    assert place_and_hits(home)[1] == 0
    assert place_and_hits(copy / "tree.py" / "no folder can be made here") == [None, 0]
    assert list(copy.rglob("*.nb[ic]")) == []


LEARNING = """
import json, sys, cobweb
tree = cobweb.ConceptTree().fit(cobweb.datasets.load("penguins"))
print(json.dumps(sorted(tree.graph.edges)))"""


def test_a_numba_with_other_internals_gives_the_same_tree(tmp_path):
    changed = "import logging, numba.core.codegen as c; del c.JITCodeLibrary; "
    logged = "logging.basicConfig(); logging.getLogger('cobweb').setLevel('INFO')"
    done = run_python(changed + logged + LEARNING, env=environment(NUMBA_CACHE_DIR=tmp_path))
    assert "compiling the slower way" in done.stderr
    assert done.stdout == run_python(LEARNING).stdout


EVERY_ENTRY = """
import copy, json, warnings, numpy as np, cobweb
warnings.simplefilter("error", RuntimeWarning)
rng = np.random.default_rng(0)
penguins = cobweb.datasets.load("penguins")[::4]
rare = [{f"c{c}": f"v{rng.integers(60)}" for c in range(8)} for _ in range(90)]
rising = [{"x": 1.05**n} for n in range(400)]
found = []
for rows, options in [
    (penguins, {}), (penguins, {"max_concepts": 20}), (rare, {"objective": "information"}),
    (rare, {}), (rising, {}),
]:
    tree = cobweb.ConceptTree(**options)
    tree.learn_many(rows)
    tree = copy.deepcopy(tree)
    found.append(sorted(tree.graph.edges))
    if rows is penguins and not options:
        tree.refine().absorb(tree)
        found += [tree.cut(3).predict(rows).tolist(), tree.classify_many(rows).tolist()]
        found += [tree.surprise(rows[:3]).round(6).tolist(), tree.classify(rows[0]).path]
        found.append(tree.predict_column(rows[:3], "class").tolist())
        found.append(tree.predict_column(rows[:3], "year").round(6).tolist())
    tree.refine().check()
print(json.dumps(found))"""


def test_the_kernel_gives_the_same_answers_as_plain_python():
    plain = run_python(EVERY_ENTRY, env=environment(NUMBA_DISABLE_JIT=1))
    assert plain.stdout == run_python(EVERY_ENTRY).stdout


def test_bounds_checks_reach_the_kernels_inner_functions():
    code = """
import numpy as np, pytest, cobweb
hierarchy = cobweb.ConceptTree().model.hierarchy
with pytest.raises(IndexError):
    hierarchy.terms(np.array([3]))"""
    run_python(code, env=environment(NUMBA_BOUNDSCHECK=1))


UNUSED_ENTRIES = """
import importlib, pkgutil, cobweb.kernel
from cobweb.cli.compile import run
run()
names = [found.name for found in pkgutil.walk_packages(cobweb.kernel.__path__, "cobweb.kernel.")]
entries = [item for name in names for item in vars(importlib.import_module(name)).items()]
print([name for name, entry in entries if getattr(entry, "signatures", None) == []])"""


def test_one_command_compiles_every_entry():
    kept, unused = run_python(UNUSED_ENTRIES).stdout.rsplit("\n", 2)[:2]
    assert (kept.startswith("The kernel is compiled"), unused) == (True, "[]")
