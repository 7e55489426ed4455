"""The estimators that predict y: a label, or a number."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import assert_all_finite, check_consistent_length
from sklearn.utils.multiclass import check_classification_targets, unique_labels
from sklearn.utils.validation import column_or_1d

from cobweb.engine import Floats
from cobweb.errors import unknown_column
from cobweb.sklearn.arrays import without_mask
from cobweb.sklearn.base import TreeEstimator, name_for_column, on_n_jobs
from cobweb.tables.extend import with_column
from cobweb.tables.frames import (
    Table,
)
from cobweb.values import plain


class _Supervised(TreeEstimator):
    """An estimator whose tree has y as its target."""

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
        name = name_for_column(self._columns, getattr(y, "name", None))
        if name in options.named():  # the option would be applied to y
            raise unknown_column(name, self._columns, "the table")
        options = options.with_target(name, kind)
        self.tree_ = self._new_tree(options, with_column(table, name, targets), sample_weight)
        self.target_ = name
        return targets


class CobwebClassifier(ClassifierMixin, _Supervised):  # type: ignore[misc]
    """Predict a label from the rows that are nearest in the columns that matter to it.

    Parameters
    ----------
    random_state : int, RandomState or None, default=0
        The tree's `seed`.
    n_jobs : int, optional
        The most threads to use. By default, or with -1, there is one for each core that is allowed.
    objective, acuity, weights, max_concepts, window, row_weight, effort
        How the tree learns, as in `cobweb.ConceptTree`.
    text, meaning, sentence_model, vector
        How texts and vectors are read, as in `cobweb.ConceptTree`.
    ordinal, nominal, numeric, date, clock, sets, plain, carry, ignore, keep
        How other columns are read and used, likewise. An array's columns are named by position.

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

    @on_n_jobs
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

    @on_n_jobs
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

    @on_n_jobs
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


class CobwebRegressor(RegressorMixin, _Supervised):  # type: ignore[misc]
    """Predict a number from the rows that are nearest in the columns that matter to it.

    Parameters
    ----------
    random_state : int, RandomState or None, default=0
        The tree's `seed`.
    n_jobs : int, optional
        The most threads to use. By default, or with -1, there is one for each core that is allowed.
    objective, acuity, weights, max_concepts, window, row_weight, effort
        How the tree learns, as in `cobweb.ConceptTree`.
    text, meaning, sentence_model, vector
        How texts and vectors are read, as in `cobweb.ConceptTree`.
    ordinal, nominal, numeric, date, clock, sets, plain, carry, ignore, keep
        How other columns are read and used, likewise. An array's columns are named by position.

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

    @on_n_jobs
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

    @on_n_jobs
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

    @on_n_jobs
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

    @on_n_jobs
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


def _check_labels(table: Table, y: ArrayLike) -> NDArray[Any]:
    labels: NDArray[Any] = column_or_1d(without_mask(y), warn=True)
    assert_all_finite(labels, input_name="y")
    check_consistent_length(table, labels)
    check_classification_targets(labels)
    # As Python objects, dates in nanoseconds would turn into integers.
    return labels.astype("datetime64[us]") if labels.dtype.kind == "M" else labels


def _check_numbers(table: Table, y: ArrayLike) -> Floats:
    numbers: Floats = column_or_1d(without_mask(y), dtype=np.float64, warn=True)
    assert_all_finite(numbers, input_name="y")
    check_consistent_length(table, numbers)
    return numbers
