"""Loading and saving a tree."""

from contextlib import suppress

from cobweb.cli import terminal
from cobweb.cli.guards import writing
from cobweb.cli.options import TreeOptions
from cobweb.clustering import Clustering
from cobweb.clustering.kept import kept_groups
from cobweb.errors import CobwebError, ModelFileError, OnlyGroupsError
from cobweb.model import Model
from cobweb.schema.options import DECLARATIONS, Options
from cobweb.support.options import flag_of
from cobweb.tree import ConceptTree


def load_tree(path: str, given: TreeOptions) -> ConceptTree:
    """A saved tree. Its options are fixed, so any that are given must repeat them."""
    tree = ConceptTree.load(path)
    asked = Options(**given)
    for option in given:
        wanted = getattr(asked, option)
        held = getattr(tree.options, option)
        if DECLARATIONS[option].is_per_file:
            continue
        if option == "keep":
            fits = all(tree.columns.get(name) != "ignored" for name in wanted)
        elif option == "carry":
            fits = all(tree.options.weight_of(name) == 0 for name in wanted)
        else:
            fits = wanted.items() <= held.items() if isinstance(wanted, dict) else wanted == held
        if not fits:
            flag = flag_of(option, DECLARATIONS[option])
            raise CobwebError(
                f"{flag} differs from how {path} was made; drop it, or start another model"
            )
    return tree


def save_tree(tree: ConceptTree, path: str) -> None:
    with writing(path):
        tree.save(path)


# The groups that a model file holds, with its tree or by themselves.

_OLD_GROUPS = "cobweb.groups"  # in the metadata of format 1


def groups_of(tree: ConceptTree, k: int | None) -> Clustering | None:
    """The k groups or, by default, those that `cluster` made, if it saved this model."""
    saved = kept_groups(tree.model)
    if saved is not None:
        return saved if k in (None, saved.k) else tree.cut(k)
    match tree.metadata.get(_OLD_GROUPS):
        case None:
            return None if k is None else tree.cut(k)
        case {"k": int(count)}:
            terminal.notice(
                "this model was saved in format 1, which holds only the number of groups; "
                "they are found afresh, so they and their numbers may differ from that run's"
            )
            return tree.cut(k or count)
    raise ModelFileError("the saved number of groups is damaged")


def load_groups(path: str, k: int | None = None) -> tuple[ConceptTree | None, Clustering | None]:
    """The tree and the groups. A file has at least one of them."""
    with suppress(OnlyGroupsError):
        return (tree := ConceptTree.load(path)), groups_of(tree, k)
    clustering = Clustering.load(path)
    if k not in (None, clustering.k):
        raise CobwebError(f"{path} holds only its {clustering.k} groups, so it cannot give {k}")
    return None, clustering


def require_groups(clustering: Clustering | None, path: str) -> Clustering:
    if clustering is None:
        raise CobwebError(f"{path} holds no groups; make it with cobweb cluster --model")
    return clustering


def tree_for_reading(tree: ConceptTree | None, clustering: Clustering | None) -> ConceptTree:
    """A tree that reads files as the groups' did, though it may have no rows."""
    if tree is None and clustering is not None:
        return ConceptTree.from_model(Model(clustering._predictor.schema))
    assert tree is not None
    return tree
