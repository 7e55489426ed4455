"""`cobweb compare`."""

import json

import typer

from cobweb.cli import terminal
from cobweb.cli.guards import check_paths
from cobweb.cli.inputs import one_pass, open_for, tell_how_read
from cobweb.cli.model_files import load_groups, require_groups, tree_for_reading
from cobweb.cli.options import FileOptions
from cobweb.files.options import ReadOptions
from cobweb.parse.words import spelling


def run(file: str, reading: ReadOptions, given: FileOptions, model: str, as_json: bool) -> None:
    check_paths({"the input": file, "the model": model}, {})
    tree, clustering = load_groups(model)
    comparer = require_groups(clustering, model)._comparer()
    tree = tree_for_reading(tree, clustering)
    with open_for(tree, file, reading, given) as source:
        with one_pass(source, "Comparing") as chunks:
            for chunk in chunks:
                with chunk.naming_lines():
                    comparer.add(chunk.frame)
        tell_how_read(tree, source, learned=False)
    found = comparer.result()
    if not as_json:
        for line in str(found).splitlines():
            terminal.say(line.lstrip(), " " * (len(line) - len(line.lstrip())), whole=True)
        return
    groups = [g._asdict() | {"moved": [move._asdict() for move in g.moved]} for g in found.groups]
    new = {
        str(name): {spelling(value): cells for value, cells in values.items()}
        for name, values in found.new_values.items()
    }
    typer.echo(
        json.dumps(vars(found) | {"groups": groups, "new_values": new}, indent=2, default=str)
    )
