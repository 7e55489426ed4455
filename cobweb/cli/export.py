"""`cobweb export`."""

from pathlib import Path

from cobweb import export
from cobweb.cli.guards import check_paths, writing
from cobweb.cli.model_files import groups_of
from cobweb.tree import ConceptTree


def run(model: str, out: str, k: int | None, depth: int | None) -> None:
    check_paths({"the model": model}, {"the output": out})
    tree = ConceptTree.load(model)
    clustering = groups_of(tree, k) if Path(out).suffix.lower() == ".html" else None
    with writing(out):
        export.save(tree, out, clustering=clustering, depth=depth, title=Path(model).stem)
