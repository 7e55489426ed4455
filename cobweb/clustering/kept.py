"""The groups that are saved with a model, and follow it as it learns."""

from collections.abc import Hashable
from dataclasses import dataclass

from cobweb.clustering.cut import Request, cut
from cobweb.clustering.result import Clustering
from cobweb.model import Model


@dataclass
class KeptGroups:
    """Attached to a model."""

    clustering: Clustering | None = None
    revision: Hashable = None  # the model's, when they were cut


def keep_groups(model: Model, clustering: Clustering | None) -> None:
    kept = model.attached(KeptGroups)
    kept.clustering = clustering
    kept.revision = model.revision


def kept_groups(model: Model) -> Clustering | None:
    """As they were last cut."""
    return model.attached(KeptGroups).clustering


def arranged_groups(model: Model) -> Clustering | None:
    """The groups that are the tree's own concepts, if it was arranged and has not changed since."""
    kept = model.attached(KeptGroups)
    if kept.clustering is None or kept.clustering.groups[0].concept is None:
        return None
    return kept.clustering if kept.revision == model.revision else None


def current_groups(model: Model) -> Clustering | None:
    """Brought up to date with whatever the model has learned or lost."""
    kept = model.attached(KeptGroups)
    if (earlier := kept.clustering) is not None and kept.revision != model.revision:
        keep_groups(model, cut(model, Request.updating(earlier)) if model.hierarchy.rows else None)
    return kept.clustering
