"""`cobweb show`: print a saved tree's groups or, if it is not arranged, its top concepts."""

from cobweb.cli import terminal
from cobweb.cli.outline import Outline
from cobweb.clustering.kept import arranged_groups
from cobweb.support.text import counted, percent
from cobweb.tree import ConceptTree


def run(model_path: str, depth: int) -> None:
    tree = ConceptTree.load(model_path)
    size = f"{counted(tree.root.count, 'row')} in {counted(len(tree.graph), 'concept')}"
    terminal.say(f"{model_path}: {size}", bold=True, one_line=True)
    clustering = arranged_groups(tree.model)
    if clustering is None or depth == 0:
        _print_concepts(tree, depth)
        return
    terminal.say()
    sizes = {group.label: group.size for group, _ in clustering._with_nodes()}
    Outline(clustering, depth, sizes).print()


def _print_concepts(tree: ConceptTree, depth: int) -> None:
    n_rows = tree.root.count
    goes_deeper = False
    stack = [(tree.root, 0, "", True)]
    while stack:
        concept, level, indent, is_last = stack.pop()
        if level > 0:
            size = f"{counted(concept.count, 'row')} ({percent(concept.count / n_rows)})"
            branch = "└─ " if is_last else "├─ "
            text = f"#{concept.id} {size}: {concept.describe()}"
            terminal.say(text, indent + branch, one_line=True)
            indent += "   " if is_last else "│  "
        children = concept.children
        if level < depth:
            stack += [(child, level + 1, indent, child is children[-1]) for child in children[::-1]]
        elif children:
            goes_deeper = True
    if goes_deeper:
        terminal.say(f"The tree goes deeper: give --depth {depth + 1}.", stderr=True)
