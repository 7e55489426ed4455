"""scikit-learn estimators, which take text, numbers, dates and missing values as they are.

X may be a pandas, polars or pyarrow frame, an Arrow stream, a 2-D array, a sparse matrix or a list
of dicts. It needs no encoding or scaling.
"""

import functools
import math
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, make_dataclass, replace
from numbers import Integral
from typing import Any, Self, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cobweb.clustering import Clustering, Group
from cobweb.clustering.cut import Request, cut
from cobweb.engine import Floats, Ints
from cobweb.engine.parallel import limited_to
from cobweb.errors import CobwebError, unknown_column
from cobweb.learning import ingest
from cobweb.learning.row_weights import start_weighing
from cobweb.prediction.filling import impute
from cobweb.schema.distributions import Uneven
from cobweb.schema.options import DEFAULTS, Options
from cobweb.support.validation import importing
from cobweb.support.versions import VersionedAttributes
from cobweb.tables.extend import with_column
from cobweb.tables.frames import (
    SPARSE_COLUMN,
    Table,
    in_memory,
    is_arrow_stream,
    library_of,
    names_in,
)
from cobweb.tree import ConceptTree
from cobweb.values import Value, is_number, plain

with importing("sklearn"):
    from sklearn import base
    from sklearn.utils import Tags, assert_all_finite, check_consistent_length, check_random_state
    from sklearn.utils.multiclass import check_classification_targets, unique_labels
    from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

__all__ = ["CobwebClassifier", "CobwebClustering", "CobwebImputer", "CobwebRegressor"]

_Method = TypeVar("_Method", bound=Callable[..., Any])

# The options of `ConceptTree` as parameters. Its seed is `random_state`, and its target is y.
_PARAMETERS = {
    ("random_state" if name == "seed" else name): default
    for name, default in DEFAULTS.items()
    if name != "target"
}
_Parameters: Any = make_dataclass(
    "_Parameters",
    [(name, Any, default) for name, default in (_PARAMETERS | {"n_jobs": None}).items()],
    kw_only=True,
    repr=False,
    eq=False,
)


def _on_n_jobs(method: _Method) -> _Method:
    """Make an estimator's method keep to its `n_jobs`."""

    @functools.wraps(method)
    def limited(self: "_TreeEstimator", *args: Any, **kwargs: Any) -> Any:
        n_jobs = -1 if self.n_jobs is None else self.n_jobs
        if not isinstance(n_jobs, Integral) or n_jobs == 0:
            raise CobwebError(f"n_jobs must be a whole number other than 0, not {n_jobs!r}")
        with limited_to(int(n_jobs)):
            return method(self, *args, **kwargs)

    return cast(_Method, limited)


