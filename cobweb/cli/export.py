"""`cobweb export`: write a saved tree as a page, a picture or a graph file."""

from pathlib import Path

from cobweb import export
from cobweb.cli import terminal
from cobweb.cli.guards import check_paths, writing
from cobweb.cli.model_files import groups_of
from cobweb.export.formats import GRAPH_SUFFIXES
from cobweb.tree import ConceptTree


def run(model_path: str, out: str, k: int | None, depth: int | None, rows: bool) -> None:
    check_paths({"the model": model_path}, {"the output": out})
    tree = ConceptTree.load(model_path)
    # Saved groups are shown exactly as they are, even those from before trees were arranged.
    is_page = Path(out).suffix.lower() == ".html"
    clustering = groups_of(tree, k) if is_page or k is not None else None
    with writing(out):
        export.save(
            tree, out, clustering=clustering, depth=depth, title=Path(model_path).stem, rows=rows
        )
    if Path(out).suffix.lower() in GRAPH_SUFFIXES:
        terminal.notice(f"{out} describes single rows; share it only with those who may see them")
