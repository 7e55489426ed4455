"""Filling a table's missing values, except those that are answers."""

from collections import Counter
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import numpy as np

from cobweb.engine import Floats, Ints, Rows
from cobweb.engine.arrays import take
from cobweb.errors import warn
from cobweb.model import Model
from cobweb.prediction.api import has_learned
from cobweb.prediction.cache import formulas_for
from cobweb.prediction.estimators import predictor_for
from cobweb.prediction.formulas import amounts_in, is_amount, reconcile, with_noughts
from cobweb.prediction.modes import with_modes
from cobweb.prediction.precision import as_cells, levels_of
from cobweb.prediction.skips import Skip, owner_of, skips_in, value_in
from cobweb.privacy.sharing import Mask
from cobweb.schema.encode import encode_read
from cobweb.schema.features import Column
from cobweb.schema.inference import ReadColumn, names_for, read_frame
from cobweb.schema.kinds.numeric import Numeric
from cobweb.schema.kinds.words import IN_FIGURES
from cobweb.schema.write_back import (
    Fill,
    example_in,
    fill_for,
    missing_in,
    surely_missing,
    with_fills,
)
from cobweb.tables.frames import Frame, Table, copies_of, frame_of, in_memory, library_of
from cobweb.tables.read_context import ReadContext
from cobweb.values import Value, is_number, key_of
from cobweb.views.concept import describer_of

MIN_KNOWN_SHARE = 0.01  # of the learned rows; `impute` adds no rarer key to a row that lacks it
SURE_SHARE = 0.9  # if a skip explains so many of the blanks, a blank tells what a lost gate was
BLANK = "(blank)"  # stands for a category that is rightly missing
NOUGHT = "counts as 0 in a sum"


class Holes(NamedTuple):
    """Missing values of one column that have one cause, as `ConceptTree.explain_holes` lists them.

    Attributes
    ----------
    column : hashable
        The column's name.
    rows : ndarray
        The rows' positions in the table, from 0.
    is_lost : bool
        Whether the values were lost, so that `impute` fills them. Otherwise they are answers.
    reason : str
        "lost", "not ticked", "counts as 0 in a sum", or a condition such as "smokes is no".
    """

    column: Hashable
    rows: Ints
    is_lost: bool
    reason: str


