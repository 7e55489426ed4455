"""Learning a Dask frame: the top of the tree from a sample, then its branches on the workers."""

import math
import operator
import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from cobweb.engine import Floats, Rows
from cobweb.engine.arrays import take
from cobweb.engine.partition import Subtree, graft
from cobweb.errors import CellError, CobwebError
from cobweb.learning import axes, distributed
from cobweb.learning.ingest import as_frame, fitted_to, warn_of_screening
from cobweb.learning.parallel import TOP_ROWS, Plan
from cobweb.learning.prune import drop_unused_if_stale, drop_unused_values, prune
from cobweb.learning.sketch import Sketch
from cobweb.model import Model
from cobweb.schema.context import MOST_NUMBERED_CLASSES
from cobweb.schema.features import vectors_of
from cobweb.schema.inference import read_frame
from cobweb.schema.options import Options
from cobweb.schema.row_weights import weights_of
from cobweb.schema.schema import Schema
from cobweb.schema.survey import TableSurvey
from cobweb.schema.vectors import Directions
from cobweb.support.validation import importing
from cobweb.tables.frames import frame_of
from cobweb.tables.nested import collection_in
from cobweb.tables.read_context import ReadContext
from cobweb.tree import ConceptTree

with importing("dask"):
    import dask
    import dask.dataframe as dd
    import pandas as pd
    from dask.delayed import Delayed

__all__ = ["fit"]

DEFAULT_CAP = 5_000
SAMPLE_ROWS = 100_000  # from which the kinds are settled
FAN_IN = 8  # shards that one task combines
_WHOLE = re.compile("0|-?[1-9][0-9]{0,14}")  # as Python prints one, unlike a code such as 007

Encoder = Callable[[pd.DataFrame, int], tuple[Schema, Rows]]  # of a partition and its number


def fit(
    frame: dd.DataFrame, *, max_concepts: int | None = DEFAULT_CAP, **options: Any
) -> ConceptTree:
    """Learn every row of a Dask frame, on the current client or scheduler.

    No machine holds all the rows. Identifiers are left out, as they are by `ConceptTree.fit`, and
    the same partitions always give the same tree.

    Parameters
    ----------
    frame : dask.dataframe.DataFrame
        Each partition is read three times, or four if there are vectors, and the first few once
        more. Every worker needs cobweb.
    max_concepts : int or None, default=5000
        The cap on the tree's size, which also bounds what the workers send each other.
    **options
        Those of `ConceptTree`, except `window`.

    Returns
    -------
    ConceptTree
        An ordinary tree, in this process.

    Examples
    --------
    >>> import dask.dataframe as dd
    >>> import pandas as pd
    >>> import cobweb.dask
    >>> frame = dd.from_pandas(pd.DataFrame(cobweb.datasets.load("penguins")), npartitions=2)
    >>> cobweb.dask.fit(frame, carry=["class"]).root.count
    344
    """
    if not isinstance(frame, dd.DataFrame):
        raise CobwebError(
            f"cobweb.dask.fit takes a Dask DataFrame; found a {type(frame).__name__}. "
            "ConceptTree.fit takes a table in memory"
        )
    names = list(frame.columns)
    checked = Options.checked(max_concepts=max_concepts, **options).unmasked(names)
    if checked.window:
        raise CobwebError("a window needs the rows in order; use ConceptTree.learn_many")
    checked.require_named_in(names)
    partitions = _with_objects_restored(frame, checked)
    schema = Schema(checked)
    judged = _survey(schema, partitions)
    _settle_kinds(schema, partitions, [name for name in names if name in judged], judged)
    _settle_kinds(schema, partitions, [name for name in names if name not in judged], judged)

    # Inside a partial, column names cannot be taken for the keys of tasks.
    encode = partial(_encode_partition, schema)
    samples = _sample_partitions(partitions, encode)
    n_rows = sum(each.rows for each in samples)
    if not n_rows:
        with_weight = "" if checked.row_weight is None else " whose weight is above zero"
        raise CobwebError(f"the table has no rows{with_weight}")

    model = Model(schema.blank())
    numberings, sample = distributed.unite(model, samples)
    model.expect(n_rows)
    with fitted_to(model, sample, np.arange(len(sample.numbers))):
        plan = Plan.of(model.hierarchy, sample, n_rows)
        branches = _grow_branches(partitions, encode, numberings, plan)
        graft(model.hierarchy, plan.top.layout, branches, plan.expected)
    _fetch_vectors(model, partitions, encode)
    prune(model)
    drop_unused_if_stale(model)
    if checked.row_weight is not None:  # those that only rows of weight 0 had
        drop_unused_values(model)
    warn_of_screening(model.schema)
    return ConceptTree.from_model(model)


