"""Groups and subgroups. `cut.py` finds them; `arrange.py` makes them concepts."""

from cobweb.clustering.group import Group
from cobweb.clustering.result import Clustering

__all__ = ["Clustering", "Group"]
