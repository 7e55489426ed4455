"""The top of a tree as a Graphviz picture."""

import heapq
import html
import textwrap
from collections.abc import Collection

import graphviz

from cobweb.errors import CobwebError
from cobweb.export.arguments import deepest, require
from cobweb.export.labels import contrast
from cobweb.support.text import counted, percent, printable
from cobweb.support.validation import MAX_CONCEPTS, whole
from cobweb.tree import ConceptTree
from cobweb.views.assignment import Assignment
from cobweb.views.concept import Concept
from cobweb.views.description import Describer

DEPTH = 3
CONCEPTS = 14
LINE_LENGTH = 56
_INK = "#1c2530"
_FAINT = "#566270"
_LINE = "#9aa7b5"
_ACCENT = "#c24e00"
_BOX = {"shape": "box", "style": "rounded,filled", "fillcolor": "#f1f6fb", "color": _LINE}
_LIT_BOX = {"fillcolor": "#fff1e3", "color": _ACCENT, "penwidth": "2"}
_LIT_EDGE = {"color": _ACCENT, "penwidth": "2.5"}
_DOWNWARD = {"tailport": "c", "headport": "c"}


def to_dot(
    tree: ConceptTree,
    *,
    max_depth: int | None = DEPTH,
    max_concepts: int = CONCEPTS,
    assignment: Assignment | None = None,
    title: str | None = None,
) -> str:
    """DOT source for the largest concepts, and for the whole of an assignment's path."""
    require("tree", tree, ConceptTree)
    require("assignment", assignment, Assignment, optional=True)
    depth = deepest(max_depth)
    most = whole("max_concepts", max_concepts, 1, MAX_CONCEPTS)
    font = {"fontname": "Helvetica", "fontsize": "11", "fontcolor": _INK}
    dot = graphviz.Digraph(
        graph_attr=font | {"rankdir": "LR", "nodesep": "0.12", "ranksep": "0.55", "pad": "0.15"},
        node_attr=font | _BOX | {"margin": "0.12,0.06", "height": "0.3"},
        edge_attr=font | {"color": _LINE, "arrowhead": "none", "tailport": "e", "headport": "w"},
    )
    if title:
        dot.attr(label=f"<<b>{_text(title)}</b>>", labelloc="t", fontsize="15")
    with tree.model.lock:
        path, chances = _route(tree, assignment)
        shown = _largest(tree, depth, most, path)
        left_out = {}
        for concept, level in shown.items():
            lit = concept.id in path
            hidden = [c for c in concept.children if c not in shown]
            # At the picture's edge a box says itself what it hides, which saves a column.
            if hidden and level < depth and len(hidden) < len(concept.children):
                left_out[concept] = hidden
                hidden = []
            chance = chances.get(concept.id)
            label = _label(concept, tree.root.count, len(hidden), chance, brief=level > depth)
            dot.node(f"c{concept.id}", label, **(_LIT_BOX if lit else {}))
            if concept.parent is not None:
                style = (_LIT_EDGE if lit else {}) | (_DOWNWARD if level > depth + 1 else {})
                dot.edge(f"c{concept.parent.id}", f"c{concept.id}", **style)
        for concept, hidden in left_out.items():
            _mark_left_out(dot, concept, hidden)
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


def _route(
    tree: ConceptTree, assignment: Assignment | None
) -> tuple[tuple[int, ...], dict[int, float]]:
    """An assignment's path, and the probability of each concept that it chose among."""
    if assignment is None:
        return (), {}
    if assignment.leaf not in tree or tree[assignment.leaf].path != assignment.path:
        raise CobwebError("the assignment's path is not in this tree now; classify the row again")
    return assignment.path, {
        child: chance
        for level in assignment.levels
        for child, chance in zip(level.categories, level.conditional_probabilities, strict=True)
    }


def _largest(tree: ConceptTree, depth: int, most: int, path: Collection[int]) -> dict[Concept, int]:
    """The path, and then the largest concepts until there are `most`, each with its level."""
    shown: dict[Concept, int] = {}
    waiting = [(False, 0, tree.root.id, 0)]
    while waiting:
        off_path, _, concept_id, level = heapq.heappop(waiting)
        if off_path and len(shown) >= most:
            break
        shown[tree[concept_id]] = level
        for child in tree[concept_id].children:
            if level < depth or child.id in path:
                heapq.heappush(waiting, (child.id not in path, -child.count, child.id, level + 1))
    return shown


def _label(concept: Concept, all_rows: int, folded: int, chance: float | None, brief: bool) -> str:
    size = counted(concept.count, "row")
    facts = []
    if concept.parent is None:
        name = concept.describe()
    else:
        name = contrast(Describer(concept.parent._profile()), concept._profile())
        size += f" ({percent(concept.count / all_rows)})"
        facts = [] if brief else [feature.text for feature in concept.features[:2]]
    if folded:
        size += f" · {counted(folded, 'part')} not shown"
    lines = [
        *(f"<b>{line}</b>" for line in _wrapped(name)),
        *(line for fact in facts for line in _wrapped(fact)),
        *(f'<font color="{_FAINT}">{line}</font>' for line in _wrapped(size)),
    ]
    if chance is not None:
        lines.insert(0, f'<font color="{_ACCENT}">probability {_text(percent(chance))}</font>')
    cells = "".join(f'<tr><td align="left">{line}</td></tr>' for line in lines)
    return f'<<table border="0" cellspacing="0" cellpadding="1">{cells}</table>>'


def _mark_left_out(dot: graphviz.Digraph, parent: Concept, hidden: list[Concept]) -> None:
    rows = counted(sum(child.count for child in hidden), "row")
    label = f"{len(hidden)} more not shown\\n{rows}"
    dot.node(f"more{parent.id}", label, style="rounded,dashed", fontcolor=_FAINT)
    dot.edge(f"c{parent.id}", f"more{parent.id}", style="dashed")


def _wrapped(text: str) -> list[str]:
    return [
        _text(line)
        for line in textwrap.wrap(text, LINE_LENGTH, break_on_hyphens=False, break_long_words=False)
    ]


def _text(text: str) -> str:
    # Graphviz expands \N and its like even in HTML labels.
    return html.escape(printable(text)).replace("\\", "\\\\")
