"""`cobweb odd`."""

import json
import math
from collections.abc import Collection, Hashable

import typer

from cobweb.cli import terminal
from cobweb.cli.guards import check_paths
from cobweb.cli.ingest import learn_file
from cobweb.cli.inputs import one_pass, open_for, tell_how_read
from cobweb.cli.model_files import load_tree
from cobweb.cli.options import TreeOptions
from cobweb.files.options import ReadOptions
from cobweb.files.source import Source
from cobweb.prediction.anomalies import Checked, OddRow, checkable, odd_rows_in, worded
from cobweb.tree import ConceptTree


def run(
    file: str,
    reading: ReadOptions,
    given: TreeOptions,
    n: int,
    model: str | None,
    carried: bool,
    as_json: bool,
) -> None:
    check_paths({"the input": file, "the model": model}, {})
    tree = ConceptTree(**given) if model is None else load_tree(model, given)
    with open_for(tree, file, reading, given) as source:
        source.origin.passes_unreadable = True
        if model is None:
            learn_file(tree, source)
        found, unit, _ = check_file(tree, source, n, checkable(tree.model, carried))
        tell_how_read(tree, source, learned=model is None, can_keep=model is None)
    if as_json:
        listed = [odd._asdict() | ({"bits": None} if math.isinf(odd.bits) else {}) for odd in found]
        typer.echo(json.dumps(listed, indent=2, default=str))
        return
    for odd in found:
        value, expected = worded(tree.model, odd)
        why = f"{odd.bits:.1f} bits" if odd.bits < math.inf else "unreadable"
        terminal.say(
            f"{unit} {odd.row}: {odd.column} {value}, expected {expected} ({why})", whole=True
        )
    if not found:
        terminal.say("No cell is odd.")


def check_file(
    tree: ConceptTree, source: Source, n: int, names: Collection[Hashable], most: float = math.inf
) -> Checked:
    """Stop after the chunk that has the `most`-th row."""
    found = list[OddRow]()
    unit = "line"
    rows = 0
    with one_pass(source, "Checking") as chunks:
        for chunk in chunks:
            with chunk.naming_lines():
                new = odd_rows_in(tree.model, chunk.frame, n, names)
            found += [odd._replace(row=int(chunk.lines[odd.row])) for odd in new]
            found = sorted(found, key=lambda odd: -odd.bits)[:n]
            unit = chunk.unit
            if (rows := rows + len(chunk)) >= most:
                break
    return Checked(found, unit, rows)
