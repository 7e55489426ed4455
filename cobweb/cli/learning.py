"""Getting a file's rows into a tree: whole if they fit comfortably, else a chunk at a time."""

import warnings
from collections.abc import Collection, Hashable, Iterator
from dataclasses import replace
from itertools import chain

import numpy as np
import pyarrow as pa

from cobweb.cli.models import note_left_out, revised
from cobweb.cli.reading import one_pass
from cobweb.cli.translation import Translator, naming_lines
from cobweb.errors import CobwebError, CobwebWarning
from cobweb.files import Chunk, Source
from cobweb.files.cells import no_such_column
from cobweb.schema.identifiers import find_identifiers
from cobweb.tree import ConceptTree

WHOLE_ROWS = 100_000
WHOLE_CELLS = 4_000_000
DEFAULT_CAP = 20_000


def learn_file(tree: ConceptTree, source: Source, keep: Collection[str] = ()) -> ConceptTree:
    """Go on with this tree or, if it is empty, return another with the same options."""
    is_new = not tree.root.count
    if is_new and not set(tree.options.named()) <= set(source.columns):
        source.raw_schema()  # a key may come late in JSON Lines
    with one_pass(source, "Learning") as chunks:
        first = next(chunks)
        tree = set_identifiers_aside(tree, source, first, keep)
        first = source.without_ignored(first)
        head, is_whole = _head(chain([first], chunks)) if is_new else ([first], False)
        if is_whole:
            tree = _fit(tree, source, joined(head))
        else:
            tree = capped(tree)
            translator = Translator(tree)
            for chunk in chain([joined(head)], chunks):
                learn_chunk(tree, translator, chunk)
    if set(tree.columns.values()) <= {"carried", "ignored"}:
        raise CobwebError(
            f"{source.name} has no column left to learn from: each is empty, ignored or carried"
        )
    return tree


def set_identifiers_aside(
    tree: ConceptTree, source: Source, first: Chunk, keep: Collection[str] = ()
) -> ConceptTree:
    """Stop reading the identifiers among the columns that are new to the tree."""
    translator, options, is_new = Translator(tree), tree.options, not tree.root.count
    present = {translator.name(column): None for column in source.columns}
    for name in options.named() if is_new else ():
        if name not in present:
            raise no_such_column(name, present, source.name)
    with naming_lines(first):
        found = find_identifiers(translator.table(first), options)
    settled = {*tree.columns, *keep, *source.declared}
    found = {name: reason for name, reason in found.items() if name not in settled}
    source.ignore(map(str, found))
    if is_new:
        tree = revised(tree, ignore=[*options.ignore, *found])
    note_left_out(tree, found)
    return tree


def capped(tree: ConceptTree, cap: int = 0) -> ConceptTree:
    """An empty tree gets the default cap, or this one if it is higher, unless it has its own."""
    if tree.root.count or tree.options.max_concepts:
        return tree
    return revised(tree, max_concepts=max(cap, DEFAULT_CAP))


def learn_chunk(tree: ConceptTree, translator: Translator, chunk: Chunk) -> None:
    order = np.random.default_rng([tree.options.seed, tree.root.count]).permutation(len(chunk))
    shuffled = chunk.values_at(order)
    with naming_lines(shuffled):
        tree.learn_many(translator.table(shuffled))


def joined(chunks: list[Chunk]) -> Chunk:
    """The values of several chunks as one."""
    values = pa.concat_tables([chunk.values for chunk in chunks], promote_options="default")
    lines = np.concatenate([chunk.lines for chunk in chunks])
    blank = pa.table({"line": lines}).select([])  # joining tables of no columns loses their length
    return replace(chunks[-1], raw=blank, values=values if values.columns else blank, lines=lines)


def _head(chunks: Iterator[Chunk]) -> tuple[list[Chunk], bool]:
    """The first chunks, and whether they are the whole of a table small enough for `fit`."""
    head, rows = [], 0
    for chunk in chunks:
        head.append(replace(chunk, raw=chunk.raw.select([])))
        rows += len(chunk)
        if rows > WHOLE_ROWS or rows * chunk.values.num_columns > WHOLE_CELLS:
            return head, False
    return head, True


def _fit(tree: ConceptTree, source: Source, whole: Chunk) -> ConceptTree:
    # These rows cannot reach this cap. It bounds the model when `learn` goes on with it.
    tree = capped(tree, 2 * len(whole) + 100)
    translator, values = Translator(tree), whole.values
    unread: set[Hashable] = {*tree.options.named()} - {*map(translator.name, values.column_names)}
    for name in unread:  # `fit` wants to see each column that an option names
        values = values.append_column(str(name), pa.nulls(len(whole)))
    with naming_lines(whole), warnings.catch_warnings(action="ignore", category=CobwebWarning):
        tree.fit(translator.table(replace(whole, values=values)))
    source.ignore(map(str, tree.left_out))  # those that the first chunk did not show up
    return tree
