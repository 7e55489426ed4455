"""Turning one column's raw cells into typed values, chunk after chunk."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NoReturn

import pyarrow as pa
import pyarrow.compute as pc

from cobweb.errors import CellError
from cobweb.files import lettercase
from cobweb.files.cells import (
    TIMESTAMP,
    as_text,
    first_true,
    is_date,
    is_number,
    matches,
    plain,
    tidy,
    without,
)
from cobweb.files.dates import DateCells, date_format
from cobweb.files.kinds import infer_kind
from cobweb.files.layout import ColumnLayout
from cobweb.files.numbers import LEADING_ZERO, NumberCells, NumberStyle, plain_numbers, shared_unit
from cobweb.files.options import ReadOptions
from cobweb.files.scale import scale_doubt

_STYLE_SAMPLE = 2000
VALUE_TYPES = {
    "nominal": pa.dictionary(pa.int32(), pa.string()),
    "numeric": pa.float64(),
    "date": TIMESTAMP,
}


@dataclass
class Habits:
    """What the columns of one file show about it, and so tell each other."""

    options: ReadOptions
    notify: Callable[[str], None]
    default_holes: bool
    dialect: str = ""
    decimals: set[str] = field(default_factory=set)
    day_orders: set[bool] = field(default_factory=set)


class ColumnReader:
    """Settles what it can of a column's layout as values come, and refuses later conflicts.

    `survey` sees each chunk before `read` does, so that every column has had its say on the
    file's habits before any column depends on them.
    """

    def __init__(self, name: str, layout: ColumnLayout, habits: Habits) -> None:
        self.name, self.layout, self._habits = name, layout, habits
        self._saved = layout
        self._declared = habits.options.kinds.get(name)
        self._surveyed = self._passed_na = self._told_of_case = False
        # A saved layout fixes the kind, but each file may spell numbers and dates its own way.
        self._style = NumberStyle(decimal=habits.options.decimal or "")
        self._day_first = habits.options.day_first
        self._date_format = ""

    def survey(self, cells: pa.ChunkedArray) -> None:
        """Settle the kind, and this file's spelling, on the first chunk that has a value."""
        if self._surveyed:
            return
        text = tidy(as_text(cells))
        known = without(text, self.layout.holes).drop_null()
        if not len(known):
            self._passed_na |= bool(pc.equal(text, "NA").true_count)
            return
        kind = self.layout.kind or infer_kind(cells.type, known)
        if kind == "nominal" and not self.layout.seen:
            self._settle_na(text, known)
        self.layout = replace(self.layout, kind=kind, seen=True)
        self._surveyed = True
        if kind == "numeric":
            self._survey_numbers(cells, known)
        elif kind == "date":
            self._note_day_order(DateCells(pc.unique(known)))

    def read(self, cells: pa.ChunkedArray) -> pa.Array:
        """Typed values. Raises `CellError` for a cell that the column cannot hold."""
        if not self._surveyed or not len(cells):
            return pa.nulls(len(cells), VALUE_TYPES.get(self.layout.kind or "", pa.null()))
        if self.layout.kind == "nominal":
            return self._names(plain(cells))
        if self.layout.kind == "date":
            return self._dates(plain(cells))
        numbers = self._numbers(plain(cells))
        self._refuse_any(pc.is_inf(numbers), cells, "is not a finite number")
        return self._without_sentinels(numbers)

    def _refuse(self, row: int, cells: pa.Array, reason: str) -> NoReturn:
        value = as_text(cells[row : row + 1])[0].as_py()
        raise CellError(self.name, row, repr(value[:60]), reason)

    def _refuse_any(self, wrong: pa.Array, cells: pa.Array, reason: str) -> None:
        if wrong.true_count:
            advice = f"{reason}; list it in --missing if it marks a hole, or {self._way_out()}"
            self._refuse(first_true(wrong), cells, advice)

    def _way_out(self) -> str:
        if self._saved.seen:
            return f"give --ignore {self.name!r} (the model has this column as {self._saved.kind})"
        return f"give --nominal {self.name!r} to read the column as names"

    def _settle_na(self, text: pa.Array, known: pa.Array) -> None:
        if self._habits.default_holes and not matches(known, "[A-Z]{2}").false_count:
            if self._passed_na:
                reason = (
                    "suggests that the NA cells above are codes too; list the holes in --missing"
                )
                self._refuse(first_true(pc.equal(text, known[0])), text, reason)
            holes = tuple(hole for hole in self.layout.holes if hole != "NA")
            self.layout = replace(self.layout, holes=holes)

    def _names(self, cells: pa.Array) -> pa.Array:
        coded = as_text(cells).dictionary_encode()
        values = without(tidy(coded.dictionary), self.layout.holes)
        values = pc.replace_substring_regex(values, r"^(-?\d+)\.0+$", r"\1")
        self.layout = lettercase.note_spellings(self.layout, values, coded.indices)
        joined = lettercase.respell(self.layout, values)
        if not self._told_of_case:
            self._tell_of_case(values, joined)
        if self.layout.join_case is not False:
            joined = lettercase.lower_booleans(joined)
        return joined.dictionary_encode().take(coded.indices)

    def _tell_of_case(self, values: pa.Array, joined: pa.Array) -> None:
        changed = pc.not_equal(values, joined)
        if changed.true_count:
            chosen = pa.array(self.layout.spellings, pa.string())
            changed = pc.and_(changed, pc.is_in(joined, chosen))
        if changed.true_count:
            self._told_of_case = True
            at = first_true(changed)
            self._habits.notify(
                f"column {self.name!r}: letter case is ignored, so {values[at].as_py()[:60]!r} is "
                f"read as {joined[at].as_py()[:60]!r}; --keep-case keeps them apart"
            )

    def _survey_numbers(self, cells: pa.ChunkedArray, known: pa.Array) -> None:
        saved, dialect = self._saved.number, self._habits.dialect
        padded = saved.padded or self._declared == "numeric"
        self._style = replace(self._style, padded=padded, dialect=dialect)
        is_typed = pa.types.is_union(cells.type) or is_number(cells.type)
        self._style = self._first_style(pc.unique(known[:_STYLE_SAMPLE]), is_typed)
        self._record_style()
        is_settled = not self._saved.seen or self._declared == "numeric"
        if not is_settled and (doubt := scale_doubt(self.name, known, self._style, saved)):
            self._refuse(first_true(pc.equal(tidy(as_text(cells)), known[0])), cells, doubt)

    def _first_style(self, sample: pa.Array, is_typed: bool) -> NumberStyle:
        if plain_numbers(sample, "") is not None:
            return self._style
        parts = NumberCells(sample, shared_unit(sample) or self._saved.number.unit)
        if not is_typed:
            self._note_decimal(parts)
        found = parts.style(self._style)
        if found.decimal or is_typed:
            return found
        # Which digits are decimals is not known yet.
        return replace(self._style, prefix=found.prefix, suffix=found.suffix)

    def _note_decimal(self, parts: NumberCells) -> None:
        if not self._style.decimal and (shown := parts.shown_decimal()):
            self._style = replace(self._style, decimal=shown)
            self._habits.decimals.add(shown)

    def _numbers(self, cells: pa.Array) -> pa.Array:
        if pa.types.is_union(cells.type):
            children = (cells.field(at) for at in range(cells.type.num_fields))
            return pc.coalesce(*map(self._numbers, children))
        if is_number(cells.type):
            exact = cells.type == pa.float64() or pa.types.is_integer(cells.type)
            # Going through text gives 5.1 for a 32-bit 5.1, and not 5.099999904.
            numbers = (cells if exact else cells.cast(pa.string())).cast(pa.float64(), safe=False)
            return pc.if_else(pc.is_nan(numbers), None, numbers)
        text = without(as_text(cells), self.layout.holes)
        if (quick := plain_numbers(text, self._style.decimal)) is not None:
            return quick
        return self._spelled_numbers(without(tidy(text), self.layout.holes))

    def _spelled_numbers(self, text: pa.Array) -> pa.Array:
        coded = text.dictionary_encode()
        parts = NumberCells(coded.dictionary, self._style.unit)
        self._note_decimal(parts)
        if not self._style.decimal and (marked := parts.marked()).true_count:
            self._choose_decimal(marked.take(coded.indices), text)
        self._style = style = parts.style(self._style)
        self._record_style()
        numbers = parts.values(style.decimal or ".")
        faults = {
            "is not a number, in a column of numbers": pc.invert(parts.readable),
            f"does not have the decimal mark {style.decimal!r} (see --decimal)": numbers.is_null(),
            f"is not in {style.unit}, as other cells are": without(
                parts.units(), [style.unit]
            ).is_valid(),
        }
        for reason, wrong in faults.items():
            self._refuse_any(wrong.take(coded.indices), text, reason)
        if not style.padded and (codes := matches(text, LEADING_ZERO)).true_count:
            advice = f"give --numeric {self.name!r} if it is a number, or {self._way_out()}"
            self._refuse(first_true(codes), text, f"has a leading zero, like a code; {advice}")
        return numbers.take(coded.indices)

    def _choose_decimal(self, marked: pa.Array, text: pa.Array) -> None:
        """Settle cells like 1,234, which either mark can read."""
        saved, habits = self._saved.number, self._habits
        commas = pc.and_(marked, pc.match_substring(text, ","))
        if len(habits.decimals) == 1:
            (decimal,) = habits.decimals
        elif saved.decimal and saved.dialect == habits.dialect:
            decimal = saved.decimal
        elif not commas.true_count and habits.dialect != ";":
            decimal = "."
        else:
            reason = "could have decimals or thousands; give --decimal . or --decimal ,"
            self._refuse(first_true(commas if commas.true_count else marked), text, reason)
        self._style = replace(self._style, decimal=decimal)

    def _record_style(self) -> None:
        """The layout takes this file's style, but forgets nothing that the file did not show."""
        style, saved = self._style, self._saved.number
        style = replace(style, places=max(style.places, saved.places))
        if not style.decimal and saved.dialect == style.dialect:
            style = replace(style, decimal=saved.decimal, thousands=saved.thousands)
        if not style.unit and self._declared != "numeric":
            style = replace(style, prefix=saved.prefix, suffix=saved.suffix)
        self.layout = replace(self.layout, number=style)

    def _without_sentinels(self, numbers: pa.Array) -> pa.Array:
        """`--missing -999` also means -999.0, and the number -999 in a typed format."""
        if self._habits.default_holes:
            return numbers
        markers = NumberCells(pa.array(self.layout.holes, pa.string()))
        sentinels = markers.values(self._style.decimal or ".").drop_null()
        return pc.if_else(pc.is_in(numbers, sentinels), None, numbers)

    def _note_day_order(self, parts: DateCells) -> None:
        if self._day_first is None and (shown := parts.shown_day_first()) is not None:
            self._day_first = shown
            self._habits.day_orders.add(shown)

    def _dates(self, cells: pa.Array) -> pa.Array:
        if is_date(cells.type):
            return cells.cast(TIMESTAMP, safe=False)
        text = without(tidy(as_text(cells)), self.layout.holes)
        coded = text.dictionary_encode()
        parts = DateCells(coded.dictionary, terse=True)
        self._note_day_order(parts)
        if self._day_first is None and (unclear := parts.order_matters()).true_count:
            orders = self._habits.day_orders
            self._day_first = next(iter(orders)) if len(orders) == 1 else self._saved.day_first
            if self._day_first is None:
                reason = "could have the day or the month first; give --day-first or --month-first"
                self._refuse(first_true(unclear.take(coded.indices)), text, reason)
        moments = parts.values(bool(self._day_first))
        if moments.null_count:
            unreadable = pc.invert(parts.readable()).take(coded.indices)
            self._refuse_any(unreadable, text, "is not a date, in a column of dates")
            order = "day first (--day-first)" if self._day_first else "month first (--month-first)"
            wrong = moments.is_null().take(coded.indices)
            self._refuse(first_true(wrong), text, f"does not have the {order}, as the column does")
        if not self._date_format and len(moments):
            examples = coded.dictionary[:200].to_pylist()
            self._date_format = date_format(examples, bool(self._day_first))
            self.layout = replace(self.layout, date_format=self._date_format)
        if self._day_first is not None:
            self.layout = replace(self.layout, day_first=self._day_first)
        return moments.take(coded.indices)
