"""`cobweb compare`: what has changed between a model's groups and a later table."""

import json
from typing import Any

import typer

from cobweb.cli import terminal
from cobweb.cli.guards import check_paths
from cobweb.cli.inputs import one_pass, open_for, tell_how_read
from cobweb.cli.model_files import load_groups, model_for_reading, require_groups
from cobweb.cli.options import FileOptions
from cobweb.clustering.drift import Comparison
from cobweb.files.options import ReadOptions
from cobweb.parse.words import spelling


def run(
    file: str,
    read_options: ReadOptions,
    options: FileOptions,
    model_path: str,
    as_json: bool,
    rows: bool,
) -> None:
    check_paths({"the input": file, "the model": model_path}, {})
    tree, clustering = load_groups(model_path)
    comparer = require_groups(clustering, model_path)._comparer(rows)
    model = model_for_reading(tree, clustering)
    with open_for(model, file, read_options, options) as source:
        with one_pass(source, "Comparing") as chunks:
            for chunk in chunks:
                with chunk.naming_lines():
                    comparer.add(chunk.frame)
        tell_how_read(model, source, learned=False)
    comparison = comparer.result()
    if as_json:
        typer.echo(json.dumps(_as_json(comparison), indent=2, default=str))
        return
    for line in str(comparison).splitlines():
        text = line.lstrip()
        indent = " " * (len(line) - len(text))
        terminal.say(text, indent, one_line=True)


def _as_json(comparison: Comparison) -> dict[str, Any]:
    groups = [
        change._asdict() | {"moved": [move._asdict() for move in change.moved]}
        for change in comparison.groups
    ]
    new_values = {
        str(name): {spelling(value): count for value, count in counts.items()}
        for name, counts in comparison.new_values.items()
    }
    topics = [topic._asdict() for topic in comparison.new_topics]
    return vars(comparison) | {"groups": groups, "new_values": new_values, "new_topics": topics}
