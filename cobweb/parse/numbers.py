"""Numbers as people write them: decimal marks, grouped thousands, signs and units."""

import functools
import math
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

MAX_LENGTH = 400  # characters, which is more than any number within the limits has
GAP = "[ \u00a0\u2009\u202f]"
# Currency symbols.
_SYMBOL = "[$¢-¥\u058f\u060b\u09f2\u09f3\u0af1\u0bf9\u0e3f\u17db\u20a0-\u20cf\ufdfc\uffe0-\uffe6]"
_CURRENCY = (
    f"(?:US|[ACR]|NZ|HK)?{_SYMBOL}|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|SEK|NOK|DKK|PLN|kr\\.?|zł|Kč"
)
_GROUPING = " \u00a0\u2009\u202f'\u2019"
_MINUS = "-\u2212\u2013"
_EXPONENT = r"(?:[eE][-+]?\d+)?"
_IS_NEGATIVE = {"": False, "+": False, "()": True} | dict.fromkeys(_MINUS, True)
# Excel's accounting formats show zero as a dash beside the currency sign.
_DASH = f"{GAP}*[{_MINUS}]{GAP}*"
_ACCOUNTING_ZERO = re.compile(f"({_CURRENCY}){_DASH}|{_DASH}({_CURRENCY})")
_TO_FLOAT_SYNTAX = {  # by decimal mark
    ".": str.maketrans("", "", _GROUPING + ","),
    ",": str.maketrans(",", ".", _GROUPING + "."),
}


def _digits_pattern(decimal: str) -> re.Pattern[str]:
    """A pattern for an unsigned number with this decimal mark."""
    group = f"[{_GROUPING}{',' if decimal == '.' else '.'}]"
    indian = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if decimal == "." else ""
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{group}\d{{3}})+{indian})"
    return re.compile(rf"(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+){_EXPONENT}")


_WITH_POINT = _digits_pattern(".")
_WITH_COMMA = _digits_pattern(",")

NUMBER_SPELLINGS = {  # for the page, which reads numbers as `parse_number` does
    "digits": {".": _WITH_POINT.pattern, ",": _WITH_COMMA.pattern},
    "isNegative": _IS_NEGATIVE,
}


class ParsedNumber(NamedTuple):
    """A number's text, taken apart."""

    digits: str
    is_negative: bool
    prefix: str
    suffix: str
    marks: str  # the decimal marks under which the digits make sense
    factor: float = 1  # by which the digits are multiplied, to give a number in the `unit`
    rest: float = 0  # what larger units before them add, as the 2h of 2h 04m does

    @property
    def unit(self) -> str:
        return (self.prefix + self.suffix).strip()

    @property
    def has_mark(self) -> bool:
        return "." in self.digits or "," in self.digits

    def value(self, decimal: str) -> float:
        """The number, given one of its `marks`."""
        magnitude = float(self.digits.translate(_TO_FLOAT_SYNTAX[decimal]))
        if self.factor != 1 or self.rest:  # rounded, so that 1.1K is exactly 1100
            magnitude = float(f"{magnitude * self.factor + self.rest:.15g}")
        return -magnitude if self.is_negative else magnitude

    def thousands(self, decimal: str) -> str:
        """What stands between the thousands, if anything does."""
        mantissa = self.digits.lower().partition("e")[0]
        whole_part = mantissa.partition(decimal)[0]
        return whole_part.lstrip("0123456789")[:1]

    def places(self, decimal: str) -> int:
        """The number of decimal places, allowing for any exponent or factor."""
        mantissa, _, exponent = self.digits.lower().partition("e")
        shift = int(exponent or 0) + math.floor(math.log10(self.factor) + 1e-9)
        return len(mantissa.partition(decimal)[2]) - shift


