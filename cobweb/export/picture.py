"""The groups and subgroups of a tree, or else its largest concepts, as a Graphviz picture."""

import heapq
import html
import math
import textwrap
from collections.abc import Iterator
from typing import Literal, NamedTuple

import graphviz

from cobweb.clustering import Clustering, Group
from cobweb.clustering.kept import arranged_groups
from cobweb.engine import ROOT
from cobweb.errors import CobwebError
from cobweb.export.arguments import check_depth, check_type
from cobweb.export.captions import caption
from cobweb.export.levels import Levels, box_of, with_groups
from cobweb.support.text import count_text, counted, percent, printable
from cobweb.support.validation import MAX_CONCEPTS, whole
from cobweb.tree import ConceptTree
from cobweb.views.assignment import Assignment
from cobweb.views.description import Describer
from cobweb.views.sharing import ShownConcepts

DEFAULT_DEPTH = 3
DEFAULT_CONCEPTS = 14
DEFAULT_NAMED = 24  # these boxes are lower
MOST_DESCRIBED = 6  # more groups give only their names
LINE_LENGTH = 56
HUES = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442")  # the page's
_TINT = "2e"  # the opacity of a hue behind text
_INK = "#1c2530"
_FAINT = "#566270"
_LINE = "#9aa7b5"
_ACCENT = "#c24e00"
_BOX = {"shape": "box", "style": "rounded,filled", "fillcolor": "#f1f6fb", "color": _LINE}
_PATH_BOX = {"color": _ACCENT, "penwidth": "2.5"}
_PATH_EDGE = {"color": _ACCENT, "penwidth": "2.5"}
_DOWNWARD = {"tailport": "c", "headport": "c"}


def to_dot(
    tree: ConceptTree,
    *,
    clustering: Clustering | None = None,
    max_depth: int | Literal["auto"] | None = "auto",
    max_concepts: int | None = None,
    assignment: Assignment | None = None,
    title: str | None = None,
    rows: bool = False,
) -> str:
    """Draw a tree's groups and subgroups, as Graphviz source.

    With a clustering or an assignment, the tree is drawn as it is. Otherwise a tree that is not
    arranged is arranged in a private copy. Where there are no groups that are concepts, the largest
    concepts are drawn. Whatever is left out is marked "not shown".

    Parameters
    ----------
    tree : ConceptTree
    clustering : Clustering, optional
        The groups to show, which must have come from the tree as it is now.
    max_depth : int, "auto" or None, default="auto"
        The last level to include, where the root's is 0, the groups' 1 and their subgroups' 2.
        None sets no limit. "auto" draws all the groups, and as much more as suits a screen.
    max_concepts : int, optional
        The most boxes to draw. By default, a picture of plain concepts has 14.
    assignment : Assignment, optional
        A row's path to pick out. It is drawn down to its leaf, past both limits, with the
        probability of each concept that it chose among.
    title : str, optional
        The picture's heading.
    rows : bool, default=False
        Whether to show single rows and rare values, for your own use.

    Returns
    -------
    str
        Source in the DOT language, which `graphviz.Source` can show.

    Examples
    --------
    >>> from cobweb import ConceptTree, export
    >>> tree = ConceptTree().fit([{"colour": "red"}, {"colour": "blue"}])
    >>> source = export.to_dot(tree, assignment=tree.classify({"colour": "red"}))
    >>> source.splitlines()[0]
    'digraph {'
    """
    check_type("tree", tree, ConceptTree)
    check_type("clustering", clustering, Clustering, optional=True)
    check_type("assignment", assignment, Assignment, optional=True)
    depth = DEFAULT_DEPTH if max_depth == "auto" else check_depth(max_depth)
    if max_concepts is not None:
        max_concepts = whole("max_concepts", max_concepts, 1, MAX_CONCEPTS)
    dot = _empty_picture(title)
    with tree.model.lock:
        if clustering is None and assignment is None:
            tree, clustering = with_groups(tree)
        elif clustering is None:
            clustering = arranged_groups(tree.model)
        picture = _Picture(tree, clustering, assignment, depth, rows)
        picture.add_to(dot, max_concepts or picture.default_boxes(fits_screen=max_depth == "auto"))
    return str(dot.source)


