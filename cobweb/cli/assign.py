"""The pass that gives each row its group, so that what is printed is what is written."""

from collections import Counter
from contextlib import ExitStack
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cobweb.cli.guards import writing_rows
from cobweb.cli.inputs import one_pass
from cobweb.clustering import Clustering
from cobweb.engine import Ints, Rows
from cobweb.files.batch import as_text
from cobweb.files.source import Source
from cobweb.model import Model
from cobweb.schema.context import MOST_NUMBERED_CLASSES
from cobweb.schema.encode import encode_read
from cobweb.schema.inference import read_frame

MAX_CLASSES = 1000  # of a nominal label


class GroupCounts:
    """The rows in each group and, while the label has few enough values, in each class."""

    def __init__(self, k: int, label: str | None) -> None:
        self.sizes = np.zeros(k, np.int64)
        self.label = label  # None once it proves not to be a column of classes
        self.classes: list[Counter[str]] = [Counter() for _ in range(k)]
        self._seen: dict[str, None] = {}  # the classes, in the order of their arrival

    def add(self, groups: Ints, labels: pa.Array | None) -> None:
        """Count one chunk, given each row's group and label."""
        self.sizes += np.bincount(groups, minlength=len(self.sizes))
        if labels is None:
            return
        encoded = as_text(labels).dictionary_encode()
        names = encoded.dictionary.to_pylist()
        self._seen |= dict.fromkeys(names)
        is_nominal = pa.types.is_dictionary(labels.type)
        max_classes = MAX_CLASSES if is_nominal else MOST_NUMBERED_CLASSES
        if len(self._seen) > max_classes:
            self.label = None
            return
        codes = np.asarray(encoded.indices.fill_null(-1))
        pair_of_row = groups * len(names) + codes
        pairs, counts = np.unique(pair_of_row[codes >= 0], return_counts=True)
        for pair, count in zip(pairs.tolist(), counts.tolist(), strict=True):
            group, code = divmod(pair, len(names))
            self.classes[group][names[code]] += count

    def contingency(self) -> list[list[int]]:
        """[group, class]: counts of the rows that have a label. Empty if there are none."""
        if self.label is None or not self._seen:
            return []
        return [[group[name] for name in self._seen] for group in self.classes]


def group_columns(clustering: Clustering, rows: Rows) -> dict[str, NDArray[Any]]:
    """The columns that an output file gains: each row's group, its name and its probability."""
    groups, probabilities = clustering._best(rows)
    names = np.array([group.name for group in clustering.groups], object)
    return {"group": groups, "group_name": names[groups], "probability": probabilities.round(4)}


def assign_rows(
    model: Model,
    clustering: Clustering,
    source: Source,
    label: str | None,
    out: str | None,
    guard_formulas: bool,
) -> GroupCounts:
    """Count every row in its group, and write it to `out` if there is one."""
    counts = GroupCounts(clustering.k, label)
    with ExitStack() as stack:
        if out is not None:
            writer = stack.enter_context(writing_rows(out, source, guard_formulas))
        chunks = stack.enter_context(one_pass(source, "Labelling", prints=out == "-"))
        for chunk in chunks:
            with chunk.naming_lines():
                columns = read_frame(model.schema, chunk.frame, learning=False)
            rows = encode_read(model.schema, chunk.frame, columns)
            added = group_columns(clustering, rows)
            label_column = next((column for column in columns if column.name == counts.label), None)
            labels = None if label_column is None else label_column.as_arrow(len(chunk))
            counts.add(added["group"], labels)
            if out is not None:
                writer.write(chunk, added | {"leaf": model.queries.leaves(rows)})
    return counts
