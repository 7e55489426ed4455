"""Learning a tree in parts, side by side: dividing rows among them, and grafting them together."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cobweb.engine import storage
from cobweb.engine.arrays import longest
from cobweb.engine.flat_tree import flatten
from cobweb.engine.hierarchy import Hierarchy
from cobweb.kernel.graft import join, route_rows
from cobweb.kernel.layout import (
    HIGHEST,
    KNOWN,
    LEAST_GAP,
    LIST_ROOM,
    LOWEST,
    MEAN,
    NONE,
    ORIGIN,
    ROOT,
    Extent,
    Floats,
    Ints,
    Records,
    Rows,
    Store,
)
from cobweb.kernel.workspace import new_workspace, table_cost

Layout = int | list["Layout"]  # a part's number, or the layouts of a concept's children


class Router(NamedTuple):
    """The top levels of a tree of sampled rows, which send each row to a part."""

    store: Store  # of the concepts down to the parts' children
    part_of: Ints  # by index; NONE above the parts
    layout: Layout
    sizes: Floats  # by part: its rows in the sample

    def route(self, rows: Rows) -> Ints:
        """Each row's part. Scoring writes to a store, so each call has a copy."""
        cells = longest(rows)
        parts = np.empty(len(rows.numbers), np.int16)
        one_row = Extent(1, 0, 0, table_cost(cells) + LIST_ROOM**2)
        store = storage.with_room(storage.copied(self.store), one_row, growth=1)
        work = new_workspace(cells, len(store.slot_weight))
        route_rows(store, work, np.array(self.part_of), rows, parts)
        return parts


def router_of(sample: Hierarchy, blank: Store, largest_share: float, most_parts: int) -> Router:
    """Open the largest concepts of a tree until no part has more than this share of its rows."""
    opened = []
    parts = [ROOT]
    while inner := [part for part in parts if sample.heights(part) > 0]:
        largest = max(inner, key=sample.sizes)
        children = sample.children(largest)
        is_small = sample.sizes(largest) <= largest_share * sample.rows
        if is_small or len(parts) + len(children) - 1 > most_parts:
            break
        opened.append(largest)
        parts = [part for part in parts if part != largest] + children
    # With their children, the parts stay inner concepts, which are quicker to score.
    kept = [*opened, *parts, *(child for part in parts for child in sample.children(part))]
    pruned = Hierarchy.like(blank, None)
    pruned.restore(flatten(sample, len(sample.origins), np.array(kept)))
    part_of = np.full(pruned.index_limit, NONE)
    part_of[[pruned.index_of(sample.ids(part)) for part in parts]] = np.arange(len(parts))

    def layout(index: int) -> Layout:
        if part_of[index] != NONE:
            return int(part_of[index])
        return [layout(child) for child in pruned.children(index)]

    return Router(storage.copied(pruned.store), part_of, layout(ROOT), sample.sizes(parts))


# Grafting the parts into one store.

_HIGH_WATER_MARKS = ("concepts_used", "dense_used", "wide_used", "entries_used", "next_id")


class Subtree(NamedTuple):
    """One part's tree: the arrays of its hierarchy, as far as they are used."""

    concepts: Records
    moments: Floats
    dense: NDArray[np.uint8]
    wide: Floats
    entries: Ints
    scales: Floats
    next_id: int
    stem: int  # the index of its root or, if that has one child, of the child

    @classmethod
    def of(cls, hierarchy: Hierarchy) -> "Subtree":
        store = hierarchy.store
        state = hierarchy.state
        children = hierarchy.children(ROOT)
        return cls(
            store.concepts[: hierarchy.index_limit],
            store.moments[: hierarchy.index_limit],
            store.dense[: state["dense_used"][0]],
            store.wide[: state["wide_used"][0]],
            store.entries[: state["entries_used"][0]],
            store.scales,
            hierarchy.next_id,
            children[0] if len(children) == 1 else ROOT,
        )


def extent_of(sample: Hierarchy, times: float) -> Extent:
    """The room that a tree this many times as large would use."""
    return Extent(*(int(times * sample.state[name][0]) for name in _HIGH_WATER_MARKS[:-1]))


def graft(
    whole: Hierarchy, layout: Layout, branches: Iterable[Subtree | None], expected: Extent
) -> None:
    """Build an empty hierarchy from the branch of each part. Each is copied in as it comes."""
    whole.reserve(expected)
    stems = [_copy_in(whole, branch) if branch else NONE for branch in branches]
    whole.store.moments[ROOT] = 0
    whole.rebuild_id_index()

    def joined(part: Layout, is_top: bool = False) -> int:
        below = [stems[part]] if isinstance(part, int) else list(map(joined, part))
        children = np.array([index for index in below if index != NONE], np.int64)
        if len(children) < 2 and not is_top:
            return int(children.max(initial=NONE))
        values = whole.store.concepts["size"][children].sum() + whole.store.dense.shape[1]
        whole.reserve(Extent(1, 1, 1, table_cost(int(values))))
        index = join(whole.store, children, is_top)
        whole.maintain(keep_top=False)
        return index

    joined(layout, is_top=True)


def _copy_in(whole: Hierarchy, branch: Subtree) -> int:
    """Append a branch's arrays to the store, and return the index of its stem.

    Until the branches are joined, the root only counts which numbers are known.
    """
    extent = Extent(len(branch.concepts), len(branch.dense), len(branch.wide), len(branch.entries))
    whole.reserve(extent)
    known = np.flatnonzero(branch.moments[ROOT, KNOWN])
    shifts = np.zeros(branch.scales.shape[1])
    scales = branch.scales[:, known]
    shifts[known] = whole.admit_numbers(
        known, scales[ORIGIN], scales[LOWEST : HIGHEST + 1], scales[LEAST_GAP]
    )
    store = whole.store
    state = whole.store.state[0]
    store.moments[ROOT, KNOWN] += branch.moments[ROOT, KNOWN]

    first = int(state["concepts_used"])
    row = int(state["dense_used"])
    wide_row = int(state["wide_used"])
    entry = int(state["entries_used"])
    first_id = int(state["next_id"])
    nodes = store.concepts[first : first + len(branch.concepts)]
    moments = store.moments[first : first + len(branch.concepts)]
    nodes.view(np.uint8)[:] = branch.concepts.view(np.uint8)
    moments[:] = branch.moments
    store.dense[row : row + len(branch.dense)] = branch.dense
    store.wide[wide_row : wide_row + len(branch.wide)] = branch.wide
    store.entries[entry : entry + len(branch.entries)] = branch.entries
    for position in np.flatnonzero(shifts):
        is_known = moments[:, KNOWN, position] > 0
        moments[:, MEAN, position] += np.where(is_known, shifts[position], 0)
    if branch.stem != ROOT:
        nodes["id"][ROOT] = NONE
    links = dict.fromkeys(("next_sibling", "first_child", "parent", "hints"), first)
    rows = np.where(nodes["is_wide"], wide_row, row)
    offsets: dict[str, int | Ints] = {**links, "dense": rows, "table": entry, "id": first_id}
    for name, offset in offsets.items():
        np.add(nodes[name], offset, out=nodes[name], where=nodes[name] != NONE)
    nodes["stamp"] = 0
    nodes["parent"][branch.stem] = NONE
    for name, size in zip(_HIGH_WATER_MARKS, (*extent, branch.next_id), strict=True):
        state[name] += size
    return first + branch.stem
