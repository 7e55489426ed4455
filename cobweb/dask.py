"""Learning a Dask frame: a capped tree for each partition, combined pairwise on the workers."""

import copy
import math
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from cobweb.errors import CellError, CobwebError
from cobweb.extras import importing
from cobweb.schema.columns import Schema
from cobweb.schema.encoding import encode
from cobweb.schema.identifiers import SAMPLE_ROWS, find_identifiers, warn_of
from cobweb.schema.options import Options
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
    given = Options.checked(max_concepts=max_concepts, **options)
    given.require_named_in(list(frame.columns))
    partitions = frame.to_delayed()
    schema, identifiers = _survey(partitions, list(frame.columns), given)
    warn_of(identifiers, stacklevel=2)

    # Inside a partial, column names cannot be taken for the keys of tasks.
    learn = dask.delayed(partial(_learn, _settled(schema, identifiers)))
    trees = [learn(partition, number) for number, partition in enumerate(partitions)]
    tree: ConceptTree = _pairwise(trees).compute()
    if tree.root.count == 0:
        raise CobwebError("the table has no rows")
    return tree


def _learn(options: dict[str, Any], partition: pd.DataFrame, number: int) -> ConceptTree:
    tree = ConceptTree(**options)
    with _locating_errors(number, range(len(partition))):
        return tree.fit(partition) if len(partition) else tree


def _pairwise(trees: list[Any]) -> Any:
    """Pair trees by their places, never by which is ready first."""
    if len(trees) == 1:
        return trees[0]
    half = len(trees) // 2
    return dask.delayed(_combine)(_pairwise(trees[:half]), _pairwise(trees[half:]))


def _combine(one: ConceptTree, other: ConceptTree) -> ConceptTree:
    # A task may run again on the same inputs, so it must not change them.
    return copy.deepcopy(one).absorb(other)


def _survey(
    partitions: list[Any], names: list[Hashable], options: Options
) -> tuple[Schema, dict[Hashable, str]]:
    """The columns' kinds and the identifiers, each judged from the first rows that have it."""
    schema = Schema(options)
    identifiers: dict[Hashable, str] = {}
    unseen = [name for name in names if name not in options.ignore]
    while unseen and (sample := _sample(partitions, unseen)):
        for number, rows in sample.items():
            with _locating_errors(number, rows.index):
                encode(schema, rows, learning=True)
        found = find_identifiers(pd.concat(sample.values()), options)
        identifiers |= {name: found[name] for name in unseen if name in found}
        if schema.by_name.keys().isdisjoint(unseen):
            break  # what pandas took for values were holes, such as NaN in an Arrow column
        unseen = [name for name in unseen if name not in schema.by_name]
    return schema, identifiers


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


def _settled(schema: Schema, identifiers: dict[Hashable, str]) -> dict[str, Any]:
    """Options that name every column, which leaves a partition nothing to decide by itself."""
    kinds = {
        kind: [column.name for column in schema.columns if column.kind == kind]
        for kind in ("nominal", "numeric", "date")
    }
    declared = {
        kind: list(dict.fromkeys([*getattr(schema.options, kind), *names]))
        for kind, names in kinds.items()
    }
    return vars(schema.options) | declared | {"ignore": [*schema.options.ignore, *identifiers]}


@contextmanager
def _locating_errors(partition: int, rows: Sequence[int]) -> Iterator[None]:
    try:
        yield
    except CellError as error:
        reason = f"{error.reason} (in partition {partition})"
        raise CellError(error.column, int(rows[error.row]), error.value, reason) from None
