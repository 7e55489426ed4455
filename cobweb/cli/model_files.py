"""Loading and saving a model file, which holds a tree, its groups, or both."""

from contextlib import suppress
from typing import Any

from cobweb.cli import terminal
from cobweb.cli.guards import writing
from cobweb.cli.options import TreeOptions
from cobweb.clustering import Clustering
from cobweb.clustering.arrange import arrange
from cobweb.clustering.cut import Request, cut
from cobweb.clustering.kept import keep_groups, kept_groups
from cobweb.clustering.outline import news
from cobweb.errors import CobwebError, LimitError, OnlyGroupsError
from cobweb.migrations import format_1
from cobweb.model import Model
from cobweb.schema.options import DECLARATIONS, Options
from cobweb.support.options import flag_of
from cobweb.tree import ConceptTree


def new_or_saved_tree(path: str | None, options: TreeOptions) -> ConceptTree:
    """The tree that is saved at `path` or, with none, an empty one."""
    return ConceptTree(**options) if path is None else load_tree(path, options)


def load_tree(path: str, options: TreeOptions) -> ConceptTree:
    """A saved tree. Its options are fixed, so any that are given must repeat them."""
    tree = ConceptTree.load(path)
    checked = Options(**options)
    for option in options:
        declaration = DECLARATIONS[option]
        if not declaration.is_per_file and not _agrees(tree, option, getattr(checked, option)):
            flag = flag_of(option, declaration)
            raise CobwebError(
                f"{flag} differs from how {path} was made; drop it, or start another model"
            )
    return tree


def _agrees(tree: ConceptTree, option: str, wanted: Any) -> bool:
    """Whether the tree already does what this value of an option asks for."""
    if option == "keep":
        return all(tree.columns.get(name) != "ignored" for name in wanted)
    if option == "carry":
        return all(tree.options.weight_of(name) == 0 for name in wanted)
    held = getattr(tree.options, option)
    if isinstance(wanted, dict):
        return bool(wanted.items() <= held.items())
    return bool(wanted == held)


def save_tree(tree: ConceptTree, path: str) -> None:
    with writing(path):
        tree.save(path)


def arrange_or_cut(tree: ConceptTree, request: Request) -> Clustering:
    """Find groups and keep them with the tree. They are its concepts, if its cap leaves room."""
    with tree.model.editing():
        model = tree._model_to_save()
        with suppress(LimitError):  # if the cause is not the cap, cutting raises it again
            return arrange(model, request)
        clustering = cut(model, request)
        keep_groups(model, clustering)
    if request.like is None or request.like.groups[0].concept is not None:  # or it is no news
        terminal.notice(
            "the cap on concepts leaves no room to give each group its own, "
            "so a row's path may not lead through its group"
        )
    return clustering


def rearrange(tree: ConceptTree) -> None:
    """Bring any groups up to date with the rows. They keep their numbers and names."""
    earlier = kept_groups(tree.model)
    if earlier is not None:
        for sentence in news(arrange_or_cut(tree, Request.updating(earlier)).groups):
            terminal.notice(sentence)


def groups_of(tree: ConceptTree, k: int | None) -> Clustering | None:
    """The saved groups or, for another k, new ones. Those rearrange the tree, but not its file."""
    saved = kept_groups(tree.model)
    if saved is not None and k in (None, saved.k):
        return saved
    if k is not None:
        return arrange_or_cut(tree, Request(k))
    count = format_1.group_count(tree.metadata)
    if count is None:
        return None
    terminal.notice(
        "this model was saved in format 1, which holds only the number of groups; "
        "they are found afresh, so they and their numbers may differ from that run's"
    )
    return tree.cut(count)


def load_groups(path: str, k: int | None = None) -> tuple[ConceptTree | None, Clustering | None]:
    """The tree and the groups. A file has at least one of them."""
    with suppress(OnlyGroupsError):
        tree = ConceptTree.load(path)
        return tree, groups_of(tree, k)
    clustering = Clustering.load(path)
    if k not in (None, clustering.k):
        raise CobwebError(f"{path} holds only its {clustering.k} groups, so it cannot give {k}")
    return None, clustering


def require_groups(clustering: Clustering | None, path: str) -> Clustering:
    if clustering is None:
        raise CobwebError(f"{path} holds no groups; make it with cobweb cluster --model")
    return clustering


def model_for_reading(tree: ConceptTree | None, clustering: Clustering | None) -> Model:
    """The tree's model or, if there are only groups, an empty one that reads files as they do."""
    if tree is not None:
        return tree.model
    assert clustering is not None
    return Model(clustering._predictor.schema)