def draw(source: str, format: str) -> bytes:
    """Run `dot` on some source, for an SVG, PNG or PDF file."""
    try:
        return bytes(graphviz.pipe("dot", format, source.encode(), quiet=True))
    except graphviz.ExecutableNotFound:
        raise CobwebError(
            f"a .{format} picture needs Graphviz's program dot; install it with "
            "`sudo apt install graphviz`, `brew install graphviz` or `winget install graphviz`, "
            "or export to .html, which needs nothing"
        ) from None
    except graphviz.CalledProcessError as error:
        reason = printable(error.stderr.decode(errors="replace").strip(), 300)
        raise CobwebError(f"Graphviz could not draw the picture: {reason}") from None


def _empty_picture(title: str | None) -> graphviz.Digraph:
    font = {"fontname": "Helvetica", "fontsize": "11", "fontcolor": _INK}
    dot = graphviz.Digraph(
        graph_attr=font | {"rankdir": "LR", "nodesep": "0.12", "ranksep": "0.55", "pad": "0.15"},
        node_attr=font | _BOX | {"margin": "0.12,0.06", "height": "0.3"},
        edge_attr=font | {"color": _LINE, "arrowhead": "none", "tailport": "e", "headport": "w"},
    )
    if title:
        dot.attr(label=f"<<b>{_escaped(title)}</b>>", labelloc="t", fontsize="15")
    return dot


class _Box(NamedTuple):
    """A concept or, with a negative id, a family or a group that was merged."""

    id: int
    level: int  # a family has the root's
    rows: float
    concepts: tuple[int, ...]  # that make it up
    parent: "_Box | None"
    name: str = ""  # none for a plain concept
    group: Group | None = None


