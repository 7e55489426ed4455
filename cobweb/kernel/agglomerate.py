"""Pairing up the children of a wide concept, always the two that lose least category utility.

This is Ward's method (1963), with the loss of score in place of the sum of squares.
"""

import numpy as np

from cobweb.kernel.category_utility import concept_overlap, joining_loss, tolerance
from cobweb.kernel.concepts import new_parent, update_heights
from cobweb.kernel.jit.decorators import entry, routine
from cobweb.kernel.layout import NONE, ROOT, Floats, Ints, Store
from cobweb.kernel.workspace import Workspace, needs_memory

TALL = 40  # beyond this height, the shortest subtrees are paired first


@entry
def agglomerate(
    store: Store, work: Workspace, subtrees: Ints, nearest: Ints, losses: Floats, left: int
) -> int:
    """Pair up `left` sibling subtrees until two remain or memory runs short; return how many do.

    A subtree that has gone into another is NONE. `nearest` starts as NONE and, with `losses`,
    which is [subtree, subtree], holds the state from one call to the next.
    """
    if left == len(subtrees):
        for place in range(len(subtrees)):
            _write_losses(store, work, subtrees, losses, place, place)
    while left > 2 and not needs_memory(store, work):
        first = _closest(subtrees, nearest, losses)
        second = nearest[first]
        overlap = concept_overlap(store, work.tally, subtrees[first], subtrees[second])
        pair = new_parent(store, subtrees[first], subtrees[second], overlap)
        subtrees[first] = pair
        subtrees[second] = NONE
        left -= 1
        _write_losses(store, work, subtrees, losses, first, len(subtrees))
        for place in range(len(subtrees)):
            losses[place, second] = np.inf
            if place == first or nearest[place] == first or nearest[place] == second:
                nearest[place] = NONE
        if left == 2:
            parent = store.concepts[pair]["parent"]
            update_heights(store, parent, NONE, parent)
    return left


@routine
def _write_losses(
    store: Store, work: Workspace, subtrees: Ints, losses: Floats, place: int, end: int
) -> None:
    """What the subtree at `place` would lose with each of those before `end`."""
    tie = tolerance(store, ROOT)
    own = subtrees[place]
    for other in range(end):
        if other != place and subtrees[other] != NONE:
            height = max(store.concepts[own]["height"], store.concepts[subtrees[other]]["height"])
            # In a tie the shorter pair wins, or equal rows would make a chain.
            loss = joining_loss(store, work.tally, own, subtrees[other]) + height * tie
            if height > TALL:
                loss = 1e30 * height
            losses[place, other] = loss
            losses[other, place] = loss
    losses[place, place] = np.inf


@routine
def _closest(subtrees: Ints, nearest: Ints, losses: Floats) -> int:
    """The place of the subtree that loses least with its nearest, which is found if need be.

    A new pair may be nearer to a subtree than its nearest is. It then finds that subtree itself.
    """
    closest = NONE
    least = np.inf
    for place in range(len(subtrees)):
        if subtrees[place] == NONE:
            continue
        if nearest[place] == NONE:
            nearest[place] = 0
            for other in range(len(subtrees)):
                if losses[place, other] < losses[place, nearest[place]]:
                    nearest[place] = other
        if losses[place, nearest[place]] < least:
            closest = place
            least = losses[place, nearest[place]]
    return closest
