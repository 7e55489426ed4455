"""`cobweb impute`."""

from collections import Counter
from collections.abc import Hashable

from cobweb.cli import terminal
from cobweb.cli.guards import check_paths, writing_rows
from cobweb.cli.ingest import learn_file
from cobweb.cli.inputs import one_pass, open_for, tell_how_read
from cobweb.cli.model_files import load_tree
from cobweb.cli.options import TreeOptions
from cobweb.cli.ranges import Beyond
from cobweb.files.options import ReadOptions
from cobweb.files.source import Source
from cobweb.files.write import output_format
from cobweb.prediction.api import fills_for
from cobweb.schema.inference import count_missing
from cobweb.support.text import counted
from cobweb.tree import ConceptTree


def run(
    file: str, reading: ReadOptions, given: TreeOptions, out: str, model: str | None, guard: bool
) -> None:
    check_paths({"the input": file, "the model": model}, {"--out": out})
    output_format(out)
    tree = ConceptTree(**given) if model is None else load_tree(model, given)
    filled: Counter[Hashable] = Counter()
    unfilled: Counter[Hashable] = Counter()
    masked: Counter[Hashable] = Counter()
    with open_for(tree, file, reading, given) as source:
        if model is None:
            learn_file(tree, source)
        beyond = Beyond(tree.model)
        with (
            writing_rows(out, source, guard) as writer,
            one_pass(source, "Filling", prints=out == "-") as chunks,
        ):
            for chunk in chunks:
                with chunk.naming_lines():
                    fills = fills_for(tree.model, chunk.frame, beyond.add)
                writer.write(chunk, fills=[fill for fill in fills if fill.cells])
                filled.update({fill.path[0]: len(fill.rows) for fill in fills})
                masked.update({fill.path[0]: fill.masked for fill in fills})
                unfilled.update(count_missing(tree.model.schema, chunk.frame))
        tell_how_read(tree, source, learned=model is None, can_keep=model is None)
    for column, holes in (+unfilled).items():
        is_key = model is None and column in tree.left_out
        why = f"--carry {column!r} fills an identifier too" if is_key else "none of it was learned"
        terminal.notice(f"column {column!r} keeps its {counted(holes, 'hole')}: {why}")
    for column, holes in (+masked).items():
        why = "similar rows hold masked or pooled values there"
        terminal.notice(f"column {column!r} keeps {counted(holes, 'hole')}: {why}")
    _tell_of_words(source)
    beyond.tell()
    where = ", ".join(f"{filled[name]:,} in {name}" for name in source.columns if filled[name])
    summary = f"Filled {counted(filled.total(), 'hole')}{': ' * bool(where)}{where}."
    terminal.say(summary, aside=out == "-")


def _tell_of_words(source: Source) -> None:
    for column, notes in source.origin.notes.items():
        for word, cells in notes.kept_words.items():
            terminal.notice(
                f"column {column!r} keeps {counted(cells, 'cell')} of {word!r}, which may be a "
                f"real value; to fill them, list every mark of a hole, as in --missing '?,{word}'"
            )
