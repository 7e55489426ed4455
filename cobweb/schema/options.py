"""A tree's options. `ConceptTree`, the estimators and the command line all take them from here."""

import dataclasses
import inspect
import os
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import combinations, compress
from pathlib import Path
from typing import Any, Self, TypedDict

from cobweb.errors import CobwebError, unknown_column
from cobweb.parse.default_model import DEFAULT_MODEL
from cobweb.parse.words import clean_name
from cobweb.support.options import Declaration, check_fields, declarations, defaults, option
from cobweb.support.validation import MAX_CONCEPTS, real, whole
from cobweb.support.versions import VersionedFields, keys
from cobweb.values import UnusableError, Value, from_json, key_of, plain, to_json

Names = tuple[Hashable, ...]


def column_name(name: Any) -> Hashable:
    """A column's name as built-in types, which a model file can hold."""
    if isinstance(name, tuple):
        return tuple(map(column_name, name))
    try:
        result = plain(name)
    except UnusableError:
        result = None
    if result is None:
        raise CobwebError(f"a column's name must be text or a number; found {name!r}")
    return result


# Each check takes an option's name and what was given for it, and returns the value to keep.


def _check_name(_: str, given: Any) -> Hashable | None:
    return None if given is None else column_name(given)


def _check_names(_: str, given: Any) -> Names:
    if given is None:
        return ()
    is_single = isinstance(given, str) or not isinstance(given, Iterable)
    return tuple(map(column_name, [given] if is_single else given))


def _is_mask(given: Any) -> bool:
    return type(given) is tuple and bool(given) and all(type(item) is bool for item in given)


def _check_by_name(
    check: Callable[[Hashable, Any], Any], what: str, given: Any
) -> dict[Hashable, Any]:
    if given is not None and not isinstance(given, Mapping):
        raise CobwebError(f"{what} must be a dict with column names as keys; found {given!r}")
    return {column_name(name): check(name, value) for name, value in (given or {}).items()}


def _check_weight(name: Hashable, given: Any) -> float:
    return real(f"the weight of {name!r}", given, 0, 1e6)


def _check_levels(name: Hashable, given: Any) -> tuple[Value, ...]:
    problem = CobwebError(
        f"ordinal column {name!r} needs a list of distinct levels; found {given!r}"
    )
    if isinstance(given, str | set) or not isinstance(given, Iterable):
        raise problem
    try:
        cells = [plain(level) for level in given]
    except UnusableError:
        raise problem from None
    levels = tuple(level for level in cells if level is not None)
    if not levels or len(set(map(key_of, levels))) < len(cells):
        raise problem
    return levels


def _check_either(first: str, second: str, what: str, given: Any) -> Any:
    if given not in (first, second):
        raise CobwebError(f"{what} must be {first!r} or {second!r}; found {given!r}")
    return given


def _check_max_concepts(what: str, given: Any) -> int | None:
    return None if given is None else whole(what, given, 3, MAX_CONCEPTS)


