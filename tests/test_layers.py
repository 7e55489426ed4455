"""Imports run one way, down the table in docs/code-map.md."""

import ast
import re
from pathlib import Path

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