class Filler:
    """Sorts a frame's missing values into answers and losses, and predicts the losses.

    `inspect` is first shown the encoded rows.
    """

    def __init__(
        self, model: Model, frame: Frame, inspect: Callable[[Rows], None] = lambda rows: None
    ) -> None:
        model.require_rows()
        read = read_frame(model.schema, frame, learning=False)
        self._model = model
        self._rows = encode_read(model.schema, frame, read)
        inspect(self._rows)
        self._read = {model.schema[cells.name]: cells for cells in read}
        self._lost: dict[Column, Ints] = {}
        for column, cells in self._read.items():
            missing = surely_missing(cells, len(frame))
            if len(missing) and self._can_fill(column, cells):
                self._lost[column] = missing
        self._answers: list[Holes] = []
        self._gates: dict[Column, Floats] = {}  # their cells, with predictions for the lost ones
        self.from_formulas: Counter[Column] = Counter()  # cells, once `fills` has been called
        if self._lost:
            self._set_answers_aside()
            self._set_noughts_aside()

    def holes(self) -> list[Holes]:
        """The answers, and then the losses."""
        lost = [Holes(column.name, rows, True, "lost") for column, rows in self._lost.items()]
        return self._answers + lost

    def fills(self, stand_ins: bool = False) -> list[Fill]:
        """Cells for the lost values and, with `stand_ins`, constants for the answers."""
        model = self._model
        fills = []
        lost = dict(self._lost)
        for column in [column for column in lost if column.words]:
            words = np.array(self._predict(skips_in(model).words[column], lost[column]), object)
            is_word = words != IN_FIGURES
            path = self._read[column].cells.path
            fills.append(Fill(path, lost[column][is_word], words[is_word].tolist()))
            lost[column] = lost[column][~is_word]
        lost = {column: rows for column, rows in lost.items() if len(rows)}
        predictions = {column: self._predict(column, rows) for column, rows in lost.items()}
        predictions |= self._reconciled(predictions, lost)
        for column, values in predictions.items():
            fills.append(fill_for(self._read[column], lost[column], values, _bounds(model, column)))
        for holes in self._answers if stand_ins else ():
            column = model.schema[holes.column]
            values = [_stand_in(model, column)] * len(holes.rows)
            fills.append(fill_for(self._read[column], holes.rows, values))
        return fills

    def _can_fill(self, column: Column, cells: ReadColumn) -> bool:
        is_learned = column.name not in self._model.schema.parents and has_learned(
            self._model, column
        )
        return is_learned and column.kind.can_fill(example_in(cells))

    def _set_answers_aside(self) -> None:
        model = self._model
        found = skips_in(model)
        for box in [column for column in self._lost if column in found.boxes]:
            self._answers.append(Holes(box.name, self._lost.pop(box), False, "not ticked"))
        columns = [column for column in found.incomplete if column in self._read]
        skips = [(column, skip) for column in columns for skip in found.of(model, column)]
        self._gates = {skip.gate: found.cells(model, self._rows, skip.gate) for _, skip in skips}

        # A gate may be skipped itself. Where it is lost, its prediction decides.
        skipped = [self._take_skipped(column, skip) for column, skip in skips]
        for gate, cells in self._gates.items():
            if (rows := self._lost.get(owner_of(model, gate))) is not None:
                cells[rows] = self._predict_gate(gate, rows, skips)
        for (column, skip), rows in zip(skips, skipped, strict=True):
            rows = np.union1d(rows, self._take_skipped(column, skip))
            if len(rows):
                self._answers.append(Holes(column.name, rows, False, skip.in_words(model)))

    def _set_noughts_aside(self) -> None:
        """Leave the blanks that mean 0, unless the row's own sum shows that something was lost."""
        amounts = amounts_in(self._model, self._rows.numbers)
        for column, rows in list(self._lost.items()):
            position = column.predicted[0].position
            formulas = formulas_for(self._model, column) if is_amount(column) else []
            formula = next((each for each in formulas if position in each.noughts), None)
            if formula is None:
                continue
            implied = formula(with_noughts(amounts[rows], formula.noughts))
            levels = levels_of(self._model, column)[0]
            smallest = abs(levels[levels != 0]).min(initial=np.inf)
            # What is left over has this term's sign, unless another term was lost.
            is_possible = np.isin(np.sign(implied), np.sign(levels))
            is_nought = ~(is_possible & (abs(implied) > smallest / 2))
            self._keep_as_lost(column, rows[~is_nought])
            if is_nought.any():
                self._answers.append(Holes(column.name, rows[is_nought], False, NOUGHT))

    def _keep_as_lost(self, column: Column, rows: Ints) -> None:
        if len(rows):
            self._lost[column] = rows
        else:
            self._lost.pop(column, None)

    def _take_skipped(self, column: Column, skip: Skip) -> Ints:
        """The rows in which this explains the column's blank, which no longer count as lost."""
        rows = self._lost.get(column, np.empty(0, np.int64))
        holds = skip.holds(self._gates[skip.gate][rows])
        if column in self._gates:
            self._gates[column][rows[holds]] = np.nan  # whatever was predicted for it
        self._keep_as_lost(column, rows[~holds])
        return rows[holds]

    def _predict_gate(self, gate: Column, rows: Ints, skips: list[tuple[Column, Skip]]) -> Floats:
        """Its lost cells, which must agree with whether the questions behind it were answered."""
        values = self._krige(gate, rows)
        if not is_amount(gate):
            values = [gate.predicted[0].slots[key_of(value)] for value in values]
        cells = np.array(values, float)
        if is_amount(gate):
            cells = as_cells(self._model, gate, cells)
        own = [(c, skip) for c, skip in skips if skip.gate is gate and not skip.is_everywhere]
        behind = [(self._is_blank(c)[rows], skip) for c, skip in own]
        for is_blank, skip in behind:
            if skip.share >= SURE_SHARE:
                cells[is_blank & ~skip.holds(cells)] = skip.usual_skipping
        for is_blank, skip in behind:
            cells[~is_blank & skip.holds(cells)] = skip.usual_answering
        return cells

    def _is_blank(self, column: Column) -> Mask:
        length = len(self._rows.numbers)
        return np.isin(np.arange(length), missing_in(self._read[column], length))

    def _krige(self, column: Column, places: Ints) -> list[Any]:
        model = self._model
        rows = take(self._rows, places)
        totals = [formula.partial_total for formula in formulas_for(model, column)]
        for feature in model.schema.features:
            if feature.position in totals:  # it would pass for evidence that the cell is 0
                own = [each.position for each in (feature, feature.transformed) if each]
                rows.numbers[:, own] = np.nan
        guesses = predictor_for(model, column, kriging_only=True).guesses(rows)
        if is_amount(column):
            return list(with_modes(model, column, rows, guesses).tolist())
        return list(guesses.tolist())

    def _predict(self, column: Column, rows: Ints) -> list[Any]:
        if column in self._gates:
            cells = self._gates[column][rows].tolist()
            values = [value_in(self._model, column, cell) for cell in cells]
        else:
            values = self._krige(column, rows)
        self._keep_flags(column, rows, values)
        return values

    def _keep_flags(self, column: Column, places: Ints, values: list[Any]) -> None:
        """Make a flag's fills evidence for later ones, so that one-hot columns get a single 1."""
        feature = column.predicted[0]
        starts, slots, numbers = self._rows
        if is_amount(column) and levels_of(self._model, column)[0].tolist() == [0, 1]:
            numbers[places, feature.position] = np.round(values)
        elif feature.slots.keys() == {key_of(True), key_of(False)} and not column.is_multivalued:
            added = [feature.slots[key_of(value)] for value in values]
            shifts = np.searchsorted(places, np.arange(len(starts)))
            self._rows = Rows(starts + shifts, np.insert(slots, starts[places], added), numbers)

    def _reconciled(
        self, predictions: dict[Column, list[Any]], lost: dict[Column, Ints]
    ) -> dict[Column, list[Any]]:
        """The predicted numbers, made such as their columns hold, and true to any formulas."""
        model = self._model
        positions = {c: c.predicted[0].position for c in predictions if is_amount(c)}
        numbers = self._rows.numbers.copy()
        is_open = np.zeros(numbers.shape, bool)
        for column, position in positions.items():
            numbers[lost[column], position] = predictions[column]
            is_open[lost[column], position] = True
        formulas = {
            column: [each for each in formulas_for(model, column) if each.partial_total is None]
            for column in positions
        }
        noughts = [term for found in formulas.values() for each in found for term in each.noughts]
        amounts = amounts_in(model, with_noughts(numbers, noughts))
        self.from_formulas = reconcile(model, formulas, amounts, is_open)
        numbers = np.where(np.isnan(amounts), numbers, amounts)  # a predicted code stays
        return {c: numbers[lost[c], position].tolist() for c, position in positions.items()}


