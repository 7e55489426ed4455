"""`cobweb predict`."""

import math
from typing import Any, cast

import numpy as np
import pyarrow as pa

from cobweb.cli import terminal
from cobweb.cli.guards import check_paths, writing_rows
from cobweb.cli.ingest import learn_file
from cobweb.cli.inputs import one_pass, open_for, tell_how_read
from cobweb.cli.model_files import load_tree
from cobweb.cli.options import TreeOptions
from cobweb.cli.ranges import Beyond
from cobweb.engine import Rows
from cobweb.engine.arrays import evenly, stacked, take
from cobweb.errors import CobwebError
from cobweb.files.options import ReadOptions
from cobweb.files.source import Source
from cobweb.files.write import output_format
from cobweb.learning.cross_validation import LEVEL, MOST_ROWS, Score, cross_validated
from cobweb.model import Model
from cobweb.parse.words import clean_name, spelling
from cobweb.prediction.api import has_interval, learned_column, relevance
from cobweb.prediction.estimators import NumberPredictor, ValuePredictor, predictor_for
from cobweb.schema.distributions import Normal
from cobweb.schema.encode import encode_read
from cobweb.schema.features import Column
from cobweb.schema.inference import read_frame
from cobweb.schema.write_back import missing_in
from cobweb.support.text import counted, percent
from cobweb.tree import ConceptTree
from cobweb.views.concept import describer_of

_DIGITS = 4  # of a guess, after the first digit of its column's spread
_CITED = 5  # columns


def run(
    file: str,
    reading: ReadOptions,
    given: TreeOptions,
    name: str | None,
    out: str,
    model: str | None,
    guard: bool,
) -> None:
    check_paths({"the input": file, "the model": model}, {"--out": out})
    output_format(out)
    name = given.get("target") if name is None else clean_name(name)
    if model is None:
        given = TreeOptions(given | {"target": name})
    tree = ConceptTree(**given) if model is None else load_tree(model, given)
    if name is None and tree.options.target is None:
        raise CobwebError("say which column to predict, with --column")
    with open_for(tree, file, reading, given) as source:
        if model is None:
            learn_file(tree, source, name, most_classes=2)
            if name not in tree.kinds:
                raise CobwebError(f"column {name!r} is empty, so there is nothing to learn from")
        column = learned_column(tree.model, name)
        sample = _write(tree.model, column, source, out, guard)
        tell_how_read(tree, source, learned=model is None, can_keep=model is None)
    lines = [f"Predicted {column.name} for {counted(source.rows or 0, 'row')}."]
    shares = [(n, share) for n, share in relevance(tree.model, name).items() if share >= 0.01]
    if shares:
        cited = (f"{each} {percent(share)}" for each, share in shares[:_CITED])
        lines.append(f"What matters most: {', '.join(cited)}.")
    can_score = (
        model is None
        and not column.is_multivalued
        and (has_interval(column) or len(column.guessed) == 1)
    )
    if can_score and (score := cross_validated(tree.model, stacked(sample), column)):
        lines.append(_worded(score))
    for line in lines:
        terminal.say(line, aside=out == "-", whole=True)


def _write(model: Model, column: Column, source: Source, out: str, guard: bool) -> list[Rows]:
    """Return some of the rows that have the column."""
    beyond = Beyond(model)
    kept = []
    with (
        writing_rows(out, source, guard) as writer,
        one_pass(source, "Predicting", prints=out == "-") as chunks,
    ):
        for chunk in chunks:
            with chunk.naming_lines():
                read = read_frame(model.schema, chunk.frame, learning=False)
            beyond.add(rows := encode_read(model.schema, chunk.frame, read))
            writer.write(chunk, _added(model, column, rows))
            share = len(chunk) / max(source.rows or 0, len(chunk), 1)
            for cells in (cells for cells in read if cells.name == column.name):
                known = np.setdiff1d(np.arange(len(chunk)), missing_in(cells, len(chunk)))
                kept.append(take(rows, known[evenly(len(known), 2 + int(2 * MOST_ROWS * share))]))
    beyond.tell()
    return kept


def _added(model: Model, column: Column, rows: Rows) -> dict[str, Any]:
    """A row that was learned is guessed from the others, or it would get its own value back."""
    name = f"{column.name}_guess"
    overall = describer_of(model).overall.distribution(column)

    # Judged by all the values, so that every chunk gets the same type.
    types = {type(model.schema.slot_value[slot]) for slot in column.guessed[0].slots.values()}
    is_text = column.is_multivalued or len(types) > 1

    def cells(guesses: Any) -> pa.Array:
        values = [column.kind.as_fill(guess, overall) for guess in guesses.tolist()]
        return pa.array(
            [";".join(map(spelling, v)) if column.is_multivalued else spelling(v) for v in values]
            if is_text
            else values
        )

    if has_interval(column):
        ends = NumberPredictor(model, column, spares_own=True).intervals(rows, LEVEL)
        if ends[0].dtype == float and (spread := cast(Normal, overall).std) > 0:
            ends = [end.round(_DIGITS - math.floor(math.log10(spread))) for end in ends]
        low, best, high = ends
        return {
            name: cells(best),
            f"{column.name}_low": cells(low),
            f"{column.name}_high": cells(high),
        }
    if column.guessed[0].kind.is_counted and not column.is_multivalued:
        best, chances = ValuePredictor(model, column, spares_own=True).likeliest(rows)
        return {name: cells(best), f"{column.name}_probability": chances.round(4)}
    return {name: cells(predictor_for(model, column, spares_own=True).guesses(rows))}


def _worded(score: Score) -> str:
    start = f"Cross-validated on {counted(score.rows, 'row')}:"
    if score.covered is None:
        return (
            f"{start} {score.own:.1%} right. "
            f"The baseline, always guessing the commonest value, gets {score.baseline:.1%}."
        )
    return (
        f"{start} R² {score.own:.3f}. The baseline, always guessing the mean, gets "
        f"{score.baseline:z.3f}. The {LEVEL:.0%} intervals held {score.covered:.0%} of the rows."
    )
