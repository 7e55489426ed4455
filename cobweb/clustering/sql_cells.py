"""How SQL reads a column's cells, and what that makes of some rows.

A database may hold a file's cells as text, or may have given them types. So each is cast to text
and read from there, in a way that SQLite and DuckDB share.
"""

import re
import sqlite3
import string
from collections.abc import Hashable, Iterator, Mapping
from contextlib import closing
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cobweb.clustering.plain_cells import CategoryCells, NumberCells, PlainCells
from cobweb.engine import Floats, Ints
from cobweb.parse.words import MISSING_MARKS, spelling
from cobweb.privacy.sharing import are_common
from cobweb.schema.kinds.clock import Clock
from cobweb.schema.kinds.date import Date
from cobweb.schema.kinds.numeric import Numeric
from cobweb.schema.schema import Schema
from cobweb.schema.vocabulary import number_in
from cobweb.tables.frames import Frame
from cobweb.values import Value, is_number

_GAPS = {"\u00a0": " ", "\u202f": " "}  # no-break spaces
_SIGNS = {"\u2212": "-", "(": "-", ")": ""}
_PADDED_DATE = re.compile(r"(%d.%m|%m.%d).%Y|%Y.%m.%d")
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_FIGURES = f"{string.digits}.,'+- "
_AFFIXES = re.compile(rf"([^{re.escape(_FIGURES)}]*)[{re.escape(_FIGURES)}]+([^0-9]*)")
_TRUTHS = {"true": True, "t": True, "yes": True, "false": False, "f": False, "no": False}


class Words(NamedTuple):
    """Cells that SQL tells apart by their text."""

    subject: str  # SQL for a cell's text
    spellings: list[list[str]]  # for each value, SQL for each text that stands for it
    one_hot: Floats  # [row, value]
    needs_text: bool = False  # whether two values would be one as numbers, as 3.1 and 3.10 would


class Amounts(NamedTuple):
    """Cells that SQL puts in order: numbers, or dates as ISO text."""

    subject: str  # SQL for a cell's amount, which is safe only if the cell is readable
    is_readable: str  # a condition
    numbers: Floats  # NaN for a cell that is not readable
    is_date: bool


class Written(NamedTuple):
    """One column of a file's rows, as it was written."""

    heading: str
    texts: list[str]  # empty for a null
    groups: Ints  # of the rows

    def shareable(self, keys: list[str]) -> list[str]:
        """Those of these texts, one for each row, that are common in some group."""
        code_of = {key: code for code, key in enumerate(sorted(set(keys)))}
        sizes = np.bincount(self.groups)
        counts = np.zeros((len(code_of), len(sizes)))
        np.add.at(counts, (np.array([code_of[key] for key in keys]), self.groups), 1)
        is_common = are_common(counts, sizes)
        return [key for key, code in code_of.items() if is_common[code].any()]


def written_in(
    schema: Schema, frame: Frame, headings: Mapping[Hashable, str], groups: Ints
) -> dict[Hashable, Written]:
    """The columns of a file's rows, by their names in the schema."""
    names = schema.match(frame.names)
    written = {}
    for cells in frame.columns:
        if names[cells.name] in schema.by_name:
            values, codes = cells.coded
            distinct = ["" if value is None else str(value) for value in (*values, None)]
            texts = np.full(len(frame), "", object)
            texts[slice(None) if cells.rows is None else cells.rows] = [distinct[c] for c in codes]
            heading = headings.get(cells.name, str(cells.name))
            written[names[cells.name]] = Written(heading, texts.tolist(), groups)
    return written


