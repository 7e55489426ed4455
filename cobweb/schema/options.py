"""A tree's settings, checked."""

import dataclasses
import numbers
from collections.abc import Collection, Hashable, Iterable, Mapping
from itertools import combinations
from typing import Any, Literal, Self

from cobweb.errors import CobwebError, unknown_column
from cobweb.limits import MAX_CONCEPTS
from cobweb.schema.values import UnusableError, Value, from_json, key_of, plain, to_json

Kind = Literal["nominal", "numeric", "ordinal", "date"]
KINDS: tuple[Kind, ...] = ("nominal", "numeric", "ordinal", "date")
Names = Iterable[Hashable] | str

_NAME_LISTS = ("nominal", "numeric", "date", "carry", "ignore", "keep")
DEFAULTS: dict[str, Any] = {
    "objective": "guesses",
    "acuity": 1.0,
    "seed": 0,
    **dict.fromkeys(("weights", "max_concepts", "ordinal", *_NAME_LISTS)),
}
_CONTRADICTIONS = (*combinations(KINDS, 2), ("ignore", "carry"), ("ignore", "keep"))


@dataclasses.dataclass(frozen=True)
class Options:
    objective: str
    acuity: float
    weights: Mapping[Hashable, float]
    max_concepts: int | None
    seed: int
    nominal: tuple[Hashable, ...]
    numeric: tuple[Hashable, ...]
    date: tuple[Hashable, ...]
    ordinal: Mapping[Hashable, tuple[Value, ...]]
    carry: tuple[Hashable, ...]
    ignore: tuple[Hashable, ...]
    keep: tuple[Hashable, ...]

    @classmethod
    def checked(cls, **chosen: Any) -> Self:
        for option in chosen.keys() - DEFAULTS.keys():
            raise TypeError(f"there is no option {option!r}; the options are {', '.join(DEFAULTS)}")
        given = DEFAULTS | chosen
        if given["objective"] not in ("guesses", "information"):
            raise CobwebError(
                f"objective must be 'guesses' or 'information'; found {given['objective']!r}"
            )
        cap = given["max_concepts"]
        options = cls(
            objective=given["objective"],
            acuity=_real("acuity", given["acuity"], 1e-6, 1e6),
            weights={
                column_name(name): _real(f"the weight of {name!r}", weight, 0, 1e6)
                for name, weight in _mapping("weights", given["weights"]).items()
            },
            max_concepts=None if cap is None else whole("max_concepts", cap, 3, MAX_CONCEPTS),
            seed=whole("seed", given["seed"], 0, 2**64),
            ordinal={
                column_name(name): _levels(name, levels)
                for name, levels in _mapping("ordinal", given["ordinal"]).items()
            },
            **{option: _names(given[option]) for option in _NAME_LISTS},
        )
        for one, other in _CONTRADICTIONS:
            for name in set(getattr(options, one)) & set(getattr(options, other)):
                raise CobwebError(f"column {name!r} cannot be in both {one} and {other}")
        return options

    def with_label(self, name: Hashable) -> Self:
        """These options with one more column, nominal and carried."""
        return dataclasses.replace(self, nominal=(*self.nominal, name), carry=(*self.carry, name))

    def declared_kind(self, name: Hashable) -> Kind | None:
        return next((kind for kind in KINDS if name in getattr(self, kind)), None)

    def weight_of(self, name: Hashable) -> float:
        return 0.0 if name in self.carry else self.weights.get(name, 1.0)

    def named(self) -> dict[Hashable, str]:
        """Every column that an option names, with one such option."""
        options = (*_NAME_LISTS, "ordinal", "weights")
        return {name: option for option in options for name in getattr(self, option)}

    def require_named_in(self, present: Collection[Hashable]) -> None:
        for name, option in self.named().items():
            if name not in present:
                raise unknown_column(name, present, f"the table, though {option} names it")

    def refuse_near_misses(self, present: Collection[Hashable]) -> None:
        """A column may come late in a stream, but one that is here in other letters is a slip."""
        named = self.named()
        loosely = {str(name).strip().casefold(): name for name in present if name not in named}
        for name, option in named.items():
            if name not in present and (near := loosely.get(str(name).strip().casefold())):
                raise unknown_column(name, [near], f"the table, though {option} names it")

    def to_json(self) -> dict[str, Any]:
        data = {option: to_json(value) for option, value in vars(self).items()}
        return data | {key: to_json(tuple(data[key].items())) for key in ("weights", "ordinal")}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        given = {option: from_json(value) for option, value in data.items()}
        return cls.checked(**given | {key: dict(given[key]) for key in ("weights", "ordinal")})


def column_name(name: Any) -> Hashable:
    """A column's name as built-in types, which a model file can hold."""
    if isinstance(name, tuple):
        return tuple(map(column_name, name))
    try:
        if (result := plain(name)) is not None:
            return result
    except UnusableError:
        pass
    raise CobwebError(f"a column's name must be text or a number; found {name!r}")


def whole(what: str, number: Any, least: int, most: int) -> int:
    integral = isinstance(number, numbers.Integral) and not isinstance(number, bool)
    if not integral or not least <= number <= most:
        raise CobwebError(
            f"{what} must be a whole number from {least} to {most:,}; found {number!r}"
        )
    return int(number)


def _real(what: str, number: Any, least: float, most: float) -> float:
    if not isinstance(number, numbers.Real) or not least <= float(number) <= most:
        raise CobwebError(f"{what} must be a number from {least:g} to {most:g}; found {number!r}")
    return float(number)


def _mapping(option: str, given: Any) -> Mapping[Any, Any]:
    if given is not None and not isinstance(given, Mapping):
        raise CobwebError(f"{option} must be a dict with column names as keys; found {given!r}")
    return given or {}


def _names(given: Any) -> tuple[Hashable, ...]:
    if given is None:
        return ()
    lone = isinstance(given, str) or not isinstance(given, Iterable)
    return tuple(map(column_name, [given] if lone else given))


def _levels(name: Hashable, given: Any) -> tuple[Value, ...]:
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
