"""Getting a file's rows into a tree: whole if they fit comfortably, else a chunk at a time."""

from collections.abc import Iterator
from itertools import chain

from cobweb.cli.inputs import one_pass
from cobweb.errors import CobwebError
from cobweb.files.chunks import Chunk, joined
from cobweb.files.source import Source
from cobweb.learning import ingest
from cobweb.learning.identifiers import IdentifierMonitor
from cobweb.model import Model
from cobweb.schema.context import MOST_NUMBERED_CLASSES
from cobweb.schema.inference import read_frame
from cobweb.schema.kinds.nominal import Nominal
from cobweb.schema.kinds.numeric import Numeric
from cobweb.schema.survey import find_identifiers
from cobweb.tree import ConceptTree

# A table within both limits is held in memory, and learned as `ConceptTree.fit` would learn it.
WHOLE_ROWS = 100_000
WHOLE_CELLS = 4_000_000
MEMORY_BUDGET = 1_000_000_000  # bytes for the tree, from which the default cap is derived
_BULKY_ROW_BYTES = 200  # rows of 40 cells or of long text pass it


def learn_file(
    tree: ConceptTree,
    source: Source,
    label: str | None = None,
    max_classes: int = MOST_NUMBERED_CLASSES,
) -> None:
    """Learn all of a file's rows. A `label` of up to `max_classes` numbers is read as nominal."""
    model = tree.model
    monitor = IdentifierMonitor(model)
    with one_pass(source, "Learning") as chunks:
        head = next(chunks)
        is_whole = False
        if not tree.root.count:
            head, is_whole = read_head(model, head, chunks)
        if label is not None:
            read_codes_as_classes(model, head, label, max_classes)
        if is_whole:
            needs_cap = _lacks_cap(tree)
            with head.naming_lines():
                model.replace_state(ingest.fitted(model.schema, head.frame))
            if needs_cap:
                # These rows cannot reach this cap. It bounds the model when `learn` goes on.
                model.set_budget(MEMORY_BUDGET, least_cap=2 * len(head) + 100)
            _tell_of_pooling(model, head)
        else:
            set_default_cap(tree)
            for chunk in chain([head], chunks):
                learn_chunk(tree, chunk)
            monitor.drop_identifiers()
    if set(tree.columns.values()) <= {"carried", "ignored"}:
        raise CobwebError(
            f"{source.name} has no column left to learn from: each is empty, ignored or carried"
        )


def set_default_cap(tree: ConceptTree) -> None:
    """Give an empty tree the default budget of memory, unless it has a cap or a window."""
    if _lacks_cap(tree):
        tree.model.set_budget(MEMORY_BUDGET)


def _lacks_cap(tree: ConceptTree) -> bool:
    return not (tree.root.count or tree.options.max_concepts or tree.options.window)


def learn_chunk(tree: ConceptTree, chunk: Chunk) -> None:
    with chunk.naming_lines():
        ingest.learn_batch(tree.model, chunk.frame)
    _tell_of_pooling(tree.model, chunk)


def _tell_of_pooling(model: Model, chunk: Chunk) -> None:
    """Say, once for each file, that its rows have taken the tree past its cap."""
    if not model.hierarchy.has_compressed:
        return
    limit = f"its cap of {model.hierarchy.cap:,} concepts"
    if model.budget is not None:
        limit = f"{model.budget / 1e9:g} GB of memory"
    chunk.read_context.notify(
        f"to keep the tree within {limit}, similar rows are now pooled, and those cannot be "
        "forgotten; to keep every row, start a model with a higher --max-concepts"
    )


def read_head(model: Model, first: Chunk, chunks: Iterator[Chunk]) -> tuple[Chunk, bool]:
    """The first chunks, and whether they are the whole of a table small enough for `fit`."""
    schema = model.schema
    head = [first]
    n_rows = len(first)
    is_bulky = first.raw.nbytes > _BULKY_ROW_BYTES * n_rows
    while True:
        n_columns = len(set(head[-1].frame.names) - schema.ignored)
        if n_rows > WHOLE_ROWS or n_rows * n_columns > WHOLE_CELLS:
            return joined(head), False
        chunk = next(chunks, None)
        if chunk is None:
            return joined(head), True
        if is_bulky and len(head) == 1:
            # Leave out the identifiers now, so that their cells need not be held.
            with first.naming_lines():
                schema.leave_out(find_identifiers(schema, first.frame))
        head.append(chunk.emptied(schema.ignored))
        n_rows += len(chunk)


def read_codes_as_classes(model: Model, head: Chunk, label: str, max_classes: int) -> None:
    """Make a label of a few numbers, such as 1, 2 and 3, nominal unless its kind is declared."""
    schema = model.schema
    if label in schema.expected:
        return
    with head.naming_lines():
        others = set(head.frame.names) - {label}
        columns = read_frame(schema, head.frame, learning=True, skip=others)
    for column in columns:
        if not isinstance(column.kind, Numeric):
            continue
        numbers = column.as_arrow(len(head)).drop_null()
        if len(numbers.unique()) <= min(max_classes, len(numbers) / 2):
            kind = Nominal()
            column.context.notes.kind = kind
            schema.expected[column.name] = kind
