"""Normalising names and values, so that differences that nobody means do not count."""

import datetime as dt
import functools
import re
import unicodedata
from collections.abc import Hashable

MISSING_MARKS = ("?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "null", "NULL", "Null")
# These could as well be a region, an answer or a name.
MISSING_WORDS = frozenset(("NA", "N/A", "n/a", "null", "NULL", "Null"))
ERROR_CELLS = ("#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!")
PANDAS_INDEX = "__index_level_"  # begins the name under which pandas stores an unnamed index
BOOLEANS = {"true": True, "false": False}
PADDING = " \t\r\n\0\u00a0\u2009\u200b\u202f\u3000\ufeff"
_FULL_WIDTH = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)}
_ZERO_FRACTION = re.compile(r"(-?[0-9]+)\.0+")
_UNNAMED = re.compile(r"unnamed: ([0-9]{1,9})")


def clean_name(name: str) -> str:
    """A name without padding or no-break spaces, and with its accents composed (NFC)."""
    return unicodedata.normalize("NFC", name.strip(PADDING).replace("\u00a0", " "))


def clean_value(text: str) -> str:
    """A value cleaned like a name, and with plain letters and digits for full-width ones."""
    if text.isascii():
        return text.strip(PADDING)
    return clean_name(text).replace("\u202f", " ").translate(_FULL_WIDTH)


def spelling(value: object) -> str:
    """One text for all the ways in which tables hold a value: True and TRUE, or 7 and 7.0."""
    text = clean_value(str(value))
    if text.startswith(("'+", "'-", "'=", "'@")):  # the formula guard of --out, which pandas keeps
        return text[1:]
    if isinstance(value, dt.datetime):
        return text.removesuffix(" 00:00:00")
    if len(text) <= len("false") and text.lower() in BOOLEANS:
        return text.lower()
    whole = _ZERO_FRACTION.fullmatch(text) if text.endswith("0") else None
    return whole[1] if whole else text


def name_at(place: int) -> str:
    """What a file's column is called if it has no name. The first has place 0."""
    return f"column {place + 1}"


@functools.lru_cache(maxsize=1 << 14, typed=True)
def loose_names(name: Hashable) -> tuple[str, ...]:
    """The keys by which a column's name is matched between files and frames.

    Two names may be those of one column if they share a key.
    """
    text = clean_name(str(name)).casefold()
    if unnamed := _UNNAMED.fullmatch(text):  # as pandas calls it
        return (name_at(int(unnamed[1])),)
    return (text, name_at(name)) if type(name) is int else (text,)
