"""river models, which take text, numbers, dates and missing values with no scaling or encoding."""

from cobweb.support.validation import importing

with importing("river"):
    from cobweb.river.clusterer import CobwebClusterer
    from cobweb.river.stream import BAG, WEIGHT
    from cobweb.river.supervised import TARGET, CobwebClassifier, CobwebRegressor

__all__ = ["BAG", "TARGET", "WEIGHT", "CobwebClassifier", "CobwebClusterer", "CobwebRegressor"]

# Pickles and their migrations name a class by its module, so that must not move with its file.
for _model in (CobwebClassifier, CobwebClusterer, CobwebRegressor):
    _model.__module__ = __name__