def as_sql_reads(
    schema: Schema, cells: PlainCells, written: Written | None
) -> Iterator[Words | Amounts]:
    """What SQL can read of a column, which may be nothing.

    The cells are those of some rows, and then of a copy with more missing values. If it is known
    how those rows were `written`, a cell that SQL would not recognise counts as missing.
    """
    if cells.name in schema.parents:  # no table has the columns that sum up parts
        return
    column = _under(written.heading) if written else _quoted(str(cells.name))
    text = _Text(column, {}).swapping(_GAPS, written, are_likely=schema.made_from_file)
    kind = schema[cells.name].kind
    if isinstance(cells, CategoryCells):
        # A time's values are its hours, which no cell would equal.
        if not (cells.is_multivalued or isinstance(kind, Clock)):
            yield _categories(schema, cells, text, written)
    elif isinstance(kind, Date):
        yield from _dates(kind, cells, text, written)
    elif isinstance(kind, Numeric):
        # Only the cells themselves can show how a database would hold these.
        is_converted = kind.span or kind.has_multiples or kind.mixes_units
        if written or not is_converted:
            yield from _numbers(schema, kind, cells, text, written)


class _Text(NamedTuple):
    """A way to tidy a cell's text, both in SQL and here."""

    column: str
    swaps: Mapping[str, str]  # what replaces each of some texts
    is_trimmed: bool = True
    is_lowered: bool = False

    def swapping(self, swaps: dict[str, str], written: Written | None, are_likely: bool) -> "_Text":
        """With those of these swaps that the written cells need, or with all if they are likely."""
        if written:
            everything = "".join(written.texts)
            swaps = {old: new for old, new in swaps.items() if old in everything}
        return self._replace(swaps={**self.swaps, **swaps}) if written or are_likely else self

    @property
    def sql(self) -> str:
        sql = f"CAST({self.column} AS VARCHAR)"
        for old, new in self.swaps.items():
            sql = f"REPLACE({sql}, {literal(old)}, {literal(new)})"
        if self.is_trimmed:
            sql = f"TRIM({sql})"
        return f"LOWER({sql})" if self.is_lowered else sql

    def of(self, text: str) -> str:
        for old, new in self.swaps.items():
            text = text.replace(old, new)
        if self.is_trimmed:
            text = text.strip(" ")
        return text.translate(_ASCII_LOWER) if self.is_lowered else text

    def literal(self, tidied: str) -> str:
        """Databases agree on the lower case of ASCII letters only, so each lowers any others."""
        needs_lowering = self.is_lowered and not tidied.isascii()
        return f"LOWER({literal(tidied)})" if needs_lowering else literal(tidied)


def _with_copy(read: Floats, is_known: NDArray[np.bool_], missing: float = np.nan) -> Floats:
    """What SQL reads of the rows, and then of their copy. `is_known` covers both."""
    copy = read.copy()
    copy[~is_known[len(read) :]] = missing
    return np.concatenate([read, copy])


# Categories


def _categories(
    schema: Schema, cells: CategoryCells, text: _Text, written: Written | None
) -> Words:
    """Each value is matched as it is learned, as it was often written, and as it may be typed."""
    if not written and all(map(is_number, cells.values)):  # 1.5 may be written as 1.50
        number = f"CASE WHEN {_is_number(text.sql)} THEN {_as_double(text.column)} END"
        return Words(number, [[repr(value)] for value in cells.values], cells.one_hot)
    own = [str(value) for value in cells.values]
    is_tidied = schema.made_from_file
    differ_beyond_case = len(set(map(str.casefold, own))) == len(own)
    is_lowered = is_tidied and not schema.keep_case and differ_beyond_case
    text = text._replace(is_trimmed=is_tidied, is_lowered=is_lowered)

    place_of = {text.of(each): place for place, each in enumerate(own)}
    keys = list(map(text.of, written.texts)) if written else []
    if written:
        rows, places = np.nonzero(cells.one_hot[: len(keys)])
        meant = {keys[row]: int(place) for row, place in zip(rows, places, strict=True)}
        place_of |= {key: meant[key] for key in written.shareable(keys) if key in meant}
    for place, value in enumerate(cells.values):
        for other in _other_spellings(value, is_lowered):
            place_of.setdefault(text.of(other), place)

    one_hot = cells.one_hot
    if written:
        read = np.equal.outer([place_of.get(key, -1) for key in keys], np.arange(len(own)))
        one_hot = _with_copy(read.astype(float), cells.one_hot.sum(axis=1) > 0, missing=0)
    spellings: list[list[str]] = [[] for _ in own]
    for key, place in place_of.items():
        spellings[place].append(text.literal(key))
    numbers = [number for number in map(number_in, own) if number is not None]
    return Words(text.sql, spellings, one_hot, len(set(numbers)) < len(numbers))


