"""Imports run one way, down the table in docs/code-map.md."""

import ast
import re
from pathlib import Path

from cobweb.schema.options import KIND_NAMES

ROOT = Path(__file__).parent.parent


def test_no_module_imports_from_a_layer_above():
    table = (ROOT / "docs" / "code-map.md").read_text().split("##")[0]
    rows = [line.split("|")[2] for line in table.splitlines() if line.startswith("|")][2:]
    layers = {name: n for n, row in enumerate(rows) for name in re.findall(r"`(\w+)", row)}
    upward = []
    for path in (ROOT / "cobweb").rglob("*.py"):
        own = Path(path.relative_to(ROOT).parts[1]).stem
        if own.startswith("__"):
            continue
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.split(".")[0] == "cobweb":
                names = node.module.split(".")[1:2] or [alias.name for alias in node.names]
                upward += [(path.name, name) for name in names if layers[name] < layers[own]]
    assert upward == []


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
    """Migrations must, since format 1 knew kinds only by their names."""
    branches = [
        (path.name, node.lineno)
        for path, text in sources_outside("format_1.py").items()
        for node in ast.walk(ast.parse(text))
        if isinstance(node, ast.Compare | ast.MatchValue)
        and any(getattr(part, "value", None) in KIND_NAMES for part in ast.walk(node))
    ]
    assert branches == []
