"""The signs of a column that names rows rather than describes them."""

import re
import warnings
from collections.abc import Hashable, Mapping

import numpy as np

from cobweb.engine import Floats
from cobweb.errors import CobwebWarning

LEAST_ROWS = 12  # in fewer, any column may look unique
UNIQUE_SHARE = 0.5
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|key|index|uuid|no\.?)$|^id[\W_]|^unnamed)|[a-z](Id|ID)$")


def nearly_unique(values: int, known: float) -> bool:
    return known >= LEAST_ROWS and values > max(UNIQUE_SHARE * known, min(known - 1, 20))


def why_numbers_identify(name: Hashable, numbers: Floats) -> str | None:
    numbers = numbers[~np.isnan(numbers)]
    if len(numbers) < LEAST_ROWS or (numbers % 1).any():
        return None
    distinct = len(np.unique(numbers))
    unique = distinct == len(numbers)
    consecutive = unique and np.ptp(numbers) == len(numbers) - 1
    if consecutive or (np.mean(np.diff(numbers) == 1) >= 0.9 and distinct >= LEAST_ROWS * 5):
        return "it counts the rows"
    if nearly_unique(distinct, len(numbers)) and _ID_NAME.search(str(name)):
        return "it is named like a key, and its numbers rarely repeat"
    return None


def why_values_identify(counts: Mapping[Hashable, int]) -> str | None:
    known = sum(counts.values())
    if nearly_unique(len(counts), known):
        return f"it has {len(counts):,} different values in {known:,} cells"
    varied = known >= LEAST_ROWS and len(counts) >= max(8, 0.15 * known)
    if varied and np.mean([len(str(value).split()) for value in counts]) >= 5:
        return "it is free text"
    return None


def warn_of(identifiers: dict[Hashable, str], stacklevel: int) -> None:
    for name, reason in identifiers.items():
        message = f"left out column {name!r} because {reason}; keep=[{name!r}] brings it back"
        if "different values" in reason:
            message += f", and so does numeric=[{name!r}] if its text is whole numbers"
        warnings.warn(message, CobwebWarning, stacklevel=stacklevel + 1)
