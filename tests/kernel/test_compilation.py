"""How the kernel is compiled and cached, and what happens with a numba that differs.

Compiling the learner takes many seconds, so a test compiles the smallest entry that shows its
point, and uses the shared cache unless the cache is that point.
"""

import ast
import json
import os
import pickle
import re
import shutil
from pathlib import Path

import numba
import numpy as np
import pytest
from support import learned, run_python

import cobweb.kernel
from cobweb import datasets
from cobweb.kernel import category_utility, concepts
from cobweb.kernel.jit import cache, decorators, fast_compile, intrinsics, structs, support
from cobweb.kernel.layout import Rows

KERNEL = Path(concepts.__file__).parent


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


def test_the_fast_compile_works_with_this_numba():
    assert decorators.registrar() is fast_compile.register


def environment(**changes):
    inherited = {name: value for name, value in os.environ.items() if "NUMBA" not in name}
    return inherited | {name: str(value) for name, value in changes.items()}


def add_one(number):
    return number + 1


def test_the_kernels_entries_are_cached():
    assert Path(concepts.preorder.stats.cache_path).is_relative_to(cache.folder())


@pytest.mark.skipif(os.name != "posix", reason="moves the home folder")
def test_compiled_code_is_kept_in_the_users_cache_until_any_kernel_file_changes(
    tmp_path, monkeypatch
):
    copy = shutil.copytree(
        KERNEL, tmp_path / "kernel", ignore=shutil.ignore_patterns("__pycache__")
    )
    monkeypatch.setattr(cache, "__file__", str(copy / "jit" / "cache.py"))
    monkeypatch.setattr(cache, "folder", cache.folder.__wrapped__)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")

    def place_and_hits(home):
        monkeypatch.setenv("HOME", str(home))
        monkeypatch.setenv("XDG_CACHE_HOME", str(home / ".cache"))
        compiled = decorators.entry(add_one)
        assert compiled(1) == 2
        return compiled.stats.cache_path, len(compiled.stats.cache_hits)

    home = tmp_path / "home"
    place, hits = place_and_hits(home)
    assert (Path(place).is_relative_to(home), hits) == (True, 0)
    assert place_and_hits(home) == (place, 1)
    with (copy / "layout.py").open("a") as layout:
        layout.write("# changed\n")
    assert place_and_hits(home)[1] == 0
    assert place_and_hits(copy / "layout.py" / "no folder can be made here") == (None, 0)
    for source in (KERNEL, Path(__file__).parent):
        assert list(source.rglob("*.nb[ic]")) == []


@pytest.mark.parametrize("files", ["*.nbi", "*.nbc"])
@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[: len(data) // 2],
        lambda data: data[:200] + bytes(len(data) - 300) + data[-100:],
    ],
    ids=["cut short", "zeroed"],
)
def test_damaged_code_is_compiled_again_and_kept(tmp_path, monkeypatch, files, damage):
    monkeypatch.setattr(cache, "folder", lambda: tmp_path)

    def hits():
        compiled = decorators.entry(add_one)
        assert compiled(1) == 2
        return len(compiled.stats.cache_hits)

    hits()
    (path,) = tmp_path.rglob(files)
    path.write_bytes(damage(path.read_bytes()))
    assert [hits(), hits()] == [0, 1]


SCORES_WITH_OTHER_INTERNALS = """
import json, logging, pickle, sys, numba.core.codegen, numpy as np
del numba.core.codegen.JITCodeLibrary
logging.basicConfig()
logging.getLogger("cobweb").setLevel("INFO")
from cobweb.kernel.summaries import write_scores
with open(sys.argv[1], "rb") as file:
    store, indexes = pickle.load(file)
scores = np.empty(len(indexes))
write_scores(store, indexes, scores)
print(json.dumps(scores.tolist()))"""


def test_a_numba_without_the_fast_compile_gives_the_same_scores(tmp_path):
    """Scoring uses each kind of kernel function, and also structs, SIMD and intrinsics."""
    hierarchy = learned(datasets.load("penguins")[::4]).model.hierarchy
    indexes = hierarchy.preorder()
    saved = tmp_path / "store.pickle"
    saved.write_bytes(pickle.dumps((hierarchy.store, indexes)))
    done = run_python(SCORES_WITH_OTHER_INTERNALS, saved, env=environment(NUMBA_CACHE_DIR=tmp_path))
    assert "compiling the slower way" in done.stderr
    assert json.loads(done.stdout) == pytest.approx(hierarchy.terms(indexes), rel=1e-12)


UNSUPPORTED = (
    "numba 0.99.0 is not supported: cobweb cannot build its kernel with it. "
    'Versions 0.61 to 0.68 are tested; install one with: pip install "numba==0.68.*"'
)

IMPORT_WITH_OTHER_INTERNALS = """
import numba.core.typing.templates
numba.__version__ = "0.99.0"
del numba.core.typing.templates.AttributeTemplate
try:
    from cobweb import ConceptTree
except ImportError as error:
    print(error, error.__cause__, sep="\\n")"""