def _check_window(what: str, given: Any) -> int | None:
    return None if given is None else whole(what, given, 1, MAX_CONCEPTS // 2)


def _check_seed(what: str, given: Any) -> int:
    return 0 if given is None else whole(what, given, 0, 2**64)


def _check_sentence_model(what: str, given: Any) -> str:
    """A folder is kept by its full path, so that a saved tree finds it from anywhere."""
    if given is None:
        return DEFAULT_MODEL
    name = os.fspath(given) if isinstance(given, os.PathLike) else given
    if not (isinstance(name, str) and name and name.isprintable()):
        raise CobwebError(f"{what} must be a model's name or its folder; found {given!r}")
    return str(Path(name).absolute()) if os.path.isdir(name) else name  # noqa: PTH112


def _split_flag(flag: str, parts: tuple[str, str, str], example: str) -> tuple[str, str]:
    """The column and the text after it, from a flag's argument that was partitioned at the =."""
    name, _, text = parts
    if not all(parts):
        raise CobwebError(f"{flag} is written as in {example}, not {''.join(parts)!r}")
    return clean_name(name), text


def _levels_from_flag(texts: list[str]) -> dict[str, list[str]]:
    pairs = [_split_flag("--ordinal", text.partition("="), "size=S,M,L") for text in texts]
    return {name: [level.strip() for level in levels.split(",")] for name, levels in pairs}


def _weights_from_flag(texts: list[str]) -> dict[str, float]:
    pairs = [_split_flag("--weight", text.rpartition("="), "income=2") for text in texts]
    try:
        return {name: float(number) for name, number in pairs}
    except ValueError:
        raise CobwebError("--weight takes a number after the =, as in income=2") from None


def _setting(default: Any, help: str, metavar: str, **more: Any) -> Any:
    """Declare an option of the whole tree."""
    return option(default, Declaration(help, metavar, panel="The tree", **more))


def _columns(help: str, **changes: Any) -> Any:
    """Declare an option that names columns."""
    usual = Declaration(
        help,
        "COL",
        typed=list[str],
        from_flag=lambda names: list(map(clean_name, names)),
        check=_check_names,
        panel="Columns (repeat an option for more)",
        names_columns=True,
    )
    return option(None, usual._replace(**changes))


def _kind(help: str, **changes: Any) -> Any:
    """Declare an option that gives columns the kind in the file of its name in `kinds/`."""
    changes.setdefault("is_per_file", True)
    return _columns(help, declares_kind=True, **changes)


# One column, several, or a boolean for each of the table's.
Columns = Hashable | Iterable[Hashable] | None


class OptionKeywords(TypedDict, total=False):
    """The options as a caller may give them, for type checkers and editors."""

    objective: str
    acuity: float
    weights: Mapping[Any, float] | None
    max_concepts: int | None
    window: int | None
    seed: int | None
    target: Hashable | None
    row_weight: Hashable | None
    effort: str
    vector: Columns
    ordinal: Mapping[Any, Iterable[Value]] | None
    nominal: Columns
    numeric: Columns
    date: Columns
    clock: Columns
    sets: Columns
    text: Columns
    meaning: Columns
    sentence_model: str | os.PathLike[str] | None
    plain: Columns
    carry: Columns
    ignore: Columns
    keep: Columns


@dataclasses.dataclass(frozen=True, kw_only=True)
class Options(VersionedFields):
    """The options of a tree, as `ConceptTree.options` gives them.

    Each keyword of `ConceptTree`, which describes them, is a read-only attribute here. They are
    checked when the object is made. After that, an option that names columns is a tuple, and
    `weights` and `ordinal` are dicts.

    Examples
    --------
    >>> from cobweb import ConceptTree
    >>> options = ConceptTree(carry="species", weights={"mass": 2}).options
    >>> options.carry, options.weights, options.objective
    (('species',), {'mass': 2.0}, 'guesses')
    """

    objective: str = _setting(
        "guesses",
        "guesses (the default) or information.",
        "NAME",
        check=partial(_check_either, "guesses", "information"),
    )
    acuity: float = _setting(
        1.0,
        "Below 1, the default, finer differences in numbers count.",
        "X",
        typed=float,
        check=partial(real, least=1e-6, most=1e6),
    )
    weights: Mapping[Hashable, float] = _columns(
        "Make a column count N times.",
        metavar="COL=N",
        flag="--weight",
        from_flag=_weights_from_flag,
        check=partial(_check_by_name, _check_weight),
    )
    max_concepts: int | None = _setting(
        None, "Bounds the tree, and so the memory.", "N", typed=int, check=_check_max_concepts
    )
    window: int | None = _setting(
        None,
        "Keep only the last N rows, and so follow changes.",
        "N",
        typed=int,
        check=_check_window,
    )
    seed: int = _setting(
        0,
        "Seeds the shuffling of rows; 0 by default.",
        "N",
        typed=int,
        check=_check_seed,
    )
    target: Hashable | None = _setting(
        None,
        "Learn the tree for predicting this column, and aim the groups at it.",
        "COL",
        from_flag=clean_name,
        check=_check_name,
    )
    row_weight: Hashable | None = _setting(
        None,
        "Weigh each row by this column: a survey's weights, or counts.",
        "COL",
        from_flag=clean_name,
        check=_check_name,
    )
    effort: str = _setting(
        "thorough",
        "For guesses: thorough (the default) or quick.",
        "NAME",
        check=partial(_check_either, "thorough", "quick"),
    )
    # A column that no option declares goes to the first of these kinds that recognises it.
    vector: Names = _kind("Read a column as vectors, such as embeddings.")
    ordinal: Mapping[Hashable, tuple[Value, ...]] = _kind(
        "Give a column's levels, lowest first.",
        metavar="COL=A,B",
        from_flag=_levels_from_flag,
        check=partial(_check_by_name, _check_levels),
        is_per_file=False,
    )
    nominal: Names = _kind("Read a column as categories.")
    numeric: Names = _kind("Read a column as numbers.")
    date: Names = _kind("Read a column as dates.")
    clock: Names = _kind("Read a column as times of day.")
    sets: Names = _kind("Read a column as sets, such as tent;rope;map.")
    text: Names = _kind("Read a column as free text, by its words.")
    meaning: Names = _kind("Read a column as free text, by its meaning. Needs the extra embed.")
    sentence_model: str = _setting(
        DEFAULT_MODEL,
        "For --meaning: a model's name on the Hugging Face hub, or its folder.",
        "NAME",
        check=_check_sentence_model,
    )
    plain: Names = _columns("Compare numbers as they are, even if skewed or wild.")
    carry: Names = _columns("Count a column, but do not group by it.")
    ignore: Names = _columns("Leave a column out.", is_per_file=True)
    keep: Names = _columns("Use a column, unmasked, even if it looks like an identifier.")

    def __post_init__(self) -> None:
        check_fields(self)
        for one, other in (*combinations(KIND_NAMES, 2), ("ignore", "carry"), ("ignore", "keep")):
            if in_both := set(self._names_in(one)) & set(self._names_in(other)):
                column = next(iter(in_both))
                raise CobwebError(f"column {column!r} cannot be in both {one} and {other}")
        if self.window and self.max_concepts and self.max_concepts <= 2 * self.window:
            raise CobwebError(
                f"a window of {self.window:,} rows needs max_concepts above {2 * self.window:,}, "
                "since pooled rows cannot be forgotten; the window bounds the memory by itself"
            )
        if self.target is not None and self.target in self._names_in("ignore"):
            raise CobwebError(f"column {self.target!r} cannot be both the target and ignored")
        if self.row_weight is not None and self.row_weight == self.target:
            raise CobwebError(f"column {self.target!r} cannot be in both row_weight and target")
        for other in ("weights", "ignore", *KIND_NAMES):
            if (
                self.row_weight in self._names_in(other)
                and self._names_in(other) is not self.numeric
            ):
                raise CobwebError(
                    f"column {self.row_weight!r} cannot be in both row_weight and {other}"
                )

    @classmethod
    def checked(cls, **chosen: Any) -> Self:
        """Make options from a caller's keywords, with a helpful error for an unknown one."""
        if unknown := chosen.keys() - DEFAULTS.keys():
            name = next(iter(unknown))
            raise TypeError(f"there is no option {name!r}; the options are {', '.join(DEFAULTS)}")
        return cls(**chosen)

    def masks(self) -> list[str]:
        """The options that are a boolean for each column, and so await a table."""
        return [option for option in _COLUMN_OPTIONS if _is_mask(getattr(self, option))]

    def unmasked(self, names: Sequence[Hashable]) -> Self:
        """These options with each mask replaced by the columns that it picks."""
        picked: dict[str, Any] = {}
        for option_name in self.masks():
            mask = getattr(self, option_name)
            if len(mask) != len(names):
                raise CobwebError(
                    f"{option_name} is a mask of {len(mask)} columns, "
                    f"but the table has {len(names)}"
                )
            picked[option_name] = list(compress(names, mask))
        return dataclasses.replace(self, **picked)

    def without(self, names: Collection[Hashable]) -> Self:
        """These options with every mention of these columns removed."""
        changes: dict[str, Any] = {role: None for name, role in self._roles() if name in names}
        for option_name in _COLUMN_OPTIONS:
            given = getattr(self, option_name)
            kept = [name for name in given if name not in names]
            changes[option_name] = (
                {name: given[name] for name in kept} if option_name in _DICT_OPTIONS else kept
            )
        return dataclasses.replace(self, **changes)

    def _roles(self) -> list[tuple[Hashable, str]]:
        """The columns that have a role of their own, each with its option."""
        pairs = [(self.target, "target"), (self.row_weight, "row_weight")]
        return [(name, role) for name, role in pairs if name is not None]

    def _names_in(self, option: str) -> Any:
        """The columns that an option names, as a tuple or a dict. A mask names none yet."""
        given = getattr(self, option)
        return () if _is_mask(given) else given

    def with_target(self, name: Hashable, kind: str) -> Self:
        """These options with one more column, a target of this kind that is always kept."""
        if masks := self.masks():
            raise CobwebError(f"{masks[0]} must name its columns here, not mask them")
        declared: dict[str, Any] = {kind: (*getattr(self, kind), name)}
        return dataclasses.replace(self, target=name, keep=(*self.keep, name), **declared)

    def declared(self) -> Iterator[tuple[Hashable, str, tuple[Any, ...]]]:
        """Each declared column, with the name of its kind and any arguments for that kind."""
        for kind in KIND_NAMES:
            given = self._names_in(kind)
            for name in given:
                arguments = (given[name],) if isinstance(given, Mapping) else ()
                yield name, kind, (self.sentence_model,) if name in self.meaning else arguments
        if self.row_weight is not None:
            yield self.row_weight, "numeric", ()

    def weight_of(self, name: Hashable) -> float:
        """A column's weight, which is 0 if it is carried, is the target or weighs the rows."""
        if name in self.carry or name in (self.target, self.row_weight):
            return 0.0
        return self.weights.get(name, 1.0)

    def named(self) -> dict[Hashable, str]:
        """Every column that an option names, with one such option."""
        named = {name: option for option in _COLUMN_OPTIONS for name in self._names_in(option)}
        return named | dict(self._roles())

    def require_named_in(self, present: Collection[Hashable]) -> None:
        """Raise unless every column that an option names is among these."""
        for name, option_name in self.named().items():
            if name not in present:
                raise unknown_column(name, present, f"the table, though {option_name} names it")

    def refuse_near_misses(self, present: Collection[Hashable]) -> None:
        """Raise if a named column is absent, but is here in another letter case.

        A column may come late in a stream, so absence alone is no error.
        """
        named = self.named()
        unnamed = {str(name).strip().casefold(): name for name in present if name not in named}
        for name, option_name in named.items():
            near_miss = unnamed.get(str(name).strip().casefold())
            if near_miss and name not in present:
                raise unknown_column(name, [near_miss], f"the table, though {option_name} names it")

    def to_json(self) -> dict[str, Any]:
        return {
            name: to_json(tuple(value.items()) if name in _DICT_OPTIONS else value)
            for name, value in vars(self).items()
        }

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        given = {name: from_json(value) for name, value in data.items()}
        given |= {name: dict(given[name]) for name in _DICT_OPTIONS if name in given}
        return cls(**given)


DECLARATIONS = declarations(Options)
DEFAULTS = defaults(Options)
Options.KEYS = keys(*DEFAULTS)  # the names are public, and so never change
KIND_NAMES = [name for name, declaration in DECLARATIONS.items() if declaration.declares_kind]
_COLUMN_OPTIONS = [name for name, declaration in DECLARATIONS.items() if declaration.names_columns]
_DICT_OPTIONS = [name for name, value in vars(Options()).items() if isinstance(value, Mapping)]


def show_options(function: Callable[..., Any]) -> None:
    """Make `help` and notebooks list the options in place of a function's `**options`."""
    own = list(inspect.signature(function).parameters.values())[:-1]
    keyword = inspect.Parameter.KEYWORD_ONLY
    added = [inspect.Parameter(name, keyword, default=value) for name, value in DEFAULTS.items()]
    vars(function)["__signature__"] = inspect.Signature([*own, *added])
