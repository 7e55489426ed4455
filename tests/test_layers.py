"""Imports run one way, down the table in docs/code-map.md."""

import ast
import re
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

from cobweb.schema.options import KIND_NAMES

ROOT = Path(__file__).parent.parent
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in (ROOT / "cobweb").rglob("*.py")
}


@cache
def imports_of(module):
    """The package's modules that one imports anywhere, even in a function or only for types."""
    imported = set()
    for node in ast.walk(ast.parse(MODULES[module].read_text())):
        if isinstance(node, ast.Import):
            imported.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                submodule = f"{node.module}.{alias.name}"
                imported.add(submodule if submodule in MODULES else node.module)
    return imported & MODULES.keys()


def depths_in_the_table():
    """By package or module, its row in the table of layers. The top row is 0."""
    table = (ROOT / "docs" / "code-map.md").read_text().split("##")[0]
    rows = [line.split("|")[2] for line in table.splitlines() if line.startswith("|")][2:]
    depths = {"cobweb": -1}  # the top package and __main__ stand above all
    for depth, row in enumerate(rows):
        for path in re.findall(r"`(.+?)`", row):
            depths["cobweb." + path.removesuffix(".py").strip("/").replace("/", ".")] = depth
    return depths


def depth_of(module, depths):
    """A module that is listed by itself does not belong to its package's layer."""
    if module == "cobweb.__main__":
        return depths["cobweb"]
    package = ".".join(module.split(".")[:2])
    return depths[module] if module in depths else depths[package]


def test_no_module_imports_from_a_layer_above():
    depths = depths_in_the_table()
    upward = [
        (module, imported)
        for module in MODULES
        for imported in imports_of(module)
        if depth_of(imported, depths) < depth_of(module, depths)
    ]
    assert upward == []


def test_no_modules_import_each_other_in_a_circle():
    graph = {module: imports_of(module) for module in MODULES}
    TopologicalSorter(graph).prepare()  # raises CycleError, which lists the circle


def sources_outside(*folders):
    paths = (ROOT / "cobweb").rglob("*.py")
    return {p: p.read_text() for p in paths if not set(folders) & set(p.relative_to(ROOT).parts)}


def test_only_the_engine_reaches_the_kernel_and_its_arrays():
    reaching = re.compile(r"from cobweb\.kernel|\.store\b|\.work\b")
    assert [
        p for p, text in sources_outside("engine", "kernel").items() if reaching.search(text)
    ] == []


def test_only_the_jit_folder_imports_numba():
    importing = re.compile(r"^\s*(from|import) (numba|llvmlite)", re.MULTILINE)
    assert [p for p, text in sources_outside("jit").items() if importing.search(text)] == []


def test_nothing_branches_on_the_name_of_a_kind():
    """Migrations must, since they work on plain data."""
    branches = [
        (path.name, node.lineno)
        for path, text in sources_outside("migrations").items()
        for node in ast.walk(ast.parse(text))
        if isinstance(node, ast.Compare | ast.MatchValue)
        and any(getattr(part, "value", None) in KIND_NAMES for part in ast.walk(node))
    ]
    assert branches == []
