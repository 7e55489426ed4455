"""Cutting a tree into a few flat groups, described in words."""

from cobweb.clustering.cut import cut
from cobweb.clustering.group import Group
from cobweb.clustering.result import Clustering

__all__ = ["Clustering", "Group", "cut"]
