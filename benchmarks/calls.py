"""Every public call, on a small table and at ten times its rows, its columns and its values.

python benchmarks/calls.py [WORD ...], where the words choose calls by their names.

A call that is linear takes about ten times as long at ten times the size. Far more is a fault.
"""

import argparse
import contextlib
import copy
import io
import pickle
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pandas as pd
from report import print_table
from tables import as_rows

from cobweb import Clustering, ConceptTree, category_utility, cli, export, river, sklearn

SMALL = {"rows": 2000, "columns": 20, "values": 8}
GROUPS = 6
LABEL = "c0"
AMOUNT = "c1"
WORDS = ["alpha", "beta", "gamma", "delta", "kappa", "lambda", "omega", "sigma"]


def mixed(rows: int, columns: int, values: int, seed: int = 0) -> pd.DataFrame:
    """Categories and numbers in turn, around a few prototypes, with a hole in one cell of fifty."""
    prototypes = np.random.default_rng(2**32)
    rng = np.random.default_rng(seed)
    labels = rng.integers(GROUPS, size=rows)
    names = np.array([f"{WORDS[n % 8]}{'x' * (n // 8)}" for n in range(values)], object)
    table = {}
    for column in range(columns):
        if column % 2:
            cells = (prototypes.normal(0, 2, GROUPS)[labels] + rng.normal(size=rows)).round(2)
        else:
            usual = prototypes.integers(values, size=GROUPS)[labels]
            cells = names[np.where(rng.random(rows) < 0.3, rng.integers(values, size=rows), usual)]
        table[f"c{column}"] = pd.Series(cells).mask((rng.random(rows) < 0.02) & (column > 1))
    return pd.DataFrame(table)


class Case:
    """A table of one size, and what the calls start from. None of this is timed."""

    def __init__(self, size: dict[str, int], folder: Path) -> None:
        self.table = mixed(**size)
        self.later = mixed(**size, seed=1)
        self.rows = as_rows(self.table)
        self.X = self.table.drop(columns=LABEL)
        self.y = self.table[LABEL]
        self.folder = folder
        self.csv = folder / "table.csv"
        self.table.to_csv(self.csv, index=False)

    @cached_property
    def _tree(self) -> ConceptTree:
        return ConceptTree().fit(self.table)

    @cached_property
    def _groups(self) -> Clustering:
        return self.tree().cut(GROUPS)

    def tree(self) -> ConceptTree:
        """A copy, so that no call profits from what another has cached."""
        return copy.deepcopy(self._tree)

    def groups(self) -> Clustering:
        return self.tree().cut(GROUPS)

    def model_file(self) -> Path:
        tree = self.tree()
        tree.arrange(GROUPS)
        path = self.folder / "model.cobweb"
        path.unlink(missing_ok=True)
        tree.save(path)
        return path


Work = Callable[[], object]
Prepare = Callable[[Case], Work]


def on(start: Callable[[Case], object], call: Callable[..., object]) -> Prepare:
    """Time `call(start(case), case)`, but not `start`."""

    def prepare(case: Case) -> Work:
        subject = start(case)
        return lambda: call(subject, case)

    return prepare


def each_row(call: Callable[[dict], object], rows: list[dict]) -> None:
    for row in rows:
        call(row)


def new_tree(case: Case) -> ConceptTree:
    return ConceptTree()


def after_one_forgotten(case: Case) -> ConceptTree:
    return case.tree().forget(case.rows[:1])


