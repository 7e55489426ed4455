"""`cobweb predict`: predict one column for every row, and say how well that goes."""

import math
from collections.abc import Hashable
from typing import Any, cast

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cobweb.cli import terminal
from cobweb.cli.guards import check_paths, writing_rows
from cobweb.cli.ingest import learn_file
from cobweb.cli.inputs import one_pass, open_for, tell_how_read, tell_of_leakage
from cobweb.cli.model_files import new_or_saved_tree
from cobweb.cli.options import TreeOptions
from cobweb.cli.ranges import RangeMonitor
from cobweb.engine import Floats, Rows
from cobweb.engine.arrays import evenly, stacked, take
from cobweb.errors import CobwebError
from cobweb.files.options import ReadOptions
from cobweb.files.source import Source
from cobweb.files.write import output_format
from cobweb.learning.cross_validation import (
    LEVEL,
    MAX_CLASSES,
    MAX_ROWS_SCORED,
    Ranking,
    Sample,
    Score,
    can_be_scored,
    cross_validated,
    has_few_classes,
    sample_of,
)
from cobweb.learning.folds import Labels, unlearned_cells
from cobweb.model import Model
from cobweb.parse.words import clean_name, spelling
from cobweb.prediction.api import has_interval, learned_column, relevance
from cobweb.prediction.cache import params_for
from cobweb.prediction.estimators import NumberPredictor, ValuePredictor, predictor_for
from cobweb.schema.distributions import Normal
from cobweb.schema.encode import encode_read
from cobweb.schema.features import Column
from cobweb.schema.inference import read_frame
from cobweb.schema.write_back import missing_in
from cobweb.support.text import counted, percent
from cobweb.views.concept import describer_of

_DIGITS = 4  # of a prediction, after the first digit of its column's standard deviation
_MAX_CITED = 5  # columns, among those that matter most
_MIN_RELEVANCE = 0.01  # for a column to be cited


def run(
    file: str,
    read_options: ReadOptions,
    options: TreeOptions,
    name: str | None,
    out: str,
    model_path: str | None,
    guard_formulas: bool,
) -> None:
    check_paths({"the input": file, "the model": model_path}, {"--out": out})
    output_format(out)
    name = options.get("target") if name is None else clean_name(name)
    is_new = model_path is None
    if is_new:
        options = TreeOptions(options | {"target": name})
    tree = new_or_saved_tree(model_path, options)
    model = tree.model
    if name is None and tree.options.target is None:
        raise CobwebError("say which column to predict, with --column")
    with open_for(model, file, read_options, options) as source:
        sample = None
        if is_new:
            learn_file(tree, source, name, max_classes=2, without_keys=True)
            if name not in tree.kinds:
                raise CobwebError(f"column {name!r} is empty, so there is nothing to learn from")
            sample = _read_sample(model, learned_column(model, name), source)
        column = learned_column(model, name)
        _write_predictions(model, column, source, out, guard_formulas)
        tell_how_read(model, source, learned=is_new, can_keep=is_new)
    tell_of_leakage(model, column.name)
    lines = [f"Predicted {column.name} for {counted(source.rows or 0, 'row')}."]
    score = cross_validated(model, sample, column) if sample else None
    shares = relevance(model, name) if score is None or score.has_skill else {}
    relevant = [
        f"{other} {percent(share)}" for other, share in shares.items() if share >= _MIN_RELEVANCE
    ]
    if relevant:
        lines.append(f"What matters most: {', '.join(relevant[:_MAX_CITED])}.")
    if score:
        lines.append(_score_in_words(score))
    if score and score.ranking:
        lines.append(_ranking_in_words(score.ranking))
    if sample and sample.keys:
        lines.append(_keys_in_words(model, sample.keys))
    if column.is_category and not has_few_classes(column):
        terminal.notice(
            f"column {column.name!r} has over {MAX_CLASSES} values, so only the probability of "
            "each guess is written"
        )
    for line in lines:
        terminal.say(line, stderr=out == "-", one_line=True)


def _has_say(model: Model, name: Hashable) -> bool:
    return name in model.schema.by_name and model.schema[name].weight > 0


