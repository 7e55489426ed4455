"""The estimator that divides rows into groups."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin

from cobweb.clustering import Clustering, Group
from cobweb.clustering.cut import Request, cut
from cobweb.engine import Floats, Ints
from cobweb.schema.distributions import Uneven
from cobweb.sklearn.arrays import floats_if_possible
from cobweb.sklearn.base import TreeEstimator, on_n_jobs
from cobweb.tables.frames import (
    Table,
)
from cobweb.tree import ConceptTree
from cobweb.values import Value, is_number


@dataclass(repr=False, eq=False)
class CobwebClustering(
    ClassNamePrefixFeaturesOutMixin,  # type: ignore[misc]
    TransformerMixin,  # type: ignore[misc]
    ClusterMixin,  # type: ignore[misc]
    TreeEstimator,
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
    text, meaning, sentence_model, vector
        How texts and vectors are read, as in `cobweb.ConceptTree`.
    ordinal, nominal, numeric, date, clock, sets, plain, carry, ignore, keep
        How other columns are read and used, likewise. An array's columns are named by position.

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

    @on_n_jobs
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

    @on_n_jobs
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

    @on_n_jobs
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

    @on_n_jobs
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
        return floats_if_possible(cells)

    def _cut(self, tree: ConceptTree, table: Table, like: Clustering | None) -> Self:
        with tree.model.lock:
            self.clustering_ = cut(tree.model, Request(self.n_clusters, like))
        self.tree_ = tree
        self.n_clusters_ = self.clustering_.k
        self.labels_ = self.clustering_.predict(table)
        return self


def _centre(group: Group, name: Hashable) -> Value:
    """A group's centre in one column. For numbers it is the mean, as in k-means, even if skewed."""
    centre = group.centre.get(name, np.nan)
    is_missing = isinstance(centre, float) and math.isnan(centre)
    if is_number(centre) and not is_missing:
        distribution = group.distribution(name)
        if isinstance(distribution, Uneven):
            return distribution.mean
    return centre
