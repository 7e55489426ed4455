"""`cobweb odd`."""

import json
import math

import typer

from cobweb.cli import terminal
from cobweb.cli.guards import check_paths
from cobweb.cli.learning import learn_file
from cobweb.cli.models import load_tree
from cobweb.cli.options import TreeOptions
from cobweb.cli.reading import one_pass, open_for, tell_how_read
from cobweb.files.options import ReadOptions
from cobweb.prediction.odd_rows import OddRow, odd_rows_in
from cobweb.schema.spelling.words import spelling
from cobweb.schema.summaries import Normal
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
    found, unit = list[OddRow](), "line"
    with open_for(tree, file, reading, given) as source:
        source.origin.passes_unreadable = True
        if model is None:
            learn_file(tree, source)
        with one_pass(source, "Checking") as chunks:
            for chunk in chunks:
                with chunk.naming_lines():
                    new = odd_rows_in(tree._model, chunk.frame, n, carried)
                found += [odd._replace(row=int(chunk.lines[odd.row])) for odd in new]
                found, unit = sorted(found, key=lambda odd: -odd.bits)[:n], chunk.unit
        tell_how_read(tree, source, learned=model is None, can_keep=model is None)
    if as_json:
        listed = [odd._asdict() | ({"bits": None} if math.isinf(odd.bits) else {}) for odd in found]
        typer.echo(json.dumps(listed, indent=2, default=str))
        return
    for odd in found:
        overall = tree.root.distribution(odd.column)
        terminal.say(f"{unit} {odd.row}: {_worded(odd, overall)}", whole=True)
    if not found:
        terminal.say("No cell is odd.")


def _worded(odd: OddRow, overall: object) -> str:
    value, expected, is_read = spelling(odd.value), spelling(odd.expected), odd.bits < math.inf
    if isinstance(overall, Normal) and isinstance(odd.expected, int | float):
        value = f"{odd.value:,.12g}" if is_read else value
        gap = abs(odd.value - odd.expected) if is_read else math.inf
        expected = f"about {_rounded(odd.expected, min(gap / 50, overall.std / 10)):,.12g}"
    why = f"{odd.bits:.1f} bits" if is_read else "unreadable"
    return f"{odd.column} {value}, expected {expected} ({why})"


def _rounded(expected: float, most_off: float) -> float:
    """To two digits, or as many more as it takes."""
    figures = (float(f"{expected:.{digits}g}") for digits in range(2, 13))
    return next((f for f in figures if abs(f - expected) <= most_off), expected)
