"""Remembering how `cluster` cut a tree, so that other commands number the groups alike."""

from cobweb.cli import terminal
from cobweb.clustering import Clustering
from cobweb.errors import ModelFileError
from cobweb.tree import ConceptTree

_GROUPS = "cobweb.groups"


def note_groups(tree: ConceptTree, clustering: Clustering, k: int | None) -> None:
    tree.metadata[_GROUPS] = {"k": k or clustering.k, "chosen": k is None, "rows": tree.root.count}


def groups_of(tree: ConceptTree, k: int | None) -> Clustering | None:
    """The k groups or, by default, those that `cluster` made, if it saved this model."""
    match tree.metadata.get(_GROUPS):
        case None:
            return None if k is None else tree.cut(k)
        case {"k": int(saved), "chosen": bool(was_chosen), "rows": int(rows)}:
            if k not in (None, saved):
                return tree.cut(k)
            if rows != tree.root.count:
                terminal.notice(
                    "the model has learned since cluster ran, so its groups and their numbers "
                    "may differ from that run's"
                )
                return tree.cut(saved)
            # Choosing k is another search than being given it, and may end elsewhere.
            return tree.cut(None if was_chosen else saved)
    raise ModelFileError("the saved number of groups is damaged")
