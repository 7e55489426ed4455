"""What the estimators share: their parameters, and how X and the weights reach a tree."""

import functools
from collections.abc import Callable, Hashable
from dataclasses import make_dataclass, replace
from numbers import Integral
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import (
    BaseEstimator,
)
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from cobweb.engine.parallel import limited_to
from cobweb.errors import CobwebError
from cobweb.learning import ingest
from cobweb.learning.row_weights import start_weighing
from cobweb.schema.options import DEFAULTS, Options
from cobweb.sklearn.arrays import is_rows, without_mask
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


def on_n_jobs(method: _Method) -> _Method:
    """Make an estimator's method keep to its `n_jobs`."""

    @functools.wraps(method)
    def limited(self: "TreeEstimator", *args: Any, **kwargs: Any) -> Any:
        n_jobs = -1 if self.n_jobs is None else self.n_jobs
        if not isinstance(n_jobs, Integral) or n_jobs == 0:
            raise CobwebError(f"n_jobs must be a whole number other than 0, not {n_jobs!r}")
        with limited_to(int(n_jobs)):
            return method(self, *args, **kwargs)

    return cast(_Method, limited)


class TreeEstimator(_Parameters, VersionedAttributes, BaseEstimator):  # type: ignore[misc]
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
            name = name_for_column(names_in(table), "sample_weight")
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

    def _learn_more(self, table: Table, sample_weight: ArrayLike | None) -> None:
        """Rows that come with no weights, before or after some that have them, weigh 1."""
        model = self.tree_.model
        name = model.schema.options.row_weight
        if sample_weight is None and name != self.row_weight:
            sample_weight = np.ones(len(table))
        if sample_weight is not None and name is None:
            name = name_for_column(names_in(table), "sample_weight")
        if sample_weight is not None:
            table = self._with_weights(table, name, sample_weight)
        with model.lock:
            if name != model.schema.options.row_weight:
                start_weighing(model, name)
            ingest.learn_batch(model, table)

    def _validated(self, X: Table, reset: bool) -> Table:
        if is_arrow_stream(X):
            X = in_memory(X)
        if is_rows(X):
            return list(X)
        if library_of(X) == "scipy":
            X = validate_data(self, X, reset=reset, accept_sparse="csr", ensure_all_finite=False)
            return in_memory(X)
        if library_of(X) not in (None, "numpy"):
            return validate_data(self, X, reset=reset, skip_check_array=True)
        X = without_mask(X)
        if isinstance(X, list | tuple) and np.asarray(X).dtype.kind == "U":
            X = np.array(X, object)  # or numbers and missing values would become text too
        return validate_data(self, X, reset=reset, dtype=None, ensure_all_finite=False)


def name_for_column(taken: list[Hashable], name: object) -> Hashable:
    """A name that no feature has: an array's next position, or else this one if it can be."""
    if taken == list(range(len(taken))):
        return len(taken)
    if not isinstance(name, str) or not name:
        name = "target"
    while name in taken:
        name += "_"
    return name
