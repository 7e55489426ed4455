"""How surprising each cell is, given the rest of its row. A column's features are averaged."""

from collections import defaultdict
from collections.abc import Hashable

import numpy as np

from cobweb.engine import HOLE, Floats, Rows
from cobweb.engine.arrays import owners_of, sums
from cobweb.model import Model
from cobweb.schema.frames import Row, Table


def surprise(model: Model, table: Table) -> Floats:
    rows, schema = model.query(table), model.schema
    shares = np.array([1 / len(schema[feature.column].features) for feature in schema.features])
    of_numbers = shares[[feature.index for feature in schema.measured]]
    means = np.empty(len(rows.numbers))

    def receive(block: slice, part: Rows, by_slot: Floats, by_number: Floats) -> None:
        known, length = part.slots != HOLE, len(by_number)
        owners = owners_of(part.starts)[known]
        of_slots = shares[model.hierarchy.slot_features(part.slots[known])]
        bits = sums(owners, by_slot[known] * of_slots, length) + by_number @ of_numbers
        cells = sums(owners, of_slots, length) + ~np.isnan(part.numbers) @ of_numbers
        means[block] = bits / np.maximum(cells, 1)

    model.queries.surprises(rows, receive)
    return means


def surprise_by_cell(model: Model, row: Row) -> dict[Hashable, float]:
    schema, cells = model.schema, defaultdict[Hashable, float](float)

    def receive(_: slice, part: Rows, by_slot: Floats, by_number: Floats) -> None:
        indexes = model.hierarchy.slot_features(part.slots).tolist()
        found = [
            (schema.features[i], bits) for i, bits in zip(indexes, by_slot, strict=True) if i >= 0
        ]
        for position in np.flatnonzero(~np.isnan(part.numbers[0])):
            found.append((schema.measured[position], by_number[0, position]))
        for feature, bits in found:
            cells[feature.column] += float(bits) / len(schema[feature.column].features)

    model.queries.surprises(model.query([row]), receive)
    return dict(sorted(cells.items(), key=lambda cell: -cell[1]))
