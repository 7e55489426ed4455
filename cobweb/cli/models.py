"""Loading and saving a tree."""

from cobweb.cli.guards import writing
from cobweb.cli.options import TreeOptions
from cobweb.errors import CobwebError
from cobweb.schema.options import DECLARATIONS, Options
from cobweb.support.options import flag_of
from cobweb.tree import ConceptTree


def load_tree(path: str, given: TreeOptions) -> ConceptTree:
    """A saved tree. Its options are fixed, so any that are given must repeat them."""
    tree, asked = ConceptTree.load(path), Options(**given)
    for option in given:
        wanted, held = getattr(asked, option), getattr(tree.options, option)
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
