"""`cobweb forget`: take a table's rows out of a saved model."""

from cobweb.cli import terminal
from cobweb.cli.guards import check_paths, locked
from cobweb.cli.inputs import one_pass, open_for, tell_how_read
from cobweb.cli.model_files import rearrange, save_tree
from cobweb.cli.options import FileOptions
from cobweb.errors import CobwebError, NotLearnedError
from cobweb.files.options import ReadOptions
from cobweb.support.text import counted
from cobweb.tree import ConceptTree


def run(file: str, read_options: ReadOptions, options: FileOptions, model_path: str) -> None:
    check_paths({"the input": file}, {"--model": model_path})
    with locked(model_path):
        tree = ConceptTree.load(model_path)
        rows_before = tree.root.count
        with open_for(tree.model, file, read_options, options) as source:
            with one_pass(source, "Forgetting") as chunks:
                for chunk in chunks:
                    try:
                        with chunk.naming_lines():
                            tree.forget(chunk.frame)
                    except NotLearnedError as error:
                        where = f"{source.name}, {chunk.where(error.row)}"
                        raise CobwebError(f"{where}: the row {error.reason}") from None
            tell_how_read(tree.model, source, learned=False)
        rearrange(tree)
        save_tree(tree, model_path)
    if tree.left_out:
        terminal.notice(
            "the model holds no identifiers, so a row is known only by its other cells; "
            "where rows are alike in all of those, any one of them is taken out"
        )
    forgotten = counted(rows_before - tree.root.count, "row")
    left = counted(tree.root.count, "row")
    terminal.say(f"Forgot {forgotten}; {model_path} holds {left}.", one_line=True)
