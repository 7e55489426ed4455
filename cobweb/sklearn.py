"""scikit-learn estimators that take mixed frames with holes as they are."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, make_dataclass, replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from cobweb.clustering import Clustering, Group, cut
from cobweb.engine import Floats, Ints
from cobweb.errors import unknown_column
from cobweb.learning import ingest
from cobweb.learning.identifiers import IdentifierMonitor
from cobweb.privacy.identifiers import warn_of
from cobweb.schema.distributions import Uneven
from cobweb.schema.options import DEFAULTS, Options
from cobweb.support.validation import importing
from cobweb.support.versions import VersionedAttributes
from cobweb.tables.cells import ObjectCells
from cobweb.tables.frames import SPARSE, Table, in_memory, is_arrow_stream, library_of, names_in
from cobweb.tree import ConceptTree
from cobweb.values import is_number, plain

with importing("sklearn"):
    from sklearn import base
    from sklearn.utils import assert_all_finite, check_consistent_length, check_random_state
    from sklearn.utils.multiclass import check_classification_targets, unique_labels
    from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

__all__ = ["CobwebClassifier", "CobwebClustering", "CobwebImputer", "CobwebRegressor"]


# The options of `ConceptTree` as parameters. Its seed is `random_state`, and its target is y.
_PARAMETERS = {
    ("random_state" if name == "seed" else name): d
    for name, d in DEFAULTS.items()
    if name != "target"
}
_Parameters: Any = make_dataclass(
    "_Parameters",
    [(name, Any, default) for name, default in _PARAMETERS.items()],
    kw_only=True,
    repr=False,
    eq=False,
)


class _TreeEstimator(_Parameters, VersionedAttributes, base.BaseEstimator):  # type: ignore[misc]
    tree_: ConceptTree

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "tree_")

    def _options(self) -> Options:
        chosen = {name: getattr(self, name) for name in _PARAMETERS}
        seed = chosen.pop("random_state")
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31 - 1)
        return Options.checked(**chosen, seed=seed).unmasked(self._columns)

    def _first_table(self, X: Any) -> Table:
        table = self._validated(X, reset=True)
        self._columns = names_in(table)
        if type(table) is list:
            self.n_features_in_ = len(self._columns)
            self.__dict__.pop("feature_names_in_", None)
            if all(isinstance(name, str) for name in self._columns):
                self.feature_names_in_ = np.array(self._columns, object)
        return table

    def _later_table(self, X: Any) -> Table:
        """X under the names that the tree knows. If it has others, its columns go by position."""
        check_is_fitted(self)
        table = self._validated(X, reset=False)
        is_bags = library_of(table) == "cobweb" or self._columns == [SPARSE]
        if type(table) is list or is_bags or names_in(table) == self._columns:
            return table
        return [dict(zip(self._columns, row, strict=True)) for row in np.asarray(table, object)]

    def _fit_to(
        self, X: Any, y: Any, kind: str, check: Callable[[Table, Any], NDArray[Any]]
    ) -> NDArray[Any]:
        """Make y the target of a new tree, and return it as checked."""
        table = self._first_table(X)
        options = self._options()
        answers = check(table, y)
        target = _name_for_target(self._columns, y)
        if target in options.named():  # it would be taken for y
            raise unknown_column(target, self._columns, "the table")
        options = options.with_target(target, kind)
        self.tree_ = ConceptTree(**vars(options)).fit(_beside(table, target, answers))
        self.target_ = target
        return answers

    def _learn_more(self, table: Table) -> None:
        model = self.tree_.model
        with model.editing():
            monitor = IdentifierMonitor(model)
            ingest.learn_batch(model, table).warn()
            warn_of(monitor.drop_identifiers())

    def _validated(self, X: Any, reset: bool) -> Table:
        X = in_memory(X) if is_arrow_stream(X) else X
        if _is_rows(X):
            return list(X)
        if library_of(X) == "scipy":
            return in_memory(
                validate_data(self, X, reset=reset, accept_sparse="csr", ensure_all_finite=False)
            )
        if library_of(X) not in (None, "numpy"):
            return validate_data(self, X, reset=reset, skip_check_array=True)
        if isinstance(X, list | tuple) and np.asarray(X).dtype.kind == "U":
            X = np.array(X, object)  # or the numbers and holes beside the text become text too
        return validate_data(self, X, reset=reset, dtype=None, ensure_all_finite=False)


@dataclass(repr=False, eq=False)
class CobwebClustering(base.ClusterMixin, _TreeEstimator):  # type: ignore[misc]
    """Divide rows into `n_clusters` groups or, given None, the clearest number.

    Fitting sets `tree_`, `clustering_` (the groups, described), `n_clusters_`, `labels_` and
    `cluster_centers_`.
    """

    n_clusters: int | None = None

    def fit(self, X: Any, y: Any = None) -> Self:
        table = self._first_table(X)
        return self._cut(ConceptTree(**vars(self._options())).fit(table), table, None)

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Learn more rows. The groups keep their numbers, and `labels_` is for these rows."""
        if not self.__sklearn_is_fitted__():
            return self.fit(X)
        table = self._later_table(X)
        self._learn_more(table)
        return self._cut(self.tree_, table, self.clustering_)

    def predict(self, X: Any) -> Ints:
        table = self._later_table(X)
        return self.clustering_.predict(table)

    def predict_proba(self, X: Any) -> Floats:
        table = self._later_table(X)
        return self.clustering_.predict_proba(table)

    @property
    def cluster_centers_(self) -> NDArray[Any]:
        """[cluster, feature]: means, and commonest values. Of floats, if all are numbers."""
        centres = [
            [_centre(group, name) for name in self._columns] for group in self.clustering_.groups
        ]
        cells = np.fromiter((cell for row in centres for cell in row), object)
        return (cells.astype(float) if all(map(is_number, cells)) else cells).reshape(
            len(centres), -1
        )

    def _cut(self, tree: ConceptTree, table: Table, like: Clustering | None) -> Self:
        with tree.model.lock:
            self.clustering_ = cut(tree.model, self.n_clusters, like)
        self.tree_ = tree
        self.n_clusters_ = self.clustering_.k
        self.labels_ = self.clustering_.predict(table)
        return self


