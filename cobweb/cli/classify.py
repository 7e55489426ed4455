"""`cobweb classify`: put a table's rows into a saved model's groups."""

import json
import sys
from contextlib import ExitStack
from typing import Any

from numpy.typing import NDArray

from cobweb.cli import terminal
from cobweb.cli.assign import deepest_subgroups, group_columns, subgroup_columns
from cobweb.cli.guards import check_paths, writing_rows
from cobweb.cli.inputs import one_pass, open_for, tell_how_read
from cobweb.cli.model_files import load_groups, model_for_reading
from cobweb.cli.options import FileOptions
from cobweb.cli.outline import tell_of_new_ids
from cobweb.cli.ranges import RangeMonitor
from cobweb.clustering import Clustering
from cobweb.clustering.misfits import OFF_TOPIC_SHARE
from cobweb.clustering.paths import path_of
from cobweb.engine import Rows
from cobweb.engine.arrays import take
from cobweb.errors import CobwebError
from cobweb.files.options import ReadOptions
from cobweb.files.write import output_format
from cobweb.model import Model
from cobweb.schema.encode import encode
from cobweb.support.text import counted
from cobweb.views.assignment import Assignment

_MANY_MISFITS = 2 * OFF_TOPIC_SHARE  # of the rows: well above what is usual for any table


def run(
    file: str,
    read_options: ReadOptions,
    options: FileOptions,
    model_path: str,
    k: int | None,
    depth: int,
    out: str | None,
    guard_formulas: bool,
) -> None:
    check_paths({"the input": file, "the model": model_path}, {"--out": out})
    if out is not None:
        output_format(out)
    tree, clustering = load_groups(model_path, k)
    if clustering is None and (out is not None or depth > 1):
        raise CobwebError(f"{model_path} holds no groups; say how many to make, with -k")
    if clustering and depth > 1 and not any(group.subgroups for group in clustering.groups):
        terminal.notice("these groups have no subgroups, so each row's subgroup is its group")
    if tree is not None and k is not None and out is None:
        tell_of_new_ids(model_path)
    model = model_for_reading(tree, clustering)
    has_tree = tree is not None
    ranges = RangeMonitor(model)
    n_misfits = 0
    with ExitStack() as stack:
        source = stack.enter_context(open_for(model, file, read_options, options))
        writer = None
        if out is not None:
            writer = stack.enter_context(writing_rows(out, source, guard_formulas))
        with one_pass(source, "Classifying", prints=out in (None, "-")) as chunks:
            for chunk in chunks:
                with chunk.naming_lines():
                    rows = encode(model.schema, chunk.frame, learning=False)
                if has_tree:
                    ranges.add(rows)
                added = _added_columns(clustering, rows, depth) if clustering else {}
                if "fits" in added:
                    n_misfits += int((~added["fits"]).sum())
                if writer is None:
                    _print_json_lines(model if has_tree else None, rows, added)
                else:
                    writer.write(chunk, added)
        tell_how_read(model, source, learned=False)
    if has_tree:
        ranges.tell()
    if n_misfits > _MANY_MISFITS * (source.rows or 0):
        terminal.notice(
            f"`fits` is false for {n_misfits:,} of {counted(source.rows or 0, 'row')}, which "
            "belong to no group; `cobweb compare` says what has changed"
        )
    if out not in (None, "-"):
        size = counted(source.rows or 0, "row")
        terminal.say(f"Wrote {size} with their groups to {out}.", one_line=True)


def _added_columns(clustering: Clustering, rows: Rows, depth: int) -> dict[str, NDArray[Any]]:
    added = group_columns(clustering, rows)
    if depth > 1:
        added |= subgroup_columns(clustering, deepest_subgroups(clustering, rows), depth)
    if clustering._surrogates.usual_fit.rows:  # which groups from a pickle of 0.1.0 lack
        added["fits"] = clustering._fits(rows)
    return added


def _print_json_lines(model: Model | None, rows: Rows, added: dict[str, NDArray[Any]]) -> None:
    """Print each row's added cells and, given a model, its path through the tree."""
    columns = {name: cells.tolist() for name, cells in added.items()}
    for row in range(len(rows.numbers)):
        line = {name: cells[row] for name, cells in columns.items()}
        if model is not None:
            buffer = model.row_buffer.take(take(rows, slice(row, row + 1)))
            line |= _as_json(Assignment(path_of(model, buffer)))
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
