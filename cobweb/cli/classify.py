"""`cobweb classify`."""

import json
import sys
from typing import Any

from cobweb.cli.groups import groups_of
from cobweb.cli.guards import check_paths
from cobweb.cli.options import FileOptions
from cobweb.cli.ranges import Beyond
from cobweb.cli.reading import one_pass, open_for, tell_how_read
from cobweb.clustering import Clustering
from cobweb.engine import Rows
from cobweb.engine.arrays import take
from cobweb.files.options import ReadOptions
from cobweb.tree import ConceptTree
from cobweb.views.assignment import Assignment


def run(file: str, reading: ReadOptions, given: FileOptions, model: str, k: int | None) -> None:
    check_paths({"the input": file, "the model": model}, {})
    tree = ConceptTree.load(model)
    clustering, beyond = groups_of(tree, k), Beyond(tree._model)
    with open_for(tree, file, reading, given) as source:
        with one_pass(source, "Classifying", prints=True) as chunks:
            for chunk in chunks:
                with chunk.naming_lines():
                    rows = tree._model.query(chunk.frame)
                beyond.add(rows)
                for row, group in enumerate(_groups(clustering, rows)):
                    path = Assignment(tree._model.queries.path(take(rows, slice(row, row + 1))))
                    sys.stdout.write(json.dumps(group | _as_json(path)) + "\n")
                sys.stdout.flush()
        tell_how_read(tree, source, learned=False)
        beyond.tell()


def _groups(clustering: Clustering | None, rows: Rows) -> list[dict[str, Any]]:
    if clustering is None:
        return [{}] * len(rows.numbers)
    groups, probabilities = clustering._best(rows)
    pairs = zip(groups.tolist(), probabilities.round(4).tolist(), strict=True)
    return [{"group": group, "probability": probability} for group, probability in pairs]


def _as_json(assignment: Assignment) -> dict[str, Any]:
    levels = [
        {
            "categories": level.categories,
            "probabilities": level.conditional_probabilities,
            "log2_joint_probabilities": level.log2_joint_probabilities,
        }
        for level in assignment.levels
    ]
    return {"leaf": assignment.leaf, "path": assignment.path, "levels": levels}
