"""Dense rows, in which inner concepts count the common slots.

Most concepts are small, and a byte holds each of their counts. The others have *wide* rows.
"""

from typing import Any

import numpy as np

from cobweb.kernel.compiler.decorators import inline, routine
from cobweb.kernel.layout import NONE, Store

_LINK_CELLS = 4  # a free row starts with the number of the next, a byte to a cell


@inline
def dense_slots(store: Store, concept: Any) -> range:
    """The common slots, or none if the concept has no dense row."""
    return range(store.dense.shape[1] if concept["dense"] != NONE else 0)


@inline
def dense_count(store: Store, concept: Any, slot: int) -> float:
    if concept["is_wide"]:
        return float(store.wide[concept["dense"], slot])
    return float(store.dense[concept["dense"], slot])


@inline
def pour_dense_row(store: Store, giver: Any, taker: Any, sign: int) -> None:
    """Both have dense rows. One that has lost rows may be wide though it is the smaller."""
    source, target = giver["dense"], taker["dense"]
    if giver["is_wide"] and taker["is_wide"]:
        _add(store.wide[source], store.wide[target], sign)
    elif giver["is_wide"]:
        _add(store.wide[source], store.dense[target], sign)
    elif taker["is_wide"]:
        _add(store.dense[source], store.wide[target], sign)
    else:
        _add(store.dense[source], store.dense[target], sign)


@inline
def _add(source: Any, target: Any, sign: int) -> None:
    for slot in range(len(source)):
        target[slot] = target[slot] + np.int64(sign) * source[slot]


@inline
def give_dense_row(store: Store, index: int) -> None:
    """To a concept that has no counts yet."""
    state = store.state[0]
    row, state["free_dense"] = _unused_row(store.dense, state["free_dense"], state["dense_used"])
    state["dense_used"] = max(state["dense_used"], row + 1)
    store.concepts[index]["dense"] = row
    cells = store.dense[row]
    for slot in range(len(cells)):
        cells[slot] = 0


@routine
def widen(store: Store, index: int) -> None:
    """Move counts that are about to overflow their bytes."""
    state, concept = store.state[0], store.concepts[index]
    row, state["free_wide"] = _unused_row(store.wide, state["free_wide"], state["wide_used"])
    state["wide_used"] = max(state["wide_used"], row + 1)
    source, target = store.dense[concept["dense"]], store.wide[row]
    for slot in range(len(source)):
        target[slot] = source[slot]
    free_dense_row(store, concept)
    concept["dense"], concept["is_wide"] = row, True


@inline
def free_dense_row(store: Store, concept: Any) -> None:
    state, row = store.state[0], concept["dense"]
    if concept["is_wide"]:
        _write_link(store.wide[row], state["free_wide"])
        state["free_wide"] = row
    else:
        _write_link(store.dense[row], state["free_dense"])
        state["free_dense"] = row


@inline
def _write_link(cells: Any, following: int) -> None:
    for cell in range(_LINK_CELLS):
        cells[cell] = (following - NONE) >> 8 * cell & 255


@inline
def _unused_row(rows: Any, free: int, used: int) -> tuple[int, int]:
    """A row to use, and the head of the free list without it."""
    if free == NONE:
        return used, NONE
    following = NONE
    for cell in range(_LINK_CELLS):
        following += int(np.int64(rows[free, cell])) << 8 * cell
    return free, following
