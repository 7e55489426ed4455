"""Cells that list several values, as "tent;rope", ["tent", "rope"] or {"tent": 2} do."""

import ast
import json
from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from cobweb.values import Value, cell_value

SEPARATORS = ";|,"


def decoded(text: str) -> Any:
    """The list or mapping that JSON or Python spells so, or None."""
    if text[:1] + text[-1:] in ("[]", "{}") or text == "set()":
        for decode in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                if isinstance(found := decode(text), list | set | dict):
                    return found
    return None


def amounts_in(value: Value, separator: str) -> list[tuple[Value, float]]:
    """Each member with its amount. With no separator given, the first that the text has will do."""
    if not isinstance(value, str):
        return [(value, 1.0)]
    if (held := decoded(value)) is None:
        separator = separator or next((mark for mark in SEPARATORS if mark in value), ";")
        return [(part, 1.0) for part in map(str.strip, value.split(separator)) if part]
    if _are_pairs(held):  # as Arrow gives a map
        held = {cell_value(key): amount for key, amount in held}
    pairs = held.items() if isinstance(held, Mapping) else ((member, 1) for member in held)
    members = (
        (cell_value(key), float(amount))
        if isinstance(amount, int | float)
        else (f"{key}: {amount}", 1.0)
        for key, amount in pairs
        if amount is not None
    )
    return [
        (member, amount) for member, amount in members if member is not None and abs(amount) > 0
    ]


def _are_pairs(held: Any) -> bool:
    return (
        type(held) is list
        and bool(held)
        and all(
            type(pair) is list
            and len(pair) == 2
            and type(pair[0]) is str
            and type(pair[1]) in (int, float)
            for pair in held
        )
    )


def separator_of(texts: list[str]) -> str:
    """The mark that these different texts list their values with, or "" if they are no lists.

    The values of lists repeat, and in more than one place, unlike those of "Leeds, UK".
    """
    for mark in SEPARATORS:
        if sum(mark in text for text in texts) < max(3, len(texts) / 4):
            continue
        lists = [[part.strip() for part in text.split(mark) if part.strip()] for text in texts]
        uses = Counter(part for parts in lists for part in parts)
        places = defaultdict(set)
        for parts in lists:
            for place, part in enumerate(parts):
                places[part].add(place)
        moving = sum(count for part, count in uses.items() if len(places[part]) > 1)
        words = sum(len(part.split()) * count for part, count in uses.items())
        if moving >= uses.total() / 2 and words <= (4 if mark == "," else 12) * uses.total():
            return mark
    return ""
