"""Weka's ARFF, dense and sparse. Commas and spaces both separate, and % begins a comment."""

import re
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from functools import lru_cache, partial
from itertools import islice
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
    **{"y": {1: "%Y", 2: "%y", 3: "%Y"}, "M": {1: "%m", 3: "%b", 4: "%B"}, "E": {1: "%a", 4: "%A"}},
    **{letter: {1: f"%{code}"} for letter, code in zip("dDHhmsSaZXz", "djHIMSfpzzZ", strict=True)},
}


class _Attribute(NamedTuple):
    name: str
    parse: Callable[[str], Any]
    held: pa.DataType
    absent: Any  # what a sparse row means by leaving it out
    is_category: bool = False


def read_arff(blocks: Iterable[str], request: Request) -> Iterator[Batch]:
    line = 0

    def statements() -> Iterator[list[str]]:
        nonlocal line
        for text in (text for block in blocks for text in split_lines(block)):
            line += 1
            tokens = _TOKEN.findall(text)
            if "'" in tokens or '"' in tokens:
                raise ValueError("a quote is not closed")
            if tokens := tokens[:-1] if tokens and tokens[-1][0] == "%" else tokens:
                yield tokens

    try:
        rest = statements()
        attributes = _declarations(rest)
        names = clean_names([attribute.name for attribute in attributes], request.notify)
        numbered = ((line, _row(tokens, attributes, request)) for tokens in rest)
        while rows := list(islice(numbered, CELLS_PER_BATCH // len(names))):
            columns = map(_column, zip(*(row for _, row in rows), strict=True), attributes)
            yield Batch(pa.table(list(columns), names), np.array([at for at, _ in rows]), "arff")
    except CobwebError:
        raise
    except ValueError as error:
        raise CobwebError(f"line {line} is not valid ARFF: {error}") from error


def _text(token: str) -> str:
    if token[0] not in "'\"":
        return token
    return _ESCAPE.sub(lambda found: _ESCAPED.get(found[1], found[1]), token[1:-1])


def _declarations(statements: Iterator[list[str]]) -> list[_Attribute]:
    attributes = []
    for keyword, *rest in statements:
        if keyword.lower() == "@attribute" and len(rest) > 1:
            attributes.append(_attribute(_text(rest[0]), rest[1].lower(), rest[2:]))
        elif keyword.lower() == "@data" and attributes:
            return attributes
        elif keyword.lower() != "@relation":
            raise ValueError(f"@attribute and a name and type must come here, not {keyword[:60]!r}")
    raise ValueError("there is no @data")


def _attribute(name: str, kind: str, rest: list[str]) -> _Attribute:
    if kind == "{" and rest[-1:] == ["}"]:
        values = list(map(_text, rest[:-1]))
        declared = set(values)

        def category(text: str) -> str:
            if text not in declared:
                raise ValueError(f"{text[:60]!r} is not a declared value of {name!r}")
            return text

        return _Attribute(name, category, pa.string(), next(iter(values), None), True)
    spelling = _text(rest[0]) if rest else _ISO
    held = pa.timestamp("us") if re.search("[Hh]", spelling) else pa.date32()
    attributes = {
        **dict.fromkeys(("numeric", "real", "integer"), _Attribute(name, float, pa.float64(), 0)),
        "string": _Attribute(name, str, pa.string(), None),
        "date": _Attribute(name, partial(_date, spelling), held, datetime(1970, 1, 1)),
    }
    if kind not in attributes:
        raise ValueError(f"attributes of type {kind[:60]!r} are not read")
    return attributes[kind]


def _date(spelling: str, text: str) -> datetime:
    moment = datetime.strptime(text, _strptime_format(spelling))
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment


@lru_cache(maxsize=64)
def _strptime_format(spelling: str) -> str:
    def code(found: re.Match[str]) -> str:
        if not found[2]:
            return ("%" if found[1] is None else found[1] or "'").replace("%", "%%")
        if found[2] not in _DATE_CODES:
            raise ValueError(f"the letter {found[2]} of the date format {spelling!r} is not read")
        codes = _DATE_CODES[found[2]]
        return codes[max(length for length in codes if length <= len(found[0]))]

    return _DATE_FIELD.sub(code, spelling)


def _row(tokens: list[str], attributes: list[_Attribute], request: Request) -> list[Any]:
    if len(tokens) > 3 and tokens[-3] == "{" and tokens[-1] == "}":
        request.notify("the rows' weights are not used or written; each row counts once")
        tokens = tokens[:-3]
    if (tokens[0], tokens[-1]) != ("{", "}"):
        if len(tokens) != len(attributes):
            raise ValueError(f"it has {len(tokens)} values for {len(attributes)} attributes")
        return list(map(_cell, tokens, attributes))
    row = [attribute.absent for attribute in attributes]
    for place, token in zip(tokens[1:-1:2], tokens[2::2], strict=False):
        if not place.isdecimal() or int(place) >= len(row) or token == "}":
            raise ValueError(f"{place[:60]!r} is not the number of an attribute, before its value")
        row[int(place)] = _cell(token, attributes[int(place)])
    return row


def _cell(token: str, attribute: _Attribute) -> Any:
    return None if token == "?" else attribute.parse(_text(token))


def _column(cells: tuple[Any, ...], attribute: _Attribute) -> pa.Array:
    column = pa.array(cells, attribute.held)
    return column.dictionary_encode() if attribute.is_category else column
