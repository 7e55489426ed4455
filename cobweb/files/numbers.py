"""Numbers as people write them: decimal marks, grouped thousands, signs and units."""

import re
from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.compute as pc

from cobweb.files.cells import commonest, matches

LEADING_ZERO = r"0\d[\d.]*"
_GAP = "[ \u00a0\u2009\u202f]"
_CURRENCY = r"(?:US|[ACR]|NZ|HK)?\p{Sc}|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|SEK|NOK|DKK|PLN|kr\.?|zł|Kč"
_GROUPING = " \u00a0\u2009\u202f'\u2019"
_MINUS = "-\u2212\u2013"
_EXPONENT = r"(?:[eE][-+]?\d+)?"


@dataclass(frozen=True)
class NumberStyle:
    """How a column spells its numbers."""

    decimal: str = ""  # empty until a cell shows one
    thousands: str = ""
    prefix: str = ""
    suffix: str = ""
    places: int = 0  # the most digits seen after the decimal mark
    padded: bool = False  # leading zeros are allowed
    dialect: str = ""  # that of the file in which the style was seen

    @property
    def unit(self) -> str:
        return (self.prefix + self.suffix).strip()

    def spell(self, value: float) -> str:
        marks = str.maketrans({".": self.decimal or ".", ",": self.thousands})
        digits = f"{abs(value):,.{self.places}f}".translate(marks)
        sign = "-" if round(value, self.places) < 0 else ""
        return f"{sign}{self.prefix}{digits}{self.suffix}"


def _digits_pattern(decimal: str) -> str:
    group = f"[{_GROUPING}{',' if decimal == '.' else '.'}]"
    indian = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if decimal == "." else ""
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{group}\d{{3}})+{indian})"
    return rf"(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+){_EXPONENT}"


def plain_numbers(text: pa.Array, decimal: str) -> pa.Array | None:
    """The quick way, for a column of bare digits. None if any cell needs more care."""
    fraction = rf"(?:[{decimal}]\d+)?{_EXPONENT}" if decimal else ""
    if matches(text, rf"-?(?:0|[1-9]\d*){fraction}").false_count:
        return None
    return (pc.replace_substring(text, ",", ".") if decimal == "," else text).cast(pa.float64())


def shared_unit(text: pa.Array) -> str:
    """The word, such as kg, that follows the number in nearly every cell, if there is one."""
    if not pc.match_substring_regex(text, _GAP).true_count:
        return ""
    found = pc.extract_regex(text, rf"^-?[\d.,]*\d{_GAP}(?P<unit>[\pL°][\pL/²³]*)$")
    units = pc.struct_field(found, "unit").drop_null()
    is_shared = len(units) > 0.9 * (len(text) - text.null_count) and len(pc.unique(units)) == 1
    return str(units[0]) if is_shared else ""


def _with_accounting_zeros(text: pa.Array) -> pa.Array:
    """Excel's accounting formats show zero as a dash beside the currency sign."""
    dash = rf"{_GAP}*[{_MINUS}]{_GAP}*"
    text = pc.replace_substring_regex(text, rf"^({_CURRENCY}){dash}$", r"\1 0")
    return pc.replace_substring_regex(text, rf"^{dash}({_CURRENCY})$", r"0 \1")


class NumberCells:
    """A column of text, taken apart wherever a cell could be a number."""

    def __init__(self, text: pa.Array, unit: str = "") -> None:
        own_unit = f"|{re.escape(unit)}" if unit else ""
        parts = pc.extract_regex(
            _with_accounting_zeros(text),
            rf"^(?P<open>\(?)(?P<sign>[{_MINUS}+]?)(?P<prefix>(?:(?:{_CURRENCY}){_GAP}?)?)"
            rf"(?P<inner>[{_MINUS}(]?)(?P<digits>[.,]?\d(?:[\d.,{_GROUPING}]*\d)?\.?{_EXPONENT})"
            rf"(?P<suffix>(?:{_GAP}?(?:%|{_CURRENCY}{own_unit}))?)(?P<close>[-)]?)$",
        )
        opening, sign, self.prefix, inner, digits, self.suffix, close = parts.flatten()
        signs = pc.binary_join_element_wise(opening, sign, inner, close, "")
        self.negative = matches(signs, rf"[{_MINUS}]|\(\)")
        self.digits = pc.if_else(pc.or_(self.negative, matches(signs, r"\+?")), digits, None)
        self.fits = {
            mark: matches(self.digits, _digits_pattern(mark)).fill_null(False) for mark in ".,"
        }
        self.readable = pc.or_(*self.fits.values())

    def shown_decimal(self) -> str:
        """The decimal mark that more cells can only be read with, or an empty string."""
        points, commas = (self.fits[mark].true_count for mark in ".,")
        if points == commas == self.readable.true_count:
            return ""
        return "." if points >= commas else ","

    def marked(self) -> pa.Array:
        """Which numbers depend on the choice of decimal mark."""
        return pc.and_(self.readable, pc.match_substring_regex(self.digits, "[.,]"))

    def units(self) -> pa.Array:
        joined = pc.binary_join_element_wise(self.prefix, self.suffix, "")
        return pc.utf8_trim_whitespace(joined)

    def values(self, decimal: str) -> pa.Array:
        """Null where a cell is no number under this decimal mark."""
        digits = pc.if_else(self.fits[decimal], self.digits, None)
        bare = pc.replace_substring_regex(digits, rf"[^-+\deE{decimal}]", "")
        size = pc.replace_substring(bare, ",", ".").cast(pa.float64())
        return pc.if_else(self.negative, pc.negate(size), size)

    def style(self, earlier: NumberStyle) -> NumberStyle:
        """`earlier`, with whatever these cells add to it."""
        mark = earlier.decimal or "."
        parts = pc.extract_regex(
            self.digits,
            rf"^\d*(?P<group>[^\deE{mark}]?)[^eE{mark}]*[{mark}]?(?P<fraction>\d*)"
            r"(?:[eE]\+?(?P<exponent>-?\d{1,3}))?",
        )
        group, fraction, exponent = parts.flatten()
        shift = pc.if_else(pc.equal(exponent, ""), "0", exponent).cast(pa.int32())
        places = pc.max(pc.subtract(pc.utf8_length(fraction), shift)).as_py() or 0
        style = replace(
            earlier,
            thousands=earlier.thousands or commonest(group.filter(pc.not_equal(group, ""))) or "",
            places=min(max(earlier.places, places), 300),
        )
        with_unit = pc.not_equal(self.units(), "")
        if (not_zero := pc.and_(with_unit, pc.not_equal(self.digits, "0"))).true_count:
            with_unit = not_zero  # an accounting zero does not show how the unit is spaced
        if style.unit or not with_unit.true_count:
            return style
        prefix, suffix = (commonest(part.filter(with_unit)) for part in (self.prefix, self.suffix))
        return replace(style, prefix=prefix, suffix=suffix)
