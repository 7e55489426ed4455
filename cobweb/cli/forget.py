"""`cobweb forget`: take a table's rows out of a saved model."""

from cobweb.cli import terminal
from cobweb.cli.guards import check_paths, locked
from cobweb.cli.inputs import one_pass, open_for, tell_how_read
from cobweb.cli.model_files import rearrange, save_tree
from cobweb.cli.options import FileOptions
from cobweb.errors import CobwebError, NotLearnedError
from cobweb.files.options import ReadOptions
from cobweb.learning.forget import CHOSE_AMONG_EQUALS, forget
from cobweb.model import Model
from cobweb.support.text import counted
from cobweb.tree import ConceptTree


def run(file: str, read_options: ReadOptions, options: FileOptions, model_path: str) -> None:
    check_paths({"the input": file}, {"--model": model_path})
    with locked(model_path):
        tree = ConceptTree.load(model_path)
        rows_before = tree.root.rows
        with open_for(tree.model, file, read_options, options) as source:
            as_read = Model(tree.model.schema.copy())  # forgetting drops a column that it empties
            with one_pass(source, "Forgetting") as chunks:
                for chunk in chunks:
                    try:
                        with chunk.naming_lines(), tree.model.editing():
                            if forget(tree.model, chunk.frame):
                                source.notify(CHOSE_AMONG_EQUALS)
                    except NotLearnedError as error:
                        where = f"{source.name}, {chunk.where(error.row)}"
                        raise CobwebError(f"{where}: the row {error.reason}") from None
            tell_how_read(as_read, source, learned=False)
        rearrange(tree)
        save_tree(tree, model_path)
    forgotten = counted(rows_before - tree.root.rows, "row")
    left = counted(tree.root.rows, "row")
    terminal.say(f"Forgot {forgotten}; {model_path} holds {left}.", one_line=True)
