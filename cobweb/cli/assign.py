"""The pass that gives each row its group, so that what is printed is what is written."""

from collections import Counter
from contextlib import ExitStack
from typing import Any

import numpy as np
import pyarrow as pa

from cobweb.cli.guards import writing_rows
from cobweb.cli.inputs import one_pass
from cobweb.clustering import Clustering
from cobweb.engine import Ints, Rows
from cobweb.files.batch import as_text
from cobweb.files.chunks import Chunk
from cobweb.files.source import Source
from cobweb.schema.context import MOST_NUMBERED_CLASSES
from cobweb.schema.encode import encode_read
from cobweb.schema.inference import read_frame
from cobweb.schema.kinds.nominal import Nominal
from cobweb.schema.kinds.numeric import Numeric
from cobweb.tree import ConceptTree

MOST_CLASSES = 1000


class Census:
    """The rows in each group and, while the label has few enough values, in each class."""

    def __init__(self, k: int, label: str | None) -> None:
        self.sizes = np.zeros(k, np.int64)
        self.label = label  # None once it proves not to be a column of classes
        self.classes: list[Counter[str]] = [Counter() for _ in range(k)]
        self._seen: dict[str, None] = {}

    def add(self, groups: Ints, cells: pa.Array | None) -> None:
        self.sizes += np.bincount(groups, minlength=len(self.sizes))
        if cells is None:
            return
        coded = as_text(cells).dictionary_encode()
        names = coded.dictionary.to_pylist()
        codes = np.asarray(coded.indices.fill_null(-1))
        self._seen |= dict.fromkeys(names)
        is_nominal = pa.types.is_dictionary(cells.type)
        if len(self._seen) > (MOST_CLASSES if is_nominal else MOST_NUMBERED_CLASSES):
            self.label = None
            return
        pairs, counts = np.unique((groups * len(names) + codes)[codes >= 0], return_counts=True)
        for pair, count in zip(pairs.tolist(), counts.tolist(), strict=True):
            group, code = divmod(pair, len(names))
            self.classes[group][names[code]] += count

    def counts(self) -> list[list[int]]:
        """[group, class], over the rows that have a label. Empty if there are none."""
        if self.label is None or not self._seen:
            return []
        return [[group[name] for name in self._seen] for group in self.classes]


def count_few_numbers(tree: ConceptTree, head: Chunk, label: str, most: int) -> None:
    """A label such as 1, 2 and 3 names classes, so the model counts it unless told otherwise."""
    schema = tree.model.schema
    if label in schema.expected:
        return
    with head.naming_lines():
        others = [name for name in head.frame.names if name != label]
        found = read_frame(schema, head.frame, learning=True, skip=set(others))
    for column in (column for column in found if isinstance(column.kind, Numeric)):
        numbers = column.as_arrow(len(head)).drop_null()
        if len(numbers.unique()) <= min(most, len(numbers) / 2):
            column.context.notes.kind = schema.expected[column.name] = Nominal()


def group_columns(clustering: Clustering, rows: Rows) -> dict[str, Any]:
    groups, probabilities = clustering._best(rows)
    names = np.array([group.name for group in clustering.groups], object)
    return {"group": groups, "group_name": names[groups], "probability": probabilities.round(4)}


def label_rows(
    tree: ConceptTree,
    clustering: Clustering,
    source: Source,
    label: str | None,
    out: str | None,
    guard: bool,
) -> Census:
    census = Census(clustering.k, label)
    schema = tree.model.schema
    with ExitStack() as stack:
        if out is not None:
            writer = stack.enter_context(writing_rows(out, source, guard))
        for chunk in stack.enter_context(one_pass(source, "Labelling", prints=out == "-")):
            with chunk.naming_lines():
                read = read_frame(schema, chunk.frame, learning=False)
            rows = encode_read(schema, chunk.frame, read)
            added = group_columns(clustering, rows)
            census.add(
                added["group"],
                next((c.as_arrow(len(chunk)) for c in read if c.name == census.label), None),
            )
            if out is not None:
                writer.write(chunk, added | {"leaf": tree.model.queries.leaves(rows)})
    return census
