"""The options that several commands share."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from cobweb.errors import CobwebError


def _panel(title: str) -> Callable[..., Any]:
    def option(help: str, metavar: str | None = None, *flags: str) -> Any:
        return typer.Option(
            *flags, help=help, metavar=metavar, rich_help_panel=title, show_default=False
        )

    return option


_reading = _panel("Reading the file")
_columns = _panel("Columns (repeat an option for more)")
_tree = _panel("The tree")
Many = list[str] | None


@dataclasses.dataclass(frozen=True)
class Reading:
    """The fields of `ReadOptions`, as typed."""

    ignore: Annotated[Many, _columns("Leave a column out.", "COL")] = None
    nominal: Annotated[Many, _columns("Read a column as categories.", "COL")] = None
    numeric: Annotated[Many, _columns("Read a column as numbers.", "COL")] = None
    date: Annotated[Many, _columns("Read a column as dates.", "COL")] = None
    missing: Annotated[Many, _reading("What marks a hole, in place of ?,NA,...", "A,B")] = None
    keep_case: Annotated[bool, _reading("Keep red and Red apart.", None, "--keep-case")] = False
    day_first: Annotated[
        bool | None, _reading("How to read 01/02/2024.", None, "--day-first/--month-first")
    ] = None
    header: Annotated[bool | None, _reading("Whether the first row names the columns.")] = None
    decimal: Annotated[str | None, _reading("The decimal mark: . or ,", "MARK")] = None
    separator: Annotated[str | None, _reading("One character, or tab.", "CHAR")] = None
    sheet: Annotated[str | None, _reading("The sheet of a workbook.", "NAME")] = None
    format: Annotated[
        str | None, _reading("csv, tsv, excel, parquet, json, jsonl or arff.", "NAME")
    ] = None


@dataclasses.dataclass(frozen=True)
class Shaping:
    """The options of `ConceptTree` that are not about reading, as typed."""

    keep: Annotated[Many, _columns("Use a column that looks like an identifier.", "COL")] = None
    carry: Annotated[Many, _columns("Count a column, but do not group by it.", "COL")] = None
    ordinal: Annotated[Many, _columns("Give a column's levels, lowest first.", "COL=A,B")] = None
    weight: Annotated[Many, _columns("Make a column count N times.", "COL=N")] = None
    objective: Annotated[str | None, _tree("guesses (the default) or information.", "NAME")] = None
    acuity: Annotated[
        float | None, _tree("Below 1, the default, finer differences in numbers count.", "X")
    ] = None
    seed: Annotated[int | None, _tree("Seeds the shuffling of rows; 0 by default.", "N")] = None
    max_concepts: Annotated[int | None, _tree("Bounds the tree, and so the memory.", "N")] = None

    def ordinals(self) -> dict[str, list[str]]:
        pairs = [
            _pair("--ordinal", text.partition("="), "size=S,M,L") for text in self.ordinal or ()
        ]
        return {name: [level.strip() for level in levels.split(",")] for name, levels in pairs}

    def weights(self) -> dict[str, float]:
        pairs = [_pair("--weight", text.rpartition("="), "income=2") for text in self.weight or ()]
        try:
            return {name: float(number) for name, number in pairs}
        except ValueError:
            raise CobwebError("--weight takes a number after the =, as in income=2") from None


def _pair(flag: str, parts: tuple[str, str, str], example: str) -> tuple[str, str]:
    if not all(parts):
        raise CobwebError(f"{flag} is written as in {example}, not {''.join(parts)!r}")
    return parts[0], parts[2]


def with_shared_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer the fields of a `Reading` or `Shaping` parameter as options of their own."""
    own = inspect.signature(command).parameters
    bundles = {name: p.annotation for name, p in own.items() if p.annotation in (Reading, Shaping)}

    @functools.wraps(command)
    def gathered(**given: Any) -> None:
        for name, bundle in bundles.items():
            given[name] = bundle(*(given.pop(field.name) for field in dataclasses.fields(bundle)))
        command(**given)

    parameters = [parameter for name, parameter in own.items() if name not in bundles]
    for bundle in bundles.values():
        parameters += inspect.signature(bundle).parameters.values()
    signature = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in parameters])
    vars(gathered)["__signature__"] = signature
    gathered.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return gathered
