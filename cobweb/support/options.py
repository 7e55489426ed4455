"""Declaring an option once, for Python and for the command line."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple


class Declaration(NamedTuple):
    """How an option is checked, and how the command line shows and reads it."""

    help: str
    metavar: str | None = None
    flag: str | None = None  # if it is not the option's name with hyphens
    typed: Any = str  # what the command line takes
    from_flag: Callable[[Any], Any] = lambda typed: typed  # to the value that Python takes
    check: Callable[[str, Any], Any] = lambda option, given: given  # returns the value to keep
    panel: str = "Reading the file"  # in --help
    names_columns: bool = False
    declares_kind: bool = False
    is_per_file: bool = False  # it may differ from one run on a model to the next


def option(default: Any, declaration: Declaration) -> Any:
    """Make a field of a dataclass of options."""
    return dataclasses.field(default=default, metadata={"declaration": declaration})


def declarations(options: Any) -> dict[str, Declaration]:
    """Return the declaration of each field in a dataclass of options."""
    return {field.name: field.metadata["declaration"] for field in dataclasses.fields(options)}


def defaults(options: Any) -> dict[str, Any]:
    return {field.name: field.default for field in dataclasses.fields(options)}


def flag_of(name: str, declaration: Declaration) -> str:
    """Return an option's name on the command line."""
    return declaration.flag or f"--{name.replace('_', '-')}"


def check_fields(options: Any) -> None:
    """Replace each value in a frozen dataclass of options by its checked form."""
    for name, declaration in declarations(options).items():
        object.__setattr__(options, name, declaration.check(name, getattr(options, name)))
