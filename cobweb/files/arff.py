"""Reading Weka's ARFF, dense and sparse. Commas and spaces both separate; % begins a comment."""

import re
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from functools import lru_cache, partial
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from cobweb.errors import CobwebError
from cobweb.files.batch import CELLS_PER_BATCH, Batch, Request, clean_names
from cobweb.files.streams import split_lines

_TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|%.*|[{}'"]|[^\s,{}%'"][^\s,{}%]*""")
_ESCAPE = re.compile(r"\\(.)")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t"}
_ISO = "yyyy-MM-dd'T'HH:mm:ss"
_DATE_FIELD = re.compile(r"'([^']*)'|([A-Za-z])\2*|%")
# Java's SimpleDateFormat, by letter and then by the least length of its run.
_DATE_CODES = {
    "y": {1: "%Y", 2: "%y", 3: "%Y"},
    "M": {1: "%m", 3: "%b", 4: "%B"},
    "E": {1: "%a", 4: "%A"},
    "d": {1: "%d"},
    "D": {1: "%j"},
    "H": {1: "%H"},
    "h": {1: "%I"},
    "m": {1: "%M"},
    "s": {1: "%S"},
    "S": {1: "%f"},
    "a": {1: "%p"},
    "Z": {1: "%z"},
    "X": {1: "%z"},
    "z": {1: "%Z"},
}


class _Attribute(NamedTuple):
    name: str
    parse: Callable[[str], Any]
    dtype: pa.DataType
    absent: Any  # what a sparse row means by leaving it out
    is_category: bool = False


def read_arff(blocks: Iterable[str], request: Request) -> Iterator[Batch]:
    line = 0

    def statements() -> Iterator[list[str]]:
        nonlocal line
        for text in chain.from_iterable(map(split_lines, blocks)):
            line += 1
            tokens = _TOKEN.findall(text)
            if "'" in tokens or '"' in tokens:
                raise ValueError("a quote is not closed")
            if tokens and tokens[-1].startswith("%"):
                tokens.pop()
            if tokens:
                yield tokens

    try:
        rest = statements()
        attributes = _parse_declarations(rest)
        names = clean_names([attribute.name for attribute in attributes], request.notify)
        numbered = ((line, _parse_row(tokens, attributes, request)) for tokens in rest)
        while batch := list(islice(numbered, CELLS_PER_BATCH // len(names))):
            lines, rows = zip(*batch, strict=True)
            columns = list(map(_column, zip(*rows, strict=True), attributes))
            yield Batch(pa.table(columns, names), np.array(lines), "arff")
    except CobwebError:
        raise
    except ValueError as error:
        raise CobwebError(f"line {line} is not valid ARFF: {error}") from error


def _unquoted(token: str) -> str:
    if token[0] not in "'\"":
        return token
    return _ESCAPE.sub(lambda found: _ESCAPED.get(found[1], found[1]), token[1:-1])


def _parse_declarations(statements: Iterator[list[str]]) -> list[_Attribute]:
    attributes = []
    for keyword, *rest in statements:
        if keyword.lower() == "@attribute" and len(rest) > 1:
            attributes.append(_parse_attribute(_unquoted(rest[0]), rest[1].lower(), rest[2:]))
        elif keyword.lower() == "@data" and attributes:
            return attributes
        elif keyword.lower() != "@relation":
            raise ValueError(f"@attribute and a name and type must come here, not {keyword[:60]!r}")
    raise ValueError("there is no @data")


def _parse_attribute(name: str, type_name: str, rest: list[str]) -> _Attribute:
    if type_name == "{" and rest[-1:] == ["}"]:
        values = list(map(_unquoted, rest[:-1]))
        declared = set(values)

        def category(text: str) -> str:
            if text not in declared:
                raise ValueError(f"{text[:60]!r} is not a declared value of {name!r}")
            return text

        return _Attribute(name, category, pa.string(), next(iter(values), None), is_category=True)
    spelling = _unquoted(rest[0]) if rest else _ISO
    dtype = pa.timestamp("us") if re.search("[Hh]", spelling) else pa.date32()
    attributes = {
        **dict.fromkeys(("numeric", "real", "integer"), _Attribute(name, float, pa.float64(), 0)),
        "string": _Attribute(name, str, pa.string(), None),
        "date": _Attribute(name, partial(_parse_date, spelling), dtype, datetime(1970, 1, 1)),
    }
    if type_name not in attributes:
        raise ValueError(f"attributes of type {type_name[:60]!r} are not read")
    return attributes[type_name]


def _parse_date(spelling: str, text: str) -> datetime:
    moment = datetime.strptime(text, _strptime_format(spelling))
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment


@lru_cache(maxsize=64)
def _strptime_format(spelling: str) -> str:
    """Translate a date format from Java's SimpleDateFormat to `strptime`."""

    def code(found: re.Match[str]) -> str:
        quoted, letter = found.groups()
        if found[0] == "%":
            return "%%"
        if letter is None:
            literal = quoted or "'"  # two quotes stand for one
            return literal.replace("%", "%%")
        if letter not in _DATE_CODES:
            raise ValueError(f"the letter {letter} of the date format {spelling!r} is not read")
        codes = _DATE_CODES[letter]
        return codes[max(length for length in codes if length <= len(found[0]))]

    return _DATE_FIELD.sub(code, spelling)


def _parse_row(tokens: list[str], attributes: list[_Attribute], request: Request) -> list[Any]:
    if len(tokens) > 3 and tokens[-3] == "{" and tokens[-1] == "}":
        request.notify("the rows' weights are not used or written; each row counts once")
        tokens = tokens[:-3]
    if (tokens[0], tokens[-1]) != ("{", "}"):
        if len(tokens) != len(attributes):
            raise ValueError(f"it has {len(tokens)} values for {len(attributes)} attributes")
        return list(map(_parse_cell, tokens, attributes))
    # A sparse row lists pairs of an attribute's index and its value.
    row = [attribute.absent for attribute in attributes]
    for index, token in zip(tokens[1:-1:2], tokens[2::2], strict=False):
        if not index.isdecimal() or int(index) >= len(row) or token == "}":
            raise ValueError(f"{index[:60]!r} is not the number of an attribute, before its value")
        row[int(index)] = _parse_cell(token, attributes[int(index)])
    return row


def _parse_cell(token: str, attribute: _Attribute) -> Any:
    return None if token == "?" else attribute.parse(_unquoted(token))


def _column(cells: tuple[Any, ...], attribute: _Attribute) -> pa.Array:
    column = pa.array(cells, attribute.dtype)
    return column.dictionary_encode() if attribute.is_category else column
