"""Joining the spellings of one value that differ only in letter case."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cobweb.files.layout import ColumnLayout

MAX_SPELLINGS = 50_000


def note_spellings(column: ColumnLayout, values: pa.Array, uses: pa.Array) -> ColumnLayout:
    """Give each new value its commonest spelling. `uses` has an index into `values` per cell."""
    room = MAX_SPELLINGS - len(column.spellings)
    if column.join_case is False or room <= 0:
        return column
    known = pa.array(column.spellings, pa.string())
    folded = pc.utf8_lower(values)
    is_new = pc.and_(values.is_valid(), pc.invert(pc.is_in(folded, pc.utf8_lower(known))))
    if is_new.true_count:
        counts = np.bincount(np.asarray(uses.drop_null()), minlength=len(values))
        ranked = values.filter(is_new).take(np.argsort(-counts[np.asarray(is_new)], kind="stable"))
        keys = pc.utf8_lower(ranked)
        chosen = ranked.take(pc.index_in(pc.unique(keys), keys))[:room]
        column = replace(column, spellings=(*column.spellings, *chosen.to_pylist()))
    if column.join_case is None:
        if len(column.spellings) > 1:
            return replace(column, join_case=True)
        others = set(values.drop_null().to_pylist()) - set(column.spellings)
        if others and column.spellings[0].lower() not in ("true", "false"):
            # Case is all that tells these values apart, as with the genotypes AA, Aa and aa.
            return replace(column, join_case=False, spellings=())
    return column


def respell(column: ColumnLayout, values: pa.Array) -> pa.Array:
    """Each value in its chosen spelling. One that there was no room to remember is lower case."""
    if column.join_case is False:
        return values
    known = pa.array(column.spellings, pa.string())
    folded = pc.utf8_lower(values)
    return pc.coalesce(known.take(pc.index_in(folded, pc.utf8_lower(known))), folded)


def lower_booleans(values: pa.Array) -> pa.Array:
    """True and TRUE as true, which is how a format with real booleans gives them."""
    folded = pc.utf8_lower(values)
    return pc.if_else(pc.is_in(folded, pa.array(["true", "false"])), folded, values)
