"""Getting a file's rows into a tree: whole if they fit comfortably, else a chunk at a time."""

from collections.abc import Iterator
from itertools import chain

from cobweb.cli.reading import one_pass
from cobweb.errors import CobwebError
from cobweb.files.chunks import Chunk, joined
from cobweb.files.source import Source
from cobweb.learning import rows
from cobweb.schema.reading import find_identifiers
from cobweb.tree import ConceptTree

WHOLE_ROWS = 100_000
WHOLE_CELLS = 4_000_000
DEFAULT_CAP = 20_000


def learn_file(tree: ConceptTree, source: Source) -> None:
    model, is_new = tree._model, not tree.root.count
    with one_pass(source, "Learning") as chunks:
        first = next(chunks)
        set_identifiers_aside(tree, first)
        head, is_whole = _head(tree, chain([first], chunks)) if is_new else (first, False)
        if is_whole:
            # These rows cannot reach this cap. It bounds the model when `learn` goes on with it.
            cap(tree, 2 * len(head) + 100)
            set_identifiers_aside(tree, head)  # those that the first chunk did not show up
            with head.naming_lines():
                model.become(rows.fitted(model.schema, head.frame))
        else:
            cap(tree)
            for chunk in chain([head], chunks):
                learn_chunk(tree, chunk)
    if set(tree.columns.values()) <= {"carried", "ignored"}:
        raise CobwebError(
            f"{source.name} has no column left to learn from: each is empty, ignored or carried"
        )


def set_identifiers_aside(tree: ConceptTree, chunk: Chunk) -> None:
    """Leave out the identifiers among the columns that are new to the tree."""
    schema = tree._model.schema
    with chunk.naming_lines():
        schema.leave_out(find_identifiers(schema, chunk.frame))


def cap(tree: ConceptTree, least: int = 0) -> None:
    """An empty tree gets the default cap, or this one if it is higher, unless it has its own."""
    if not tree.root.count and not tree.options.max_concepts:
        tree._model.cap_at(max(least, DEFAULT_CAP))


def learn_chunk(tree: ConceptTree, chunk: Chunk) -> None:
    with chunk.naming_lines():
        rows.learn_shuffled(tree._model, chunk.frame)


def _head(tree: ConceptTree, chunks: Iterator[Chunk]) -> tuple[Chunk, bool]:
    """The first chunks, and whether they are the whole of a table small enough for `fit`."""
    head: list[Chunk] = []
    length, ignored = 0, tree._model.schema.ignored
    for chunk in chunks:
        head.append(chunk.emptied(ignored) if head else chunk)
        length += len(chunk)
        if length > WHOLE_ROWS or length * len({*chunk.raw.column_names} - ignored) > WHOLE_CELLS:
            return joined(head), False
    return joined(head), True
