"""`cobweb odd`: list the rows to check."""

import json
import math
from collections.abc import Collection, Hashable
from typing import Any

import typer

from cobweb.cli import terminal
from cobweb.cli.guards import check_paths
from cobweb.cli.ingest import learn_file
from cobweb.cli.inputs import one_pass, open_for, tell_how_read
from cobweb.cli.model_files import new_or_saved_tree
from cobweb.cli.options import TreeOptions
from cobweb.clustering import Clustering
from cobweb.files.options import ReadOptions
from cobweb.files.source import Source
from cobweb.model import Model
from cobweb.prediction.anomalies import (
    OddRow,
    OddRowReport,
    checkable_columns,
    format_odd_row,
    odd_rows_in,
    oddest,
)


def run(
    file: str,
    read_options: ReadOptions,
    options: TreeOptions,
    n: int,
    model_path: str | None,
    carried: bool,
    as_json: bool,
) -> None:
    check_paths({"the input": file, "the model": model_path}, {})
    tree = new_or_saved_tree(model_path, options)
    model = tree.model
    is_new = model_path is None
    with open_for(model, file, read_options, options) as source:
        source.read_context.passes_unreadable = True
        if is_new:
            learn_file(tree, source)
        odd_rows, unit, *_ = check_file(model, source, n, checkable_columns(model, carried))
        tell_how_read(model, source, learned=is_new, can_keep=is_new)
    if as_json:
        typer.echo(json.dumps([_as_json(odd) for odd in odd_rows], indent=2, default=str))
        return
    for odd in odd_rows:
        value, expected = format_odd_row(model, odd)
        why = f"{odd.bits:.1f} bits" if odd.bits < math.inf else "unreadable"
        terminal.say(
            f"{unit} {odd.row}: {odd.column} {value}, expected {expected} ({why})", one_line=True
        )
    if not odd_rows:
        terminal.say("No cell is odd.")


def _as_json(odd: OddRow) -> dict[str, Any]:
    """The row's fields, with null for the infinite bits of an unreadable cell."""
    bits = None if math.isinf(odd.bits) else odd.bits
    return odd._asdict() | {"bits": bits}


def check_file(
    model: Model,
    source: Source,
    n: int,
    names: Collection[Hashable],
    max_rows: float = math.inf,
    clustering: Clustering | None = None,
) -> OddRowReport:
    """Find the n oddest rows in these columns, stopping after the chunk that reaches `max_rows`."""
    found: list[OddRow] = []
    groups: dict[int, int] = {}
    unit = "line"
    n_rows = 0
    with one_pass(source, "Checking") as chunks:
        for chunk in chunks:
            with chunk.naming_lines():
                in_chunk = odd_rows_in(model, chunk.frame, n, names)
                if clustering and in_chunk:
                    numbers = clustering.predict(chunk.frame)
                    groups |= {int(chunk.lines[odd.row]): int(numbers[odd.row]) for odd in in_chunk}
            found += [odd._replace(row=int(chunk.lines[odd.row])) for odd in in_chunk]
            found = oddest(found, n)
            unit = chunk.unit
            n_rows += len(chunk)
            if n_rows >= max_rows:
                break
    return OddRowReport(found, unit, n_rows, groups)
