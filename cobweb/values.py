"""What counts as a value, a number, a date and a hole.

numpy and pandas are not imported, so that `cobweb --help` need not wait for them.
"""

import datetime as dt
import decimal
import json
import math
import numbers
import sys
import uuid
from collections.abc import Hashable, Mapping
from contextlib import suppress
from typing import Any, TypeGuard

from cobweb.support.validation import MAX_MAGNITUDE

Value = str | bool | int | float | dt.date

_EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)
_GRID = 1.5 * 2.0**22
_MICROSECOND = dt.timedelta(microseconds=1)


class UnusableError(Exception):
    """Ends the sentence "<value> ...". The encoder adds the column and the row."""


def plain(value: Any) -> Value | None:
    """A cell as a built-in type, or None for a hole. Whole floats become integers."""
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, float | int):
        return _plain_number(value)
    if (np := sys.modules.get("numpy")) and isinstance(value, np.generic):
        if isinstance(value, np.datetime64 | np.timedelta64) and np.isnat(value):
            return None
        if isinstance(value, np.datetime64):
            return _plain_date(value.astype("datetime64[us]").item())
        if isinstance(value, np.timedelta64):
            raise _foreign(value)
        if isinstance(value, np.bool_):
            return bool(value)
    if (pandas := sys.modules.get("pandas")) and (value is pandas.NA or value is pandas.NaT):
        return None
    if pandas and isinstance(value, pandas.Period):
        return _plain_date(value.start_time)
    if isinstance(value, dt.date):
        return _plain_date(value)
    if isinstance(value, numbers.Real | decimal.Decimal):
        return _plain_number(value)
    raise _foreign(value)


def cell_value(cell: Any) -> Value | None:
    """`plain`, but that a list or the like is one text value, as it is in a file."""
    try:
        return plain(cell)
    except UnusableError:
        if (text := text_of(cell)) is None:
            raise
        return text


def text_of(cell: Any) -> str | None:
    """The text of what a file can hold beside text, numbers, booleans and dates."""
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    if isinstance(cell, dt.timedelta):
        return dt.timedelta.__str__(cell)  # pandas would spell it otherwise
    if isinstance(cell, dt.time | uuid.UUID):
        return str(cell)
    if isinstance(cell, list | tuple | set | frozenset | Mapping) or getattr(cell, "ndim", 0) == 1:
        with suppress(TypeError, ValueError, RecursionError):
            return json.dumps(cell, ensure_ascii=False, default=_in_json)
    return None


def _in_json(cell: Any) -> Any:
    if isinstance(cell, Mapping):
        return dict(cell)
    if isinstance(cell, set | frozenset):
        return sorted(cell, key=str)
    return cell.tolist() if hasattr(cell, "tolist") else str(cell)


def _foreign(value: Any) -> UnusableError:
    return UnusableError(
        f"is a {type(value).__name__}, not text, a number, a boolean or a date; "
        "convert the column, or ignore it"
    )


def is_number(value: object) -> TypeGuard[int | float]:
    """Whether a plain value is a number. A boolean is not."""
    return type(value) is int or type(value) is float


def _plain_number(value: Any) -> int | float | None:
    if not isinstance(value, float) and isinstance(value, numbers.Integral):
        number: int | float = int(value)
    elif math.isnan(number := float(value)):
        return None
    elif math.isinf(number):
        raise UnusableError("is infinite")
    if abs(number) > MAX_MAGNITUDE:
        raise UnusableError(f"is too large; the limit is ±{MAX_MAGNITUDE:g}")
    return int(number) if number == int(number) else number


def _plain_date(value: Any) -> dt.date:
    if not isinstance(value, dt.date):
        raise UnusableError("is outside the years 1 to 9999")
    if not isinstance(value, dt.datetime):
        return value
    return dt.datetime.combine(value.date(), value.timetz())


def on_grid(number: Any) -> Any:
    """Rounded to 2^-30, since numpy and `math` differ in the last bit and equal cells must not."""
    return (number + _GRID) - _GRID


def key_of(value: Value) -> Hashable:
    """A dictionary key under which True is not 1."""
    return (value,) if isinstance(value, bool) else value


def value_under(key: Any) -> Value:
    """The inverse of `key_of`."""
    value: Value = key[0] if type(key) is tuple else key
    return value


def seconds_of(date: dt.date) -> float:
    """Seconds since 1970. A time without a zone counts as UTC."""
    if not isinstance(date, dt.datetime):
        date = dt.datetime.combine(date, dt.time())
    return (date.replace(tzinfo=date.tzinfo or dt.UTC) - _EPOCH) // _MICROSECOND / 1e6


def date_of(seconds: float) -> dt.datetime:
    """The inverse of `seconds_of`, in UTC without a zone."""
    epoch = _EPOCH.replace(tzinfo=None)
    offset = dt.timedelta(seconds=seconds)
    return epoch + min(max(offset, dt.datetime.min - epoch), dt.datetime.max - epoch)


def to_json(value: Any) -> Any:
    """A value or a column name in a form that JSON keeps distinct."""
    if isinstance(value, dt.date):
        return {"datetime" if isinstance(value, dt.datetime) else "date": value.isoformat()}
    return [to_json(part) for part in value] if isinstance(value, tuple) else value


def from_json(data: Any) -> Any:
    if isinstance(data, dict):
        ((tag, text),) = data.items()
        return {"date": dt.date, "datetime": dt.datetime}[tag].fromisoformat(text)
    return tuple(map(from_json, data)) if isinstance(data, list) else data
