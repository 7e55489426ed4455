"""The small public tables that ship with cobweb. datasets/README.md credits them."""

import csv
from importlib.resources import files

from cobweb.errors import CobwebError

NAMES = ("credit-g", "iris", "penguins", "soybean", "vote", "wine")


def load(name: str) -> list[dict[str, str | float | None]]:
    """A table as a list of rows. Its label is the column "class", and a hole is None."""
    if name not in NAMES:
        raise CobwebError(f"there is no bundled table {name!r}; there are {', '.join(NAMES)}")
    text = (files("cobweb_datasets") / f"{name}.csv").read_text(encoding="utf-8")
    header, *lines = csv.reader(text.splitlines())
    columns = map(_typed, zip(*lines, strict=True))
    return [dict(zip(header, cells, strict=True)) for cells in zip(*columns, strict=True)]


def _typed(cells: tuple[str, ...]) -> list[str | float | None]:
    for convert in (int, float):
        try:
            return [convert(cell) if cell else None for cell in cells]
        except ValueError:
            continue
    return [cell or None for cell in cells]
