"""Checking the numbers that callers give."""

import numbers
from typing import Any

from cobweb.errors import CobwebError


def whole(what: str, number: Any, least: int, most: int) -> int:
    integral = isinstance(number, numbers.Integral) and not isinstance(number, bool)
    if not integral or not least <= number <= most:
        raise CobwebError(
            f"{what} must be a whole number from {least} to {most:,}; found {number!r}"
        )
    return int(number)


def real(what: str, number: Any, least: float, most: float) -> float:
    if not isinstance(number, numbers.Real) or not least <= float(number) <= most:
        raise CobwebError(f"{what} must be a number from {least:g} to {most:g}; found {number!r}")
    return float(number)
