"""Allocating a store and growing it. Each function returns a new `Store`, whole or not at all."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cobweb.kernel.layout import (
    CACHE_LINE,
    CACHED_OVERLAP,
    CONCEPT,
    LAST_VARIANCE,
    NONE,
    REFIT_AT,
    ROOT,
    SCRATCH,
    STATE,
    WEIGHT,
    Extent,
    Store,
    aligned,
)
from cobweb.support.validation import MAX_CONCEPTS, require_at_most

NO_CAP = np.iinfo(np.int64).max
_HUGE_PAGE = 1 << 21
_COUNTS = np.arange(2.0**16)
_XLOGX = _COUNTS * np.log2(np.maximum(_COUNTS, 1))


def concept_bytes(numbers: int, counted_cells: float) -> float:
    """About what a concept takes, for rows of so many numeric features and counted cells."""
    return CONCEPT.itemsize + 8 * (3 * numbers + counted_cells)


def new_store(
    information: bool, acuity: float, max_concepts: int | None, window: int | None
) -> Store:
    """A tree that is only its root."""
    state = np.zeros(1, STATE)
    state["acuity"] = acuity
    state["window"] = window or 0
    state["max_concepts"] = max_concepts or NO_CAP
    nothing: Any = np.zeros(0)
    bare = Store(
        state=state,
        concepts=nothing,
        moments=np.zeros((0, 3, 0)),
        dense=np.zeros((0, 8), np.uint8),
        wide=nothing,
        entries=nothing,
        free_tables=nothing,
        by_id=nothing,
        slot_feature=np.zeros(8, np.int32),
        slot_weight=np.zeros(8),
        scales=np.zeros((REFIT_AT + 1, 0)),
        overlaps=np.zeros(1, CACHED_OVERLAP),
        xlogx=_XLOGX,
        information=(True,) if information else (),
    )
    return emptied(bare)


def emptied(store: Store) -> Store:
    """A store with the same slots and scales, but only a root. The two share their state."""
    state = store.state
    state["concepts"] = 1
    state["next_id"] = 1
    state["dense_used"] = 1
    state["concepts_used"] = SCRATCH + 1
    state["wide_used"] = 0
    state["entries_used"] = 0
    state["free_concept"] = NONE
    state["free_dense"] = NONE
    state["free_wide"] = NONE
    state["too_tall"] = NONE
    concepts = np.zeros(SCRATCH + 1, CONCEPT)
    concepts[["next_sibling", "first_child", "parent", "dense", "id", "next_by_id"]] = NONE
    concepts[["dense", "id"]][ROOT] = 0
    return store._replace(
        concepts=concepts,
        moments=np.zeros((len(concepts), *store.moments.shape[1:])),
        dense=np.zeros((1, store.dense.shape[1]), np.uint8),
        wide=np.zeros((0, store.dense.shape[1])),
        entries=np.zeros(0, np.int64),
        free_tables=np.full(64, NONE, np.int64),
        by_id=np.full(1, ROOT, np.int32),
    )


def copied(store: Store) -> Store:
    """A copy, which shares only what never changes."""
    copies: dict[str, Any] = {"xlogx": _XLOGX}
    for name, array in store._asdict().items():
        if isinstance(array, np.ndarray) and name not in copies:
            copies[name] = aligned(array.shape, array.dtype)
            copies[name].view(np.uint8)[...] = array.view(np.uint8)
    return store._replace(**copies)


def with_room(store: Store, more: Extent, growth: float) -> Store:
    """A store in which this much more can be used. Memory not yet used is left untouched.

    An array that must be replaced also gets room for `growth` times what it holds.
    """
    state = store.state[0]
    concepts, dense_rows, wide_rows, entries = more
    used = int(state["concepts_used"])
    require_at_most(MAX_CONCEPTS, used + concepts, "concepts", "set max_concepts")
    return store._replace(
        concepts=_longer(store.concepts, used, concepts, growth),
        moments=_longer(store.moments, used, concepts, growth),
        dense=_longer(store.dense, int(state["dense_used"]), dense_rows, growth),
        wide=_longer(store.wide, int(state["wide_used"]), wide_rows, growth),
        entries=_longer(store.entries, int(state["entries_used"]), entries, growth),
    )


def with_slots(
    store: Store, known: int, features: list[int], weights: list[float], cells: int
) -> Store:
    """A store with more slots after the `known` ones, for rows of about this many cells."""
    total = known + len(features)
    common = store.dense.shape[1]
    n_common = math.ceil(min(total, 128 + 8 * cells) / 8) * 8
    # Once a slot has been counted in tables, it can no longer become common.
    if known <= common < n_common:
        dense = _wider(store.dense, int(store.state[0]["dense_used"]), n_common)
        wide = _wider(store.wide, int(store.state[0]["wide_used"]), n_common)
        store = store._replace(dense=dense, wide=wide)
    if max(total, n_common) > len(store.slot_weight):
        length = max(total, n_common) + len(store.slot_weight)
        store = store._replace(
            slot_feature=_wider(store.slot_feature, length, length),
            slot_weight=_wider(store.slot_weight, length, length),
        )
    if total > 32 and len(store.overlaps) == 1:
        store = store._replace(overlaps=np.zeros(1 << 15, CACHED_OVERLAP))
    store.slot_feature[known:total] = features
    store.slot_weight[known:total] = weights
    return store


def with_numbers(store: Store, weights: list[float]) -> Store:
    """A store with at least these numeric features."""
    width = store.scales.shape[1]
    if len(weights) > width:
        width = max(len(weights), width + width // 8)
        # Vector loops take eight features at a time, faster than five one by one.
        if width % 8 >= 5:
            width += 8 - width % 8
        store = store._replace(
            moments=_wider(store.moments, int(store.state[0]["concepts_used"]), width),
            scales=_wider(store.scales, len(store.scales), width),
        )
        store.scales[[LAST_VARIANCE, REFIT_AT], len(weights) :] = np.inf
    store.scales[WEIGHT, : len(weights)] = weights
    return store


def _longer(array: NDArray[Any], used: int, more: int, growth: float) -> NDArray[Any]:
    """The array itself if `more` rows fit after those used, or else a longer copy."""
    if used + more <= len(array):
        return array
    length = max(int(growth * used) + 2 * more, len(array) * 5 // 4)
    longer = _empty((length, *array.shape[1:]), array.dtype)
    # As bytes, because numpy copies records a field at a time.
    longer[:used].view(np.uint8)[...] = array[:used].view(np.uint8)
    return longer


def _empty(shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
    """An empty array. A large one starts on a huge page, which spares many page faults."""
    size = math.prod(shape) * dtype.itemsize
    # The padding takes it to 4 MB, from which numpy asks for huge pages.
    return aligned(shape, dtype, CACHE_LINE if size < _HUGE_PAGE // 4 else _HUGE_PAGE)


def _wider(array: NDArray[Any], used: int, width: int) -> NDArray[Any]:
    """A copy of the used rows, with the last axis padded with zeros to `width`."""
    wider = _empty((*array.shape[:-1], width), array.dtype)
    if array.ndim == 1:
        used = len(wider)
    wider[:used] = 0
    wider[:used][..., : array.shape[-1]] = array[:used]
    return wider