def _bounds(model: Model, column: Column) -> dict[float, str]:
    """The ends of a column's range that were read from bounds, with text such as ≤80 for each."""
    kind = column.kind
    if not (isinstance(kind, Numeric) and kind.bounds) or kind.span:
        return {}
    low, high = model.hierarchy.ranges[:, column.predicted[0].position].tolist()
    ends = {low: "≤", high: "≥"}
    return {end: sign + kind.spell(end) for end, sign in ends.items() if sign in kind.bounds}


def _stand_in(model: Model, column: Column) -> Value:
    """The nought of a column's kind, or for words a category of its own."""
    feature = column.predicted[0]
    if column.is_multivalued:
        return column.kind.value_of([])
    if not feature.kind.is_counted:
        return column.kind.value_of(*[0.0] * len(column.predicted))
    values = [model.schema.slot_value[slot] for slot in feature.slots.values()]
    if all(isinstance(value, bool) for value in values):
        return False
    if all(map(is_number, values)):
        return min(0, min(values) - 1)  # type: ignore[operator]
    return BLANK


def impute(model: Model, table: Table, stand_ins: bool = False) -> Table:
    """A copy of the table with its lost values filled. Answers stay missing, or get `stand_ins`."""
    model.require_rows()
    if library_of(table) == "scipy":
        return table.copy()  # what a sparse matrix lacks is zero, so nothing is missing
    table = list(copies_of(table)) if type(table) is list else in_memory(table)
    filler = Filler(model, _frame_to_fill(model, table))
    answers = [holes for holes in filler.holes() if not holes.is_lost]
    if answers and not stand_ins:
        listed = ", ".join(f"{holes.column!r} ({holes.reason})" for holes in answers)
        warn(f"left the holes that are answers, whose rows explain_holes lists: {listed}")
    return with_fills(table, filler.fills(stand_ins))


def explain_holes(model: Model, table: Table) -> list[Holes]:
    model.require_rows()
    if library_of(table) == "scipy":
        return []
    return Filler(model, _frame_to_fill(model, in_memory(table))).holes()


def _frame_to_fill(model: Model, table: Table) -> Frame:
    schema = model.schema
    frame = frame_of(table, schema.nesting, ReadContext(keeps_marks=True))
    present = names_for(schema, frame, learning=False).values()
    if type(table) is not list:
        schema.require_any_of(present)
        return frame
    # Rows gain the keys that they lack, unless nearly all learned rows lack them too.
    absent = schema.by_name.keys() - present - schema.parents.keys()
    overall = describer_of(model).overall
    added = [
        column.name
        for column in schema.columns
        if column.name in absent and overall.known(column) >= MIN_KNOWN_SHARE * overall.rows
    ]
    return frame.with_empty(added)
