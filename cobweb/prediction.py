"""Questions about a whole table: its leaves, a column, its holes and its odd rows."""

from collections.abc import Callable, Hashable

import numpy as np
from numpy.typing import NDArray

from cobweb.errors import CobwebError
from cobweb.kernel import classify, mixture
from cobweb.kernel.layout import HOLE, KNOWN, ORIGIN, ROOT, Floats, Ints, Rows
from cobweb.kernel.likelihood import Evidence, new_beliefs
from cobweb.kernel.probe import new_probe
from cobweb.model import SPREAD_FLOOR, Model
from cobweb.parallel import for_each_block
from cobweb.pooling import owners_of, sums, take
from cobweb.schema.columns import Column
from cobweb.schema.encoding import Row, Table, longest
from cobweb.schema.filling import Fill, fillable, with_fills
from cobweb.schema.values import Value

MIXTURE_FLOOR = 0.3  # on the spread, as a share of acuity · scale
# For likelihoods and for counts. A nominal column that shapes the tree tends to be noisier than a
# label, and is better filled by many rows than by the nearest.
TEMPERING = (0.36, 0.36)
STEADY_TEMPERING = (0.4, 0.15)
CELLS_PER_BLOCK = 1 << 14


def classify_many(model: Model, table: Table) -> Ints:
    rows, store = model.query(table), model.hierarchy.store
    evidence, leaves = model.evidence(), np.empty(len(rows.numbers), np.int64)

    def task(part: Rows, block: slice) -> None:
        beliefs = new_beliefs(store, longest(part), classify.CLASSIFYING_BELIEFS)
        report = classify.new_report(model.hierarchy.height)
        classify.classify_rows(store, evidence, beliefs, report, part, leaves[block])

    for_each_block(rows, CELLS_PER_BLOCK, task)
    return leaves


def predict_column(model: Model, table: Table, name: Hashable) -> NDArray[np.generic]:
    rows = model.query(table, skip=(name,))
    return _guesses(model, rows, _learned_column(model, name))


def predict_column_proba(model: Model, table: Table, name: Hashable) -> tuple[list[Value], Floats]:
    rows, column = model.query(table, skip=(name,)), _learned_column(model, name)
    if column.kind != "nominal":
        raise CobwebError(
            f"column {name!r} is {column.kind}; only nominal values have probabilities"
        )
    slots, chances = (
        _values_in_order(model, column),
        np.empty((len(rows.numbers), len(column.slots))),
    )
    _for_chances(model, rows, slots, chances.__setitem__)
    return [model.schema.slot_value[slot] for slot in slots], chances


def impute(model: Model, table: Table) -> Table:
    table, present = fillable(table)
    rows = model.query(table)
    slot_columns = _columns_of(model, rows.slots)
    owners, fills = owners_of(rows.starts), []
    for column in model.schema.columns:
        if (present is not None and column.name not in present) or not _has_learned(model, column):
            continue
        if column.kind == "nominal":
            is_hole = np.ones(len(rows.numbers), bool)
            is_hole[owners[slot_columns == column.index]] = False
        else:
            is_hole = np.isnan(rows.numbers[:, column.position])
        if len(holes := np.flatnonzero(is_hole)):
            guesses = _guesses(model, take(rows, holes), column).tolist()
            fills.append(Fill(column.name, holes, guesses))
    return with_fills(table, fills)


def surprise(model: Model, table: Table) -> Floats:
    rows = model.query(table)
    evidence, means = _evidence(model, carried_too=True), np.empty(len(rows.numbers))

    def task(part: Rows, block: slice) -> None:
        by_slot, by_number = _cell_surprises(model, evidence, part)
        owners, length = owners_of(part.starts)[part.slots != HOLE], len(by_number)
        bits = sums(owners, by_slot[part.slots != HOLE], length) + by_number.sum(axis=1)
        cells = np.bincount(owners, minlength=length) + (~np.isnan(part.numbers)).sum(axis=1)
        means[block] = bits / np.maximum(cells, 1)

    for_each_block(rows, CELLS_PER_BLOCK, task)
    return means


def surprise_by_cell(model: Model, row: Row) -> dict[Hashable, float]:
    rows, schema = model.query([row]), model.schema
    by_slot, by_number = _cell_surprises(model, _evidence(model, carried_too=True), rows)
    cells = {
        schema.columns[index].name: float(bits)
        for index, bits in zip(_columns_of(model, rows.slots), by_slot, strict=True)
    }
    for position in np.flatnonzero(~np.isnan(rows.numbers[0])):
        cells[schema.numeric[position].name] = float(by_number[0, position])
    return dict(sorted(cells.items(), key=lambda cell: -cell[1]))


