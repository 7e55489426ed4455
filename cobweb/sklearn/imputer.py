"""The estimator that fills in missing values."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags

from cobweb.prediction.filling import impute
from cobweb.sklearn.arrays import floats_if_possible, is_rows
from cobweb.sklearn.base import TreeEstimator, on_n_jobs
from cobweb.tables.frames import (
    Table,
    library_of,
)


class CobwebImputer(OneToOneFeatureMixin, TransformerMixin, TreeEstimator):  # type: ignore[misc]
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
    text, meaning, sentence_model, vector
        How texts and vectors are read, as in `cobweb.ConceptTree`.
    ordinal, nominal, numeric, date, clock, sets, plain, carry, ignore, keep
        How other columns are read and used, likewise. An array's columns are named by position.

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

    @on_n_jobs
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

    @on_n_jobs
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

    @on_n_jobs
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
        if library_of(filled) or is_rows(X):
            return filled
        cells = np.array([[row[name] for name in self._columns] for row in filled], object)
        return floats_if_possible(cells)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
