"""`cobweb replay`: write a page that shows how a table's first rows are learned."""

from pathlib import Path

from cobweb.cli import terminal
from cobweb.cli.guards import check_paths, writing
from cobweb.cli.ingest import read_codes_as_classes, read_head
from cobweb.cli.inputs import one_pass, open_for, tell_how_read
from cobweb.cli.options import TreeOptions, with_label
from cobweb.export.document import write_page
from cobweb.export.replay import render_replay
from cobweb.export.replay_data import MAX_ROWS
from cobweb.files.options import ReadOptions
from cobweb.schema.context import MOST_NUMBERED_CLASSES
from cobweb.support.files import require_suffix
from cobweb.support.text import counted
from cobweb.support.validation import whole
from cobweb.tree import ConceptTree


def run(
    file: str,
    out: str,
    read_options: ReadOptions,
    options: TreeOptions,
    rows: int,
    label: str | None,
) -> None:
    check_paths({"the input": file}, {"the output": out})
    require_suffix(out, ".html")
    whole("--rows", rows, 1, MAX_ROWS)
    options, label = with_label(options, label)
    tree = ConceptTree(**options)
    model = tree.model
    with open_for(model, file, read_options, options) as source:
        with one_pass(source, "Reading") as chunks:
            head, _ = read_head(model, next(chunks), chunks)
            if label is not None:
                read_codes_as_classes(model, head, label, MOST_NUMBERED_CLASSES)
            with head.naming_lines():
                page = render_replay(model, head.frame, rows, Path(source.name).name)
        tell_how_read(model, source, can_keep=True)
    with writing(out):
        write_page(page, out)
    terminal.say(f"Wrote a replay of the first {counted(tree.root.rows, 'row')} to {out}.")
    terminal.notice(f"{out} shows single rows; share it only with those who may see them")
