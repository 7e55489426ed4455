"""Cells that hold more than one thing: which mappings are bags, and what parts become."""

import math
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from cobweb.schema import personal
from cobweb.schema.given_names import GIVEN_NAMES
from cobweb.schema.values import UnusableError, Value, cell_value, is_number
from cobweb.support.limits import require_shallow

_LEAST_KEYS = 5
_SAMPLE = 1000


class Nesting(NamedTuple):
    """What is settled about the columns whose cells may be nested."""

    whole: Collection[Hashable] = ()  # never opened, since an option names them
    bags: Collection[Hashable] = ()  # their mappings are not opened
    parts: Collection[Hashable] = ()  # they have held parts, so an empty list means no parts


def are_bags(cells: Sequence[Any]) -> bool:
    """Whether the mappings among the cells hold amounts of many things, and each has only some."""
    mappings = [cell for cell in cells[:_SAMPLE] if isinstance(cell, Mapping)]
    keys, entries = {key for cell in mappings for key in cell}, sum(map(len, mappings))
    if len(keys) < _LEAST_KEYS or entries > len(keys) * len(mappings) / 2:
        return False
    amounts = (amount for cell in mappings for amount in cell.values())
    return all(isinstance(amount, int | float | np.number) for amount in amounts)


def has_private_keys(cell: Mapping[Any, Any]) -> bool:
    """Such a mapping is never opened, since the names of columns cannot be left out."""
    return any(type(key) is str and personal.is_email(key) for key in cell)


def are_parts(cell: Any) -> bool:
    is_list = isinstance(cell, list | tuple) or getattr(cell, "ndim", 0) == 1
    return is_list and len(cell) > 0 and all(isinstance(part, Mapping) for part in cell)


def summary_of(parts: Sequence[Mapping[Any, Any]], apart: Collection[str]) -> dict[str, Any]:
    """The cells that stand for a row's parts, which are the same in any order of the parts.

    Each field gives its set of values, or its lowest, mean and highest number. What each part has
    `together` tells a red circle and a blue square from a blue circle and a red square. Fields
    that must stay `apart` are not in that.
    """
    numbers, others = defaultdict[str, list[float]](list), defaultdict[str, list[Value]](list)
    together = set()
    for part in parts:
        fields = sorted(_fields(part, ()), key=lambda field: field[0])
        for name, value in fields:
            (numbers if is_number(value) else others)[name].append(value)  # type: ignore[arg-type]
        words = [
            str(value) for name, value in fields if name not in apart and _is_word(name, value)
        ]
        if len(words) > 1:
            together.add(" + ".join(words))
    cells: dict[str, Any] = {"number of parts": len(parts)}
    cells |= {name: sorted(set(values), key=str) for name, values in others.items()}
    for name, found in numbers.items():
        cells[f"lowest {name}"], cells[f"highest {name}"] = min(found), max(found)
        cells[f"mean {name}"] = math.fsum(found) / len(found)
    return cells | ({"together": sorted(together)} if together else {})


def _fields(part: Mapping[Any, Any], path: tuple[Hashable, ...]) -> Iterator[tuple[str, Value]]:
    require_shallow(len(path))
    for key, cell in part.items():
        for each in cell if isinstance(cell, list | tuple | set) else [cell]:
            if isinstance(each, Mapping) and not has_private_keys(each):
                yield from _fields(each, (*path, key))
                continue
            try:
                value = cell_value(each)
            except UnusableError:
                value = str(each)
            if value is not None:
                yield ".".join(map(str, (*path, key))), value


def _is_word(name: str, value: Value) -> bool:
    """Whether this could be no identifier, which another column must not give away."""
    is_plain = isinstance(value, str) and value.isalpha() and value.lower() not in GIVEN_NAMES
    return isinstance(value, bool) or (is_plain and not personal.heading_of(name).is_person)
