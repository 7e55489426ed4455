"""`cobweb classify`."""

import json
import sys
from contextlib import ExitStack
from typing import Any

from cobweb.cli import terminal
from cobweb.cli.assign import group_columns
from cobweb.cli.guards import check_paths, writing_rows
from cobweb.cli.inputs import one_pass, open_for, tell_how_read
from cobweb.cli.model_files import load_groups, tree_for_reading
from cobweb.cli.options import FileOptions
from cobweb.cli.ranges import Beyond
from cobweb.engine import Rows
from cobweb.engine.arrays import take
from cobweb.errors import CobwebError
from cobweb.files.options import ReadOptions
from cobweb.files.write import output_format
from cobweb.schema.encode import encode
from cobweb.support.text import counted
from cobweb.tree import ConceptTree
from cobweb.views.assignment import Assignment


def run(
    file: str,
    reading: ReadOptions,
    given: FileOptions,
    model: str,
    k: int | None,
    out: str | None,
    guard: bool,
) -> None:
    check_paths({"the input": file, "the model": model}, {"--out": out})
    if out is not None:
        output_format(out)
    saved, clustering = load_groups(model, k)
    if out is not None and clustering is None:
        raise CobwebError(f"{model} holds no groups; say how many to make, with -k")
    tree = tree_for_reading(saved, clustering)
    beyond = Beyond(tree.model)
    with ExitStack() as stack:
        source = stack.enter_context(open_for(tree, file, reading, given))
        writer = None if out is None else stack.enter_context(writing_rows(out, source, guard))
        with one_pass(source, "Classifying", prints=out in (None, "-")) as chunks:
            for chunk in chunks:
                with chunk.naming_lines():
                    rows = encode(tree.model.schema, chunk.frame, learning=False)
                if saved is not None:
                    beyond.add(rows)
                added = group_columns(clustering, rows) if clustering else {}
                if writer is None:
                    _print(saved, rows, added)
                else:
                    writer.write(chunk, added)
        tell_how_read(tree, source, learned=False)
    if saved is not None:
        beyond.tell()
    if out not in (None, "-"):
        terminal.say(
            f"Wrote {counted(source.rows or 0, 'row')} with their groups to {out}.", whole=True
        )


def _print(tree: ConceptTree | None, rows: Rows, added: dict[str, Any]) -> None:
    columns = {name: cells.tolist() for name, cells in added.items()}
    for row in range(len(rows.numbers)):
        line = {name: cells[row] for name, cells in columns.items()}
        if tree is not None:
            lone = tree.model.row_buffer.take(take(rows, slice(row, row + 1)))
            line |= _as_json(Assignment(tree.model.queries.path(lone)))
        sys.stdout.write(json.dumps(line) + "\n")
    sys.stdout.flush()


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
