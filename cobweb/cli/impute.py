"""`cobweb impute`."""

from collections import Counter

import numpy as np
import pyarrow as pa

from cobweb.cli import terminal
from cobweb.cli.guards import check_paths, writing
from cobweb.cli.learning import learn_file
from cobweb.cli.models import left_out, load_tree, new_tree
from cobweb.cli.options import Reading, Shaping
from cobweb.cli.reading import one_pass, open_for, tell_how_read
from cobweb.cli.translation import Translator, naming_lines, spelling
from cobweb.files import Chunk, check_output, fill_holes, write_table
from cobweb.files.cells import as_text, tidy, without
from cobweb.text import counted
from cobweb.tree import ConceptTree


def run(file: str, reading: Reading, shaping: Shaping, out: str, model: str | None) -> None:
    check_paths({"the input": file, "the model": model}, {"--out": out})
    check_output(out)
    tree = new_tree(reading, shaping) if model is None else load_tree(model, shaping)
    filled: Counter[str] = Counter()
    unfilled: Counter[str] = Counter()
    with open_for(tree, file, reading, learning=model is None) as source:
        if model is None:
            tree = learn_file(tree, source)
        translator = Translator(tree)
        with (
            writing(out),
            write_table(out, source) as writer,
            one_pass(source, "Filling", prints=out == "-") as chunks,
        ):
            for chunk in chunks:
                guesses = _guesses(tree, translator, chunk)
                writer.write(fill_holes(chunk, guesses))
                for column, name in chunk.names.items():
                    (filled if name in guesses else unfilled)[column] += _holes(chunk, column)
        tell_how_read(tree, source, can_keep=model is None)
    for column, holes in (+unfilled).items():
        is_key = model is None and column in left_out(tree)
        why = f"--carry {column!r} fills an identifier too" if is_key else "none of it was learned"
        terminal.notice(f"column {column!r} keeps its {counted(holes, 'hole')}: {why}")
    where = ", ".join(f"{holes:,} in {column}" for column, holes in (+filled).items())
    summary = f"Filled {counted(filled.total(), 'hole')}{': ' * bool(where)}{where}."
    terminal.say(summary, aside=out == "-")


def _guesses(tree: ConceptTree, translator: Translator, chunk: Chunk) -> dict[str, pa.Array]:
    """For each learned column with holes: a guess in each hole, and null elsewhere."""
    guesses, roles = {}, tree.columns
    for column, cells in zip(chunk.values.column_names, chunk.values.columns, strict=True):
        name = translator.name(column)
        if not cells.null_count or roles.get(name, "ignored") == "ignored":
            continue
        is_hole = np.asarray(cells.is_null())
        wanting = chunk.values_at(np.flatnonzero(is_hole))
        with naming_lines(wanting):
            values = tree.predict_column(translator.table(wanting), name).tolist()
        if chunk.layout.columns[column].kind == "nominal":
            values = [value if isinstance(value, str) else spelling(value) for value in values]
        guesses[column] = pa.array(values).take(pa.array(is_hole.cumsum() - 1, mask=~is_hole))
    return guesses


def _holes(chunk: Chunk, column: str) -> int:
    name = chunk.names[column]
    if name in chunk.values.column_names:
        return int(chunk.values[name].null_count)
    text = tidy(as_text(chunk.raw[column]))
    return int(without(text, chunk.layout.missing or chunk.layout.columns[name].holes).null_count)
