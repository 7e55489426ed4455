"""Getting a file's rows into a tree: whole if they fit comfortably, else a chunk at a time."""

import math
from collections.abc import Collection, Hashable, Iterator
from contextlib import ExitStack
from functools import partial, reduce
from itertools import chain

from cobweb.cli.inputs import one_pass
from cobweb.errors import CobwebError
from cobweb.files.chunks import Chunk, joined
from cobweb.files.source import Source
from cobweb.learning import ingest
from cobweb.learning.cross_validation import leave_out_keys
from cobweb.learning.identifiers import judge_ended_stream, judged_columns
from cobweb.learning.sketch import Sketch
from cobweb.model import Model
from cobweb.schema.context import MOST_NUMBERED_CLASSES
from cobweb.schema.inference import read_frame
from cobweb.schema.kinds.nominal import Nominal
from cobweb.schema.kinds.numeric import Numeric
from cobweb.tree import ConceptTree

# A table within these limits is held in memory, and learned on every core, as `ConceptTree.fit`
# would learn it. Its tree then fits in about the budget.
WHOLE_ROWS = 1_200_000
WHOLE_CELLS = 30_000_000
WHOLE_BYTES = 250_000_000  # of cells that are held before the identifiers are known
SMALL_SHARE = 0.1  # of those limits, for a model that has rows, a cap or a window
MEMORY_BUDGET = 1_000_000_000  # bytes for the tree, from which the default cap is derived


def learn_file(
    tree: ConceptTree,
    source: Source,
    label: str | None = None,
    max_classes: int = MOST_NUMBERED_CLASSES,
    without_keys: bool = False,
) -> None:
    """Learn all of a file's rows. A `label` of up to `max_classes` numbers is read as nominal.

    With `without_keys`, the keys that should not predict it are left out, as the first rows show.
    """
    model = tree.model
    earlier = judged_columns(model)
    judged: set[Hashable] = set()
    share = 1.0 if _lacks_cap(tree) else SMALL_SHARE
    with ExitStack() as stack:
        chunks = stack.enter_context(one_pass(source, "Learning"))
        head, is_whole = read_head(model, next(chunks), chunks, share)
        if not is_whole and _may_bring_columns(model, source):
            judged = survey(model, chain([head], chunks))
            stack.close()
            chunks = stack.enter_context(one_pass(source, "Learning"))
            head, is_whole = read_head(model, next(chunks), chunks, share, math.inf)
        if label is not None:
            read_codes_as_classes(model, head, label, max_classes)
        if without_keys:
            with head.naming_lines():
                leave_out_keys(model.schema, head.frame, label)
        if is_whole and not tree.root.count:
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
                learn_chunk(tree, chunk, None if is_whole else judged)
            judge_ended_stream(model, earlier | judged)
    if set(tree.columns.values()) <= {"carried", "row weight", "ignored"}:
        raise CobwebError(
            f"{source.name} has no column left to learn from: each is empty, ignored or carried"
        )


def _may_bring_columns(model: Model, source: Source) -> bool:
    """Whether the file has a column that is new to the model. In JSON, any row may bring one."""
    names = (name for column, name in source.names.items() if column not in source.unread)
    return source.read_context.dialect == "json" or not all(map(model.schema.knows, names))


def survey(model: Model, chunks: Iterator[Chunk], is_growing: bool = False) -> set[Hashable]:
    """Leave out the identifiers among all these rows. Return the columns that were judged."""
    schema = model.schema
    sketches = (Sketch.of(chunk, chunk.frame, schema.ignored) for chunk in chunks)
    merge = partial(Sketch.merged, joined)
    sketch = reduce(merge, sketches, merge(next(sketches)))
    with sketch.rows.naming_lines():
        return sketch.judge(schema, sketch.rows.frame, is_growing)


def set_default_cap(tree: ConceptTree) -> None:
    """Give an empty tree the default budget of memory, unless it has a cap or a window."""
    if _lacks_cap(tree):
        tree.model.set_budget(MEMORY_BUDGET)


def _lacks_cap(tree: ConceptTree) -> bool:
    return not (tree.root.count or tree.options.max_concepts or tree.options.window)


def learn_chunk(
    tree: ConceptTree,
    chunk: Chunk,
    judged: Collection[Hashable] | None = None,
    is_stream: bool = False,
) -> None:
    """Learn the next rows, as `ingest.learn_batch` does. The caller says what was left out."""
    with chunk.naming_lines():
        ingest.learn_batch(tree.model, chunk.frame, judged, is_stream=is_stream, warns=False)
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


def read_head(
    model: Model,
    first: Chunk,
    chunks: Iterator[Chunk],
    share: float = SMALL_SHARE,
    max_bytes: float | None = None,
) -> tuple[Chunk, bool]:
    """The first chunks, and whether they are the whole of a table small enough for `fit`."""
    ignored = model.schema.ignored
    head: list[Chunk] = []
    n_rows = 0
    n_bytes = 0
    for chunk in chain([first], chunks):
        head.append(chunk.emptied(ignored))
        n_rows += len(chunk)
        n_bytes += head[-1].raw.nbytes
        n_cells = n_rows * len(set(head[-1].frame.names) - ignored)
        is_long = n_rows > share * WHOLE_ROWS or n_cells > share * WHOLE_CELLS
        if is_long or n_bytes > (max_bytes or share * WHOLE_BYTES):
            return joined(head), False
    return joined(head), True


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