class _Picture:
    """Chooses the boxes and words them."""

    def __init__(
        self,
        tree: ConceptTree,
        clustering: Clustering | None,
        assignment: Assignment | None,
        depth: int,
        rows: bool,
    ) -> None:
        self._tree = tree
        self._depth = depth
        self._families = clustering.families if clustering else ()
        self._levels = Levels(tree.model, clustering, rows) if clustering else None
        if self._levels is None:
            self._groups: tuple[Group, ...] = ()
            self._concepts = ShownConcepts.without_groups(tree.model, rows)
        else:
            self._groups = self._levels.clustering.groups
            self._concepts = self._levels.concepts
        self._is_named = bool(self._levels and self._levels.named_children(ROOT))
        self._path, self._probabilities = _route(tree, assignment)

    def add_to(self, dot: graphviz.Digraph, max_boxes: int) -> None:
        shown = self._choose(max_boxes)
        tail: list[_Box] = []
        for box in self._in_order(shown[ROOT], shown):
            children = self._children(box)
            hidden = [child for child in children if child.id not in shown]
            # At the picture's edge a box says itself what it hides, which saves a column.
            has_marker = 0 < len(hidden) < len(children) and self._is_within_limits(hidden[0])
            is_in_tail = not self._is_within_limits(box)
            style = self._colours(box) | (_PATH_BOX if self._is_on_path(box) else {})
            dot.node(f"c{box.id}", self._label(box, 0 if has_marker else len(hidden)), **style)
            if box.parent is not None:
                edge_style = _PATH_EDGE if self._is_on_path(box) else {}
                downward = _DOWNWARD if is_in_tail and tail else {}
                dot.edge(f"c{box.parent.id}", f"c{box.id}", **edge_style, **downward)
            if has_marker:
                _add_hidden_marker(dot, self._tree, box, hidden)
            if is_in_tail:
                tail.append(box)
        # A path may run far below the last level, so it goes on down one column.
        if tail:
            with dot.subgraph(graph_attr={"rank": "same"}) as column:
                for box in tail:
                    column.node(f"c{box.id}")

    # Which boxes

    def default_boxes(self, *, fits_screen: bool) -> int:
        if not self._is_named:
            return DEFAULT_CONCEPTS
        if not fits_screen:
            return MAX_CONCEPTS
        return max(DEFAULT_NAMED, 1 + len(self._families) + len(self._groups))

    def _choose(self, max_boxes: int) -> dict[int, _Box]:
        """The path, and then the largest boxes until there are enough. Named ones go by level."""
        shown: dict[int, _Box] = {}
        root = _Box(ROOT, 0, self._tree.root.count, (ROOT,), None)
        heap = [(False, 0, 0.0, ROOT, root)]
        while heap:
            is_off_path, *_, box = heapq.heappop(heap)
            if is_off_path and len(shown) >= max_boxes:
                break
            shown[box.id] = box
            for child in self._children(box):
                is_on_path = self._is_on_path(child)
                if is_on_path or self._is_within_limits(child):
                    level = child.level if self._is_named else 0
                    heapq.heappush(heap, (not is_on_path, level, -child.rows, child.id, child))
        return shown

    def _in_order(self, root: _Box, shown: dict[int, _Box]) -> Iterator[_Box]:
        """Preorder, which `dot` keeps from the top of the picture down."""
        stack = [root]
        while stack:
            box = stack.pop()
            yield box
            stack += [child for child in reversed(self._children(box)) if child.id in shown]

    def _children(self, box: _Box) -> list[_Box]:
        level = box.level + 1
        if groups := self._groups_below(box):
            return [
                _Box(box_of(group), level, group.size, group.concepts, box, group.name, group)
                for group in groups
            ]
        if box.id == ROOT and self._is_named:
            return [self._family(place, box) for place in range(len(self._families))]
        if self._is_named and not self._is_on_path(box):
            return []
        children = self._tree[box.id].children
        return [_Box(child.id, level, child.count, (child.id,), box) for child in children]

    def _groups_below(self, box: _Box) -> list[Group]:
        if self._levels is None or (box.id == ROOT and self._families and self._depth > 0):
            return []
        if box.name and box.group is None:
            family = self._families[-1 - box.id - len(self._groups)]
            return [self._groups[number] for number in sorted(family.numbers)]
        return [self._levels.named[child] for child in self._levels.named_children(box.id)]

    def _family(self, place: int, root: _Box) -> _Box:
        name, numbers = self._families[place]
        groups = [self._groups[number] for number in numbers]
        rows = sum(group.size for group in groups)
        concepts = tuple(concept for group in groups for concept in group.concepts)
        return _Box(-1 - len(self._groups) - place, 0, rows, concepts, root, name)

    def _is_on_path(self, box: _Box) -> bool:
        return any(concept in self._path for concept in box.concepts)

    def _is_within_limits(self, box: _Box) -> bool:
        """Whether a box may be drawn though it is not on the path."""
        is_plain = box.id != ROOT and not box.name
        return box.level <= self._depth and not (self._is_named and is_plain)

    # How they look

    def _group_around(self, box: _Box) -> int | None:
        """The number of the one group that holds all of a box's rows, if there are several."""
        if self._levels is None or len(self._groups) == 1:
            return None
        indexes = map(self._tree.model.hierarchy.index_of, box.concepts)
        membership = self._levels.membership
        numbers = {number for index in indexes for number, _ in membership.groups_in(index)}
        return numbers.pop() if len(numbers) == 1 else None

    def _colours(self, box: _Box) -> dict[str, str]:
        number = self._group_around(box)
        if number is None:
            return {}
        hue = HUES[number % len(HUES)]
        return {"color": hue, "fillcolor": hue + _TINT}

    def _probability(self, box: _Box) -> float | None:
        """Given the nearest concept that is drawn above it. None if the row had no such choice."""
        above = box.parent
        while above is not None and above.id < 0:
            above = above.parent
        if not self._path or above is None or box.id < 0:
            return None
        path = self._tree[box.id].path
        steps = path[path.index(above.id) + 1 :]
        if any(step not in self._probabilities for step in steps):
            return None
        return math.prod(self._probabilities[step] for step in steps)

    def _words(self, box: _Box) -> tuple[str, list[str]]:
        """A box's heading, and the facts that compare it with all rows."""
        if box.group is not None:
            is_described = box.level == 1 and 1 < len(self._groups) <= MOST_DESCRIBED
            facts = box.group._facts[:2] if is_described else []
            return f"{box.group.label}: {box.name}", facts
        if box.name:
            return box.name, []
        if box.parent is None:
            return self._tree.root.describe(), []
        profile = self._concepts.profile(box.id)
        if profile is None:
            return "not described", []
        traits = self._describer(ROOT).traits(profile)[:2] if self._is_within_limits(box) else []
        return caption(self._describer(box.parent.id), profile), [trait.text for trait in traits]

    def _describer(self, concept_id: int) -> Describer:
        profile = self._concepts.profile(concept_id)
        assert profile is not None
        return Describer(profile, shows_rows=self._concepts.filter.shows_rows)

    def _label(self, box: _Box, n_hidden: int) -> str:
        """A box's text, as one of Graphviz's HTML labels."""
        heading, facts = self._words(box)
        size = _size(box.rows, self._tree)
        if box.parent is not None:
            size += f" ({percent(box.rows / self._tree.root.count)})"
        number = self._group_around(box)
        if number is not None and not self._is_named:
            size += f" · in group {number}"
        if n_hidden:
            size += f" · {counted(n_hidden, 'part')} not shown"
        lines = []
        probability = self._probability(box)
        if probability is not None:
            chance = _escaped(percent(probability))
            lines.append(f'<font color="{_ACCENT}">probability {chance}</font>')
        lines += [f"<b>{line}</b>" for line in _wrapped(heading)]
        lines += [line for fact in facts for line in _wrapped(fact)]
        lines += [f'<font color="{_FAINT}">{line}</font>' for line in _wrapped(size)]
        cells = "".join(f'<tr><td align="left">{line}</td></tr>' for line in lines)
        return f'<<table border="0" cellspacing="0" cellpadding="1">{cells}</table>>'


