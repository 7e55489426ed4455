"""Learning a large table on every core.

The *top* of the tree is learned from a sample, and routes each row to one of the *parts* below it.
The parts are learned side by side and grafted under the top. Even on one core this is quicker,
since a part stays in the cache.
"""

from typing import NamedTuple

import numpy as np

from cobweb.engine import Extent, Floats, Hierarchy, Ints, Rows, Store
from cobweb.engine.arrays import longest, take
from cobweb.engine.parallel import each, in_blocks
from cobweb.engine.partition import Router, Subtree, extent_of, graft, router_of

MIN_ROWS = 100_001  # below this, the top would cost more than it saves
TOP_ROWS = 20_000  # in the sample, at most
PART_ROWS = 16_000  # the size that a part should not exceed
MAX_PARTS = 256
PART_CONCEPTS = 500  # of a cap, for each part on average; with fewer, compressing would be slow
_ROUTED_AT_ONCE = 1 << 15


class Plan(NamedTuple):
    """All that is needed to route rows, and to learn any one part."""

    top: Router
    blank: Store  # an empty store, with the slots, weights and scales that all parts learn by
    cap: int | None  # for the whole tree, if these rows could reach it
    expected: Extent  # the room that the whole tree will need

    @classmethod
    def of(cls, empty: Hierarchy, sample: Rows, rows: int) -> "Plan":
        """The plan for so many rows in all. The hierarchy must be holding its scales."""
        cap = empty.cap if empty.cap <= 2 * rows else None
        max_parts = min(MAX_PARTS, cap // PART_CONCEPTS) if cap else MAX_PARTS
        blank = empty.copy_of_store()
        pilot = _learn(Hierarchy.like(blank, None), sample)
        top = router_of(pilot, blank, min(PART_ROWS / rows, 1 / 16), max_parts)
        # An array is made twice as long as is asked for, and what is never used takes no memory.
        growth = 0 if cap else 0.7 * rows / pilot.rows
        return cls(top, blank, cap, extent_of(pilot, growth))

    def caps(self, sizes: Floats | Ints) -> list[int | None]:
        """The caps of parts of these sizes. A quarter is shared evenly, and the rest by size."""
        if self.cap is None:
            return [None] * len(sizes)
        available = self.cap - len(sizes) + 1  # the top takes the rest
        shares = 0.25 / len(sizes) + 0.75 * sizes / sizes.sum()
        return [int(available * share) for share in shares]

    def route(self, rows: Rows, order: Ints) -> list[Ints]:
        """For each part: its rows' places, in this order."""
        parts = np.concatenate(in_blocks(rows, _ROUTED_AT_ONCE, self.top.route))[order]
        ends = np.cumsum(np.bincount(parts, minlength=len(self.top.sizes)))
        return np.split(order[np.argsort(parts, kind="stable")], ends[:-1])

    def new_part(self, cap: int | None) -> Hierarchy:
        return Hierarchy.like(self.blank, cap)

    def learn_part(self, rows: Rows, cap: int | None) -> Hierarchy:
        return _learn(self.new_part(cap), rows)


def learn_in_parts(empty: Hierarchy, rows: Rows, order: Ints) -> None:
    """Learn the rows at the places in `order`. The tree does not depend on the number of cores."""
    sample = take(rows, order[: min(TOP_ROWS, len(order) // 10)])
    plan = Plan.of(empty, sample, len(order))
    parts = plan.route(rows, order)
    caps = plan.caps(np.array([len(places) for places in parts]))

    def grow_branch(part: int) -> Subtree | None:
        if len(parts[part]) == 0:
            return None
        return Subtree.of(plan.learn_part(take(rows, parts[part]), caps[part]))

    branches = each(grow_branch, range(len(parts)))
    graft(empty, plan.top.layout, branches, plan.expected)


def _learn(hierarchy: Hierarchy, rows: Rows) -> Hierarchy:
    hierarchy.expect(len(rows.numbers), len(rows.slots))
    hierarchy.learn_rows(rows, longest(rows))
    return hierarchy
