"""The top of a tree as a Graphviz picture."""

import heapq
import html
import textwrap
from collections.abc import Collection

import graphviz

from cobweb.errors import CobwebError
from cobweb.export.arguments import check_depth, check_type
from cobweb.export.captions import caption
from cobweb.support.text import counted, percent, printable
from cobweb.support.validation import MAX_CONCEPTS, whole
from cobweb.tree import ConceptTree
from cobweb.views.assignment import Assignment
from cobweb.views.concept import Concept
from cobweb.views.description import Describer

DEFAULT_DEPTH = 3
DEFAULT_CONCEPTS = 14
LINE_LENGTH = 56
_INK = "#1c2530"
_FAINT = "#566270"
_LINE = "#9aa7b5"
_ACCENT = "#c24e00"
_BOX = {"shape": "box", "style": "rounded,filled", "fillcolor": "#f1f6fb", "color": _LINE}
_PATH_BOX = {"fillcolor": "#fff1e3", "color": _ACCENT, "penwidth": "2"}
_PATH_EDGE = {"color": _ACCENT, "penwidth": "2.5"}
_DOWNWARD = {"tailport": "c", "headport": "c"}


def to_dot(
    tree: ConceptTree,
    *,
    max_depth: int | None = DEFAULT_DEPTH,
    max_concepts: int = DEFAULT_CONCEPTS,
    assignment: Assignment | None = None,
    title: str | None = None,
) -> str:
    """Draw the largest concepts of a tree, as Graphviz source.

    A box's heading says how it differs from its parent, and the lines below compare it with all
    rows. Whatever is left out is marked "not shown".

    Parameters
    ----------
    tree : ConceptTree
    max_depth : int or None, default=3
        The last level to include, where the root's is 0. None sets no limit.
    max_concepts : int, default=14
        The most concepts to draw.
    assignment : Assignment, optional
        A row's path to pick out. It is drawn down to its leaf, past both limits, with the
        probability of each concept that it chose among.
    title : str, optional
        The picture's heading.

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
    check_type("assignment", assignment, Assignment, optional=True)
    depth = check_depth(max_depth)
    max_concepts = whole("max_concepts", max_concepts, 1, MAX_CONCEPTS)
    dot = _empty_picture(title)
    with tree.model.lock:
        path, probabilities = _route(tree, assignment)
        shown = _concepts_to_show(tree, depth, max_concepts, path)
        needs_marker = {}
        for concept, level in shown.items():
            hidden = [child for child in concept.children if child not in shown]
            # At the picture's edge a box says itself what it hides, which saves a column.
            if hidden and level < depth and len(hidden) < len(concept.children):
                needs_marker[concept] = hidden
                hidden = []
            probability = probabilities.get(concept.id)
            label = _label(concept, tree.root.count, len(hidden), probability, brief=level > depth)
            _add_box(dot, concept, label, on_path=concept.id in path, downward=level > depth + 1)
        for concept, hidden in needs_marker.items():
            _add_hidden_marker(dot, concept, hidden)
        # A path may run far below the last level, so it goes on down one column.
        if tail := path[depth + 1 :]:
            with dot.subgraph(graph_attr={"rank": "same"}) as column:
                for concept_id in tail:
                    column.node(f"c{concept_id}")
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


def _concepts_to_show(
    tree: ConceptTree, depth: int, max_concepts: int, path: Collection[int]
) -> dict[Concept, int]:
    """The path, and then the largest concepts until there are enough, each with its level."""
    shown: dict[Concept, int] = {}
    heap = [(False, 0, tree.root.id, 0)]  # those on the path come first, and then the largest
    while heap:
        off_path, _, concept_id, level = heapq.heappop(heap)
        if off_path and len(shown) >= max_concepts:
            break
        concept = tree[concept_id]
        shown[concept] = level
        for child in concept.children:
            if level < depth or child.id in path:
                heapq.heappush(heap, (child.id not in path, -child.count, child.id, level + 1))
    return shown


def _label(
    concept: Concept, all_rows: int, n_hidden: int, probability: float | None, brief: bool
) -> str:
    """A box's text, as one of Graphviz's HTML labels."""
    size = counted(concept.count, "row")
    facts = []
    if concept.parent is None:
        name = concept.describe()
    else:
        name = caption(Describer(concept.parent._profile()), concept._profile())
        size += f" ({percent(concept.count / all_rows)})"
        if not brief:
            facts = [trait.text for trait in concept.features[:2]]
    if n_hidden:
        size += f" · {counted(n_hidden, 'part')} not shown"
    lines = []
    if probability is not None:
        lines.append(f'<font color="{_ACCENT}">probability {_escaped(percent(probability))}</font>')
    lines += [f"<b>{line}</b>" for line in _wrapped(name)]
    lines += [line for fact in facts for line in _wrapped(fact)]
    lines += [f'<font color="{_FAINT}">{line}</font>' for line in _wrapped(size)]
    cells = "".join(f'<tr><td align="left">{line}</td></tr>' for line in lines)
    return f'<<table border="0" cellspacing="0" cellpadding="1">{cells}</table>>'


def _add_box(
    dot: graphviz.Digraph, concept: Concept, label: str, on_path: bool, downward: bool
) -> None:
    """Add a concept, and the edge from its parent."""
    box_style = _PATH_BOX if on_path else {}
    dot.node(f"c{concept.id}", label, **box_style)
    if concept.parent is None:
        return
    edge_style: dict[str, str] = {}
    if on_path:
        edge_style |= _PATH_EDGE
    if downward:
        edge_style |= _DOWNWARD
    dot.edge(f"c{concept.parent.id}", f"c{concept.id}", **edge_style)


def _add_hidden_marker(dot: graphviz.Digraph, parent: Concept, hidden: list[Concept]) -> None:
    """Add one dashed box that stands for all of a concept's hidden children."""
    rows = counted(sum(child.count for child in hidden), "row")
    label = f"{len(hidden)} more not shown\\n{rows}"
    dot.node(f"more{parent.id}", label, style="rounded,dashed", fontcolor=_FAINT)
    dot.edge(f"c{parent.id}", f"more{parent.id}", style="dashed")


def _wrapped(text: str) -> list[str]:
    lines = textwrap.wrap(text, LINE_LENGTH, break_on_hyphens=False, break_long_words=False)
    return [_escaped(line) for line in lines]


def _escaped(text: str) -> str:
    # Graphviz expands \N and its like even in HTML labels.
    return html.escape(printable(text)).replace("\\", "\\\\")
