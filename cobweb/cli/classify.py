"""`cobweb classify`."""

import json
import sys
from typing import Any

from cobweb.assignment import Assignment
from cobweb.cli.groups import groups_of
from cobweb.cli.guards import check_paths
from cobweb.cli.labelling import best_groups
from cobweb.cli.options import Reading
from cobweb.cli.reading import one_pass, open_for, tell_how_read
from cobweb.cli.translation import Translator, assignments
from cobweb.clustering import Clustering
from cobweb.files import Chunk
from cobweb.tree import ConceptTree


def run(file: str, reading: Reading, model: str, k: int | None) -> None:
    check_paths({"the input": file, "the model": model}, {})
    tree = ConceptTree.load(model)
    translator, clustering = Translator(tree), groups_of(tree, k)
    with open_for(tree, file, reading, learning=False) as source:
        with one_pass(source, "Classifying", prints=True) as chunks:
            for chunk in chunks:
                groups = _groups(clustering, translator, chunk)
                for group, path in zip(groups, assignments(tree, translator, chunk), strict=True):
                    sys.stdout.write(json.dumps(group | _as_json(path)) + "\n")
                sys.stdout.flush()
        tell_how_read(tree, source)


def _groups(
    clustering: Clustering | None, translator: Translator, chunk: Chunk
) -> list[dict[str, Any]]:
    if clustering is None:
        return [{}] * len(chunk)
    groups, probabilities = best_groups(clustering, translator.table(chunk), chunk)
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
