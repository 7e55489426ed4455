"""Numbers with a unit that has a factor, such as 34.1K, 500 g or 2h 04m, and bounds such as <5."""

import functools
import re
from collections import Counter
from collections.abc import Iterable

from cobweb.parse.numbers import GAP, MAX_LENGTH, ParsedNumber, parse_number


def _family(sizes: dict[str, float]) -> dict[str, float]:
    return {unit: size for spellings, size in sizes.items() for unit in spellings.split()}


# The units of a family can stand in one column. A letter such as m means what its family says.
_TIMES = _family(
    {
        "ms": 1e-3,
        "s sec secs second seconds": 1,
        "m min mins minute minutes": 60,
        "h hr hrs hour hours": 3600,
        "d day days": 86_400,
        "wk wks week weeks": 604_800,
    }
)
_FAMILIES = (
    _family(
        {"mm": 1e-3, "cm": 0.01, "m": 1, "km": 1e3, "in": 0.0254, "ft": 0.3048, "mi": 1609.344}
    ),
    _family(
        {
            "µg μg ug mcg": 1e-6,
            "mg": 1e-3,
            "g gram grams": 1,
            "kg kgs kilogram kilograms": 1e3,
            "t": 1e6,
            "oz": 28.349523125,
            "lb lbs": 453.59237,
        }
    ),
    _family({"ml": 1e-3, "cl": 0.01, "dl": 0.1, "l L": 1}),
    _family({"B bytes": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12})
    | _family({"kib": 2**10, "mib": 2**20, "gib": 2**30, "tib": 2**40}),
    _TIMES,
)
_MULTIPLES = _family(
    {"k K thousand": 1e3, "M m mn million": 1e6, "B b bn billion": 1e9, "T tn trillion": 1e12}
)
_DOUBTFUL_MULTIPLES = ("m", "B", "b", "T")  # they could be metres, bytes, a flat or tonnes
_NEARLY_ALL = 0.9  # of the numbers

AMOUNT_SPELLINGS = {  # for the page, which reads amounts as `parse_amount` does
    "families": _FAMILIES,
    "multiples": _MULTIPLES,
    "doubtfulMultiples": _DOUBTFUL_MULTIPLES,
}

_UNIT = r"(?:[^\W\d_]|°)(?:[^\W\d_]|/)*"
_LARGER_TERM = re.compile(rf"([0-9]{{1,9}}){GAP}?({_UNIT}),?{GAP}?(?=[0-9])")  # 2h, in 2h 04m
_LAST_TERM = re.compile(rf"([^0-9]*[0-9](?:[0-9.,' ]*[0-9])?)({GAP}?)({_UNIT})([^0-9]*)")
_UNMARKED_SIXTIETHS = re.compile(rf".*[0-9]{GAP}?(?:(h|hr)|min){GAP}?[0-5][0-9]")  # as in 2h04
_BOUND = re.compile(rf"(?:[<>]=?|[≤≥]){GAP}?(.*[0-9].*)|(.*[0-9].*)\+")
_NONZERO_DIGIT = re.compile("[1-9]")  # zero needs no unit


def without_bound(text: str) -> str:
    """The limit that a bound such as <0.5, ≥ 90 or 3+ names, or else the text itself."""
    has_sign = text.startswith(("<", ">", "≤", "≥")) or text.endswith("+")
    found = _BOUND.fullmatch(text) if has_sign and len(text) <= MAX_LENGTH else None
    return found[1] or found[2] if found else text


def bound_sign(text: str) -> str:
    """≤ or ≥ for a bound, and else nothing."""
    if without_bound(text) == text:
        return ""
    return "≤" if text[0] in "<≤" else "≥"


def _size(unit: str, family: dict[str, float]) -> float | None:
    """Letter case matters only in a unit of one letter."""
    return family.get(unit.lower() if len(unit) > 1 else unit)


@functools.lru_cache(maxsize=256)
def factor_between(unit: str, other: str) -> float | None:
    """How many of `other` make one `unit`, if they are of one family."""
    for family in _FAMILIES:
        size = _size(unit, family)
        other_size = _size(other, family)
        if size and other_size:
            return size / other_size
    return None