def _with_objects_restored(frame: dd.DataFrame, options: Options) -> list[Delayed]:
    """The partitions, with the whole numbers and the mappings that Dask has turned into text."""
    partitions: list[Delayed] = frame.to_delayed()
    named = options.named()
    was_text = _text_at_source(frame)
    unseen = [
        name
        for name, dtype in frame.dtypes.items()
        if isinstance(dtype, pd.StringDtype) and name not in was_text
        if named.get(name) in (None, "weights", "keep")
    ]
    parsers: dict[Hashable, Callable[[str], Any] | None] = {}
    while unseen and (heads := _early_rows(partitions, unseen)):
        early = pd.concat(heads.values())[unseen].dropna(axis="columns", how="all")
        parsers |= {name: _parser_for(texts.dropna()) for name, texts in early.items()}
        unseen = [name for name in unseen if name not in parsers]
    needed = {name: parse for name, parse in parsers.items() if parse}
    return list(map(dask.delayed(partial(_parsed, needed)), partitions)) if needed else partitions


def _text_at_source(frame: dd.DataFrame) -> set[Hashable]:
    """The columns that are known to have had a type for text before Dask gave them one."""
    names = set()
    for step in frame.expr.walk():
        if type(step).__name__.startswith("ReadParquet"):
            names |= set(step.columns)
        elif type(step).__name__ in ("FromPandas", "ArrowStringConversion") and step.ndim == 2:
            dtypes = step.frame.dtypes.items()
            names |= {name for name, dtype in dtypes if isinstance(dtype, pd.StringDtype)}
    return names


def _parser_for(texts: pd.Series) -> Callable[[str], Any] | None:
    """A few different whole numbers stay text, since they serve as well as categories."""
    distinct = texts.unique()
    if len(distinct) > MOST_NUMBERED_CLASSES and all(map(_WHOLE.fullmatch, distinct)):
        return _whole_in
    return collection_in if isinstance(collection_in(distinct[0]), dict) else None


def _whole_in(text: str) -> int | str:
    return int(text) if _WHOLE.fullmatch(text) else text


def _parsed(parsers: dict[Hashable, Callable[[str], Any]], partition: pd.DataFrame) -> pd.DataFrame:
    partition = partition.copy(deep=False)
    for name, parse in parsers.items():
        codes, texts = partition[name].factorize()
        partition[name] = np.fromiter([*map(parse, texts), None], object)[codes]
    return partition


def _survey(schema: Schema, partitions: list[Delayed]) -> set[Hashable]:
    """The first pass: leave out the identifiers, and return the columns that were judged."""
    sketch_of = dask.delayed(partial(_sketch_partition, schema))
    sketches = [sketch_of(partition, number) for number, partition in enumerate(partitions)]
    merge = dask.delayed(partial(Sketch.merged, pd.concat))
    while len(sketches) > 1:
        starts = range(0, len(sketches), FAN_IN)
        sketches = [merge(*sketches[start : start + FAN_IN]) for start in starts]
    sketch: Sketch = sketches[0].compute()
    return sketch.judge(schema, as_frame(schema, sketch.rows.reset_index(drop=True)))


def _sketch_partition(schema: Schema, partition: pd.DataFrame, number: int) -> Sketch:
    with _locating_errors(number, range(len(partition))):
        whole = Sketch.of(partition, as_frame(schema, partition), schema.ignored)
    return Sketch.merged(pd.concat, whole)


def _sample_partitions(
    partitions: list[Delayed], encode: Encoder
) -> Sequence[distributed.PartitionSample]:
    """The second pass: each partition's distinct values, and some of its rows."""
    max_rows = math.ceil(4 * TOP_ROWS / len(partitions))
    sample = dask.delayed(partial(_sample_partition, encode, max_rows))
    tasks = [sample(partition, number) for number, partition in enumerate(partitions)]
    return list(dask.compute(*tasks))


def _grow_branches(
    partitions: list[Delayed],
    encode: Encoder,
    numberings: list[distributed.Numbering],
    plan: Plan,
) -> list[Subtree | None]:
    """The third pass: divide the rows among the parts of the plan, and learn each part."""
    shared_plan = dask.delayed(plan, traverse=False)
    divide = dask.delayed(partial(_divide_partition, encode))
    shards = [
        divide(partition, number, dask.delayed(numberings[number], traverse=False), shared_plan)
        for number, partition in enumerate(partitions)
    ]
    combine = dask.delayed(distributed.combine)
    while len(shards) > FAN_IN:  # in the partitions' order, never by which is ready first
        starts = range(0, len(shards), FAN_IN)
        shards = [combine(shared_plan, *shards[start : start + FAN_IN]) for start in starts]
    grow = dask.delayed(distributed.grow_branch)
    tasks = [grow(shared_plan, part, *shards) for part in range(len(plan.top.sizes))]
    return list(dask.compute(*tasks))


