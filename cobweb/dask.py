"""Learning a Dask frame: a capped tree for each partition, combined pairwise on the workers."""

import copy
import math
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from cobweb.errors import CellError, CobwebError
from cobweb.learning.rows import fitted
from cobweb.learning.strays import mask_strays
from cobweb.schema.columns import Schema
from cobweb.schema.context import Origin
from cobweb.schema.frames import frame_of
from cobweb.schema.identifiers import warn_of, warn_of_masks
from cobweb.schema.options import Options
from cobweb.schema.reading import read_frame
from cobweb.schema.survey import SAMPLE_ROWS, find_identifiers
from cobweb.support.extras import importing
from cobweb.tree import ConceptTree

with importing("dask"):
    import dask
    import dask.dataframe as dd
    import pandas as pd

__all__ = ["fit"]

DEFAULT_CAP = 5_000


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
    given.require_named_in(list(frame.columns))
    partitions = frame.to_delayed()
    schema = _survey(partitions, list(frame.columns), given)
    warn_of(schema.left_out, stacklevel=2)

    # Inside a partial, column names cannot be taken for the keys of tasks.
    learn = dask.delayed(partial(_learn, schema))
    trees = [learn(partition, number) for number, partition in enumerate(partitions)]
    tree: ConceptTree = _pairwise(trees).compute()
    if tree.root.count == 0:
        raise CobwebError("the table has no rows")
    mask_strays(tree._model)
    warn_of_masks(tree._model.schema.masked_columns(), stacklevel=2)
    return tree


def _learn(surveyed: Schema, partition: pd.DataFrame, number: int) -> ConceptTree:
    with _locating_errors(number, range(len(partition))):
        frame = frame_of(partition, surveyed.nesting, Origin(types_text=True))
        return ConceptTree._around(fitted(surveyed.blank(), frame))


def _pairwise(trees: list[Any]) -> Any:
    """Pair trees by their places, never by which is ready first."""
    if len(trees) == 1:
        return trees[0]
    half = len(trees) // 2
    return dask.delayed(_combine)(_pairwise(trees[:half]), _pairwise(trees[half:]))


def _combine(one: ConceptTree, other: ConceptTree) -> ConceptTree:
    # A task may run again on the same inputs, so it must not change them.
    return copy.deepcopy(one).absorb(other)


def _survey(partitions: list[Any], names: list[Hashable], options: Options) -> Schema:
    """A schema that leaves a partition nothing to decide by itself.

    Each column's kind, and whether it is an identifier, is judged from the first rows that have it.
    """
    schema, origin = Schema(options), Origin(types_text=True)
    unseen = [name for name in names if name not in options.ignore]
    while unseen and (sample := _sample(partitions, unseen)):
        together = frame_of(pd.concat(sample.values()), schema.nesting, Origin(types_text=True))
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
    sample, start, wanted = {}, 0, SAMPLE_ROWS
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
