"""`cobweb rename`: give a model's groups and subgroups names of the user's own."""

from cobweb.cli import terminal
from cobweb.cli.guards import locked, writing
from cobweb.cli.model_files import load_groups, require_groups, save_tree
from cobweb.clustering.kept import keep_groups
from cobweb.errors import CobwebError


def run(model_path: str, pairs: list[str]) -> None:
    names = dict(map(_label_and_name, pairs))
    with locked(model_path):
        tree, clustering = load_groups(model_path)
        clustering = require_groups(clustering, model_path).rename(names)
        if tree is None:
            with writing(model_path):
                clustering.save(model_path)
        else:
            keep_groups(tree.model, clustering)
            save_tree(tree, model_path)
    for group, _ in clustering._with_nodes():
        level = group.label.count(".")
        if level == 0 or group.is_renamed:
            terminal.say(f"{group.label}: {group.name}", "  " * level, one_line=True)


def _label_and_name(pair: str) -> tuple[str, str]:
    label, equals, name = pair.partition("=")
    numbers = label.strip().split(".")
    if not (equals and all(number.isdecimal() for number in numbers)):
        raise CobwebError(f"a name is given as in 0=Regulars or 2.1=Students, not {pair!r}")
    return ".".join(str(int(number)) for number in numbers), name
