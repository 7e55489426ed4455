"""The top of a tree, which divides rows among parts that can be learned side by side."""

from typing import Any, NamedTuple

import numpy as np

from cobweb.engine import storage
from cobweb.engine.arrays import longest
from cobweb.engine.hierarchy import Hierarchy
from cobweb.engine.outline import outline_of
from cobweb.kernel.grafting import route_rows
from cobweb.kernel.layout import LIST_ROOM, NONE, ROOT, Extent, Floats, Ints, Rows, Store
from cobweb.kernel.operators import new_work
from cobweb.kernel.room import table_cost

Layout = int | list[Any]  # a part's number, or the layouts of a concept's children


class Top(NamedTuple):
    store: Store  # of the concepts down to the parts' children
    part_of: Ints  # by index; NONE above the parts
    layout: Layout
    sizes: Floats  # by part: its rows in the sample

    def route(self, rows: Rows) -> Ints:
        """Each row's part. Scoring writes to a store, so each call has a copy."""
        cells, parts = longest(rows), np.empty(len(rows.numbers), np.int16)
        store = storage.with_room(
            storage.copied(self.store), Extent(1, 0, 0, table_cost(cells) + LIST_ROOM**2), 1
        )
        work = new_work(cells, len(store.slot_weight))
        route_rows(store, work, np.array(self.part_of), rows, parts)
        return parts


def top_of(sample: Hierarchy, blank: Store, largest_share: float, most_parts: int) -> Top:
    """Open the largest concepts of a tree until no part has more than this share of its rows."""
    opened, parts = [], [ROOT]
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
    pruned.restore(outline_of(sample, len(sample.origins), np.array(kept)))
    part_of = np.full(pruned.index_limit, NONE)
    part_of[[pruned.index_of(sample.ids(part)) for part in parts]] = np.arange(len(parts))

    def layout(index: int) -> Layout:
        return (
            int(part_of[index])
            if part_of[index] != NONE
            else list(map(layout, pruned.children(index)))
        )

    return Top(storage.copied(pruned.store), part_of, layout(ROOT), sample.sizes(parts))
