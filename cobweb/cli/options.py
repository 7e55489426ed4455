"""Showing typer the options that `Options` and `ReadOptions` declare."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any, NewType

import typer

from cobweb.files.options import ReadOptions
from cobweb.parse.words import clean_name
from cobweb.schema.options import DECLARATIONS
from cobweb.support.options import Declaration, declarations, flag_of

# The options of `ConceptTree` that were given: any of them, or those that are about one file.
TreeOptions = NewType("TreeOptions", dict[str, Any])
FileOptions = NewType("FileOptions", TreeOptions)

_BUNDLES: dict[Any, tuple[dict[str, Declaration], Callable[..., Any]]] = {
    TreeOptions: (DECLARATIONS, dict),
    FileOptions: ({name: d for name, d in DECLARATIONS.items() if d.is_per_file}, dict),
    ReadOptions: (declarations(ReadOptions), ReadOptions),
}


def with_shared_options(command: Callable[..., None]) -> Callable[..., None]:
    """Replace each parameter that is a bundle of options by those options."""
    own = inspect.signature(command).parameters
    bundles = {name: _BUNDLES[p.annotation] for name, p in own.items() if p.annotation in _BUNDLES}

    @functools.wraps(command)
    def gathered(**given: Any) -> None:
        for name, (options, make) in bundles.items():
            typed = {option: given.pop(option) for option in options}
            chosen = {o: options[o].from_flag(v) for o, v in typed.items() if v not in (None, [])}
            given[name] = make(**chosen)
        command(**given)

    shared = [pair for options, _ in bundles.values() for pair in options.items()]
    parameters = [parameter for name, parameter in own.items() if name not in bundles]
    parameters += [_parameter(*pair) for pair in sorted(shared, key=lambda pair: pair[1].panel)]
    signature = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in parameters])
    vars(gathered)["__signature__"] = signature
    gathered.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return gathered


def _parameter(name: str, declaration: Declaration) -> inspect.Parameter:
    option = typer.Option(
        flag_of(name, declaration),
        help=declaration.help,
        metavar=declaration.metavar,
        rich_help_panel=declaration.panel,
        show_default=False,
    )
    typed: Any = Annotated[declaration.typed | None, option]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=typed)


def with_label(given: TreeOptions, label: str | None) -> tuple[TreeOptions, str | None]:
    """A label is carried. Its name is cleaned as a file's headings are."""
    if label is None:
        return given, None
    label = clean_name(label)
    return TreeOptions(given | {"carry": [label, *given.get("carry", ())]}), label
