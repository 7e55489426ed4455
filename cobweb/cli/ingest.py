"""Getting a file's rows into a tree: whole if they fit comfortably, else a chunk at a time."""

from collections.abc import Iterator
from itertools import chain

from cobweb.cli.assign import count_few_numbers
from cobweb.cli.inputs import one_pass
from cobweb.errors import CobwebError
from cobweb.files.chunks import Chunk, joined
from cobweb.files.source import Source
from cobweb.learning import ingest
from cobweb.learning.identifiers import IdentifierMonitor
from cobweb.schema.context import MOST_NUMBERED_CLASSES
from cobweb.schema.survey import find_identifiers
from cobweb.tree import ConceptTree

WHOLE_ROWS = 100_000
WHOLE_CELLS = 4_000_000
DEFAULT_CAP = 20_000
_BULKY_ROW = 200  # bytes; rows of 40 cells or of long text pass it


def learn_file(
    tree: ConceptTree,
    source: Source,
    label: str | None = None,
    most_classes: int = MOST_NUMBERED_CLASSES,
) -> None:
    model = tree.model
    is_new = not tree.root.count
    watch = IdentifierMonitor(tree.model)
    with one_pass(source, "Learning") as chunks:
        first = next(chunks)
        head, is_whole = head_of(tree, first, chunks) if is_new else (first, False)
        if label is not None:
            count_few_numbers(tree, head, label, most_classes)
        if is_whole:
            # These rows cannot reach this cap. It bounds the model when `learn` goes on with it.
            cap(tree, 2 * len(head) + 100)
            with head.naming_lines():
                model.replace_state(ingest.fitted(model.schema, head.frame))
        else:
            cap(tree)
            for chunk in chain([head], chunks):
                learn_chunk(tree, chunk)
            watch.drop_identifiers()
    if set(tree.columns.values()) <= {"carried", "ignored"}:
        raise CobwebError(
            f"{source.name} has no column left to learn from: each is empty, ignored or carried"
        )


def _set_identifiers_aside(tree: ConceptTree, chunk: Chunk) -> None:
    """Leave out the identifiers among the columns that are new to the tree."""
    schema = tree.model.schema
    with chunk.naming_lines():
        schema.leave_out(find_identifiers(schema, chunk.frame))


def cap(tree: ConceptTree, least: int = 0) -> None:
    """An empty tree gets the default cap, or this one if it is higher, unless it has its own."""
    if not tree.root.count and not (tree.options.max_concepts or tree.options.window):
        tree.model.set_cap(max(least, DEFAULT_CAP))


def learn_chunk(tree: ConceptTree, chunk: Chunk) -> None:
    with chunk.naming_lines():
        ingest.learn_batch(tree.model, chunk.frame)


def head_of(tree: ConceptTree, first: Chunk, chunks: Iterator[Chunk]) -> tuple[Chunk, bool]:
    """The first chunks, and whether they are the whole of a table small enough for `fit`."""
    head = [first]
    length = len(first)
    schema = tree.model.schema
    is_bulky = first.raw.nbytes > _BULKY_ROW * length
    while (
        length <= WHOLE_ROWS
        and length * len({*head[-1].frame.names} - schema.ignored) <= WHOLE_CELLS
    ):
        if (chunk := next(chunks, None)) is None:
            return joined(head), True
        if is_bulky and len(head) == 1:
            _set_identifiers_aside(tree, first)  # so that their cells need not be held
        head.append(chunk.emptied(schema.ignored))
        length += len(chunk)
    return joined(head), False
