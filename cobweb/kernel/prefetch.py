"""Loading concepts early. In a large tree, most time goes to waiting for memory."""

from cobweb.kernel.jit.decorators import inline, routine
from cobweb.kernel.jit.intrinsics import prefetch
from cobweb.kernel.layout import CACHE_LINE, CONCEPT, HINTS, NONE, ROOT, Store

_CONCEPT_END = CONCEPT.itemsize - 1


@inline
def is_cold(store: Store, index: int) -> bool:
    """Whether so few rows pass through a concept that its children have likely left the cache."""
    return bool(store.concepts[index]["count"] * 64 < store.concepts[ROOT]["count"])


@inline
def prefetch_children(store: Store, index: int) -> None:
    """Start loading a concept's first few children, without following their links."""
    concept = store.concepts[index]
    if concept["first_child"] != NONE:
        for place in range(HINTS + 1):
            child = concept["first_child"] if place == HINTS else concept["hints"][place]
            for offset in (0, CACHE_LINE, _CONCEPT_END):  # a concept may lie across three lines
                prefetch(store.concepts, child, offset)


@routine
def prefetch_statistics_below(store: Store, index: int) -> None:
    """Start loading the counts and moments of each of a concept's children."""
    child = store.concepts[index]["first_child"]
    while child != NONE:
        prefetch_statistics(store, child)
        child = store.concepts[child]["next_sibling"]


@inline
def prefetch_statistics(store: Store, index: int) -> None:
    """Start loading a concept's counts and moments."""
    concept = store.concepts[index]
    if concept["dense"] == NONE:
        for offset in range(0, 3 * CACHE_LINE, CACHE_LINE):
            prefetch(store.entries, concept["table"], offset)
    elif concept["is_wide"]:
        for offset in range(0, min(8 * store.wide.shape[1], 16 * CACHE_LINE), CACHE_LINE):
            prefetch(store.wide, concept["dense"] * store.wide.shape[1], offset)
    else:
        for offset in range(0, 3 * CACHE_LINE, CACHE_LINE):
            prefetch(store.dense, concept["dense"] * store.dense.shape[1], offset)
    width = 3 * store.moments.shape[2]
    if width > 0:
        for offset in range(0, 3 * CACHE_LINE, CACHE_LINE):
            prefetch(store.moments, index * width, min(offset, 8 * width - 1))
