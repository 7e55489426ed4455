"""Taking learned rows out of a model, and with them any trace of their values."""

import zlib
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from cobweb.clustering.kept import kept_groups
from cobweb.engine import Ints
from cobweb.errors import CobwebError
from cobweb.learning import target
from cobweb.learning.erase import erase_after_forgetting
from cobweb.learning.row_lookup import find_leaves
from cobweb.model import Model
from cobweb.schema.inference import read_frame
from cobweb.schema.row_weights import weights_of
from cobweb.schema.schema import Schema
from cobweb.schema.vocabulary import uses_of
from cobweb.support.locks import uninterrupted
from cobweb.tables.cells import Listed
from cobweb.tables.frames import Table, as_learned, frame_of, in_memory

CHOSE_AMONG_EQUALS = (
    "a row is known only by the cells that are stored, and some rows were alike in all of those; "
    "one was taken out for each that was given, and the others stay"
)


class _Members(NamedTuple):
    """What a table has in one column of sets or text, before any of it is left out."""

    column: Hashable
    listed: Listed
    rows: Ints  # for each member


def forget(model: Model, table: Table) -> bool:
    """Take out all of the rows, or none if this raises. Return whether an equal of one stays."""
    table = in_memory(table)
    rows = model.query(table)
    places = np.flatnonzero(weights_of(model.schema, rows))  # the others were never learned
    if len(places) == 0:
        return False
    members = _members_in(model.schema, table)
    found = find_leaves(model, rows, _rows_with_new_members(model.schema, members), places)
    hierarchy = model.hierarchy
    if kept_groups(model) is not None and len(found.leaf_ids) == hierarchy.rows:
        raise CobwebError(
            "that would leave no rows, and so lose the model's groups; "
            "learn the new rows first, or delete the model"
        )
    with uninterrupted():
        hierarchy.forget(found.leaf_ids, found.as_counted)
        hierarchy.rounding = found.rounding
        hierarchy.refresh_variances()
        _uncount_waiting_words(model.schema, members)
        erase_after_forgetting(model, rows.numbers[places])
    target.refit_params(model)
    return found.leaves_an_equal


def _members_in(schema: Schema, table: Table) -> list[_Members]:
    """Read the sets and texts again, since a query drops the members that are not stored."""
    others = {column.name for column in schema.columns if not column.is_multivalued}
    if len(others) == len(schema.columns):
        return []
    frame = frame_of(as_learned(table, schema.by_name), schema.nesting)
    members = []
    for column in read_frame(schema, frame, learning=False, skip=others):
        listed = column.parts[0]
        assert isinstance(listed, Listed)
        rows = listed.places if column.cells.rows is None else column.cells.rows[listed.places]
        members.append(_Members(column.name, listed, rows))
    return members


def _rows_with_new_members(schema: Schema, members: list[_Members]) -> set[int]:
    """The rows whose sets have a member that was never learned. A text's rare words never are."""
    found: set[int] = set()
    for name, listed, rows in members:
        if name in schema.waiting:
            continue
        feature = schema[name].features[0]
        is_new = np.array(
            [
                value is not None
                and value not in feature.vocabulary
                and schema.masked(feature, value) not in feature.vocabulary
                for value in listed.values
            ],
            bool,
        )
        found.update(rows[is_new[listed.codes]].tolist())
    return found


def _uncount_waiting_words(schema: Schema, members: list[_Members]) -> None:
    """Undo what these texts added to the counts of words that are still too rare to store."""
    for name, listed, _ in members:
        if name not in schema.waiting:
            continue
        uses = schema.waiting[name].uses
        counts = np.bincount(listed.codes, uses_of(listed)).astype(np.int64)
        for code, count in enumerate(counts.tolist()):
            key = zlib.crc32(listed.values[code].encode(errors="replace"))
            if uses.get(key, 0) > count:
                uses[key] -= count
            else:
                uses.pop(key, None)
