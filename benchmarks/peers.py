"""The other learners, with their default settings. Those that give a number give seconds."""

import shutil
import subprocess
import tempfile
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

import arff
import numpy as np
import pandas as pd
from concept_formation.cobweb import CobwebTree
from concept_formation.cobweb3 import Cobweb3Tree
from measure import seconds
from sklearn.cluster import Birch
from sklearn.preprocessing import scale
from tables import is_numeric

WEKA = Path("/usr/share/java/weka.jar")  # from Debian's weka package


def concept_formation(table: pd.DataFrame) -> CobwebTree:
    """An empty tree of the kind that the table calls for."""
    return Cobweb3Tree() if any(is_numeric(table[name]) for name in table) else CobwebTree()


def cpp(table: pd.DataFrame) -> Callable[[], object] | None:
    """What learns a table, already encoded, in the C++ Cobweb at its fastest settings.

    Its modules, from github.com/Teachable-AI-Lab/cobweb, must be on the path under these names.
    """
    if not (find_spec("cobweb_discrete") and find_spec("cobweb_continuous")):
        return None
    import cobweb_continuous
    import cobweb_discrete

    if all(is_numeric(table[name]) for name in table):
        points = list(np.ascontiguousarray(table, np.float32))

        def learn_numbers() -> None:
            tree = cobweb_continuous.CobwebContinuousTree(table.shape[1], 1, 2)
            for point in points:
                tree.ifit(point)

        return learn_numbers
    codes = np.array([pd.factorize(table[name])[0] + 1 for name in table]).T.tolist()
    rows = [{at: {code: 1.0} for at, code in enumerate(row, 1) if code} for row in codes]

    def learn_values() -> None:
        tree = cobweb_discrete.CobwebTree(alpha=1e-3)
        for row in rows:
            tree.ifit(row, 0)

    return learn_values


def weka(table: pd.DataFrame) -> float | None:
    if not (WEKA.exists() and shutil.which("javac")):
        return None
    attributes = [
        (name, "NUMERIC" if is_numeric(column) else list(column.dropna().unique()))
        for name, column in table.items()
    ]
    data = table.astype(object).where(table.notna(), None).to_numpy().tolist()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.arff"
        path.write_text(arff.dumps({"relation": "table", "attributes": attributes, "data": data}))
        command = ["java", "-cp", WEKA, Path(__file__).with_name("WekaTiming.java"), path]
        return float(subprocess.run(command, capture_output=True, check=True).stdout)


def birch(table: pd.DataFrame) -> float | None:
    if not all(is_numeric(table[name]) for name in table):
        return None
    numbers = scale(table.to_numpy(float))
    return seconds(lambda: Birch(n_clusters=None, compute_labels=False).fit(numbers), repeats=3)
