"""What counts as a value, a number, a date and a missing value.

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
_GRID_OFFSET = 1.5 * 2.0**22  # floats of this size lie 2^-30 apart
_MICROSECOND = dt.timedelta(microseconds=1)


class UnusableError(Exception):
    """A cell that cannot be used.

    The message ends the sentence "<value> ...". The encoder adds the column and the row.
    """


def plain(value: Any) -> Value | None:
    """A cell as a built-in type, or None if it is missing. Whole floats become integers."""
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        return str.__str__(value)  # a subclass, such as an enum, becomes a true str
    if isinstance(value, float | int):
        return _plain_number(value)
    np = sys.modules.get("numpy")
    if np and isinstance(value, np.generic):
        if isinstance(value, np.datetime64 | np.timedelta64) and np.isnat(value):
            return None
        if isinstance(value, np.datetime64):
            return _plain_date(value.astype("datetime64[us]").item())
        if isinstance(value, np.timedelta64):
            raise _unsupported_type(value)
        if isinstance(value, np.bool_):
            return bool(value)
    pandas = sys.modules.get("pandas")
    if pandas and (value is pandas.NA or value is pandas.NaT):
        return None
    if pandas and isinstance(value, pandas.Period):
        return _plain_date(value.start_time)
    if isinstance(value, dt.date):
        return _plain_date(value)
    if isinstance(value, numbers.Real | decimal.Decimal):
        return _plain_number(value)
    raise _unsupported_type(value)


def cell_value(cell: Any) -> Value | None:
    """Like `plain`, except that a list or the like is one text value, as it is in a file."""
    try:
        return plain(cell)
    except UnusableError:
        if (text := text_of(cell)) is None:
            raise
        return text


def text_of(cell: Any) -> str | None:
    """The text of bytes, a duration, a time, a UUID or a collection. None for anything else."""
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    if isinstance(cell, dt.timedelta):
        return dt.timedelta.__str__(cell)  # pandas would spell it otherwise
    if isinstance(cell, dt.time | uuid.UUID):
        return str(cell)
    if isinstance(cell, list | tuple | set | frozenset | Mapping) or getattr(cell, "ndim", 0) == 1:
        with suppress(TypeError, ValueError, RecursionError):
            return json.dumps(cell, ensure_ascii=False, default=_json_default)
    return None


def _json_default(cell: Any) -> Any:
    if isinstance(cell, Mapping):
        return dict(cell)
    if isinstance(cell, set | frozenset):
        return sorted(cell, key=str)
    return cell.tolist() if hasattr(cell, "tolist") else str(cell)


def _unsupported_type(value: object) -> UnusableError:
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
    else:
        number = float(value)
        if math.isnan(number):
            return None
        if math.isinf(number):
            raise UnusableError("is infinite")
    if abs(number) > MAX_MAGNITUDE:
        raise UnusableError(f"is too large; the limit is ±{MAX_MAGNITUDE:g}")
    return int(number) if number == int(number) else number


def _plain_date(value: object) -> dt.date:
    if not isinstance(value, dt.date):  # numpy gives an integer for a date that Python cannot hold
        raise UnusableError("is outside the years 1 to 9999")
    if not isinstance(value, dt.datetime):
        return value
    return dt.datetime.combine(value.date(), value.timetz())


def on_grid(number: Any) -> Any:
    """A float, or an array of them, rounded to a multiple of 2^-30.

    numpy and `math` differ in the last bit, and equal cells must not.
    """
    return (number + _GRID_OFFSET) - _GRID_OFFSET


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
    elapsed = date.replace(tzinfo=date.tzinfo or dt.UTC) - _EPOCH
    return elapsed // _MICROSECOND / 1e6


def date_of(seconds: float) -> dt.datetime:
    """The inverse of `seconds_of`, in UTC without a zone, clipped to the years 1 to 9999."""
    epoch = _EPOCH.replace(tzinfo=None)
    offset = dt.timedelta(seconds=seconds)
    return epoch + min(max(offset, dt.datetime.min - epoch), dt.datetime.max - epoch)


def to_json(value: Any) -> Any:
    """A value or a column name in a form that JSON keeps distinct."""
    if isinstance(value, dt.date):
        return {"datetime" if isinstance(value, dt.datetime) else "date": value.isoformat()}
    return [to_json(part) for part in value] if isinstance(value, tuple) else value


def from_json(data: Any) -> Any:
    """The inverse of `to_json`."""
    if isinstance(data, dict):
        ((tag, text),) = data.items()
        return {"date": dt.date, "datetime": dt.datetime}[tag].fromisoformat(text)
    return tuple(map(from_json, data)) if isinstance(data, list) else data
