"""`cobweb replay`."""

from pathlib import Path

from cobweb.cli import terminal
from cobweb.cli.assign import count_few_numbers
from cobweb.cli.guards import check_paths, require_html, writing
from cobweb.cli.ingest import head_of
from cobweb.cli.inputs import one_pass, open_for, tell_how_read
from cobweb.cli.options import TreeOptions, with_label
from cobweb.export.document import written
from cobweb.export.replay import replay_of
from cobweb.export.replay_data import MOST_ROWS
from cobweb.files.options import ReadOptions
from cobweb.schema.context import MOST_NUMBERED_CLASSES
from cobweb.support.text import counted
from cobweb.support.validation import whole
from cobweb.tree import ConceptTree


def run(
    file: str, out: str, reading: ReadOptions, given: TreeOptions, rows: int, label: str | None
) -> None:
    check_paths({"the input": file}, {"the output": out})
    require_html(out)
    whole("--rows", rows, 1, MOST_ROWS)
    given, label = with_label(given, label)
    tree = ConceptTree(**given)
    with open_for(tree, file, reading, given) as source:
        with one_pass(source, "Reading") as chunks:
            head, _ = head_of(tree, next(chunks), chunks)
            if label is not None:
                count_few_numbers(tree, head, label, MOST_NUMBERED_CLASSES)
            with head.naming_lines():
                page = replay_of(tree.model, head.frame, rows, Path(source.name).name)
        tell_how_read(tree, source, can_keep=True)
    with writing(out):
        written(page, out)
    terminal.say(f"Wrote a replay of the first {counted(tree.root.count, 'row')} to {out}.")
