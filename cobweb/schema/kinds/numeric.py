"""Numbers, held as such or written with separators, signs and a unit."""

import datetime as dt
import math
import re
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cobweb.engine import Floats
from cobweb.parse.amounts import (
    are_units_of_time,
    bound_sign,
    factor_between,
    is_convertible,
    parse_amount,
    shared_unit,
    shared_units,
    shows_multiples,
    without_bound,
)
from cobweb.parse.dates import parse_duration, spell_duration
from cobweb.parse.numbers import (
    NumberStyle,
    ParsedNumber,
    number_pattern,
    parse_number,
    shown_decimal,
)
from cobweb.parse.words import BOOLEANS, spelling
from cobweb.schema.context import ColumnContext
from cobweb.schema.distributions import Normal, Trait
from cobweb.schema.kinds.base import (
    DoubtfulError,
    Kind,
    Measured,
    Part,
    sample_of,
)
from cobweb.schema.kinds.number_text import (
    STYLE_SAMPLE,
    are_amounts,
    are_durations,
    are_versions,
    holds_bare_whole_numbers,
    holds_flags,
    plain_numbers,
)
from cobweb.support.text import percent, rounded, span_text
from cobweb.support.validation import MAX_MAGNITUDE
from cobweb.support.versions import keys
from cobweb.tables.cells import Cells
from cobweb.values import UnusableError, Value, is_number

_UNIT_SAMPLE = 250  # distinct values, which show whether it has a unit
_LEADING_ZERO = re.compile(r"0[0-9][0-9.]*")
_TWO_FIELDS = "0:00"  # of a duration
_THREE_FIELDS = "0:00:00"
_TOO_LONG_FOR_A_FLOAT = re.compile(r"[0-9]{16,}")