def python_calls() -> dict[str, Prepare]:
    learning = {
        "fit": lambda t, c: t.fit(c.table),
        "learn_many": lambda t, c: t.learn_many(c.table),
        "learn_one": lambda t, c: each_row(t.learn_one, c.rows),
        "learn_one, read": lambda t, c: each_row(lambda r: t.learn_one(r).classification, c.rows),
        "category_utility": lambda t, c: category_utility(c.X, c.y),
    }
    of_tree = {
        "forget, a tenth": lambda t, c: t.forget(c.table[: len(c.table) // 10]),
        "refine": lambda t, c: t.refine(),
        "absorb": lambda t, c: t.absorb(c._tree),
        "cut(k)": lambda t, c: t.cut(GROUPS),
        "cut()": lambda t, c: t.cut(),
        "arrange": lambda t, c: t.arrange(),
        "classify": lambda t, c: each_row(t.classify, c.rows),
        "classify_many": lambda t, c: t.classify_many(c.later),
        "basic_level, 100 rows": lambda t, c: each_row(t.basic_level, c.rows[:100]),
        "predict_column": lambda t, c: t.predict_column(c.later, LABEL),
        "predict_column_proba": lambda t, c: t.predict_column_proba(c.later, LABEL),
        "predict_interval": lambda t, c: t.predict_interval(c.later, AMOUNT),
        "relevance": lambda t, c: t.relevance(LABEL),
        "similar, 100 rows": lambda t, c: each_row(t.similar, c.rows[:100]),
        "odd_rows": lambda t, c: t.odd_rows(c.table),
        "impute": lambda t, c: t.impute(c.table),
        "explain_holes": lambda t, c: t.explain_holes(c.table),
        "surprise": lambda t, c: t.surprise(c.later),
        "surprise_by_cell, 100 rows": lambda t, c: each_row(t.surprise_by_cell, c.rows[:100]),
        "describe": lambda t, c: [child.describe() for child in t.root.children],
        "graph.copy": lambda t, c: t.graph.copy(),
        "check": lambda t, c: t.check(),
        "save": lambda t, c: t.save(c.folder / f"{time.time_ns()}.cobweb"),
        "pickle and unpickle": lambda t, c: pickle.loads(pickle.dumps(t)),
        "to_html": lambda t, c: export.to_html(t),
        "to_dot": lambda t, c: export.to_dot(t),
    }
    of_groups = {
        "predict": lambda g, c: g.predict(c.later),
        "predict_proba": lambda g, c: g.predict_proba(c.later),
        "classify, 100 rows": lambda g, c: each_row(g.classify, c.rows[:100]),
        "fits": lambda g, c: g.fits(c.later),
        "outline": lambda g, c: g.outline(),
        "predict_subgroup": lambda g, c: g.predict_subgroup(c.later),
        "merge": lambda g, c: g.merge([0, 1]),
        "explain_stability": lambda g, c: g.explain_stability(),
        "compare": lambda g, c: g.compare(c.later),
        "profile": lambda g, c: g.profile(),
        "rules": lambda g, c: g.rules(),
        "to_sql": lambda g, c: g.to_sql(),
        "report": lambda g, c: g.report(c.folder / "report.xlsx"),
        "save": lambda g, c: g.save(c.folder / "groups.json"),
    }
    return {
        **{name: on(new_tree, call) for name, call in learning.items()},
        "forget, one row": on(after_one_forgotten, lambda t, c: t.forget(c.rows[1:2])),
        **{name: on(Case.tree, call) for name, call in of_tree.items()},
        "cut(like=)": on(lambda c: (c.tree(), c._groups), lambda s, c: s[0].cut(like=s[1])),
        "Clustering.split": on(lambda c: c.tree().arrange(2), lambda g, c: g.split(0)),
        "load": on(Case.model_file, lambda path, c: ConceptTree.load(path)),
        **{f"Clustering.{name}": on(Case.groups, call) for name, call in of_groups.items()},
    }


def command(line: str) -> Prepare:
    """Run in this process, so that the time of importing does not hide the growth."""

    def run(model: Path | None, case: Case) -> None:
        words = line.format(csv=case.csv, model=model, out=case.folder / "out").split()
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            status = cli.main(words)
        assert status == 0, words

    return on(lambda case: case.model_file() if "{model}" in line else None, run)


def command_calls() -> dict[str, Prepare]:
    lines = {
        "cluster": "cluster {csv}",
        "cluster --out --html": "cluster {csv} --out {out}.csv --html {out}.html",
        "learn": "learn {csv} --model {model}",
        "classify": "classify {csv} --model {model} --out {out}.csv",
        "compare": "compare {csv} --model {model}",
        "predict": f"predict {{csv}} --column {LABEL} --out {{out}}.csv",
        "impute": "impute {csv} --out {out}.csv",
        "odd": "odd {csv}",
        "show": "show {model}",
        "export": "export {model} {out}.html",
        "replay": "replay {csv} {out}.html",
    }
    return {f"cobweb {name}": command(line) for name, line in lines.items()}


def predict_then_learn(model: object, case: Case, target: str) -> None:
    for row in case.rows:
        x = dict(row)
        y = x.pop(target)
        model.predict_one(x)
        model.learn_one(x, y)


def cluster_stream(model: river.CobwebClusterer, case: Case) -> None:
    for row in case.rows:
        model.predict_one(row)
        model.learn_one(row)


def estimator_calls() -> dict[str, Prepare]:
    def classify(c: Case) -> object:
        return sklearn.CobwebClassifier().fit(c.X, c.y).predict(c.X)

    def regress(c: Case) -> object:
        X = c.table.drop(columns=AMOUNT)
        return sklearn.CobwebRegressor().fit(X, c.table[AMOUNT]).predict(X)

    calls = {
        "sklearn clustering": lambda c: sklearn.CobwebClustering(GROUPS).fit_predict(c.table),
        "sklearn classifier": classify,
        "sklearn regressor": regress,
        "sklearn imputer": lambda c: sklearn.CobwebImputer().fit_transform(c.table),
        "river clusterer": lambda c: cluster_stream(river.CobwebClusterer(GROUPS), c),
        "river classifier": lambda c: predict_then_learn(river.CobwebClassifier(), c, LABEL),
        "river regressor": lambda c: predict_then_learn(river.CobwebRegressor(), c, AMOUNT),
    }
    return {name: partial(partial, call) for name, call in calls.items()}


def processor_seconds(prepare: Prepare, case: Case) -> float:
    """The least of up to three runs. The time of all threads is added up."""
    times: list[float] = []
    while len(times) < 3 and sum(times) < 1:
        work = prepare(case)
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", default=[""])
    words = parser.parse_args().words
    calls = python_calls() | command_calls() | estimator_calls()
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        small = Case(SMALL, Path(tempfile.mkdtemp(dir=folder)))
        larger = {
            f"10 times the {what}": Case(SMALL | {what: 10 * n}, Path(tempfile.mkdtemp(dir=folder)))
            for what, n in SMALL.items()
        }
        rows = []
        for name, prepare in calls.items():
            if any(word in name for word in words):
                prepare(small)()  # compiles
                base = processor_seconds(prepare, small)
                growth = {size: processor_seconds(prepare, c) / base for size, c in larger.items()}
                rows.append({"call": name, "ms": 1000 * base} | growth)
                print(name, *(f"{x:.1f}" for x in (1000 * base, *growth.values())), file=sys.stderr)
    print_table("Milliseconds on the small table, and how many times that", rows)


if __name__ == "__main__":
    main()
