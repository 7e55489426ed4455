"""`cobweb export`: write a saved tree as a page, a picture or a graph file."""

from pathlib import Path

from cobweb import export
from cobweb.cli import terminal
from cobweb.cli.guards import check_paths, writing
from cobweb.cli.model_files import groups_of
from cobweb.cli.outline import tell_of_new_ids
from cobweb.export.formats import GRAPH_SUFFIXES
from cobweb.tree import ConceptTree


def run(model_path: str, out: str, k: int | None, depth: int | None, rows: bool) -> None:
    check_paths({"the model": model_path}, {"the output": out})
    tree = ConceptTree.load(model_path)
    # Saved groups are shown exactly as they are, even those from before trees were arranged.
    is_page = Path(out).suffix.lower() == ".html"
    is_graph = Path(out).suffix.lower() in GRAPH_SUFFIXES
    next_id = tree.model.hierarchy.next_id
    clustering = groups_of(tree, k) if is_page or k is not None else None
    with writing(out):
        export.save(
            tree, out, clustering=clustering, depth=depth, title=Path(model_path).stem, rows=rows
        )
    is_rearranged = tree.model.hierarchy.next_id > next_id
    shows_a_copy = is_page and clustering is None
    if shows_a_copy or (is_rearranged and (is_page or is_graph)):
        tell_of_new_ids(model_path)
    if is_graph:
        terminal.notice(f"{out} describes single rows; share it only with those who may see them")