class CobwebClassifier(base.ClassifierMixin, _TreeEstimator):  # type: ignore[misc]
    """Predict a label from the rows that are nearest in the columns that matter to it.

    Fitting sets `tree_`, `classes_` and `target_`, the name of the tree's column of labels.
    """

    def fit(self, X: Any, y: Any) -> Self:
        self.classes_ = np.unique(self._fit_to(X, y, "nominal", _labels_for))
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Learn more rows. `classes_` grows to hold their labels, and any listed in `classes`."""
        listed = [] if classes is None else [classes]
        if not self.__sklearn_is_fitted__():
            self.fit(X, y)
            self.classes_ = unique_labels(self.classes_, *listed)
            return self
        table = self._later_table(X)
        labels = _labels_for(table, y)
        every_class = unique_labels(self.classes_, labels, *listed)
        self._learn_more(_beside(table, self.target_, labels))
        self.classes_ = every_class
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])

    def predict_proba(self, X: Any) -> Floats:
        table = self._later_table(X)
        values, chances = self.tree_.predict_column_proba(table, self.target_)
        places = {plain(label): place for place, label in enumerate(self.classes_)}
        probabilities = np.zeros((len(chances), len(self.classes_)))
        probabilities[:, [places[value] for value in values]] = chances
        return probabilities


class CobwebRegressor(base.RegressorMixin, _TreeEstimator):  # type: ignore[misc]
    """Predict a number from the rows that are nearest in the columns that matter to it.

    Fitting sets `tree_` and `target_`, the name of the tree's column of numbers.
    """

    def fit(self, X: Any, y: Any) -> Self:
        self._fit_to(X, y, "numeric", _numbers_for)
        return self

    def partial_fit(self, X: Any, y: Any) -> Self:
        if not self.__sklearn_is_fitted__():
            return self.fit(X, y)
        table = self._later_table(X)
        self._learn_more(_beside(table, self.target_, _numbers_for(table, y)))
        return self

    def predict(self, X: Any) -> Floats:
        table = self._later_table(X)
        return self.tree_.predict_column(table)

    def predict_interval(self, X: Any, level: float = 0.9) -> tuple[Floats, Floats]:
        """The low and high ends between which this share of the true numbers lie."""
        table = self._later_table(X)
        return self.tree_.predict_interval(table, level=level)


class CobwebImputer(base.OneToOneFeatureMixin, base.TransformerMixin, _TreeEstimator):  # type: ignore[misc]
    """Fill holes from the concepts that a row resembles. A frame keeps its kind and types.

    Fitting sets `tree_`.
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        table = self._first_table(X)
        self.tree_ = ConceptTree(**vars(self._options())).fit(table)
        return self

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        if not self.__sklearn_is_fitted__():
            return self.fit(X)
        self._learn_more(self._later_table(X))
        return self

    def transform(self, X: Any) -> Table:
        table = self._later_table(X)
        if library_of(table) == "cobweb":
            return X.copy()  # what a wide sparse matrix lacks is zero, so it has no holes
        filled = self.tree_.impute(table)
        if library_of(filled) or _is_rows(X):
            return filled
        cells = np.array([[row[name] for name in self._columns] for row in filled], object)
        return cells.astype(float) if all(map(is_number, cells.flat)) else cells

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _centre(group: Group, name: Hashable) -> Any:
    """A number's is its mean, as in k-means, even if it is skewed."""
    centre = group.centre.get(name, np.nan)
    summary = group.distribution(name) if is_number(centre) and centre == centre else None
    return summary.mean if isinstance(summary, Uneven) else centre


