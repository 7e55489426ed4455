"""Predicting a column by a local Gaussian process: kriging over a row's nearest leaves.

docs/prediction.md has the method. `api.py`, `filling.py`, `anomalies.py` and `similar.py` answer
the tree's calls. They use `estimators.py`, which turns a `Neighbourhood` into cells, with the
parameters that `hyperparameters.py` fits and `cache.py` keeps. `formulas.py` and `skips.py` find
what always holds in the rows of `sample.py`: sums and products, and blanks that are answers.
"""