@dataclass(frozen=True)
class Numeric(Measured, NumberStyle):
    """One measured feature. The settings say how the column spells its numbers."""

    heading = "numbers"
    takes_numbers = True
    may_transform = True

    KEYS = keys(
        *("decimal", "thousands", "prefix", "suffix", "places"),
        *("padded", "dialect", "span", "has_multiples", "mixes_units", "bounds"),
    )

    padded: bool = True  # False where 007 would have made the column one of codes
    dialect: str = ""  # that of the file in which the decimal mark was seen
    span: str = ""  # for durations, which it holds as seconds: one as the column spells it
    has_multiples: bool = False  # whether a cell such as 34.1K has shown what M and B mean
    mixes_units: bool = False  # whether a cell has been converted, as 500 g is to kg
    bounds: str = ""  # ≤ if a cell such as <0.5 has been read as its limit, and ≥ likewise

    @property
    def censored_side(self) -> int:
        return ("≥" in self.bounds) - ("≤" in self.bounds)

    def parse(self, value: Value) -> tuple[float]:
        if not is_number(value):
            raise UnusableError("is not a number, in a column of numbers")
        return (float(value),)

    def value_of(self, *predictions: Any) -> float:
        return float(predictions[0])

    # Reading

    @classmethod
    def recognise(cls, cells: Cells, context: ColumnContext) -> Self | None:
        """Typed numbers, or text that spells numbers or durations and is not a kind of code."""
        if cells.seconds is not None:
            return None
        numbers = cells.numbers
        if not context.is_file and (numbers is not None or is_number(cells.first_value())):
            return cls()
        if numbers is None and context.infers_from_text(cells) and are_versions(cells, context):
            return None
        if context.is_file and cells.text is not None:
            numbers = plain_numbers(cells, context)
        if numbers is not None and not (numbers >= 1e15).any():
            return cls(padded=False)
        if not context.infers_from_text(cells):
            return None
        known = [(str(value), count) for value, count in context.known_values(cells)]
        sample = sample_of(known)
        if are_durations(sample, context.name):
            colons = {text.count(":") for text, _ in sample[:5]} - {0}
            return cls(span=_TWO_FIELDS if colons == {1} else _THREE_FIELDS)
        units = shared_units(sample[:: len(sample) // _UNIT_SAMPLE + 1])
        if not are_amounts(sample, next(iter(units), "")):
            return None
        if are_units_of_time(units):
            return cls(span=_THREE_FIELDS)
        if not context.is_file and holds_bare_whole_numbers(cells):
            return None  # as text, which the caller chose
        is_float = cells.numbers is not None and not cells.is_whole
        n_long = sum(1 for text, _ in sample if _TOO_LONG_FOR_A_FLOAT.fullmatch(text))
        are_long = n_long > len(sample) / 2 and not is_float
        are_codes = are_long or any(_LEADING_ZERO.fullmatch(text) for text, _ in known)
        return None if are_codes else cls(padded=False)

    def read(self, cells: Cells, context: ColumnContext) -> tuple[Self, Sequence[Part]]:
        kind = self
        numbers = cells.numbers
        if self.span and numbers is None:
            return self, self.read_each(cells, context, self._parse_duration)
        if context.is_first and context.name in context.read_context.as_written:
            suffix = self.suffix if is_convertible(self.unit) else ""
            kind = replace(self, prefix="", suffix=suffix, padded=True)
        text = context.known_text(cells) if numbers is None else None
        if text is not None:
            numbers = kind._style_of(cells, context).read_all(text)
        if cells.is_duration and numbers is not None:
            return replace(self, span=self.span or _THREE_FIELDS), [numbers]
        if numbers is None or (not cells.is_whole and (np.abs(numbers) > MAX_MAGNITUDE).any()):
            kind, numbers = kind._read_one_by_one(cells, context)
        elif context.is_first and (context.is_file or cells.numbers is None):
            kind, _ = kind._read_one_by_one(cells.head(STYLE_SAMPLE), context)  # for the style
        numbers = context.without_sentinels(numbers)
        if context.is_first and context.notes.was_learned and self.unit == kind.unit == "%":
            self._refuse_possible_fractions(cells, numbers, context)
        return kind, [numbers]

    def _parse_duration(self, value: Value) -> tuple[float]:
        seconds = parse_duration(without_bound(str(value)))
        if seconds is not None:
            return (seconds,)
        amount = parse_amount(str(value), "s")
        if amount and (amount.unit == "s" or amount.digits == "0"):
            return (amount.value(amount.marks[0]),)
        return self.parse(value)

    def _style_of(self, cells: Cells, context: ColumnContext) -> NumberStyle:
        """The style as far as the first cells show it. No decimal mark is assumed."""
        head = cells.head(STYLE_SAMPLE if context.is_first else 0)
        written = self._written(head, context)
        shown = shown_decimal(written.values())
        decimal = context.convention("decimal", shown, self.decimal or None)
        style = self._with_unit(written, head, context).with_decimal(decimal or "")
        return style.like(written.values(), decimal) if decimal else style

    def _written(self, cells: Cells, context: ColumnContext) -> dict[str, ParsedNumber]:
        """The texts among the cells that are numbers."""
        texts = [(text, n) for text, n in context.known_values(cells) if isinstance(text, str)]
        unit = self.unit
        if context.is_first and not self.has_multiples:
            shown = shared_unit(texts)
            if shown and factor_between(shown, unit) is None:
                unit = shown
        parsed = {text: parse_amount(text, unit, self.has_multiples) for text, _ in texts}
        unread = [text for text, number in parsed.items() if number is None]
        if not self.has_multiples and shows_multiples(unread, unit):
            parsed |= {text: parse_amount(text, unit, has_multiples=True) for text in unread}
        return {text: number for text, number in parsed.items() if number}

    def _read_one_by_one(self, cells: Cells, context: ColumnContext) -> tuple[Self, Floats]:
        written = self._written(cells, context)
        decimal = self._decimal_for(written, cells, context)
        kind = self._with_unit(written, cells, context)
        mark = decimal or "."
        unit = kind.unit
        has_factors = any(number.factor != 1 for number in written.values())
        mixes_units = has_factors and is_convertible(unit)
        kind = replace(
            kind,
            has_multiples=kind.has_multiples or (has_factors and not mixes_units),
            mixes_units=kind.mixes_units or mixes_units,
            bounds="".join(sorted({*kind.bounds, *map(bound_sign, written)})),
        )
        are_flags = holds_flags(cells, context)

        def parse(value: Value) -> tuple[float]:
            if are_flags:
                return (float(BOOLEANS[spelling(value)]),)
            if not isinstance(value, str) or value not in written:
                return self.parse(value)
            found = written[value]
            if mark not in found.marks:
                hint = context.remedy(" (see --decimal)", "")
                raise UnusableError(f"does not have the decimal mark {mark!r}{hint}")
            if (found.prefix or found.suffix) and found.unit != unit:
                raise UnusableError(f"is not in {unit}, as other cells are")
            if not self.padded and value[0] == "0" and _LEADING_ZERO.fullmatch(value):
                declare = context.remedy(f"--numeric {context.name!r}", "it as a float")
                raise DoubtfulError(f"has a leading zero, like a code; give {declare} if it is one")
            number = found.value(mark)
            if mixes_units and number and not found.unit:
                raise UnusableError("has no unit, where other cells have several")
            if abs(number) > MAX_MAGNITUDE:
                raise UnusableError(f"is not a finite number within ±{MAX_MAGNITUDE:g}")
            return (number,)

        (numbers,) = self.read_each(cells, context, parse)
        if decimal is not None:
            kind = replace(kind.with_decimal(decimal), dialect=context.read_context.dialect)
        text_sample = list(written.values())[:STYLE_SAMPLE]
        typed = filter(is_number, cells.coded.values[:STYLE_SAMPLE])
        typed_sample = filter(None, (parse_number(repr(number)) for number in typed))
        return kind.like(text_sample, mark).like(typed_sample, "."), np.asarray(numbers)

    def _decimal_for(
        self, written: dict[str, ParsedNumber], cells: Cells, context: ColumnContext
    ) -> str | None:
        """The column's decimal mark, or None while no cell has one."""
        shown = shown_decimal(written.values())
        decimal = context.convention("decimal", shown, self.decimal or None)
        if decimal:
            return decimal
        ambiguous = [text for text, found in written.items() if found.has_mark]
        if not ambiguous:
            return decimal
        dialect = context.read_context.dialect
        with_comma = [text for text in ambiguous if "," in text]
        is_same_dialect = dialect == self.dialect or "" in (dialect, self.dialect)
        if is_same_dialect and self.decimal:
            default = self.decimal
        elif with_comma or dialect == ";":
            default = None
        else:
            default = "."
        decimal = context.borrow_convention("decimal", default)
        if not decimal:
            remedy = context.remedy("give --decimal . or --decimal ,", "convert them to numbers")
            reason = f"could have decimals or thousands; {remedy}"
            context.refuse(cells, (with_comma or ambiguous)[0], reason)
        return decimal

    def _with_unit(
        self, written: dict[str, ParsedNumber], cells: Cells, context: ColumnContext
    ) -> Self:
        """This kind with the cells' unit. It is an error if that changes the model's scale."""
        with_unit = {text: found for text, found in written.items() if found.prefix or found.suffix}
        # An accounting zero does not show how the unit is spaced.
        spaced = [f for f in with_unit.values() if f.digits != "0"] or list(with_unit.values())
        if not spaced or (self.unit and not context.is_first):
            return self
        affixes = Counter((found.prefix, found.suffix) for found in spaced)
        prefix, suffix = max(affixes, key=affixes.__getitem__)
        kind = replace(self, prefix=prefix, suffix=suffix)
        is_settled = (
            context.notes.was_learned and context.name not in context.read_context.as_written
        )
        if is_settled and kind.unit != self.unit and (self.unit or kind.unit == "%"):
            text = next(text for text, found in with_unit.items() if found.unit == kind.unit)
            context.refuse(cells, text, self._other_scale_message(context))
        return kind

    def _other_scale_message(self, context: ColumnContext) -> str:
        if not self.unit:
            return (
                "is a percentage, but the model learned bare numbers; write the column on the "
                "model's scale, with no % sign: 10% as 0.10 if it learned fractions, or else as 10"
            )
        remedy = context.remedy(f"give --numeric {context.name!r}", "give bare numbers")
        return (
            f"may not be on the scale of the model's column ({self.unit}); "
            f"{remedy} to take the numbers as written"
        )

    def _refuse_possible_fractions(
        self, cells: Cells, numbers: Floats, context: ColumnContext
    ) -> None:
        """Raise if bare numbers in a column of percentages could as well be fractions."""
        if any(found.unit for found in self._written(cells.head(STYLE_SAMPLE), context).values()):
            return
        # A workbook holds 120% as 1.2. Zeros alone are the same on either scale.
        largest = np.fmax.reduce(np.abs(numbers), initial=0)
        if largest > 0 and (largest <= 1 or context.read_context.dialect == "excel"):
            declaring = context.remedy(f"give --numeric {context.name!r}", "as 0.2%")
            cells.refuse(
                int(np.argmax(~np.isnan(numbers))),
                "has no % sign and may be a fraction, but the model learned percentages; write "
                f"0.20 as the text 20%, or {declaring} if 0.20 means 0.2%",
            )

    # Writing

    @property
    def has_spellings(self) -> bool:
        """Whether a cell may look unlike its number, as <80, 1.2M, 133 g or 3h 29m does."""
        return bool(self.bounds or self.has_multiples or self.mixes_units or self.span)

    def cell_for(self, value: Any, example: Any, context: ColumnContext) -> Any:
        if isinstance(example, str) and self.span:
            return spell_duration(value, example)
        if isinstance(example, str):
            return self.spell(value)
        if isinstance(example, dt.timedelta):
            return dt.timedelta(seconds=value)
        if context.is_file and self.places is not None:
            value = round(value, self.places) if self.places else round(value)
        return Decimal(repr(value)) if isinstance(example, Decimal) else value

    def as_fill(self, prediction: Any, overall: Any) -> Any:
        return float(round(prediction)) if self.is_flag(overall) else prediction

    def array_of(self, predictions: Sequence[NDArray[Any]]) -> NDArray[Any]:
        return predictions[0]

    def as_arrow(self, parts: Sequence[Part]) -> pa.Array:
        return pa.array(parts[0], from_pandas=True)

    def sheet_decimal(self) -> str:
        return self.decimal or "."

    # Settings

    def details(self) -> list[str]:
        details = []
        if self.decimal == ",":
            details.append("decimal comma")
        if self.thousands:
            details.append(f"{self.thousands!r} between thousands")
        if self.unit:
            details.append(f"in {self.unit}")
        if self.has_multiples:
            details.append("K for thousands and M for millions")
        if self.bounds:
            details.append("bounds count as their limits")
        if self.span:
            details.append("durations, in seconds")
        return details

    def agrees_with(self, other: Kind) -> bool:
        if not isinstance(other, Numeric):
            return False
        return self.unit == other.unit or not self.unit or not other.unit

    def __str__(self) -> str:
        return f"numeric in {self.unit}" if self.unit else self.name

    def check_settings(self) -> None:
        super().check_settings()
        if self.decimal not in ("", ".", ",") or not 0 <= (self.places or 0) <= self.MOST_PLACES:
            raise ValueError("a numeric column's decimal mark or places are not valid")

    # Describing

    def mean_text(self, mean: float, scale: float) -> str:
        if not self.span:
            return self.in_unit(rounded(mean, scale))
        # Two fields may as well be hours and minutes, so they are given no unit.
        return span_text(mean) if self.span == _THREE_FIELDS else spell_duration(mean, self.span)

    def exact_text(self, number: float, scale: float = 0) -> str:
        if self.span:
            return self.mean_text(number, 0)
        # A long fraction is cut short, but no amount of money is.
        if scale > 0 and number != 0:
            finest = min(scale, abs(number) / 10)
            number = round(number, max(2, 1 - math.floor(math.log10(finest))))
        digits = 7 if abs(number) < 1e5 else 12
        return self.in_unit(f"{number:z.{digits}g}")

    def sign_at(self, *, is_low: bool, is_high: bool) -> str:
        if is_low and "≤" in self.bounds:
            return "≤"
        return "≥" if is_high and "≥" in self.bounds else ""

    def is_flag(self, overall: Normal) -> bool:
        # Only noughts and ones have this variance.
        variance = overall.mean * (1 - overall.mean)
        return variance > 0 and math.isclose(overall.std**2, variance, rel_tol=1e-9)

    def spread_text(self, std: float, scale: float) -> str:
        return self.mean_text(std, scale)

    def makeup(self, summary: Normal) -> str:
        return percent(summary.mean) if self.is_flag(summary) else self.figures(summary, summary)

    def trait(
        self,
        name: Hashable,
        title: str,
        inside: Normal,
        overall: Normal,
        rows: float,
        baseline: str,
    ) -> Trait | None:
        trait = super().trait(name, title, inside, overall, rows, baseline)
        if trait is None or not self.is_flag(overall):
            return trait
        share = min(max(round(inside.mean, 9), 0), 1)
        # The comparative gives the number, since among a parent's rows any count may be 0 or 1.
        if inside.mean > overall.mean:
            tag = title if share >= 0.5 else f"often {title}"
            comparative = f"{title} 1" if share >= 0.5 else f"often {title} 1"
        else:
            tag = f"not {title}" if share < 0.5 else f"less often {title}"
            comparative = f"{title} 0" if share <= 0.5 else f"often {title} 0"
        text = f"{title} {percent(share)}, {baseline} {percent(overall.mean)}"
        return replace(trait, text=text, tag=tag, comparative=comparative)

    def page_terms(self, overall: Normal) -> dict[str, Any]:
        spellings = {
            "pattern": number_pattern(self.unit).pattern,
            "decimal": self.decimal,
            "unit": self.unit,
            "hasMultiples": self.has_multiples,
        }
        return super().page_terms(overall) | {
            "isFlag": self.is_flag(overall),
            "isSpan": bool(self.span),
            "number": spellings,
        }
