"""Learning a Dask frame as `fit` learns a large table: a top from a sample, and then its parts."""

import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from cobweb.engine import Rows
from cobweb.engine.partition import graft
from cobweb.errors import CellError, CobwebError
from cobweb.learning import distributed
from cobweb.learning.ingest import as_frame, fitted_to, warn_of_screening
from cobweb.learning.masks import mask_rare_personal_values
from cobweb.learning.parallel import TOP_ROWS, Plan
from cobweb.learning.prune import drop_unused_if_stale, prune
from cobweb.model import Model
from cobweb.schema.inference import read_frame
from cobweb.schema.options import Options
from cobweb.schema.schema import Schema
from cobweb.schema.survey import SAMPLE_ROWS, find_identifiers
from cobweb.support.validation import importing
from cobweb.tables.frames import frame_of
from cobweb.tables.read_context import ReadContext
from cobweb.tree import ConceptTree

with importing("dask"):
    import dask
    import dask.dataframe as dd
    import pandas as pd

__all__ = ["fit"]

DEFAULT_CAP = 5_000
Read = Callable[[pd.DataFrame, int], tuple[Schema, Rows]]
FAN_IN = 8  # shards that one task combines


def fit(frame: Any, *, max_concepts: int | None = DEFAULT_CAP, **options: Any) -> ConceptTree:
    """Learn every row, on the current Dask client or scheduler, leaving out identifiers.

    `options` are those of `ConceptTree`. The same partitions always give the same tree.
    """
    if not isinstance(frame, dd.DataFrame):
        raise CobwebError(
            f"cobweb.dask.fit takes a Dask DataFrame; found a {type(frame).__name__}. "
            "ConceptTree.fit takes a table in memory"
        )
    given = Options.checked(max_concepts=max_concepts, **options).unmasked(list(frame.columns))
    if given.window:
        raise CobwebError("a window needs the rows in order; use ConceptTree.learn_many")
    given.require_named_in(list(frame.columns))
    partitions = frame.to_delayed()
    schema = _survey(partitions, list(frame.columns), given)

    # Inside a partial, column names cannot be taken for the keys of tasks.
    read = partial(_encoded, schema)
    most = math.ceil(4 * TOP_ROWS / len(partitions))
    glimpse = dask.delayed(partial(_glimpse, read, most))
    glimpses = dask.compute(*(glimpse(part, number) for number, part in enumerate(partitions)))
    if not (rows := sum(each.rows for each in glimpses)):
        raise CobwebError("the table has no rows")

    model = Model(schema.blank())
    numberings, sample = distributed.unite(model, glimpses)
    with fitted_to(model, sample, np.arange(len(sample.numbers))):
        plan = Plan.of(model.hierarchy, sample, rows)
        shared = dask.delayed(plan, traverse=False)
        divide = dask.delayed(partial(_divide, read))
        shards = [
            divide(part, number, dask.delayed(numberings[number], traverse=False), shared)
            for number, part in enumerate(partitions)
        ]
        while len(shards) > FAN_IN:  # by their places, never by which is ready first
            starts = range(0, len(shards), FAN_IN)
            shards = [
                dask.delayed(distributed.combine)(shared, *shards[at : at + FAN_IN])
                for at in starts
            ]
        grow = dask.delayed(distributed.grow_branch)
        branches = dask.compute(
            *(grow(shared, part, *shards) for part in range(len(plan.top.sizes)))
        )
        graft(model.hierarchy, plan.top.layout, branches, plan.expected)
    prune(model)
    drop_unused_if_stale(model)
    mask_rare_personal_values(model)
    warn_of_screening(model.schema)
    return ConceptTree.from_model(model)


def _encoded(surveyed: Schema, partition: pd.DataFrame, number: int) -> tuple[Schema, Rows]:
    """In a schema of the partition's own."""
    with _locating_errors(number, range(len(partition))):
        schema = surveyed.blank()
        return schema, Model(schema).encode_to_learn(as_frame(surveyed, partition))


def _glimpse(
    read: Read, most: int, partition: pd.DataFrame, number: int
) -> distributed.PartitionSample:
    return distributed.PartitionSample.of(*read(partition, number), most)


def _divide(
    read: Read, partition: pd.DataFrame, number: int, numbering: distributed.Numbering, plan: Plan
) -> distributed.Shard:
    return distributed.divide(plan, numbering.apply(read(partition, number)[1]))


def _survey(partitions: list[Any], names: list[Hashable], options: Options) -> Schema:
    """A schema that leaves a partition nothing to decide by itself.

    Each column's kind, and whether it is an identifier, is judged from the first rows that have it.
    """
    schema = Schema(options)
    origin = ReadContext(types_text=True)
    unseen = [name for name in names if name not in options.ignore]
    while unseen and (sample := _sample(partitions, unseen)):
        together = as_frame(schema, pd.concat(sample.values()))
        schema.leave_out(find_identifiers(schema, together))
        bags = {cells.name for cells in together.columns}  # any that it has left unopened
        nesting = schema.nesting._replace(bags=bags)
        seen = {cells.path[0] for cells in together.columns if cells.name in schema.left_out}
        for number, rows in sample.items():
            with _locating_errors(number, rows.index):
                read = read_frame(schema, frame_of(rows, nesting, origin), learning=True)
            schema.expected |= {column.name: column.kind for column in read}
            schema.parents |= {c.name: c.cells.parent for c in read if c.cells.parent is not None}
            seen |= {column.cells.path[0] for column in read}
        if seen.isdisjoint(unseen):
            break  # what pandas took for values were holes, such as NaN in an Arrow column
        unseen = [name for name in unseen if name not in seen]
    return schema


def _sample(partitions: list[Any], names: list[Hashable]) -> dict[int, pd.DataFrame]:
    """Early rows with a value in any of these columns, by partition, reading few partitions."""
    sample = {}
    start = 0
    wanted = SAMPLE_ROWS
    while wanted > 0 and (batch := partitions[start : 2 * start + 1]):
        head = dask.delayed(partial(_head, names, math.ceil(wanted / len(batch))))
        for number, rows in enumerate(dask.compute(*map(head, batch)), start):
            if len(rows):
                sample[number] = rows
                wanted -= len(rows)
        start += len(batch)
    return sample


def _head(names: list[Hashable], length: int, partition: pd.DataFrame) -> pd.DataFrame:
    return partition.reset_index(drop=True).dropna(how="all", subset=names).head(length).copy()


@contextmanager
def _locating_errors(partition: int, rows: Sequence[int]) -> Iterator[None]:
    try:
        yield
    except CellError as error:
        reason = f"{error.reason} (in partition {partition})"
        raise CellError(error.column, int(rows[error.row]), error.value, reason) from None