def _route(
    tree: ConceptTree, assignment: Assignment | None
) -> tuple[tuple[int, ...], dict[int, float]]:
    """An assignment's path, and the probability of each concept that it chose among."""
    if assignment is None:
        return (), {}
    if assignment.leaf not in tree or tree[assignment.leaf].path != assignment.path:
        raise CobwebError("the assignment's path is not in this tree now; classify the row again")
    probabilities: dict[int, float] = {}
    for level in assignment.levels:
        probabilities.update(zip(level.categories, level.conditional_probabilities, strict=True))
    return assignment.path, probabilities


def _size(weight: float, tree: ConceptTree) -> str:
    is_survey = tree.model.hierarchy.is_survey
    return f"weight {count_text(weight)}" if is_survey else counted(weight, "row")


def _add_hidden_marker(
    dot: graphviz.Digraph, tree: ConceptTree, parent: _Box, hidden: list[_Box]
) -> None:
    """Add one dashed box that stands for all of a box's hidden children."""
    rows = _size(sum(child.rows for child in hidden), tree)
    label = f"{len(hidden)} more not shown\\n{rows}"
    dot.node(f"more{parent.id}", label, style="rounded,dashed", fontcolor=_FAINT)
    dot.edge(f"c{parent.id}", f"more{parent.id}", style="dashed")


def _wrapped(text: str) -> list[str]:
    lines = textwrap.wrap(text, LINE_LENGTH, break_on_hyphens=False, break_long_words=False)
    return [_escaped(line) for line in lines]


def _escaped(text: str) -> str:
    # Graphviz expands \N and its like even in HTML labels.
    return html.escape(printable(text)).replace("\\", "\\\\")
