"""`cobweb odd`."""

import json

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
        typer.echo(json.dumps([odd._asdict() for odd in found], indent=2, default=str))
        return
    for odd in found:
        is_counted = tree._model.schema[odd.column].guessed[0].kind.is_counted
        value, expected = spelling(odd.value), spelling(odd.expected)
        if not is_counted and isinstance(odd.expected, int | float):
            value, expected = (
                f"{odd.value:,.12g}",
                f"about {_rounded(odd.expected, odd.value):,.12g}",
            )
        line = f"{unit} {odd.row}: {odd.column} {value}, expected {expected} ({odd.bits:.1f} bits)"
        terminal.say(line, whole=True)
    if not found:
        terminal.say("No cell is odd.")


def _rounded(expected: float, value: float) -> float:
    """To two digits, or as many more as it takes to show the gap."""
    figures = (float(f"{expected:.{digits}g}") for digits in range(2, 13))
    return next((f for f in figures if abs(f - expected) <= abs(value - expected) / 50), expected)
