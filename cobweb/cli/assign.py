"""The pass that gives each row its groups, so that what is printed is what is written."""

from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from itertools import compress
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cobweb.cli.guards import writing
from cobweb.cli.inputs import one_pass
from cobweb.clustering import Clustering
from cobweb.clustering.paths import leaves_of
from cobweb.engine import Floats, Ints, Rows
from cobweb.files.batch import as_text
from cobweb.files.source import Source
from cobweb.files.write import write_table
from cobweb.model import Model
from cobweb.privacy.sharing import LEAST_ROWS, OTHER, are_common
from cobweb.schema.context import MOST_NUMBERED_CLASSES
from cobweb.schema.encode import encode_read
from cobweb.schema.inference import read_frame
from cobweb.schema.row_weights import weights_of
from cobweb.support.text import as_count

MAX_CLASSES = 1000  # of a nominal label


class GroupCounts:
    """The rows in each group and subgroup and, while the label has few values, in each class.

    `sizes` and `classes` go by weight. What may be shared goes by the rows themselves.
    """

    def __init__(self, clustering: Clustering, label: str | None) -> None:
        self.sizes: dict[str, float] = {group.label: 0 for group, _ in clustering._with_nodes()}
        self._rows = Counter[str]()  # by label
        self.label = label  # None once it proves not to be a column of classes
        self.classes: list[Counter[str]] = [Counter() for _ in clustering.groups]
        self._class_rows: list[Counter[str]] = [Counter() for _ in clustering.groups]
        self._seen: dict[str, None] = {}  # the classes, in the order of their arrival

    def add_sizes(self, deepest: pa.DictionaryArray, weights: Floats) -> None:
        """Count one chunk's rows in their deepest subgroups, and in all above those."""
        n_labels = len(deepest.dictionary)
        sizes = np.bincount(deepest.indices, weights, n_labels).tolist()
        rows = np.bincount(deepest.indices, weights > 0, n_labels).astype(int).tolist()
        for label, size, n_rows in zip(deepest.dictionary.to_pylist(), sizes, rows, strict=True):
            for depth in range(1, label.count(".") + 2):
                above = _label_at(label, depth)
                self.sizes[above] = as_count(self.sizes[above] + size)
                self._rows[above] += n_rows

    def add_classes(
        self, groups: Ints, labels: pa.Array, weights: Floats, masked: Callable[[str], object]
    ) -> None:
        """Count one chunk's classes, given each row's group and label."""
        encoded = as_text(labels).dictionary_encode()
        names = [str(masked(name)) for name in encoded.dictionary.to_pylist()]
        self._seen |= dict.fromkeys(names)
        is_nominal = pa.types.is_dictionary(labels.type)
        max_classes = MAX_CLASSES if is_nominal else MOST_NUMBERED_CLASSES
        if len(self._seen) > max_classes:
            self.label = None
            return
        codes = np.asarray(encoded.indices.fill_null(-1))
        pair_of_row = groups * len(names) + codes
        is_counted = (codes >= 0) & (weights > 0)
        pairs, places = np.unique(pair_of_row[is_counted], return_inverse=True)
        rows = np.bincount(places).tolist()
        totals = np.bincount(places, weights[is_counted]).tolist()
        for pair, n_rows, total in zip(pairs.tolist(), rows, totals, strict=True):
            group, code = divmod(pair, len(names))
            self._class_rows[group][names[code]] += n_rows
            self.classes[group].update({names[code]: as_count(total)})

    def shared_classes(self) -> list[Counter[str]]:
        """Each group's classes, with those that are common in no group counted together."""
        sizes = [self._rows[str(number)] for number in range(len(self.classes))]
        tallies = [*self._class_rows, sum(self._class_rows, Counter[str]())]
        common = {
            name
            for tally, size in zip(tallies, [*sizes, sum(sizes)], strict=True)
            for name in compress(tally, are_common(list(tally.values()), size))
        }
        shared: list[Counter[str]] = [Counter() for _ in sizes]
        for group in np.flatnonzero(np.array(sizes) >= LEAST_ROWS):
            for name, count in self.classes[group].items():
                shared[group][name if name in common else OTHER] += count
        return shared

    def contingency(self) -> list[list[int]]:
        """[group, class]: counts of the rows that have a label. Empty if there are none.

        Weights that are not whole are scaled to add up to the number of those rows.
        """
        if self.label is None or not self._seen:
            return []
        table = np.array([[group[name] for name in self._seen] for group in self.classes], float)
        if (table % 1).any():
            table *= sum(group.total() for group in self._class_rows) / table.sum()
        return [list(map(round, group)) for group in table.tolist()] if table.any() else []


def group_columns(clustering: Clustering, rows: Rows) -> dict[str, NDArray[Any]]:
    """The columns that an output file gains: each row's group, its name and its probability."""
    groups, probabilities = clustering._predictor.predict_best(rows)
    names = np.array([group.name for group in clustering.groups], object)
    return {"group": groups, "group_name": names[groups], "probability": probabilities.round(4)}


def deepest_subgroups(clustering: Clustering, rows: Rows) -> pa.DictionaryArray:
    """Each row's label, as far down as its group is divided."""
    return pa.DictionaryArray.from_arrays(*clustering._subgroups_of(rows))


def subgroup_columns(
    clustering: Clustering, deepest: pa.DictionaryArray, depth: int
) -> dict[str, NDArray[Any]]:
    """The columns that --depth adds: each row's subgroup so many levels down, and its name."""
    labels = [_label_at(label, depth) for label in deepest.dictionary.to_pylist()]
    name_of = {group.label: group.name for group, _ in clustering._with_nodes()}
    names = [name_of[label] for label in labels]
    codes = np.asarray(deepest.indices)
    return {
        "subgroup": np.array(labels, object)[codes],
        "subgroup_name": np.array(names, object)[codes],
    }


def _label_at(label: str, depth: int) -> str:
    """The label of a subgroup's ancestor at this depth: "2.1" for "2.1.3" at 2."""
    return ".".join(label.split(".")[:depth])


def assign_rows(
    model: Model,
    clustering: Clustering,
    source: Source,
    label: str | None,
    out: str | None,
    depth: int,
    guard_formulas: bool,
    draft: str | None = None,
) -> GroupCounts:
    """Count every row in its group, and write it to `out` if there is one, down to `depth`.

    With a `draft`, the rows are written there, and the caller puts it in the place of `out`.
    """
    counts = GroupCounts(clustering, label)
    with ExitStack() as stack:
        if out is not None:
            stack.enter_context(writing(out))
            writer = stack.enter_context(write_table(draft or out, source, guard_formulas))
        chunks = stack.enter_context(one_pass(source, "Labelling", prints=out == "-"))
        for chunk in chunks:
            with chunk.naming_lines():
                columns = read_frame(model.schema, chunk.frame, learning=False)
            rows = encode_read(model.schema, chunk.frame, columns)
            weights = weights_of(model.schema, rows)
            added = group_columns(clustering, rows) if out or counts.label else {}
            deepest = deepest_subgroups(clustering, rows)
            counts.add_sizes(deepest, weights)
            label_column = next((column for column in columns if column.name == counts.label), None)
            if label_column is not None:
                masked = partial(model.schema.masked, model.schema[label_column.name].features[0])
                labels = label_column.as_arrow(len(chunk))
                counts.add_classes(added["group"], labels, weights, masked)
            if out is not None:
                added["leaf"] = leaves_of(model, rows)
                if depth > 1:
                    added |= subgroup_columns(clustering, deepest, depth)
                writer.write(chunk, added)
    return counts
