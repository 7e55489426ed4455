"""`cobweb show`: print saved groups or, for a tree that is not arranged, its top concepts."""

from cobweb.cli import terminal
from cobweb.cli.outline import Outline
from cobweb.clustering import Clustering
from cobweb.clustering.kept import arranged_groups
from cobweb.clustering.outline import total_size
from cobweb.errors import OnlyGroupsError
from cobweb.support.text import counted, percent
from cobweb.tree import ConceptTree
from cobweb.views.description import Describer
from cobweb.views.sharing import ShownConcepts


def run(model_path: str, depth: int, rows: bool) -> None:
    try:
        tree = ConceptTree.load(model_path)
    except OnlyGroupsError:
        groups = Clustering.load(model_path)
        _print_heading(model_path, total_size(groups.groups), counted(groups.k, "group"))
        _print_groups(groups, depth, rows)
        return
    _print_heading(model_path, tree.root._size_text, counted(len(tree.graph), "concept"))
    clustering = arranged_groups(tree.model)
    if clustering is None or depth == 0:
        _print_concepts(tree, depth, rows)
    else:
        _print_groups(clustering, depth, rows)


def _print_heading(model_path: str, size: str, parts: str) -> None:
    terminal.say(f"{model_path}: {size} in {parts}", bold=True, one_line=True)


def _print_groups(clustering: Clustering, depth: int, rows: bool) -> None:
    if depth == 0:
        return
    terminal.say()
    sizes = {group.label: group.size for group, _ in clustering._with_nodes()}
    Outline(clustering._shown(rows), depth, sizes).print()


def _print_concepts(tree: ConceptTree, depth: int, rows: bool) -> None:
    total = tree.root.count
    shown = ShownConcepts.without_groups(tree.model, rows)
    overall = shown.profile(tree.root.id)
    assert overall is not None
    describer = Describer(overall, shows_rows=rows)
    hides_some = False
    goes_deeper = False
    stack = [(tree.root, 0, "", True)]
    while stack:
        concept, level, indent, is_last = stack.pop()
        profile = shown.profile(concept.id)
        if level > 0:
            size = f"{concept._size_text} ({percent(concept.count / total)})"
            branch = "└─ " if is_last else "├─ "
            text = f"#{concept.id} {size}"
            if profile is not None:
                text += f": {describer.describe(profile)}"
            terminal.say(text, indent + branch, one_line=True)
            indent += "   " if is_last else "│  "
        if profile is None:
            hides_some = True
            continue
        children = concept.children
        if level < depth:
            stack += [(child, level + 1, indent, child is children[-1]) for child in children[::-1]]
        elif children:
            goes_deeper = True
    if hides_some:
        terminal.say("Some concepts would give single rows away: give --rows.", stderr=True)
    if goes_deeper:
        terminal.say(f"The tree goes deeper: give --depth {depth + 1}.", stderr=True)
