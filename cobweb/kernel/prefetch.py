"""Loading concepts early. In a large tree, most time goes to waiting for memory."""

from cobweb.kernel.jit.decorators import inline, routine
from cobweb.kernel.jit.intrinsics import prefetch
from cobweb.kernel.layout import CONCEPT, HINTS, LINE, NONE, ROOT, Store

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
            for extra in (0, LINE, _CONCEPT_END):  # a concept may lie across three lines
                prefetch(store.concepts, child, extra)


@routine
def prefetch_statistics_below(store: Store, index: int) -> None:
    child = store.concepts[index]["first_child"]
    while child != NONE:
        prefetch_statistics(store, child)
        child = store.concepts[child]["next_sibling"]


@inline
def prefetch_statistics(store: Store, index: int) -> None:
    concept = store.concepts[index]
    if concept["dense"] == NONE:
        for extra in range(0, 3 * LINE, LINE):
            prefetch(store.entries, concept["table"], extra)
    elif concept["is_wide"]:
        for extra in range(0, min(8 * store.wide.shape[1], 16 * LINE), LINE):
            prefetch(store.wide, concept["dense"] * store.wide.shape[1], extra)
    else:
        for extra in range(0, 3 * LINE, LINE):
            prefetch(store.dense, concept["dense"] * store.dense.shape[1], extra)
    width = 3 * store.moments.shape[2]
    if width > 0:
        for extra in range(0, 3 * LINE, LINE):
            prefetch(store.moments, index * width, min(extra, 8 * width - 1))
