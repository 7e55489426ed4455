"""`cobweb show`."""

from cobweb.cli import terminal
from cobweb.support.text import counted, percent
from cobweb.tree import ConceptTree


def run(model: str, depth: int) -> None:
    tree = ConceptTree.load(model)
    rows = tree.root.count
    size = f"{counted(rows, 'row')} in {counted(len(tree.graph), 'concept')}"
    terminal.say(f"{model}: {size}", bold=True, whole=True)
    waiting = [(tree.root, 0, "", "")]
    has_more = False
    while waiting:
        concept, level, trunk, branch = waiting.pop()
        if level:
            size = f"{counted(concept.count, 'row')} ({percent(concept.count / rows)})"
            terminal.say(f"#{concept.id} {size}: {concept.describe()}", trunk + branch, whole=True)
            trunk += "│  " if branch == "├─ " else "   "
        if level == depth:
            has_more |= bool(concept.children)
            continue
        for from_last, child in enumerate(reversed(concept.children)):
            waiting.append((child, level + 1, trunk, "├─ " if from_last else "└─ "))
    if has_more:
        terminal.say(f"The tree goes deeper: give --depth {depth + 1}.", aside=True)