class _TreeEstimator(_Parameters, VersionedAttributes, base.BaseEstimator):  # type: ignore[misc]
    """The parameters and input checks that all the estimators share."""

    tree_: ConceptTree

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "tree_")

    def _options(self) -> Options:
        chosen = {name: getattr(self, name) for name in _PARAMETERS}
        seed = chosen.pop("random_state")
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31 - 1)
        return Options.checked(**chosen, seed=seed).unmasked(self._columns)

    def _new_tree(
        self, options: Options, table: Table, sample_weight: ArrayLike | None
    ) -> ConceptTree:
        if sample_weight is not None:
            name = _name_for_column(names_in(table), "sample_weight")
            table = self._with_weights(table, name, sample_weight)
            options = replace(options, row_weight=name)
        return ConceptTree(**vars(options)).fit(table)

    def _with_weights(self, table: Table, name: Hashable, sample_weight: ArrayLike) -> Table:
        if self.row_weight is not None:
            raise CobwebError("give the rows' weights as sample_weight or by row_weight, not both")
        weights = check_array(
            sample_weight,
            dtype=np.float64,
            ensure_2d=False,
            ensure_non_negative=True,
            input_name="sample_weight",
        )
        if weights.shape != (len(table),):
            raise CobwebError(f"sample_weight has the shape {weights.shape}, not ({len(table)},)")
        return with_column(table, name, weights)

    def _first_table(self, X: Table) -> Table:
        """Validate X for `fit`, and record its columns."""
        table = self._validated(X, reset=True)
        self._columns = names_in(table)
        if type(table) is list:  # of mappings, which scikit-learn has not seen
            self.n_features_in_ = len(self._columns)
            self.__dict__.pop("feature_names_in_", None)
            if all(isinstance(name, str) for name in self._columns):
                self.feature_names_in_ = np.array(self._columns, object)
        return table

    def _later_table(self, X: Table) -> Table:
        """X under the names that the tree knows. If it has others, its columns go by position."""
        check_is_fitted(self)
        table = self._validated(X, reset=False)
        is_wide_sparse = library_of(table) == "cobweb" or self._columns == [SPARSE_COLUMN]
        if type(table) is list or is_wide_sparse or names_in(table) == self._columns:
            return table
        return [dict(zip(self._columns, row, strict=True)) for row in np.asarray(table, object)]

    def _fit_with_target(
        self,
        X: Table,
        y: ArrayLike,
        kind: str,
        check_y: Callable[[Table, ArrayLike], NDArray[Any]],
        sample_weight: ArrayLike | None,
    ) -> NDArray[Any]:
        """Fit a new tree whose target is y, a column of this kind. Return y as checked."""
        table = self._first_table(X)
        options = self._options()
        targets = check_y(table, y)
        name = _name_for_column(self._columns, getattr(y, "name", None))
        if name in options.named():  # the option would be applied to y
            raise unknown_column(name, self._columns, "the table")
        options = options.with_target(name, kind)
        self.tree_ = self._new_tree(options, with_column(table, name, targets), sample_weight)
        self.target_ = name
        return targets

    def _learn_more(self, table: Table, sample_weight: ArrayLike | None) -> None:
        """Rows that come with no weights, before or after some that have them, weigh 1."""
        model = self.tree_.model
        name = model.schema.options.row_weight
        if sample_weight is None and name != self.row_weight:
            sample_weight = np.ones(len(table))
        if sample_weight is not None and name is None:
            name = _name_for_column(names_in(table), "sample_weight")
        if sample_weight is not None:
            table = self._with_weights(table, name, sample_weight)
        with model.lock:
            if name != model.schema.options.row_weight:
                start_weighing(model, name)
            ingest.learn_batch(model, table)

    def _validated(self, X: Table, reset: bool) -> Table:
        if is_arrow_stream(X):
            X = in_memory(X)
        if _is_rows(X):
            return list(X)
        if library_of(X) == "scipy":
            X = validate_data(self, X, reset=reset, accept_sparse="csr", ensure_all_finite=False)
            return in_memory(X)
        if library_of(X) not in (None, "numpy"):
            return validate_data(self, X, reset=reset, skip_check_array=True)
        X = _without_mask(X)
        if isinstance(X, list | tuple) and np.asarray(X).dtype.kind == "U":
            X = np.array(X, object)  # or numbers and missing values would become text too
        return validate_data(self, X, reset=reset, dtype=None, ensure_all_finite=False)


