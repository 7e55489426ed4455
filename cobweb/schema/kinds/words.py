"""The cells of a column of numbers, dates or times that are none of those.

A *word*, such as T for a trace of rain, is a value of its own once it recurs. Any other such cell
counts as missing, with a notice.
"""

import re
from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import NamedTuple, cast

import numpy as np

from cobweb.errors import warn
from cobweb.parse.amounts import parse_amount
from cobweb.parse.dates import parse_date
from cobweb.schema.context import ColumnContext
from cobweb.schema.distributions import Shares, Trait
from cobweb.schema.kinds.base import FEW, MOST_WORDS, RECURRING, is_known
from cobweb.schema.kinds.nominal import Nominal
from cobweb.tables.cells import Cells, Coded
from cobweb.values import Value

WORDS = "words"  # the label of the feature that counts them
IN_FIGURES = "in figures"  # its value for every ordinary cell
_MOST_NAMED = 10  # unreadable cells of a column, in notices
_DIGIT = re.compile(r"\d")


@dataclass(frozen=True)
class Words(Nominal):
    """The feature that a column gains with its first word."""

    def identifies(self, overall: Shares) -> bool:
        return False

    def trait(
        self,
        name: Hashable,
        title: str,
        inside: Shares,
        overall: Shares,
        rows: float,
        baseline: str,
    ) -> Trait | None:
        """Such as "rain T 60%". To be in figures is no news where most rows are."""
        if overall.get(IN_FIGURES, 0) > 0.5:
            inside = Shares([(v, inside.count(v)) for v in inside if v != IN_FIGURES], rows)
        title = f"column {name}" if isinstance(name, int) else title.removesuffix(f" {WORDS}")
        return super().trait(name, title, inside, overall, rows, baseline)


class Strays(NamedTuple):
    """What is made of the cells that a column's kind could not read."""

    cells: Coded  # those cells; all others are missing
    words: Coded | None  # the cells of the feature of words, if the column has or needs one
    unreadable: set[Value]  # the values that count as missing
    waiting: Counter[str]  # the cells of each word that has yet to recur


def read_strays(cells: Cells, context: ColumnContext) -> Strays:
    """Sort the `context.strays` into words and holes, or raise CellError if too many are holes."""
    counts: Counter[Value] = Counter()
    n_known = 0
    for value, count in context.known_values(cells):
        n_known += count
        if value in context.strays:
            counts[value] += count
    most_holes = max(RECURRING, FEW * n_known)

    known = {_key(value): value for value in context.words if value != IN_FIGURES}
    uses: Counter[str] = Counter()
    spelled: dict[str, Value] = {}  # the commonest spelling of each new word
    with_digits = sum(count for value, count in counts.items() if _DIGIT.search(str(value)))
    for value in sorted(counts, key=lambda value: (-counts[value], str(value))):
        key = _key(value)
        if key not in known and _may_be_word(value, with_digits > most_holes):
            uses[key] += counts[value]
            spelled.setdefault(key, value)
    recurring = [key for key in uses if uses[key] + context.met[key] >= RECURRING][:MOST_WORDS]
    if len(recurring) > 1 and counts.total() == n_known:  # these are categories
        recurring = []
    if context.learning:
        known |= {key: spelled[key] for key in recurring}

    unreadable = {value for value in context.strays if _key(value) not in known}
    slips = [value for value in counts if value in unreadable and _key(value) not in recurring]
    n_slips = sum(counts[value] for value in slips)
    # A target that has never had a value would learn nothing at all.
    is_no_target = context.is_target and not context.vocabularies and n_slips == n_known > 0
    if (n_slips > most_holes or is_no_target) and not context.read_context.passes_unreadable:
        others = f" ({n_slips:,} of its {n_known:,} cells cannot be read)" if n_slips > 1 else ""
        context.refuse(cells, slips[0], context.strays[slips[0]] + others)

    words = None
    if context.words or known:
        by_code = [
            known.get(_key(value)) if value is None or value in context.strays else IN_FIGURES
            for value in context.cleaned_values(cells)
        ]
        # Rows that were learned earlier are in figures, even if none of these is.
        words = Coded([*by_code, IN_FIGURES], cells.coded.codes)
    waiting = Counter({key: count for key, count in uses.items() if key not in known})
    return Strays(_cells_with(context.strays, cells, context), words, unreadable, waiting)


def _key(value: object) -> str:
    """The same for all spellings of a word."""
    return "" if value is None else str(value).casefold().replace(" ", "")


def _may_be_word(value: Value, are_digits_common: bool) -> bool:
    """Text with digits is a slip, unless it is too common for one and is no number or date."""
    if not isinstance(value, str):
        return False
    if not _DIGIT.search(value):
        return True
    return are_digits_common and not (parse_amount(value) or parse_date(value))


def _cells_with(values: Iterable[Value], cells: Cells, context: ColumnContext) -> Coded:
    """The cells that have one of these cleaned values. All others are missing."""
    wanted = set(values)
    kept = [value if value in wanted else None for value in context.cleaned_values(cells)]
    return Coded(kept, cells.coded.codes)


def tell_of_unreadable(cells: Cells, context: ColumnContext) -> None:
    """Name the cells that count as missing. A file's are named once, in however many passes."""
    read_context = context.read_context
    told = context.notes.told_lines
    if not context.notes.unreadable or read_context.passes_unreadable or len(told) >= _MOST_NAMED:
        return
    unreadable = _cells_with(context.notes.unreadable, cells, context)
    places = np.flatnonzero(is_known(unreadable))
    rows = places if cells.rows is None else cells.rows[places]
    lines = rows if read_context.lines is None else read_context.lines[rows]
    is_new = ~np.isin(lines, list(told))
    if not is_new.any():
        return
    first, *others = lines[is_new].tolist()
    told.update([first, *others])

    value = unreadable.values[unreadable.codes[places[is_new][0]]]
    reason, _, _ = context.strays[cast(Value, value)].partition(";")
    unit = read_context.unit
    notice = f"{str(value)[:60]!r} in {unit} {first} {reason}, so it counts as a hole"
    if len(others) == 1:
        notice += f", as does the cell in {unit} {others[0]}"
    elif others:
        notice += f", as do the cells in {unit}s {', '.join(map(str, others[:_MOST_NAMED]))}"
    if len(others) > _MOST_NAMED:
        notice += f" and {len(others) - _MOST_NAMED:,} more"
    if len(told) >= _MOST_NAMED:
        notice += context.remedy("; `cobweb odd` lists all such cells", "")
    tell = read_context.notify if context.is_file else warn
    tell(f"column {context.name!r}: {notice}")
