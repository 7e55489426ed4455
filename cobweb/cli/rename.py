"""`cobweb rename`."""

from cobweb.cli import terminal
from cobweb.cli.guards import locked, writing
from cobweb.cli.model_files import load_groups, require_groups, save_tree
from cobweb.clustering.kept import keep_groups
from cobweb.errors import CobwebError


def run(model: str, pairs: list[str]) -> None:
    names = {}
    for pair in pairs:
        number, sign, name = pair.partition("=")
        if not (sign and number.strip().isdecimal()):
            raise CobwebError(f"a name is given as in 0=Regulars, not {pair!r}")
        names[int(number)] = name
    with locked(model):
        tree, clustering = load_groups(model)
        clustering = require_groups(clustering, model).rename(names)
        if tree is None:
            with writing(model):
                clustering.save(model)
        else:
            keep_groups(tree.model, clustering)
            save_tree(tree, model)
    for group in clustering.groups:
        terminal.say(f"{group.number}: {group.name}", whole=True)