@dataclass(repr=False, eq=False)
class CobwebClustering(
    base.ClassNamePrefixFeaturesOutMixin,  # type: ignore[misc]
    base.TransformerMixin,  # type: ignore[misc]
    base.ClusterMixin,  # type: ignore[misc]
    _TreeEstimator,
):
    """Divide rows into groups that are described in words.

    Parameters
    ----------
    n_clusters : int, optional
        The number of groups. By default, it is chosen, as by `ConceptTree.cut`.
    random_state : int, RandomState or None, default=0
        The tree's `seed`.
    n_jobs : int, optional
        The most threads to use. By default, or with -1, there is one for each core that is allowed.
    objective, acuity, weights, max_concepts, window, row_weight, effort
        How the tree learns, as in `cobweb.ConceptTree`.
    vector, ordinal, nominal, numeric, date, clock, sets, text, plain, carry, ignore, keep
        How columns are read and used, as in `cobweb.ConceptTree`. An array's columns are named by
        their positions.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        The group of each row in the latest call to `fit` or `partial_fit`, from 0.
    n_clusters_ : int
        The number of groups that were made.
    clustering_ : Clustering
        The groups, with their names and descriptions.
    cluster_centers_ : ndarray of shape (n_clusters_, n_features_in_)
        Each group's means and commonest values.
    tree_ : ConceptTree
        The fitted tree.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if all are strings.

    Examples
    --------
    >>> X = [["red", 1.0], ["red", 1.2], ["red", None], ["blue", 9.0], ["blue", 9.5]]
    >>> model = CobwebClustering(n_clusters=2).fit(X)
    >>> model.labels_
    array([0, 0, 0, 1, 1])
    >>> model.predict([["blue", 8.0]])
    array([1])
    """

    n_clusters: int | None = None

    @_on_n_jobs
    def fit(self, X: Table, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Learn a new tree, and cut it into groups.

        Parameters
        ----------
        X : table of shape (n_samples, n_features)
        y : ignored
        sample_weight : array-like of shape (n_samples,), optional
            The rows' weights, as from `row_weight`.

        Returns
        -------
        self
        """
        table = self._first_table(X)
        tree = self._new_tree(self._options(), table, sample_weight)
        return self._cut(tree, table, like=None)

    @_on_n_jobs
    def partial_fit(
        self, X: Table, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Learn more rows. The groups keep their numbers, and `labels_` is for these rows.

        Parameters
        ----------
        X : table of shape (n_samples, n_features)
        y : ignored
        sample_weight : array-like of shape (n_samples,), optional
            The rows' weights, as from `row_weight`.

        Returns
        -------
        self
        """
        if not self.__sklearn_is_fitted__():
            return self.fit(X, sample_weight=sample_weight)
        table = self._later_table(X)
        self._learn_more(table, sample_weight)
        return self._cut(self.tree_, table, like=self.clustering_)

    @_on_n_jobs
    def predict(self, X: Table) -> Ints:
        """Predict each row's group.

        Parameters
        ----------
        X : table of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        table = self._later_table(X)
        return self.clustering_.predict(table)

    @_on_n_jobs
    def predict_proba(self, X: Table) -> Floats:
        """Predict the probability of each group for each row.

        Parameters
        ----------
        X : table of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_clusters_)
        """
        table = self._later_table(X)
        return self.clustering_.predict_proba(table)

    def transform(self, X: Table) -> Floats:
        """Give each row's probability of each group, as features for a pipeline's next step.

        Parameters
        ----------
        X : table of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_clusters_)
            The columns are named "cobwebclustering0" and so on.
        """
        return self.predict_proba(X)

    @property
    def _n_features_out(self) -> int:
        return self.n_clusters_

    @property
    def cluster_centers_(self) -> NDArray[Any]:
        """Each group's means and commonest values. They are floats, if all are numbers."""
        groups = self.clustering_.groups
        centres = (_centre(group, name) for group in groups for name in self._columns)
        cells = np.fromiter(centres, object).reshape(len(groups), -1)
        return _floats_if_possible(cells)

    def _cut(self, tree: ConceptTree, table: Table, like: Clustering | None) -> Self:
        with tree.model.lock:
            self.clustering_ = cut(tree.model, Request(self.n_clusters, like))
        self.tree_ = tree
        self.n_clusters_ = self.clustering_.k
        self.labels_ = self.clustering_.predict(table)
        return self


