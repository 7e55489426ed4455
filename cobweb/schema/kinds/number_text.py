"""Whether a column's text spells numbers, or only looks as if it did."""

import re
from collections.abc import Hashable
from itertools import compress

import pyarrow.compute as pc

from cobweb.engine import Floats
from cobweb.parse.amounts import (
    parse_amount,
    shows_multiples,
    without_bound,
)
from cobweb.parse.dates import parse_clock, parse_duration
from cobweb.parse.numbers import (
    NumberStyle,
)
from cobweb.parse.words import BOOLEANS, spelling
from cobweb.schema.context import ColumnContext
from cobweb.schema.kinds.base import (
    MOST_WORDS,
    mostly_readable,
)
from cobweb.tables.arrow import lacks
from cobweb.tables.cells import Cells

STYLE_SAMPLE = 1000  # cells from which the column's spelling is taken
_DURATION_HEADING = re.compile("(?i)duration|elapsed|length|spent|taken|wait")
_WHOLE = re.compile(r"[-+]?[0-9]+")
_VERSION = re.compile(r"[0-9]+(?:\.[12]?[0-9](?![0-9])|$)")
_TENS = (".10", ".20")  # the versions that a number would lose
_VERSION_HEADING = re.compile("(?i)(?<![a-z])versi[oó]n")
_LETTERED = re.compile("[0-9]+[A-Za-z]")


def plain_numbers(cells: Cells, context: ColumnContext) -> Floats | None:
    """A column of text as numbers, or None unless all are written in the plainest way."""
    style = NumberStyle(".")
    # Most columns of text show in their first cells that they are not plain numbers.
    if style.read_all(context.known_text(cells.head(STYLE_SAMPLE))) is None:
        return None
    return style.read_all(context.known_text(cells))


def are_versions(cells: Cells, context: ColumnContext) -> bool:
    """Whether they count on from 3.9 to 3.10, so that 3.1 and 3.10 are two values.

    Numbers with two decimals would also have such as 3.05 or 3.75, or would write 3.9 as 3.90.
    """
    if _VERSION_HEADING.search(str(context.name)):
        return any(re.search(r"\.[0-9]+0$", str(value)) for value, _ in context.known_values(cells))
    if cells.text is not None and (
        lacks(cells.text, b".")
        or not any(pc.ends_with(cells.text, end).true_count for end in _TENS)
    ):
        return False
    for some in (cells.head(STYLE_SAMPLE), cells):
        known = [(str(value), count) for value, count in context.known_values(some)]
        if not all(_VERSION.match(text) for text, _ in known if text[0].isdigit()):
            return False
    tens = sum(count for text, count in known if text.endswith(_TENS))
    is_slip = tens <= len(cells) / 100
    return not is_slip and any(text[-2:-1] == "." for text, _ in known)


def are_amounts(sample: list[tuple[str, int]], unit: str) -> bool:
    """Whether most can be read, and they do not name a few classes, as 3M and 6M or <18 do."""
    texts = [text for text, _ in sample]
    if len(texts) <= MOST_WORDS and all(map(_LETTERED.fullmatch, texts)):
        return False
    has_multiples = shows_multiples(texts, unit)
    are_read = [parse_amount(text, unit, has_multiples) is not None for text in texts]
    n_bounds = sum(without_bound(text) != text for text in compress(texts, are_read))
    if sum(are_read) - n_bounds <= min(3 * n_bounds, MOST_WORDS):
        return False
    return mostly_readable(zip(are_read, (count for _, count in sample), strict=True))


def are_durations(sample: list[tuple[str, int]], name: Hashable) -> bool:
    """Whether they are durations, which the heading must tell if each could be a time of day."""
    if all(parse_duration(text) is None for text, _ in sample[:5]):
        return False
    if not mostly_readable((parse_duration(text) is not None, count) for text, count in sample):
        return False
    durations = (text for text, _ in sample if parse_duration(text) is not None)
    return bool(_DURATION_HEADING.search(str(name))) or any(
        parse_clock(text) is None for text in durations
    )


def holds_flags(cells: Cells, context: ColumnContext) -> bool:
    """Whether a file has booleans where Python learned numbers, as pandas may have read them."""
    may_be = context.notes.was_learned and context.is_file and not context.made_from_file
    return may_be and all(spelling(value) in BOOLEANS for value, _ in context.known_values(cells))


def holds_bare_whole_numbers(cells: Cells) -> bool:
    """Whether every cell is a bare integer, with no padding, words or marks of missing values.

    A library would have typed such a column, so the caller must have wanted text.
    """
    return all(cell in (None, "") or _WHOLE.fullmatch(str(cell)) for cell in cells.coded.values)
