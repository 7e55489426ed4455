"""scikit-learn estimators, which take text, numbers, dates and missing values as they are.

X may be a pandas, polars or pyarrow frame, an Arrow stream, a 2-D array, a sparse matrix or a list
of dicts. It needs no encoding or scaling.
"""

from cobweb.support.validation import importing

with importing("sklearn"):
    from cobweb.sklearn.clustering import CobwebClustering
    from cobweb.sklearn.imputer import CobwebImputer
    from cobweb.sklearn.supervised import CobwebClassifier, CobwebRegressor

__all__ = ["CobwebClassifier", "CobwebClustering", "CobwebImputer", "CobwebRegressor"]

# Pickles and their migrations name a class by its module, so that must not move with its file.
for _estimator in (CobwebClassifier, CobwebClustering, CobwebImputer, CobwebRegressor):
    _estimator.__module__ = __name__
