"""`cobweb classify`."""

import json
import sys
from typing import Any

from cobweb.assignment import Assignment
from cobweb.cli.guards import check_paths
from cobweb.cli.options import Reading
from cobweb.cli.reading import one_pass, open_for, tell_how_read
from cobweb.cli.translation import Translator, assignments
from cobweb.tree import ConceptTree


def run(file: str, reading: Reading, model: str) -> None:
    check_paths({"the input": file, "the model": model}, {})
    tree = ConceptTree.load(model)
    translator = Translator(tree)
    with open_for(tree, file, reading, learning=False) as source:
        with one_pass(source, "Classifying", prints=True) as chunks:
            for chunk in chunks:
                for assignment in assignments(tree, translator, chunk):
                    sys.stdout.write(json.dumps(_as_json(assignment)) + "\n")
                sys.stdout.flush()
        tell_how_read(tree, source)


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