def _other_spellings(value: Value, in_any_case: bool = False) -> list[str]:
    """The texts that a value may have in a file, or once a database has given it a type."""
    text = spelling(value)
    texts = [text]
    if in_any_case or isinstance(value, bool):
        texts += [text.lower(), text.upper(), text.title()]
    number = number_in(text)
    if text.lower() in _TRUTHS:
        number = int(_TRUTHS[text.lower()])
        texts.append(spelling(bool(number)))
    if number is not None:
        texts += [f"{number:.15g}", str(float(number))]
    return texts


# Numbers and dates


def _dates(
    kind: Date, cells: NumberCells, text: _Text, written: Written | None
) -> Iterator[Amounts]:
    """Dates as ISO text, which is also what a database makes of those that it has typed."""
    iso = text.sql
    if kind.spelling and not kind.spelling.startswith("%Y-%m-%d"):
        if not (found := _PADDED_DATE.match(kind.spelling)):
            return
        form = found[0].replace("%Y", "YYYY").replace("%m", "mm").replace("%d", "dd")
        fields = [f"SUBSTR({iso}, {form.index(f) + 1}, {len(f)})" for f in ("YYYY", "mm", "dd")]
        reordered = " || '-' || ".join(fields)
        pattern = literal(re.sub("[Ymd]", "_", form) + "%")
        iso = f"CASE WHEN {iso} LIKE {pattern} THEN {reordered} ELSE {iso} END"
    is_readable = f"{iso} LIKE '____-__-__%' AND {iso} >= '0001'"
    seconds = cells.numbers
    if written:
        is_read = _in_sqlite(is_readable, written) == 1
        read = np.where(is_read, seconds[: len(is_read)], np.nan)
        seconds = _with_copy(read, ~np.isnan(seconds))
    yield Amounts(iso, is_readable, seconds, is_date=True)


def _numbers(
    schema: Schema, kind: Numeric, cells: NumberCells, text: _Text, written: Written | None
) -> Iterator[Words | Amounts]:
    """A column's numbers, and then any words that recur among them, such as T for a trace."""
    was_text = kind.places is not None
    text = text.swapping(_GAPS, written, was_text and " " in kind.thousands + kind.suffix)
    text = text.swapping(_SIGNS, written, was_text and bool((cells.numbers < 0).any()))
    if kind.prefix.strip():  # which may follow the sign
        text = text._replace(swaps={**text.swaps, kind.prefix: ""})
    keys = list(map(text.of, written.texts)) if written else []
    affixes = list(map(_affixes_of, keys))
    around = written.shareable(list(map("".join, affixes))) if written else [kind.suffix]
    if kind.bounds:
        around.append("<>=≤≥+")
    bare = _bare_number(kind, text, "".join(sorted(set("".join(around)))))
    is_readable = _is_number(bare)
    marks = schema.missing or MISSING_MARKS
    if codes := [mark for mark in marks if number_in(mark) is not None]:
        spellings = {literal(each) for code in codes for each in _other_spellings(code)}
        is_readable += f" AND {bare} NOT IN ({', '.join(sorted(spellings))})"
    subject = _as_double(text.column if bare == text.sql and not text.swaps else bare)
    if written is None:
        yield Amounts(subject, is_readable, cells.numbers, is_date=False)
        return

    def read() -> Floats:
        return _in_sqlite(f"CASE WHEN {is_readable} THEN {subject} END", written)

    if factors := _factors(written, [suffix for _, suffix in affixes], read(), cells.numbers):
        prefixes = "".join(written.shareable([prefix for prefix, _ in affixes]))
        subject += f" * CASE LTRIM({text.sql}, {literal(prefixes + _FIGURES)}) {factors} ELSE 1 END"
    numbers = read()
    yield Amounts(subject, is_readable, _with_copy(numbers, ~np.isnan(cells.numbers)), False)

    unread = {key for key, number in zip(keys, numbers, strict=True) if np.isnan(number)}
    unread -= {"", *marks}  # which a database may hold as NULL
    if words := [key for key in written.shareable(keys) if key in unread]:
        one_hot = np.equal.outer(np.array(keys, object), np.array(words, object)).astype(float)
        yield Words(text.sql, [[literal(word)] for word in words], np.tile(one_hot, (2, 1)))