def is_convertible(unit: str) -> bool:
    """Whether the unit is of a family."""
    return factor_between(unit, unit) is not None


def _terms(text: str) -> tuple[list[tuple[str, str]], re.Match[str] | None]:
    """The digits and unit of each term but the last, and the parts of that one."""
    if len(text) > MAX_LENGTH:
        return [], None
    if text[-1:].isdigit():
        if not (found := _UNMARKED_SIXTIETHS.fullmatch(text)):
            return [], None
        text += "min" if found[1] else "s"
    larger = []
    while found := _LARGER_TERM.match(text):
        larger.append((found[1], found[2]))
        text = text[found.end() :]
    return larger, _LAST_TERM.fullmatch(text)


def parse_amount(text: str, unit: str = "", has_multiples: bool = False) -> ParsedNumber | None:
    """Like `parse_number`, but the text may be a bound, or in other units of `unit`'s family.

    With `has_multiples`, a number may end in K, M or B.
    """
    if number := parse_number(text, unit):
        return number
    limit = without_bound(text)
    if limit != text:
        return parse_amount(limit, unit, has_multiples)
    larger, last = _terms(text)
    if last is None:
        return None
    head, gap, last_unit, tail = last.groups()
    number = parse_number(head + tail)
    if number is None:
        return None
    if has_multiples and not larger and (multiple := _size(last_unit, _MULTIPLES)):
        return number._replace(factor=multiple)
    factor = factor_between(last_unit, unit)
    if factor is None or number.unit:
        return None
    rest = 0.0
    for digits, larger_unit in larger:
        larger_factor = factor_between(larger_unit, unit)
        if larger_factor is None or larger_factor <= factor:
            return None
        rest += int(digits) * larger_factor
    return number._replace(suffix=gap + unit, factor=factor, rest=rest)


def shows_multiples(texts: Iterable[str], unit: str) -> bool:
    """Whether any text in a column with this unit plainly has a multiple, as 34K and £2m do."""
    if is_convertible(unit) or _size(unit, _MULTIPLES):
        return False
    for text in texts:
        larger, last = _terms(without_bound(text))
        if last and not larger and _size(last[3], _MULTIPLES):
            number = parse_number(last[1] + last[4])
            if number and (number.unit or last[3] not in _DOUBTFUL_MULTIPLES):
                return True
    return False


def shared_units(texts: Iterable[tuple[str, int]]) -> list[str]:
    """The units that nearly all the numbers are in, the largest first. Texts have counts.

    They are those of one family, or else any one word that stands apart from its number.
    """
    cells: Counter[tuple[str, ...]] = Counter()  # by the units of their terms
    apart: Counter[str] = Counter()
    for text, count in texts:
        if _NONZERO_DIGIT.search(text):
            larger, last = _terms(without_bound(text))
            if last is None or last[4] or not last[1].lstrip("-.")[:1].isdigit():
                cells["",] += count
                continue
            cells[*(unit for _, unit in larger), last[3]] += count
            if last[2] and not larger:
                apart[last[3]] += count

    def covered(family: dict[str, float]) -> dict[tuple[str, ...], int]:
        return {units: n for units, n in cells.items() if all(_size(u, family) for u in units)}

    own = {word.lower() if len(word) > 1 else word: 1.0 for word, _ in apart.most_common(1)}
    family = max((*_FAMILIES, own, _MULTIPLES), key=lambda each: sum(covered(each).values()))
    found = covered(family)
    if family is _MULTIPLES or sum(found.values()) <= _NEARLY_ALL * cells.total():
        return []
    units = {unit for terms in found for unit in terms}
    return sorted(units, key=lambda unit: (-(_size(unit, family) or 0), -cells[unit,], unit))


def shared_unit(texts: Iterable[tuple[str, int]]) -> str:
    """The largest of the `shared_units`, if there are any."""
    return next(iter(shared_units(texts)), "")


def are_units_of_time(units: list[str]) -> bool:
    """Whether they are several of those that a clock shows, perhaps with days."""
    sizes = {_size(unit, _TIMES) for unit in units}
    return len(sizes) > 1 and sizes <= {1, 60, 3600, 86_400}
