"""Sending rows to the parts of a tree that are learned apart, and joining those parts again."""

from cobweb.kernel.compiler.decorators import entry
from cobweb.kernel.concepts import (
    blank,
    dissolve,
    enrol,
    is_leaf,
    link,
    pour,
    release,
    settle_heights,
)
from cobweb.kernel.dense import give_dense_row
from cobweb.kernel.layout import NONE, ROOT, Ints, Rows, Store
from cobweb.kernel.learn import loose_row
from cobweb.kernel.operators import Work, try_children
from cobweb.kernel.probe import load_concept
from cobweb.kernel.purity import measure
from cobweb.kernel.utility import tolerance


@entry
def route_rows(store: Store, work: Work, part_of: Ints, rows: Rows, parts: Ints) -> None:
    """Follow the children that gain most from each row, down to a concept that has a part."""
    for row in range(len(parts)):
        index, item = ROOT, loose_row(store, rows, row)
        load_concept(store, work.probe, item)
        while part_of[index] == NONE:
            index = work.children[
                try_children(store, work, index, item, tolerance(store, index))[2]
            ]
        parts[row] = part_of[index]
        release(store, item)


@entry
def join(store: Store, children: Ints, is_top: bool) -> int:
    """Hang loose subtrees from the empty root, or else from a new loose concept."""
    index = ROOT
    if not is_top:
        index = blank(store)
        give_dense_row(store, index)
        enrol(store, index, NONE)
    for child in children:
        link(store, index, child)
        pour(store, child, index)
    measure(store, index)
    if len(children) == 1 and not is_leaf(store, children[0]):
        dissolve(store, children[0])
    settle_heights(store, index, index, index)
    return index