def _fetch_vectors(model: Model, partitions: list[Delayed], encode: Encoder) -> None:
    """A fourth pass, for the vectors of the leaves that the cap has not pooled."""
    columns = model.schema.with_vectors
    wanted = {column.name: axes.keys_lacking_vectors(model, column) for column in columns}
    if any(map(len, wanted.values())):
        shared = dask.delayed(partial(_vectors_in_partition, encode, wanted), traverse=False)
        tasks = [
            dask.delayed(operator.call)(shared, partition, number)
            for number, partition in enumerate(partitions)
        ]
        for found in dask.compute(*tasks):
            for name, directions in found:
                vectors_of(model.schema[name]).learned.add(directions)
    axes.drop_unused_vectors(model)


def _vectors_in_partition(
    encode: Encoder, wanted: dict[Hashable, Floats], partition: pd.DataFrame, number: int
) -> list[tuple[Hashable, Directions]]:
    schema, _ = encode(partition, number)
    stores = {column.name: vectors_of(column).arriving for column in schema.with_vectors}
    return [
        (name, store.get(np.intersect1d(store.keys, wanted[name])))
        for name, store in stores.items()
    ]


def _encode_partition(shared: Schema, partition: pd.DataFrame, number: int) -> tuple[Schema, Rows]:
    """Encode a partition in a schema of its own, which has the kinds of the shared one."""
    with _locating_errors(number, range(len(partition))):
        schema = shared.blank()
        rows = Model(schema).encode_to_learn(as_frame(shared, partition))
        weights = weights_of(schema, rows)
        return schema, rows if weights.all() else take(rows, np.flatnonzero(weights))


def _sample_partition(
    encode: Encoder, max_rows: int, partition: pd.DataFrame, number: int
) -> distributed.PartitionSample:
    schema, rows = encode(partition, number)
    return distributed.PartitionSample.of(schema, rows, max_rows)


def _divide_partition(
    encode: Encoder,
    partition: pd.DataFrame,
    number: int,
    numbering: distributed.Numbering,
    plan: Plan,
) -> distributed.Shard:
    schema, rows = encode(partition, number)
    numbering.put_on_axes(schema, rows)
    return distributed.divide(plan, numbering.apply(rows))


def _settle_kinds(
    schema: Schema, partitions: list[Delayed], names: list[Hashable], judged: set[Hashable]
) -> None:
    """Settle these columns on the first rows that have them, so that no partition need decide.

    A column that was too rare for the survey is judged on those rows too.
    """
    context = ReadContext(infers_from_text=True)
    unseen = [name for name in names if name not in schema.ignored]
    while unseen:
        heads = _early_rows(partitions, unseen)
        if not heads:
            break
        together = as_frame(schema, pd.concat(heads.values()))
        rare = {cells.name for cells in together.columns if cells.path[0] in unseen} - judged
        if rare:
            found = TableSurvey(schema, together).identifiers()
            schema.leave_out({name: reason for name, reason in found.items() if name in rare})
        unopened = {cells.name for cells in together.columns}
        nesting = schema.nesting._replace(bags=unopened)
        seen = {cells.path[0] for cells in together.columns if cells.name in schema.left_out}
        for number, rows in heads.items():
            with _locating_errors(number, rows.index):
                columns = read_frame(schema, frame_of(rows, nesting, context), learning=True)
            for column in columns:
                schema.expected[column.name] = column.kind
                if column.cells.parent is not None:
                    schema.parents[column.name] = column.cells.parent
                seen.add(column.cells.path[0])
        if seen.isdisjoint(unseen):
            break  # what pandas took for values were missing, such as NaN in an Arrow column
        unseen = [name for name in unseen if name not in seen]


def _early_rows(partitions: list[Delayed], names: list[Hashable]) -> dict[int, pd.DataFrame]:
    """Early rows with a value in any of these columns, by partition number.

    Partitions are read in batches that double in size, so that few are read in vain.
    """
    heads = {}
    start = 0
    wanted = SAMPLE_ROWS
    while wanted > 0 and start < len(partitions):
        batch = partitions[start : 2 * start + 1]
        head = dask.delayed(partial(_head, names, math.ceil(wanted / len(batch))))
        for number, rows in enumerate(dask.compute(*map(head, batch)), start):
            if len(rows):
                heads[number] = rows
                wanted -= len(rows)
        start += len(batch)
    return heads


def _head(names: list[Hashable], length: int, partition: pd.DataFrame) -> pd.DataFrame:
    with_values = partition.reset_index(drop=True).dropna(how="all", subset=names)
    return with_values.head(length).copy()


@contextmanager
def _locating_errors(partition: int, rows: Sequence[int]) -> Iterator[None]:
    """Make a cell's error name its partition. `rows` has the rows' positions in that partition."""
    try:
        yield
    except CellError as error:
        reason = f"{error.reason} (in partition {partition})"
        raise CellError(error.column, int(rows[error.row]), error.value, reason) from None
