"""Predicting a column by kriging over a row's nearest leaves, and by boosted trees.

docs/algorithm.md has the method. `api.py`, `filling.py`, `anomalies.py` and `similar.py` answer
the tree's calls. They use `estimators.py`, which turns a `Neighbourhood` into cells, with the
parameters that `hyperparameters.py` fits and `cache.py` keeps. They blend in the boosted trees of
`ensemble.py`, which read rows through `binning.py`, and go beyond the learned ranges by
`extrapolation.py`. `importance.py` measures what each column is worth. `formulas.py` and `skips.py`
find what always holds in the rows of `sample.py`: sums and products, and blanks that are answers.
"""