@dataclass(frozen=True)
class NumberStyle:
    """How a column spells its numbers."""

    MOST_PLACES: ClassVar[int] = 300

    decimal: str = ""  # empty until a cell shows one
    thousands: str = ""
    prefix: str = ""
    suffix: str = ""
    places: int | None = None  # the most digits seen after the decimal mark

    @property
    def unit(self) -> str:
        return (self.prefix + self.suffix).strip()

    def with_decimal(self, decimal: str) -> Self:
        """This style with that decimal mark. If the mark changes, the thousands mark is dropped."""
        thousands = self.thousands if self.decimal in ("", decimal) else ""
        return replace(self, decimal=decimal, thousands=thousands)

    def like(self, numbers: Iterable[ParsedNumber], decimal: str) -> Self:
        """This style with any more places, and any thousands mark, that these numbers show."""
        numbers = list(numbers)
        if not numbers:
            return self
        places = max(self.places or 0, *(number.places(decimal) for number in numbers))
        marks = filter(None, (number.thousands(decimal) for number in numbers))
        thousands = self.thousands or next(marks, "")
        return replace(self, places=min(places, self.MOST_PLACES), thousands=thousands)

    def read_all(self, text: pa.Array) -> NDArray[np.float64] | None:
        """Parse a whole column at once. None unless every cell is null or in just this style."""
        marks = (self.prefix, self.suffix, self.thousands if self.decimal else "")
        prefix, suffix, thousands = map(_literal, marks)
        grouped = rf"|[1-9]\d{{0,2}}(?:{thousands}\d{{3}})+" if thousands else ""
        fraction = rf"(?:[{self.decimal}]\d+)?{_EXPONENT}" if self.decimal else ""
        digits = rf"(?:0|[1-9]\d*{grouped}){fraction}"
        if pc.match_substring_regex(text, f"^-?(?:{prefix})?{digits}(?:{suffix})?$").false_count:
            return None
        for mark in filter(None, marks):
            text = pc.replace_substring(text, mark, "")
        bare = pc.replace_substring(text, ",", ".") if self.decimal == "," else text
        return np.asarray(bare.cast(pa.float64()).to_numpy(zero_copy_only=False))

    def spell(self, value: float) -> str:
        """Write a number in this style."""
        precision = ".6g" if self.places is None else f".{self.places}f"
        digits = f"{abs(value):,{precision}}"
        sign = "-" if value < 0 and digits.strip("0.") else ""
        marks = str.maketrans({".": self.decimal or ".", ",": self.thousands})
        return self.in_unit(sign + digits.translate(marks))

    def in_unit(self, number: str) -> str:
        """A number's text with the column's unit, as in -$5 or 20%."""
        sign = "-" if number.startswith("-") else ""
        return f"{sign}{self.prefix}{number.removeprefix(sign)}{self.suffix}"


def _literal(text: str) -> str:
    """A pattern for exactly this text, in the RE2 syntax that Arrow uses."""
    return rf"\Q{text}\E" if text else ""


@functools.lru_cache(maxsize=64)
def number_pattern(unit: str) -> re.Pattern[str]:
    """A pattern for a number that may end in `unit`.

    Its groups are an opening sign, a currency, a sign after that, the digits, a suffix and a
    closing sign.
    """
    own_unit = f"|{re.escape(unit)}" if unit else ""
    return re.compile(
        rf"(\(?[{_MINUS}+]?)((?:(?:{_CURRENCY}){GAP}?)?)([{_MINUS}(]?)"
        rf"([.,]?\d(?:[\d.,{_GROUPING}]*\d)?\.?{_EXPONENT})"
        rf"((?:{GAP}?(?:%|{_CURRENCY}{own_unit}))?)([-)]?)",
        re.ASCII,
    )


def parse_number(text: str, unit: str = "") -> ParsedNumber | None:
    """Take a number's text apart, or return None. Only the word `unit` may follow the digits."""
    if len(text) > MAX_LENGTH:
        return None
    found = number_pattern(unit).fullmatch(text)
    if found is None:
        if zero := _ACCOUNTING_ZERO.fullmatch(text):
            return ParsedNumber("0", False, zero[1] or "", zero[2] or "", ".,")
        return None
    opening, prefix, inner, digits, suffix, closing = found.groups()
    is_negative = _IS_NEGATIVE.get(opening + inner + closing)
    marks = "." if _WITH_POINT.fullmatch(digits) else ""
    if _WITH_COMMA.fullmatch(digits):
        marks += ","
    if is_negative is None or not marks:
        return None
    return ParsedNumber(digits, is_negative, prefix, suffix, marks)


def shown_decimal(numbers: Iterable[ParsedNumber]) -> str | None:
    """The decimal mark that more of the numbers can only be read with, if any shows one."""
    marks = Counter(number.marks for number in numbers)
    if not marks["."] and not marks[","]:
        return None
    return "." if marks["."] >= marks[","] else ","
