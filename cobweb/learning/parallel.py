"""Learning a large table on every core.

A top is learned from a sample, and sends each row to one of its parts. The parts are learned side
by side and grafted under it. Even on one core this is quicker, since a part stays in the cache.
"""

from typing import NamedTuple

import numpy as np

from cobweb.engine import Extent, Floats, Hierarchy, Ints, Rows, Store
from cobweb.engine.arrays import longest, take
from cobweb.engine.parallel import each, in_blocks
from cobweb.engine.partition import Branch, Top, extent_of, graft, top_of

LEAST_ROWS = 100_001  # below this, the top would cost more than it saves
TOP_ROWS = 20_000
PART_ROWS = 16_000
MOST_PARTS = 256
PART_CONCEPTS = 500  # of a cap, for each part on average; with fewer, folding would take long
_ROUTED_AT_ONCE = 1 << 15


class Plan(NamedTuple):
    top: Top
    blank: Store  # an empty store, with the slots, weights and scales that all parts learn by
    cap: int | None  # for the whole tree, if these rows could reach it
    expected: Extent

    @classmethod
    def of(cls, empty: Hierarchy, sample: Rows, rows: int) -> "Plan":
        """For so many rows in all. The hierarchy must be holding its scales."""
        cap = empty.cap if empty.cap <= 2 * rows else None
        most = min(MOST_PARTS, cap // PART_CONCEPTS) if cap else MOST_PARTS
        blank = empty.copy_of_store()
        learned = _learned(Hierarchy.like(blank, None), sample)
        top = top_of(learned, blank, min(PART_ROWS / rows, 1 / 16), most)
        # An array is made twice as long as is asked for, and what is never used takes no memory.
        return cls(top, blank, cap, extent_of(learned, 0 if cap else 0.7 * rows / learned.rows))

    def caps(self, sizes: Floats | Ints) -> list[int | None]:
        """For parts of these sizes. Each gets an even share of a quarter of the cap, at least."""
        if self.cap is None:
            return [None] * len(sizes)
        spare = self.cap - len(sizes) + 1  # the top takes the rest
        return list((spare * (0.25 / len(sizes) + 0.75 * sizes / sizes.sum())).astype(int).tolist())

    def new_part(self, cap: int | None) -> Hierarchy:
        return Hierarchy.like(self.blank, cap)

    def divided(self, rows: Rows, order: Ints) -> list[Ints]:
        """For each part: its rows' places, in this order."""
        parts = np.concatenate(in_blocks(rows, _ROUTED_AT_ONCE, self.top.route))[order]
        ends = np.cumsum(np.bincount(parts, minlength=len(self.top.sizes)))
        return np.split(order[np.argsort(parts, kind="stable")], ends[:-1])

    def grown(self, rows: Rows, cap: int | None) -> Hierarchy:
        return _learned(self.new_part(cap), rows)


def learn_in_parts(empty: Hierarchy, rows: Rows, order: Ints) -> None:
    """The tree does not depend on the number of cores."""
    plan = Plan.of(empty, take(rows, order[: min(TOP_ROWS, len(order) // 10)]), len(order))
    parts = plan.divided(rows, order)

    def branch(part: tuple[Ints, int | None]) -> Branch | None:
        places, cap = part
        return Branch.of(plan.grown(take(rows, places), cap)) if len(places) else None

    caps = plan.caps(np.array(list(map(len, parts))))
    graft(empty, plan.top.layout, each(branch, list(zip(parts, caps, strict=True))), plan.expected)


def _learned(hierarchy: Hierarchy, rows: Rows) -> Hierarchy:
    hierarchy.expect(len(rows.numbers), len(rows.slots))
    hierarchy.learn_rows(rows, longest(rows))
    return hierarchy
