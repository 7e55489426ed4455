"""Remembering how `cluster` cut a tree, so that other commands number the groups alike."""

from cobweb.cli import terminal
from cobweb.clustering import Clustering
from cobweb.errors import ModelFileError
from cobweb.tree import ConceptTree

_GROUPS = "cobweb.groups"


def note_groups(tree: ConceptTree, clustering: Clustering, k: int | None) -> None:
    tree.metadata[_GROUPS] = {"k": k or clustering.k, "rows": tree.root.count}


def groups_of(tree: ConceptTree, k: int | None) -> Clustering | None:
    """The k groups or, by default, those that `cluster` made, if it saved this model."""
    match tree.metadata.get(_GROUPS):
        case None:
            return None if k is None else tree.cut(k)
        case {"k": int(saved), "rows": int(rows), **rest}:
            if "format" in rest:
                terminal.notice(
                    "this model was saved in format 1, which holds only the number of groups; "
                    "they are found afresh, so they and their numbers may differ from that run's"
                )
            elif k in (None, saved) and rows != tree.root.count:
                terminal.notice(
                    "the model has learned since cluster ran, so its groups and their numbers "
                    "may differ from that run's"
                )
            return tree.cut(k or saved)
    raise ModelFileError("the saved number of groups is damaged")
