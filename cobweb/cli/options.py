"""Showing typer the options that `Options` and `ReadOptions` declare."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any, NamedTuple, NewType

import typer

from cobweb.files.options import ReadOptions
from cobweb.parse.words import clean_name
from cobweb.schema.options import DECLARATIONS
from cobweb.support.options import Declaration, declarations, flag_of

# The options of `ConceptTree` that were given: any of them, those that are about one file, or those
# that bear on plain learning in the file's order.
TreeOptions = NewType("TreeOptions", dict[str, Any])
FileOptions = NewType("FileOptions", TreeOptions)
ReplayOptions = NewType("ReplayOptions", TreeOptions)


class _Bundle(NamedTuple):
    """Options that are separate flags to the user, but one argument to a command."""

    declarations: dict[str, Declaration]
    make: Callable[..., object]  # the argument, from the options that were given


_PER_FILE = {name: each for name, each in DECLARATIONS.items() if each.is_per_file}
_NOT_REPLAYED = ("max_concepts", "window", "target", "row_weight", "effort", "seed")
_REPLAYED = {name: each for name, each in DECLARATIONS.items() if name not in _NOT_REPLAYED}
_BUNDLES: dict[object, _Bundle] = {
    TreeOptions: _Bundle(DECLARATIONS, dict),
    FileOptions: _Bundle(_PER_FILE, dict),
    ReplayOptions: _Bundle(_REPLAYED, dict),
    ReadOptions: _Bundle(declarations(ReadOptions), ReadOptions),
}


def with_shared_options(command: Callable[..., None]) -> Callable[..., None]:
    """Replace each parameter whose type is a bundle of options by those options."""
    own = inspect.signature(command).parameters
    bundles = {
        name: _BUNDLES[parameter.annotation]
        for name, parameter in own.items()
        if parameter.annotation in _BUNDLES
    }

    @functools.wraps(command)
    def wrapper(**arguments: Any) -> None:
        for name, bundle in bundles.items():
            given = {}
            for option, declaration in bundle.declarations.items():
                typed = arguments.pop(option)
                if typed not in (None, []):
                    given[option] = declaration.from_flag(typed)
            arguments[name] = bundle.make(**given)
        command(**arguments)

    parameters = [
        parameter.replace(kind=parameter.KEYWORD_ONLY)
        for name, parameter in own.items()
        if name not in bundles
    ]
    shared = [item for bundle in bundles.values() for item in bundle.declarations.items()]
    shared.sort(key=lambda item: item[1].panel)
    parameters += [_parameter(name, declaration) for name, declaration in shared]
    vars(wrapper)["__signature__"] = inspect.Signature(parameters)
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return wrapper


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


def with_label(options: TreeOptions, label: str | None) -> tuple[TreeOptions, str | None]:
    """The options with the label carried, and its name cleaned as a file's headings are."""
    if label is None:
        return options, None
    label = clean_name(label)
    carried = [label, *options.get("carry", ())]
    return TreeOptions(options | {"carry": carried}), label