def _columns_of(model: Model, slots: Ints) -> Ints:
    """The index of each slot's column; -1 for a hole."""
    return np.where(
        slots > HOLE, model.hierarchy.store.slot_column[np.maximum(slots, 0)], -1 - slots
    )


def _learned_column(model: Model, name: Hashable) -> Column:
    if name in model.schema.ignored:
        raise CobwebError(f"column {name!r} was not stored; carry it to make it predictable")
    column = model.schema[name]
    if not _has_learned(model, column):
        raise CobwebError(f"no value of column {name!r} has been learned")
    return column


def _has_learned(model: Model, column: Column) -> bool:
    """False only where Ctrl-C came between meeting a column and learning a row that has it."""
    if column.kind != "nominal":
        return bool(model.hierarchy.store.moments[ROOT, KNOWN, column.position])
    slots = model.hierarchy.summaries(np.array([ROOT])).slots
    return column.index in model.hierarchy.store.slot_column[slots]


def _evidence(model: Model, carried_too: bool = False) -> Evidence:
    """Weights that average 1, so that tempering goes by the number of values."""
    evidence = model.evidence()
    weights = evidence.column_weight
    mean = weights[weights > 0].mean() if weights.any() else 1.0
    # At this weight a carried cell is judged by the others but has no say on them.
    least = 1e-100 if carried_too else 0.0
    return Evidence(
        column_weight=np.maximum(weights / mean, least),
        column_base=evidence.column_base,
        number_weight=np.maximum(evidence.number_weight / mean, least),
        number_unit=evidence.number_unit * SPREAD_FLOOR / MIXTURE_FLOOR,
    )


def _guesses(model: Model, rows: Rows, column: Column) -> NDArray[np.generic]:
    if column.kind == "nominal":
        slots, best = _values_in_order(model, column), np.empty(len(rows.numbers), np.int64)
        _for_chances(
            model, rows, slots, lambda block, part: best.__setitem__(block, part.argmax(axis=1))
        )
        return _array_of([model.schema.slot_value[slot] for slot in slots])[best]

    store, evidence, means = model.hierarchy.store, _evidence(model), np.zeros(len(rows.numbers))

    def task(part: Rows, block: slice) -> None:
        workspace = mixture.new_mixture(store, longest(part), TEMPERING)
        mixture.predict_numbers(store, evidence, workspace, part, column.position, means[block])

    for_each_block(rows, CELLS_PER_BLOCK, task)
    means += store.scales[ORIGIN, column.position]
    if column.kind == "numeric":
        return means
    values = [column.value_of(mean) for mean in means.tolist()]
    return np.array(values, "datetime64[us]") if column.kind == "date" else _array_of(values)


def _for_chances(
    model: Model, rows: Rows, slots: Ints, receive: Callable[[slice, Floats], None]
) -> None:
    """Hand `receive` each block's [row, value] chances, in the order of `slots`."""
    store, evidence, ascending = model.hierarchy.store, _evidence(model), np.sort(slots)
    tempering = STEADY_TEMPERING if store.slot_weight[slots[0]] > 0 else TEMPERING

    def task(part: Rows, block: slice) -> None:
        target, chances = (
            new_probe(len(slots), len(store.slot_weight)),
            np.zeros((len(part.numbers), len(slots))),
        )
        mixture.load_target(store, target, ascending)
        workspace = mixture.new_mixture(store, longest(part), tempering)
        mixture.predict_values(store, evidence, workspace, part, target, chances)
        chances /= chances.sum(axis=1, keepdims=True)  # rounding must not take one past 1
        receive(block, chances[:, np.searchsorted(ascending, slots)])

    for_each_block(rows, CELLS_PER_BLOCK * 32 // (32 + len(slots)), task)


def _cell_surprises(model: Model, evidence: Evidence, rows: Rows) -> tuple[Floats, Floats]:
    store = model.hierarchy.store
    by_slot, by_number = np.zeros(len(rows.slots)), np.zeros(rows.numbers.shape)
    mixture.surprise(
        store,
        evidence,
        mixture.new_mixture(store, longest(rows), TEMPERING),
        rows,
        by_slot,
        by_number,
    )
    return by_slot, by_number


def _values_in_order(model: Model, column: Column) -> Ints:
    """A column's slots, sorted by value, so that ties do not depend on the order of learning."""

    def order(slot: int) -> tuple[str, Value]:
        value = model.schema.slot_value[slot]
        return ("", value) if type(value) in (int, float) else (type(value).__name__, str(value))

    return np.array(sorted(column.slots.values(), key=order))


def _array_of(values: list[Value]) -> NDArray[np.generic]:
    """Numbers or booleans of one type get that type; anything else stays as it is."""
    types = set(map(type, values))
    return np.array(values, None if types in ({bool}, {int}, {float}) else object)