def _is_rows(X: Any) -> bool:
    return isinstance(X, list | tuple) and bool(X) and isinstance(X[0], Mapping)


def _labels_for(table: Table, y: Any) -> NDArray[Any]:
    labels: NDArray[Any] = column_or_1d(y, warn=True)
    assert_all_finite(labels, input_name="y")
    check_consistent_length(table, labels)
    check_classification_targets(labels)
    # As Python objects, dates in nanoseconds would turn into integers.
    return labels.astype("datetime64[us]") if labels.dtype.kind == "M" else labels


def _numbers_for(table: Table, y: Any) -> Floats:
    numbers: Floats = column_or_1d(y, dtype=np.float64, warn=True)
    assert_all_finite(numbers, input_name="y")
    check_consistent_length(table, numbers)
    return numbers


def _name_for_target(taken: list[Hashable], y: Any) -> Hashable:
    """A name that no feature has: an array's next position, or else y's own name if it can be."""
    if taken == list(range(len(taken))):
        return len(taken)
    name = own if isinstance(own := getattr(y, "name", None), str) and own else "target"
    while name in taken:
        name += "_"
    return name


def _beside(table: Table, name: Any, labels: NDArray[Any]) -> Table:
    """The table with one more column. The caller's table is left alone."""
    match library_of(table):
        case "pandas":
            table = table.copy(deep=False)
            table[name] = labels
            return table
        case "polars":
            import polars as pl

            return table.with_columns(pl.Series(name, labels.tolist()))
        case "pyarrow":
            import pyarrow as pa

            return table.append_column(name, pa.array(labels))
        case "cobweb":
            return replace(table, columns=[*table.columns, ObjectCells((name,), labels.tolist())])
        case "numpy":
            all_numbers = {table.dtype.kind, labels.dtype.kind} <= set("iuf")
            exact = all_numbers and np.abs(labels).max() < 2**53
            return np.column_stack([table, labels if exact else labels.astype(object)])
        case _:
            return [{**row, name: label} for row, label in zip(table, labels, strict=True)]
