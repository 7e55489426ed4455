"""`cobweb compile`: small jobs that between them use every part of the kernel."""

import copy
import warnings

import numpy as np

from cobweb.cli import terminal
from cobweb.engine import cache_folder
from cobweb.errors import CobwebError
from cobweb.export import to_html
from cobweb.learning import parallel
from cobweb.prediction.one_row import predict_proba_one
from cobweb.tree import ConceptTree


def run() -> None:
    folder = cache_folder()
    if folder is None:
        raise CobwebError(
            "the kernel cannot be kept; set NUMBA_CACHE_DIR to a folder that can be written"
        )
    with warnings.catch_warnings(action="ignore"):
        for objective in ("guesses", "information"):
            _use_everything(objective)
    terminal.say(f"The kernel is compiled, and kept in {folder}")


def _use_everything(objective: str) -> None:
    rng = np.random.default_rng(0)
    rows = [
        {"kind": "abc"[n % 3], "x": n % 3 + rng.normal(), "y": rng.normal()} for n in range(300)
    ]
    tree = ConceptTree(objective=objective, target="kind").fit(rows)
    tree.learn_one(rows[0]).path  # noqa: B018 (the path is worked out only when it is read)
    tree.arrange().predict(rows)
    ConceptTree(objective=objective).fit(rows).arrange()  # groups with no target
    tree.classify(rows[0])
    predict_proba_one(tree.model, rows[0], "kind")
    for ask in (tree.classify_many, tree.predict_column, tree.surprise, tree.odd_rows, tree.forget):
        ask(rows[:5])
    copy.deepcopy(tree).absorb(tree).refine()
    tree.relevance()  # by boosted trees
    recent = ConceptTree(objective=objective, window=99, target="kind")
    recent.learn_many(rows)
    recent.model.hierarchy.keep_latest(50)  # as river's models do after a change
    ConceptTree(objective=objective, max_concepts=9).learn_many(rows)
    ConceptTree(objective=objective).learn_many(np.arange(3000.0)[:, None])  # needs rebalancing
    ConceptTree(objective=objective).learn_many(rng.lognormal(0, 2, (99, 1)))  # and a transform
    to_html(tree, rows=True)
    to_html(tree)
    ConceptTree().fit([{"v": v} for v in rng.normal(size=(9, 2))]).similar([1.0, 0.5])
    learned_in_parts = rng.normal(size=(parallel.MIN_ROWS, 1))
    ConceptTree(objective=objective).fit(learned_in_parts)
