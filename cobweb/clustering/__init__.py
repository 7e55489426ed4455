"""Cutting a tree into a few flat groups, described in words."""

from .cutting import cut
from .result import Clustering, Group

__all__ = ["Clustering", "Group", "cut"]
