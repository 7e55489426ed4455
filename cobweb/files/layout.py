"""How each column is read. A model keeps this, to read tomorrow's file the same way."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from cobweb.errors import ModelFileError
from cobweb.files.cells import HOLES
from cobweb.files.numbers import NumberStyle


@dataclass(frozen=True)
class ColumnLayout:
    """What is settled about one column."""

    kind: str | None = None  # nominal, numeric, date or ignored; None while it has only holes
    seen: bool = False  # whether it has had a value
    holes: tuple[str, ...] = HOLES
    join_case: bool | None = None  # None until it has had two values
    spellings: tuple[str, ...] = ()  # the letter case chosen for each nominal value
    number: NumberStyle = field(default_factory=NumberStyle)
    day_first: bool | None = None
    date_format: str = ""

    def describe(self) -> str:
        """How the column is read, in a few words."""
        number = self.number
        details = {
            "nominal": ["NA is a value"] * (set(HOLES) - set(self.holes) == {"NA"}),
            "numeric": ["decimal comma"] * (number.decimal == ",")
            + [f"{number.thousands!r} between thousands"] * bool(number.thousands)
            + [f"in {number.unit}"] * bool(number.unit),
            "date": ["day first" if self.day_first else "month first"]
            * (self.day_first is not None),
        }
        return ", ".join([self.kind or "empty", *details.get(self.kind or "", [])])


@dataclass(frozen=True)
class Layout:
    """Every column met so far, and the choices that hold for columns yet to come."""

    columns: Mapping[str, ColumnLayout] = field(default_factory=dict)
    missing: tuple[str, ...] | None = None
    keep_case: bool = False

    @property
    def kinds(self) -> dict[str, str]:
        """The kind of each column that has one."""
        return {name: column.kind for name, column in self.columns.items() if column.kind}

    def describe(self) -> dict[str, str]:
        return {name: column.describe() for name, column in self.columns.items()}

    def to_json(self) -> dict[str, Any]:
        """Plain dictionaries and lists, ready for `json.dumps`."""
        columns = {
            name: vars(column)
            | {
                "holes": list(column.holes),
                "spellings": list(column.spellings),
                "number": asdict(column.number),
            }
            for name, column in self.columns.items()
        }
        missing = None if self.missing is None else list(self.missing)
        return {"columns": columns, "missing": missing, "keep_case": self.keep_case}

    @classmethod
    def from_json(cls, saved: object) -> "Layout":
        """The inverse of `to_json`. Anything else raises `ModelFileError`."""
        fields = _checked(saved, _LAYOUT_RULES)
        columns = {}
        for name, entry in fields["columns"].items():
            column = _checked(entry, _COLUMN_RULES)
            column["number"] = NumberStyle(**_checked(column["number"], _NUMBER_RULES))
            columns[name] = ColumnLayout(**column)
        return cls(columns, fields["missing"], fields["keep_case"])


_Rules = dict[str, Callable[[Any], bool]]


def _is_text(value: object) -> bool:
    return isinstance(value, str) and value.encode(errors="replace").decode() == value


def _is_texts(value: object) -> bool:
    return isinstance(value, list) and all(map(_is_text, value))


def _is_short_text(value: Any) -> bool:
    return _is_text(value) and len(value) <= 200 and "\0" not in value


def _is_flag(value: object) -> bool:
    return isinstance(value, bool)


_LAYOUT_RULES: _Rules = {
    "columns": lambda value: isinstance(value, dict) and _is_texts(list(value)),
    "missing": lambda value: value is None or _is_texts(value),
    "keep_case": _is_flag,
}
_COLUMN_RULES: _Rules = {
    "kind": lambda value: value in (None, "nominal", "numeric", "date", "ignored"),
    "seen": _is_flag,
    "holes": _is_texts,
    "join_case": lambda value: value is None or _is_flag(value),
    "spellings": _is_texts,
    "number": lambda value: isinstance(value, dict),
    "day_first": lambda value: value is None or _is_flag(value),
    "date_format": _is_short_text,
}
_NUMBER_RULES: _Rules = {
    "decimal": lambda value: value in ("", ".", ","),
    "thousands": _is_short_text,
    "prefix": _is_short_text,
    "suffix": _is_short_text,
    "places": lambda value: type(value) is int and 0 <= value <= 300,
    "padded": _is_flag,
    "dialect": _is_short_text,
}


def _checked(saved: object, rules: _Rules) -> dict[str, Any]:
    if not isinstance(saved, dict) or set(saved) != set(rules):
        raise ModelFileError(f"the saved column layout is damaged: expected {', '.join(rules)}")
    for name, holds in rules.items():
        if not holds(saved[name]):
            raise ModelFileError(f"the saved column layout is damaged: {name!r} is not valid")
    return {name: tuple(v) if isinstance(v, list) else v for name, v in saved.items()}
