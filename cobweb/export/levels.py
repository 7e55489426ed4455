"""The one hierarchy that exports show: groups, their subgroups, and then plain concepts."""

from cobweb.clustering import Clustering, Group
from cobweb.clustering.kept import KeptGroups, arranged_groups
from cobweb.engine import ROOT
from cobweb.errors import LimitError
from cobweb.export.membership import Membership
from cobweb.model import Model
from cobweb.persistence.model_file import copy_of
from cobweb.tree import ConceptTree
from cobweb.views.sharing import ShownConcepts


def with_groups(tree: ConceptTree) -> tuple[ConceptTree, Clustering | None]:
    """The tree if it is arranged, or else an arranged copy, and its groups. Hold the lock."""
    own = arranged_groups(tree.model)
    if own is not None or not tree.root.count:
        return tree, own
    kept = tree.model.attached(KeptGroups)
    earlier = kept.clustering
    kept.clustering = None  # or copying would bring the tree's own groups up to date
    try:
        copy = ConceptTree.from_model(copy_of(tree.model))
    finally:
        kept.clustering = earlier
    try:
        return copy, copy.arrange(like=earlier)
    except LimitError:  # a cap may leave no room for a concept for each of the earlier groups
        return copy, copy.cut(like=earlier)


class Levels:
    """A tree as it is drawn, in *boxes*, without the concepts that only pair up the named ones.

    A box's id is that of its concept. A group that was merged is no concept, and has a negative id.

    Attributes
    ----------
    named : dict of int to Group
        By box, in preorder. It is empty if the groups are not concepts, as those of `cut` are not.
    membership : Membership
    clustering : Clustering
        The groups as they may be shown: with `rows`, in full.
    concepts : ShownConcepts
        The same for the concepts.
    """

    def __init__(self, model: Model, clustering: Clustering, rows: bool) -> None:
        self._hierarchy = model.hierarchy
        self.membership = Membership(model, clustering.groups)
        sharing = clustering._filter(rows)
        clustering = clustering._through(sharing)
        self.clustering = clustering
        self.named: dict[int, Group] = {}
        self._parts: dict[int, list[int]] = {}
        groups = [group for group, _ in clustering._with_nodes()]
        are_concepts = all(group.concept is not None or group.subgroups for group in groups)
        given = {}
        if not rows:
            given[ROOT] = groups[0]._overall
            if are_concepts:
                given |= {box_of(group): group._profile for group in groups}
        self.concepts = ShownConcepts(model, sharing, given)
        if not are_concepts:
            return
        self._parts[ROOT] = list(map(box_of, clustering.groups))
        for group in groups:  # a lone group is the root, and its parts replace those above
            self.named[box_of(group)] = group
            self._parts[box_of(group)] = list(map(box_of, group.subgroups))

    def named_children(self, box: int) -> list[int]:
        """The groups or subgroups just below a box, in the order of their numbers."""
        return self._parts.get(box, [])

    def children_in_tree(self, concept_id: int) -> list[int]:
        """The largest first. Ties go by id, because loading a tree changes its indexes."""
        hierarchy = self._hierarchy
        children = hierarchy.children(hierarchy.index_of(concept_id))
        pairs = sorted((-hierarchy.weights(child), int(hierarchy.ids(child))) for child in children)
        return [child_id for _, child_id in pairs]

    def concepts_of(self, box: int) -> tuple[int, ...]:
        """The concepts that make up a box."""
        return (box,) if box >= 0 else self.named[box].concepts

    def path_to(self, concept_id: int) -> list[int]:
        """The ids in the tree itself, from the root down to this concept."""
        hierarchy = self._hierarchy
        index = hierarchy.index_of(concept_id)
        path = [concept_id]
        while index != ROOT:
            index = int(hierarchy.parents(index))
            path.append(int(hierarchy.ids(index)))
        return path[::-1]


def box_of(group: Group) -> int:
    """The id of the box of an arranged tree's group or subgroup."""
    return -1 - group.number if group.concept is None else group.concept
