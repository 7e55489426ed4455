"""`cobweb forget`."""

from cobweb.cli import terminal
from cobweb.cli.guards import check_paths, locked
from cobweb.cli.inputs import one_pass, open_for, tell_how_read
from cobweb.cli.model_files import save_tree
from cobweb.cli.options import FileOptions
from cobweb.errors import CobwebError, NotLearnedError
from cobweb.files.options import ReadOptions
from cobweb.support.text import counted
from cobweb.tree import ConceptTree


def run(file: str, reading: ReadOptions, given: FileOptions, model: str) -> None:
    check_paths({"the input": file}, {"--model": model})
    with locked(model):
        tree = ConceptTree.load(model)
        before = tree.root.count
        with open_for(tree, file, reading, given) as source:
            with one_pass(source, "Forgetting") as chunks:
                for chunk in chunks:
                    try:
                        with chunk.naming_lines():
                            tree.forget(chunk.frame)
                    except NotLearnedError as error:
                        where = f"{source.name}, {chunk.where(error.row)}"
                        raise CobwebError(f"{where}: the row {error.reason}") from None
            tell_how_read(tree, source, learned=False)
        save_tree(tree, model)
    if tree.left_out:
        terminal.notice(
            "the model holds no identifiers, so a row is known only by its other cells; "
            "where rows are alike in all of those, any one of them is taken out"
        )
    gone = counted(before - tree.root.count, "row")
    left = counted(tree.root.count, "row")
    terminal.say(f"Forgot {gone}; {model} holds {left}.", whole=True)
