"""How surprising each cell is, in bits, given the rest of its row."""

from collections.abc import Callable, Hashable

import numpy as np

from cobweb.engine import MISSING, Floats, Ints, Rows
from cobweb.engine.arrays import owners_of, sums
from cobweb.model import Model
from cobweb.tables.frames import Row, Table


def surprise(model: Model, table: Table) -> Floats:
    """For each row, the mean surprise of its known cells; 0 if it has none."""
    rows = model.query(table)
    means = np.empty(len(rows.numbers))

    def receive(block: slice, owners: Ints, columns: Ints, bits: Floats) -> None:
        n_rows = len(means[block])
        n_cells = np.bincount(owners, minlength=n_rows)
        means[block] = sums(owners, bits, n_rows) / np.maximum(n_cells, 1)

    score_cells(model, rows, receive)
    return means


def surprise_by_cell(model: Model, row: Row) -> dict[Hashable, float]:
    """The surprise of each of a row's known cells, the highest first."""
    cells: dict[Hashable, float] = {}

    def receive(block: slice, owners: Ints, columns: Ints, bits: Floats) -> None:
        names = [model.schema.columns[place].name for place in columns]
        cells.update(zip(names, bits.tolist(), strict=True))

    score_cells(model, model.query([row]), receive)
    return dict(sorted(cells.items(), key=lambda cell: -cell[1]))


def score_cells(
    model: Model, rows: Rows, receive: Callable[[slice, Ints, Ints, Floats], None]
) -> None:
    """Call `receive` with each block of rows, and its known cells' rows in it, columns and bits.

    A cell's bits are the mean of its features', weighted by their shares of the column.
    """
    schema = model.schema
    n_columns = max(len(schema.columns), 1)
    places = {column.name: place for place, column in enumerate(schema.columns)}
    column_of = np.array([places[feature.column] for feature in schema.features], np.int64)
    share_of = np.array([feature.share for feature in schema.features])
    share_of[[schema[feature.column].weighs_rows for feature in schema.features]] = 0
    measured = np.array([feature.index for feature in schema.measured], np.int64)
    sources = model.queries.evidence().source[: len(measured)]

    def average_features(block: slice, part: Rows, by_slot: Floats, by_number: Floats) -> None:
        # List the known values, and then the known numbers.
        is_known = part.slots != MISSING
        value_features = model.hierarchy.slot_features(part.slots[is_known])
        number_owners, positions = np.nonzero(~np.isnan(part.numbers[:, sources]))
        owners = np.concatenate([owners_of(part.starts)[is_known], number_owners])
        features = np.concatenate([value_features, measured[positions]])
        bits = np.concatenate([by_slot[is_known], by_number[number_owners, positions]])

        has_share = share_of[features] > 0
        features = features[has_share]
        shares = share_of[features]
        keys = owners[has_share] * n_columns + column_of[features]
        cells, labels = np.unique(keys, return_inverse=True)
        totals = sums(labels, bits[has_share] * shares, len(cells))
        means = totals / sums(labels, shares, len(cells))
        receive(block, cells // n_columns, cells % n_columns, means)

    model.queries.surprises(rows, average_features)
