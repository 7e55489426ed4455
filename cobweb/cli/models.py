"""Making, loading and saving a tree, along with how its files are read."""

from collections.abc import Hashable, Iterable
from typing import Any

from cobweb.cli.guards import writing
from cobweb.cli.options import Reading, Shaping
from cobweb.cli.translation import file_names, spelling, values_of
from cobweb.errors import CobwebError
from cobweb.files import ColumnLayout, Layout, Source
from cobweb.files.cells import HOLES, clean_name
from cobweb.tree import ConceptTree

_LAYOUT, _LEFT_OUT = "cobweb.layout", "cobweb.left_out"


def cleaned(names: Iterable[str] | None) -> list[str]:
    """Column names as the readers give them."""
    return [clean_name(name) for name in names or ()]


def _settings(shaping: Shaping) -> dict[str, Any]:
    """The arguments of `ConceptTree` that were given."""
    settings = {
        "objective": shaping.objective,
        "acuity": shaping.acuity,
        "seed": shaping.seed,
        "max_concepts": shaping.max_concepts,
        "carry": cleaned(shaping.carry),
        "keep": cleaned(shaping.keep),
        "ordinal": {clean_name(name): levels for name, levels in shaping.ordinals().items()},
        "weights": {clean_name(name): weight for name, weight in shaping.weights().items()},
    }
    return {option: value for option, value in settings.items() if value not in (None, [], {})}


def new_tree(reading: Reading, shaping: Shaping) -> ConceptTree:
    kinds = ("nominal", "numeric", "date", "ignore")
    declared: dict[str, Any] = {kind: cleaned(getattr(reading, kind)) for kind in kinds}
    return ConceptTree(**declared, **_settings(shaping))


def revised(tree: ConceptTree, **changes: Any) -> ConceptTree:
    """An empty tree like this one, but for some options."""
    other = ConceptTree(**vars(tree.options) | changes)
    other.metadata.update(tree.metadata)
    return other


def load_tree(path: str, shaping: Shaping) -> ConceptTree:
    """A saved tree. Its options are fixed, so any that are given must repeat them."""
    tree, settings = ConceptTree.load(path), _settings(shaping)
    asked = ConceptTree(**settings).options
    ignored = {name for name, kind in layout_of(tree).kinds.items() if kind == "ignored"}
    for option in settings:
        given, held = getattr(asked, option), getattr(tree.options, option)
        if option == "keep":
            fits = ignored.isdisjoint(given)
        elif option == "carry":
            fits = all(tree.options.weight_of(name) == 0 for name in given)
        else:
            fits = given.items() <= held.items() if isinstance(given, dict) else given == held
        if not fits:
            flag = "--weight" if option == "weights" else f"--{option.replace('_', '-')}"
            raise CobwebError(
                f"{flag} differs from how {path} was made; drop it, or start another model"
            )
    return tree


def save_tree(tree: ConceptTree, source: Source, path: str) -> None:
    tree.metadata[_LAYOUT] = source.layout.to_json()
    with writing(path):
        tree.save(path)


def left_out(tree: ConceptTree) -> dict[Hashable, str]:
    """The identifiers, each with the reason, whether a command or `fit` found them."""
    saved = tree.metadata.get(_LEFT_OUT)
    return tree.left_out | (saved if isinstance(saved, dict) else {})


def note_left_out(tree: ConceptTree, reasons: dict[Hashable, str]) -> None:
    tree.metadata[_LEFT_OUT] = {str(name): why for name, why in (left_out(tree) | reasons).items()}


def layout_of(tree: ConceptTree, headless: bool = False) -> Layout:
    """The saved layout, with one worked out for each column that was learned in Python."""
    saved = Layout.from_json(tree.metadata[_LAYOUT]) if _LAYOUT in tree.metadata else Layout()
    columns = dict(saved.columns)
    for name, role in tree.columns.items():
        names = file_names(name)
        if not any(columns[known].kind for known in names if known in columns):
            columns[names[-1 if headless else 0]] = _column_layout(tree, name, role)
    return Layout(columns, saved.missing, saved.keep_case)


def _column_layout(tree: ConceptTree, name: Hashable, role: str) -> ColumnLayout:
    kind = tree.kinds[name] if role == "carried" else role
    if kind not in ("nominal", "ordinal"):
        return ColumnLayout(kind, seen=kind != "ignored")
    spellings = {spelling(value) for value in values_of(tree, name)}
    case_matters = len(set(map(str.casefold, spellings))) < len(spellings)
    holes = tuple(hole for hole in HOLES if hole not in spellings)
    return ColumnLayout("nominal", seen=True, holes=holes, join_case=not case_matters)
