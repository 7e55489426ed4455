"""`cobweb export`: write a saved tree as a page, a picture or a graph file, or a report."""

from pathlib import Path

from cobweb import export
from cobweb.cli import terminal
from cobweb.cli.guards import check_paths, writing
from cobweb.cli.model_files import arrange_or_cut, groups_of, load_groups
from cobweb.cli.outline import DEFAULT_DEPTH, tell_of_new_ids
from cobweb.clustering import Clustering
from cobweb.clustering.cut import Request
from cobweb.errors import CobwebError
from cobweb.export.formats import GRAPH_SUFFIXES
from cobweb.tree import ConceptTree


def run(model_path: str, out: str, k: int | None, depth: int | None, rows: bool) -> None:
    check_paths({"the model": model_path}, {"the output": out})
    suffixes = (*export.SUFFIXES, ".xlsx")
    if Path(out).suffix.lower() not in suffixes:
        raise CobwebError(
            f"cannot export to {out!r}: the name must end in one of {', '.join(suffixes)}"
        )
    if Path(out).suffix.lower() == ".xlsx":
        write_report(_groups_in(model_path, k), out, Path(model_path).stem, depth, rows)
        return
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


def write_report(
    clustering: Clustering, path: str, name: str, depth: int | None, rows: bool
) -> None:
    with writing(path):
        clustering.report(path, title=f"Groups in {name}", depth=depth or DEFAULT_DEPTH, rows=rows)


def _groups_in(model_path: str, k: int | None) -> Clustering:
    """The saved groups or, if there are none, new ones that the file does not keep."""
    tree, clustering = load_groups(model_path, k)
    if clustering is not None:
        return clustering
    assert tree is not None
    return arrange_or_cut(tree, Request())