def test_a_numba_whose_internals_cannot_be_imported_is_named_as_unsupported():
    message, cause = run_python(IMPORT_WITH_OTHER_INTERNALS).stdout.splitlines()
    assert message == UNSUPPORTED
    assert cause.startswith("cannot import name 'AttributeTemplate'")


def test_a_numba_that_cannot_compile_the_kernel_is_named_as_unsupported(monkeypatch):
    monkeypatch.setattr(numba, "__version__", "0.99.0")
    monkeypatch.setattr(structs, "cgutils", object())  # as if its functions had moved
    monkeypatch.setattr(cache, "folder", lambda: None)
    count_rows = decorators.entry(lambda rows: len(rows.numbers))
    with pytest.raises(support.UnsupportedNumbaError) as raised:
        count_rows(Rows(np.zeros(1, np.int64), np.zeros(0, np.int32), np.zeros((0, 0))))
    assert str(raised.value) == UNSUPPORTED
    assert "gep_inbounds" in str(raised.value.__cause__)


def test_a_full_disk_is_not_blamed_on_numba():
    with pytest.raises(OSError, match="No space"), support.reporting_unsupported_numba():
        raise OSError("No space left on device")


# Plain Python is slow, so each table is just large enough to reach the code that it is for.
EVERY_ENTRY = """
import copy, json, warnings, numpy as np, cobweb
warnings.simplefilter("error", RuntimeWarning)

def grown(rows, **options):
    tree = cobweb.ConceptTree(**options)
    tree.learn_many(rows)
    return copy.deepcopy(tree)

def answers():
    penguins = cobweb.datasets.load("penguins")[::9]
    tree = grown(penguins)
    yield sorted(tree.graph.edges)
    yield tree.predict_column(penguins[:3], "class").tolist()
    yield tree.predict_column(penguins[:3], "year").round(6).tolist()
    tree.refine().absorb(tree).check()
    yield tree.cut(3).predict(penguins).tolist()
    yield tree.classify_many(penguins).tolist()
    yield tree.classify(penguins[0]).path
    yield tree.surprise(penguins[:3]).round(6).tolist()

    rng = np.random.default_rng(0)
    rare = [{f"c{c}": f"v{rng.integers(60)}" for c in range(8)} for _ in range(55)]
    capped = grown(penguins, max_concepts=20)
    for tree in (capped, grown(rare), grown(rare, objective="information")):
        yield sorted(tree.graph.edges)
        tree.refine().check()

    rebalanced = grown([{"x": 1.05**n} for n in range(270)])
    rebalanced.check()
    yield sorted(rebalanced.graph.edges)

print(json.dumps(list(answers())))"""


def test_the_kernel_gives_the_same_answers_as_plain_python():
    plain = run_python(EVERY_ENTRY, env=environment(NUMBA_DISABLE_JIT=1))
    assert plain.stdout == run_python(EVERY_ENTRY).stdout


def test_bounds_checks_reach_the_kernels_inner_functions():
    code = """
import numpy as np
from cobweb.engine.storage import new_store
from cobweb.kernel.concepts import find_rows
store = new_store(False, 1.0, None, None)
try:
    find_rows(store, len(store.concepts), np.zeros(1, np.int64))  # `is_leaf` reads that concept
except IndexError:
    print("caught")"""
    assert run_python(code, env=environment(NUMBA_BOUNDSCHECK=1)).stdout == "caught\n"


# The objectives share all their source, so both get the store for guesses and compile once.
UNUSED_ENTRIES = """
import importlib, pkgutil, cobweb.kernel
from cobweb.cli.compile import run
from cobweb.engine import storage
objectives = set()
new_store = storage.new_store
def store_for_guesses(information, *options):
    objectives.add(information)
    return new_store(False, *options)
storage.new_store = store_for_guesses
run()
assert objectives == {False, True}
names = [found.name for found in pkgutil.walk_packages(cobweb.kernel.__path__, "cobweb.kernel.")]
entries = [item for name in names for item in vars(importlib.import_module(name)).items()]
print([name for name, entry in entries if getattr(entry, "signatures", None) == []])"""


def test_no_entry_returns_what_ctrl_c_could_crash_in_the_making():
    returned = {
        ast.unparse(node.returns)
        for path in Path(cobweb.kernel.__file__).parent.glob("*.py")
        for node in ast.parse(path.read_text()).body
        if any("entry" in ast.unparse(each) for each in getattr(node, "decorator_list", ()))
    }
    assert set(re.findall(r"\w+", " ".join(returned))) - {"float", "bool"} == {
        "None",
        "int",
        "tuple",
    }


def test_one_command_compiles_every_entry():
    kept, unused = run_python(UNUSED_ENTRIES).stdout.rsplit("\n", 2)[:2]
    assert (kept.startswith("The kernel is compiled"), unused) == (True, "[]")
