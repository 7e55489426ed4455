"""Cells that list several values, as "tent;rope", ["tent", "rope"] or {"tent": 2} do."""

import ast
import json
from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import suppress
from itertools import repeat
from typing import Any

from cobweb.values import Value, cell_value

SEPARATORS = ";|,"


def parse_collection(text: str) -> Any:
    """The list, set or dict that the text spells in JSON or Python, or None."""
    if text[:1] + text[-1:] in ("[]", "{}") or text == "set()":
        for decode in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                collection = decode(text)
                if isinstance(collection, list | set | dict):
                    return collection
    return None


def amounts_in(value: Value, separator: str) -> list[tuple[Value, float]]:
    """Each member with its amount. With no separator given, the first that the text has will do."""
    if not isinstance(value, str):
        return [(value, 1.0)]
    collection = parse_collection(value)
    if collection is None:
        separator = separator or next((mark for mark in SEPARATORS if mark in value), ";")
        return [(part, 1.0) for part in map(str.strip, value.split(separator)) if part]
    if _are_pairs(collection):  # as Arrow gives a map
        collection = {cell_value(key): amount for key, amount in collection}
    pairs = collection.items() if isinstance(collection, Mapping) else zip(collection, repeat(1))
    members: list[tuple[Value, float]] = []
    for key, amount in pairs:
        if isinstance(amount, int | float):
            member = cell_value(key)
            amount = float(amount)
            if member is not None and abs(amount) > 0:  # neither zero nor NaN
                members.append((member, amount))
        elif amount is not None:
            members.append((f"{key}: {amount}", 1.0))
    return members


def _are_pairs(collection: object) -> bool:
    """Whether this is a list of one or more [text, number] pairs."""
    if type(collection) is not list or not collection:
        return False
    return all(
        type(pair) is list
        and len(pair) == 2
        and type(pair[0]) is str
        and type(pair[1]) in (int, float)
        for pair in collection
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
        indices = defaultdict(set)
        for parts in lists:
            for index, part in enumerate(parts):
                indices[part].add(index)
        n_moving = sum(count for part, count in uses.items() if len(indices[part]) > 1)
        n_words = sum(len(part.split()) * count for part, count in uses.items())
        max_mean_words = 4 if mark == "," else 12  # prose has commas too
        if n_moving >= uses.total() / 2 and n_words <= max_mean_words * uses.total():
            return mark
    return ""
