"""`cobweb rename`: give a model's groups names of the user's own."""

from cobweb.cli import terminal
from cobweb.cli.guards import locked, writing
from cobweb.cli.model_files import load_groups, require_groups, save_tree
from cobweb.clustering.kept import keep_groups
from cobweb.errors import CobwebError


def run(model_path: str, pairs: list[str]) -> None:
    names = {}
    for pair in pairs:
        number, equals, name = pair.partition("=")
        if not (equals and number.strip().isdecimal()):
            raise CobwebError(f"a name is given as in 0=Regulars, not {pair!r}")
        names[int(number)] = name
    with locked(model_path):
        tree, clustering = load_groups(model_path)
        clustering = require_groups(clustering, model_path).rename(names)
        if tree is None:
            with writing(model_path):
                clustering.save(model_path)
        else:
            keep_groups(tree.model, clustering)
            save_tree(tree, model_path)
    for group in clustering.groups:
        terminal.say(f"{group.number}: {group.name}", one_line=True)