def _read_sample(model: Model, column: Column, source: Source) -> Sample | None:
    """A sample of the rows that have a true value, if the column can be scored."""
    if not can_be_scored(column):
        return None
    sample = []
    others: list[dict[Hashable, Labels]] = []
    with one_pass(source, "Sampling") as chunks:
        for chunk in chunks:
            with chunk.naming_lines():
                read = read_frame(model.schema, chunk.frame, learning=False)
            rows = encode_read(model.schema, chunk.frame, read)
            share_of_file = len(chunk) / max(source.rows or 0, len(chunk), 1)
            quota = 2 + int(2 * MAX_ROWS_SCORED * share_of_file)
            for cells in read:
                if cells.name == column.name:
                    known = np.setdiff1d(np.arange(len(chunk)), missing_in(cells, len(chunk)))
                    places = known[evenly(len(known), quota)]
                    sample.append(take(rows, places))
                    others.append(unlearned_cells(model.schema, chunk.frame, places))
    unlearned = {}
    for name in model.schema.ignored:
        # A chunk of JSON may lack a column.
        parts = zip(others, sample, strict=True)
        filled = [part.get(name, np.full(len(rows.numbers), "", object)) for part, rows in parts]
        unlearned[name] = np.concatenate([np.empty(0, object), *filled])
    return sample_of(model, stacked(sample), column, unlearned)


def _write_predictions(
    model: Model, column: Column, source: Source, out: str, guard_formulas: bool
) -> None:
    ranges = RangeMonitor(model)
    with (
        writing_rows(out, source, guard_formulas) as writer,
        one_pass(source, "Predicting", prints=out == "-") as chunks,
    ):
        for chunk in chunks:
            with chunk.naming_lines():
                read = read_frame(model.schema, chunk.frame, learning=False)
            rows = encode_read(model.schema, chunk.frame, read)
            ranges.add(rows)
            writer.write(chunk, _prediction_columns(model, column, rows))
    ranges.tell(follows_trend=params_for(model, column).extrapolation is not None)


def _prediction_columns(model: Model, column: Column, rows: Rows) -> dict[str, pa.Array | Floats]:
    """The columns that the output gains: a prediction, with its interval or its probabilities.

    A row that was learned is predicted from the others, or it would get its own value back.
    """
    heading = f"{column.name}_guess"
    overall = describer_of(model).overall.distribution(column)
    feature = column.predicted[0]
    # Judged by all the learned values, so that every chunk gets the same type.
    value_types = {type(model.schema.slot_value[slot]) for slot in feature.slots.values()}

    def as_cells(predictions: NDArray[Any]) -> pa.Array:
        values = [column.kind.as_fill(each, overall) for each in predictions.tolist()]
        if column.is_multivalued:
            return pa.array([";".join(map(spelling, members)) for members in values])
        if len(value_types) > 1:
            return pa.array([spelling(value) for value in values])
        return pa.array(values)

    if has_interval(column):
        ends = NumberPredictor(model, column, leave_one_out=True).intervals(rows, LEVEL)
        std = cast(Normal, overall).std if ends[0].dtype == float else 0
        if std > 0:
            decimals = _DIGITS - math.floor(math.log10(std))
            ends = [end.round(decimals) for end in ends]
        low, best, high = ends
        return {
            heading: as_cells(best),
            f"{column.name}_low": as_cells(low),
            f"{column.name}_high": as_cells(high),
        }
    if not column.is_category:
        return {heading: as_cells(predictor_for(model, column, leave_one_out=True).guesses(rows))}
    predictor = ValuePredictor(model, column, leave_one_out=True)
    likeliest = predictor.likeliest(rows, with_all=has_few_classes(column))
    columns = {
        heading: as_cells(likeliest.cells),
        f"{heading}_probability": likeliest.probabilities.round(4),
    }
    for value, probabilities in zip(likeliest.values, likeliest.by_value.round(4).T, strict=True):
        columns[f"{column.name}_probability_{spelling(value)}"] = probabilities
    return columns


def _ranking_in_words(ranking: Ranking) -> str:
    figures = f"AUC {ranking.auc:.3f}, and a lift of {ranking.lift:.1f} in the top tenth."
    if ranking.value is None:
        return f"Sorted by each value's probability, on average: {figures}"
    return f"Sorted by the probability of {spelling(ranking.value)}: {figures}"


def _keys_in_words(model: Model, keys: list[Hashable]) -> str:
    names = " or ".join(map(str, keys))
    sentences = [f"Rows with the same {names} were kept together, so the score is for a new one."]
    if unused := [str(key) for key in keys if not _has_say(model, key)]:
        sentences.append(f"Nothing is predicted from {' or '.join(unused)} itself.")
    if used := [str(key) for key in keys if _has_say(model, key)]:
        sentences.append(f"The guesses use {' and '.join(used)}, which --ignore would leave out.")
    sentences.append("The written guesses do draw on such rows, and may be right more often.")
    return " ".join(sentences)


def _score_in_words(score: Score) -> str:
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