class CobwebClassifier(base.ClassifierMixin, _TreeEstimator):  # type: ignore[misc]
    """Predict a label from the rows that are nearest in the columns that matter to it.

    Parameters
    ----------
    random_state : int, RandomState or None, default=0
        The tree's `seed`.
    n_jobs : int, optional
        The most threads to use. By default, or with -1, there is one for each core that is allowed.
    objective, acuity, weights, max_concepts, window, row_weight, effort
        How the tree learns, as in `cobweb.ConceptTree`.
    vector, ordinal, nominal, numeric, date, clock, sets, text, plain, carry, ignore, keep
        How columns are read and used, as in `cobweb.ConceptTree`. An array's columns are named by
        their positions.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    target_ : hashable
        The name of the tree's column that holds y.
    tree_ : ConceptTree
        The fitted tree.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if all are strings.

    Examples
    --------
    >>> X = [["red", 1.0], ["red", None], ["green", 9.0], ["green", 9.5]] * 5
    >>> y = ["cherry", "cherry", "melon", "melon"] * 5
    >>> CobwebClassifier().fit(X, y).predict([["green", 8.0]]).tolist()
    ['melon']
    """

    @_on_n_jobs
    def fit(self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn a new tree, whose target is y.

        Parameters
        ----------
        X : table of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
            The labels.
        sample_weight : array-like of shape (n_samples,), optional
            The rows' weights, as from `row_weight`.

        Returns
        -------
        self
        """
        labels = self._fit_with_target(X, y, "nominal", _check_labels, sample_weight)
        self.classes_ = np.unique(labels)
        return self

    @_on_n_jobs
    def partial_fit(
        self,
        X: Table,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Learn more rows. New classes may appear at any time.

        Parameters
        ----------
        X : table of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
            The labels.
        classes : array-like, optional
            Further labels to list in `classes_`, though no row has them yet.
        sample_weight : array-like of shape (n_samples,), optional
            The rows' weights, as from `row_weight`.

        Returns
        -------
        self
        """
        listed = [] if classes is None else [classes]
        if not self.__sklearn_is_fitted__():
            self.fit(X, y, sample_weight)
            self.classes_ = unique_labels(self.classes_, *listed)
            return self
        table = self._later_table(X)
        labels = _check_labels(table, y)
        all_classes = unique_labels(self.classes_, labels, *listed)
        self._learn_more(with_column(table, self.target_, labels), sample_weight)
        self.classes_ = all_classes
        return self

    def predict(self, X: Table) -> NDArray[Any]:
        """Predict each row's likeliest label.

        Parameters
        ----------
        X : table of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])

    @_on_n_jobs
    def predict_proba(self, X: Table) -> Floats:
        """Predict the probability of each class for each row.

        Parameters
        ----------
        X : table of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            In the order of `classes_`.
        """
        table = self._later_table(X)
        values, by_value = self.tree_.predict_column_proba(table, self.target_)
        class_index = {plain(label): index for index, label in enumerate(self.classes_)}
        probabilities = np.zeros((len(by_value), len(self.classes_)))
        probabilities[:, [class_index[value] for value in values]] = by_value
        return probabilities


class CobwebRegressor(base.RegressorMixin, _TreeEstimator):  # type: ignore[misc]
    """Predict a number from the rows that are nearest in the columns that matter to it.

    Parameters
    ----------
    random_state : int, RandomState or None, default=0
        The tree's `seed`.
    n_jobs : int, optional
        The most threads to use. By default, or with -1, there is one for each core that is allowed.
    objective, acuity, weights, max_concepts, window, row_weight, effort
        How the tree learns, as in `cobweb.ConceptTree`.
    vector, ordinal, nominal, numeric, date, clock, sets, text, plain, carry, ignore, keep
        How columns are read and used, as in `cobweb.ConceptTree`. An array's columns are named by
        their positions.

    Attributes
    ----------
    target_ : hashable
        The name of the tree's column that holds y.
    tree_ : ConceptTree
        The fitted tree.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if all are strings.

    Examples
    --------
    >>> X = [["flat", 1], ["flat", 2], ["house", 4], ["house", 5]] * 5
    >>> y = [10, 20, 40, 50] * 5
    >>> CobwebRegressor().fit(X, y).predict([["house", 4]]).round(-1)
    array([40.])
    """

    @_on_n_jobs
    def fit(self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn a new tree, whose target is y.

        Parameters
        ----------
        X : table of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
            The numbers to predict.
        sample_weight : array-like of shape (n_samples,), optional
            The rows' weights, as from `row_weight`.

        Returns
        -------
        self
        """
        self._fit_with_target(X, y, "numeric", _check_numbers, sample_weight)
        return self

    @_on_n_jobs
    def partial_fit(self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn more rows.

        Parameters
        ----------
        X : table of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
            The numbers to predict.
        sample_weight : array-like of shape (n_samples,), optional
            The rows' weights, as from `row_weight`.

        Returns
        -------
        self
        """
        if not self.__sklearn_is_fitted__():
            return self.fit(X, y, sample_weight)
        table = self._later_table(X)
        numbers = _check_numbers(table, y)
        self._learn_more(with_column(table, self.target_, numbers), sample_weight)
        return self

    @_on_n_jobs
    def predict(self, X: Table) -> Floats:
        """Predict each row's expected number.

        Parameters
        ----------
        X : table of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        table = self._later_table(X)
        return self.tree_.predict_column(table)

    @_on_n_jobs
    def predict_interval(self, X: Table, level: float = 0.9) -> tuple[Floats, Floats]:
        """Predict an interval for each row's number.

        Parameters
        ----------
        X : table of shape (n_samples, n_features)
        level : float, default=0.9
            The share of true numbers that should lie in their intervals, from 0.01 to 0.99.

        Returns
        -------
        low, high : ndarray of shape (n_samples,)
        """
        table = self._later_table(X)
        return self.tree_.predict_interval(table, level=level)


class CobwebImputer(base.OneToOneFeatureMixin, base.TransformerMixin, _TreeEstimator):  # type: ignore[misc]
    """Fill in missing values by predicting each from the rest of its row.

    A hole that is an answer, such as an unticked box or a skipped question, is not predicted. Since
    the next step of a pipeline may take no NaN, it gets a constant: 0 among numbers, False among
    booleans, and "(blank)" among words. `tree_.explain_holes` says which holes those are.

    Values stay missing in a column that is ignored, is left out as an identifier, or had no value
    to learn.

    Parameters
    ----------
    random_state : int, RandomState or None, default=0
        The tree's `seed`.
    n_jobs : int, optional
        The most threads to use. By default, or with -1, there is one for each core that is allowed.
    objective, acuity, weights, max_concepts, window, row_weight, effort
        How the tree learns, as in `cobweb.ConceptTree`.
    vector, ordinal, nominal, numeric, date, clock, sets, text, plain, carry, ignore, keep
        How columns are read and used, as in `cobweb.ConceptTree`. An array's columns are named by
        their positions.

    Attributes
    ----------
    tree_ : ConceptTree
        The fitted tree.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if all are strings.

    Examples
    --------
    >>> X = [["red", "small"], ["blue", "large"]] * 20
    >>> CobwebImputer().fit(X).transform([["blue", None]]).tolist()
    [['blue', 'large']]
    """

    @_on_n_jobs
    def fit(self, X: Table, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Learn a new tree.

        Parameters
        ----------
        X : table of shape (n_samples, n_features)
        y : ignored
        sample_weight : array-like of shape (n_samples,), optional
            The rows' weights, as from `row_weight`.

        Returns
        -------
        self
        """
        table = self._first_table(X)
        self.tree_ = self._new_tree(self._options(), table, sample_weight)
        return self

    @_on_n_jobs
    def partial_fit(
        self, X: Table, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Learn more rows.

        Parameters
        ----------
        X : table of shape (n_samples, n_features)
        y : ignored
        sample_weight : array-like of shape (n_samples,), optional
            The rows' weights, as from `row_weight`.

        Returns
        -------
        self
        """
        if not self.__sklearn_is_fitted__():
            return self.fit(X, sample_weight=sample_weight)
        self._learn_more(self._later_table(X), sample_weight)
        return self

    @_on_n_jobs
    def transform(self, X: Table) -> Table:
        """Fill in the missing values.

        Parameters
        ----------
        X : table of shape (n_samples, n_features)

        Returns
        -------
        table
            A filled copy. A frame keeps its library and its types.
        """
        table = self._later_table(X)
        if library_of(table) == "cobweb":
            return X.copy()  # what a wide sparse matrix lacks is zero, so nothing is missing
        with self.tree_.model.lock:
            filled = impute(self.tree_.model, table, stand_ins=True)
        if library_of(filled) or _is_rows(X):
            return filled
        cells = np.array([[row[name] for name in self._columns] for row in filled], object)
        return _floats_if_possible(cells)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _centre(group: Group, name: Hashable) -> Value:
    """A group's centre in one column. For numbers it is the mean, as in k-means, even if skewed."""
    centre = group.centre.get(name, np.nan)
    is_missing = isinstance(centre, float) and math.isnan(centre)
    if is_number(centre) and not is_missing:
        distribution = group.distribution(name)
        if isinstance(distribution, Uneven):
            return distribution.mean
    return centre


def _floats_if_possible(cells: NDArray[np.object_]) -> NDArray[Any]:
    return cells.astype(float) if all(map(is_number, cells.flat)) else cells


def _is_rows(X: Table) -> bool:
    return isinstance(X, list | tuple) and bool(X) and isinstance(X[0], Mapping)


def _without_mask(array: Any) -> Any:
    """An array with NaN for what is masked, since scikit-learn would uncover the hidden values."""
    if isinstance(array, list | tuple) and any(map(np.ma.isMaskedArray, array)):
        array = np.ma.stack(array)
    if not np.ma.is_masked(array):
        return array
    if array.dtype.kind in "fmM":
        return array.filled(np.array(None, array.dtype))  # NaN or NaT
    return array.astype(float if array.dtype.kind in "iu" else object).filled(np.nan)


def _check_labels(table: Table, y: ArrayLike) -> NDArray[Any]:
    labels: NDArray[Any] = column_or_1d(_without_mask(y), warn=True)
    assert_all_finite(labels, input_name="y")
    check_consistent_length(table, labels)
    check_classification_targets(labels)
    # As Python objects, dates in nanoseconds would turn into integers.
    return labels.astype("datetime64[us]") if labels.dtype.kind == "M" else labels


def _check_numbers(table: Table, y: ArrayLike) -> Floats:
    numbers: Floats = column_or_1d(_without_mask(y), dtype=np.float64, warn=True)
    assert_all_finite(numbers, input_name="y")
    check_consistent_length(table, numbers)
    return numbers


def _name_for_column(taken: list[Hashable], name: object) -> Hashable:
    """A name that no feature has: an array's next position, or else this one if it can be."""
    if taken == list(range(len(taken))):
        return len(taken)
    if not isinstance(name, str) or not name:
        name = "target"
    while name in taken:
        name += "_"
    return name
