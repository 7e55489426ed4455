"""How surprising each cell is, given the rest of its row. A column's features are averaged."""

from collections.abc import Callable, Hashable

import numpy as np

from cobweb.engine import MISSING, Floats, Ints, Rows
from cobweb.engine.arrays import owners_of, sums
from cobweb.model import Model
from cobweb.tables.frames import Row, Table


def surprise(model: Model, table: Table) -> Floats:
    rows = model.query(table)
    means = np.empty(len(rows.numbers))

    def receive(block: slice, owners: Ints, _: Ints, bits: Floats) -> None:
        length = len(means[block])
        means[block] = sums(owners, bits, length) / np.maximum(
            np.bincount(owners, minlength=length), 1
        )

    by_cell(model, rows, receive)
    return means


def surprise_by_cell(model: Model, row: Row) -> dict[Hashable, float]:
    cells: dict[Hashable, float] = {}

    def receive(_: slice, owners: Ints, columns: Ints, bits: Floats) -> None:
        cells.update(
            zip((model.schema.columns[at].name for at in columns), bits.tolist(), strict=True)
        )

    by_cell(model, model.query([row]), receive)
    return dict(sorted(cells.items(), key=lambda cell: -cell[1]))


def by_cell(model: Model, rows: Rows, receive: Callable[[slice, Ints, Ints, Floats], None]) -> None:
    """Hand `receive` each block's known cells: their rows in it, their columns, and their bits."""
    schema = model.schema
    width = max(len(model.schema.columns), 1)
    places = {column.name: place for place, column in enumerate(schema.columns)}
    columns = np.array([places[feature.column] for feature in schema.features], np.int64)
    shares = np.array([feature.share for feature in schema.features])
    measured = np.array([feature.index for feature in schema.measured], np.int64)
    sources = model.queries.evidence().source[: len(measured)]

    def by_feature(block: slice, part: Rows, by_slot: Floats, by_number: Floats) -> None:
        counted = part.slots != MISSING
        (owners, positions) = np.nonzero(~np.isnan(part.numbers[:, sources]))
        bits = np.concatenate([by_slot[counted], by_number[owners, positions]])
        features = np.concatenate(
            [model.hierarchy.slot_features(part.slots[counted]), measured[positions]]
        )
        owners = np.concatenate([owners_of(part.starts)[counted], owners])
        judged = shares[features] > 0
        features = features[judged]
        cells, labels = np.unique(owners[judged] * width + columns[features], return_inverse=True)
        totals = sums(labels, bits[judged] * shares[features], len(cells))
        receive(
            block,
            cells // width,
            cells % width,
            totals / sums(labels, shares[features], len(cells)),
        )

    model.queries.surprises(rows, by_feature)