def _factors(written: Written, suffixes: list[str], figures: Floats, learned: Floats) -> str:
    """A WHEN for each suffix, such as K, after which the figures were learned as a multiple."""
    with np.errstate(all="ignore"):
        ratios = learned[: len(figures)] / figures
    cases = []
    for suffix in filter(None, written.shareable(suffixes)):
        shown = ratios[(np.array(suffixes, object) == suffix) & np.isfinite(ratios)]
        if len(shown) and not np.isclose(factor := np.median(shown), 1):
            cases.append(f"WHEN {literal(suffix)} THEN {factor:.9e}")
    return " ".join(cases)


def _affixes_of(text: str) -> tuple[str, str]:
    """What stands before and after the figures of a text such as $34K."""
    found = _AFFIXES.fullmatch(text)
    return (found[1], found[2]) if found and re.search("[0-9]", text) else ("", "")


def _bare_number(kind: Numeric, text: _Text, letters: str) -> str:
    """SQL for a cell's text with no `letters` around it, no thousands mark, and a decimal point."""
    sql = f"TRIM({text.sql}, {literal(letters + ' ')})" if letters else text.sql
    if kind.span.count(":") == 1:  # DuckDB takes 5:30 for a time, and adds its seconds
        sql = f"SUBSTR({sql}, 1, INSTR({sql}, ':') + 2)"
    if kind.span:  # 1:05:30 as 10530 is out of scale, but in order
        return f"REPLACE({sql}, ':', '')"
    if kind.thousands == ".":  # which is the decimal mark, if the database holds a number
        is_text = f"LOWER(TYPEOF({text.column})) IN ('text', 'varchar')"
        sql = f"REPLACE({sql}, '.', CASE WHEN {is_text} THEN '' ELSE '.' END)"
    elif kind.thousands:
        sql = f"REPLACE({sql}, {literal(text.of(kind.thousands) or ' ')}, '')"
    return f"REPLACE({sql}, ',', '.')" if kind.decimal == "," else sql


def _as_double(sql: str) -> str:
    return f"CAST({sql} AS DOUBLE PRECISION)"


def _is_number(text: str) -> str:
    """A condition on some text. Without it, SQLite casts a word to 0, and DuckDB stops."""
    unsigned = f"LTRIM({text}, '+-')"
    return (
        f"{unsigned} BETWEEN '.0' AND '9z' AND {text} NOT LIKE '%.%.%' "
        f"AND TRIM({unsigned}, '.{string.digits}') IN ('', 'e+', 'e-', 'E+', 'E-')"
    )


def _in_sqlite(expression: str, written: Written) -> Floats:
    """An expression's value for each of the written cells, or NaN for NULL."""
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"CREATE TABLE cells ({_quoted(written.heading)} TEXT)")
        database.executemany("INSERT INTO cells VALUES (?)", zip(written.texts, strict=True))
        return np.array(database.execute(f"SELECT {expression} FROM cells").fetchall(), float)[:, 0]


# Names and literals


def _under(heading: str) -> str:
    """SQL for the column under a file's heading. SQLite keeps any padding, and DuckDB trims it.

    Each is given its own name, by the fact that only DuckDB nests comments.
    """
    trimmed = heading.strip(" " + "".join(_GAPS))
    if trimmed == heading or re.search(r"\*/|/\*|[\r\n]", heading):
        return _quoted(heading)
    return f"/* /* */ {_quoted(heading)} -- */ {_quoted(trimmed)}\n"


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""').replace("\0", "") + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''").replace("\0", "") + "'"
