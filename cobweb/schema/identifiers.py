"""The signs of a column that names rows or people rather than describes them."""

import re
import warnings
from collections.abc import Hashable, Mapping

import numpy as np

from cobweb.engine import Floats
from cobweb.errors import CobwebWarning
from cobweb.schema import personal
from cobweb.schema.personal import Heading

LEAST_ROWS = 12  # in fewer, any column may look unique
UNIQUE_SHARE = 0.5
FEW_REPEATS = 20  # cells for each value; with more, a short list of keys is one of categories
MANY_PEOPLE = 50  # so many are never categories, however often each comes

COUNTER = "it counts the rows"
EMAILS, PHONES = "it holds e-mail addresses", "it holds phone numbers or the like"
ADDRESSES, PEOPLE = "it holds street addresses", "it names people or their accounts"
KEYS = "it is a key whose values repeat only a few times"
PERSONAL = (EMAILS, PHONES, ADDRESSES, PEOPLE)

_KEY = re.compile(r"[A-Za-z]{1,10}[-_ #]?[0-9]{3,}|[0-9a-fA-F]{8}[-0-9a-fA-F]{8,}")
_DIGITS = re.compile(r"[0-9]{1,20}")
_TEXTS_SAMPLED = 1000


def nearly_unique(values: int, known: float) -> bool:
    return known >= LEAST_ROWS and values > max(UNIQUE_SHARE * known, min(known - 1, 20))


def why_contact(text: str) -> str | None:
    """What a single value gives away by its form alone."""
    if personal.is_email(text):
        return EMAILS
    return PHONES if personal.is_phone(text) else None


def why_numbers_identify(name: Hashable, numbers: Floats) -> str | None:
    numbers, heading = numbers[~np.isnan(numbers)], Heading(name)
    if not len(numbers) or (numbers % 1).any():
        return None
    if heading.is_phone and np.median(numbers) >= 1e6:
        return PHONES
    if len(numbers) < LEAST_ROWS:
        return None
    distinct = np.unique(numbers)
    consecutive = len(distinct) == len(numbers) == np.ptp(numbers) + 1
    if consecutive or (np.mean(np.diff(numbers) == 1) >= 0.9 and len(distinct) >= LEAST_ROWS * 5):
        return COUNTER
    if nearly_unique(len(distinct), len(numbers)) and heading.is_key:
        return "it is named like a key, and its numbers rarely repeat"
    if len(distinct) >= LEAST_ROWS and personal.are_dialled(distinct):
        return PHONES
    # Unlike text, numbers under a heading such as "customers" may well be amounts.
    return _why_repeating(heading, len(distinct), len(numbers)) if heading.is_key else None


def why_values_identify(name: Hashable, counts: Mapping[Hashable, int]) -> str | None:
    known = sum(counts.values())
    if reason := why_values_are_private(name, counts):
        return reason
    if nearly_unique(len(counts), known):
        return f"it has {len(counts):,} different values in {known:,} cells"
    varied = known >= LEAST_ROWS and len(counts) >= max(8, 0.15 * known)
    if varied and np.mean([len(str(value).split()) for value in counts]) >= 5:
        return "it is free text"
    heading, texts = Heading(name), _sampled(counts)
    if not heading.is_thing and personal.mostly(personal.is_person, texts, 0.25):
        heading.is_person = True
    heading.is_key |= personal.mostly(_KEY.fullmatch, texts, 0.9)
    return None if heading.is_thing else _why_repeating(heading, len(counts), known)


def why_values_are_private(name: Hashable, counts: Mapping[Hashable, int]) -> str | None:
    """Contact details, which are left out however few they are."""
    texts = _sampled(counts)
    if personal.mostly(personal.is_email, texts, 0.25):
        return EMAILS
    is_phone = personal.has_digits_to_dial if Heading(name).is_phone else personal.is_phone
    if personal.mostly(is_phone, texts, 0.5):
        return PHONES
    digits = [float(text) for text in texts if _DIGITS.fullmatch(text)]
    are_bare = len(digits) >= max(LEAST_ROWS, len(texts) / 2) and not Heading(name).is_thing
    if are_bare and personal.are_dialled(np.array(digits)):
        return PHONES
    many = len(counts) >= LEAST_ROWS
    return ADDRESSES if many and personal.mostly(personal.is_address, texts, 0.5) else None


def _sampled(counts: Mapping[Hashable, int]) -> list[str]:
    return [str(value).strip() for value in list(counts)[:: len(counts) // _TEXTS_SAMPLED + 1]]


def _why_repeating(heading: Heading, values: int, known: int) -> str | None:
    repeats_little = values >= LEAST_ROWS and known <= FEW_REPEATS * values
    if heading.is_person and (repeats_little or values >= MANY_PEOPLE):
        return PEOPLE
    return KEYS if heading.is_key and repeats_little else None


def warn_of(identifiers: dict[Hashable, str], stacklevel: int) -> None:
    for name, reason in identifiers.items():
        message = f"left out column {name!r} because {reason}; keep=[{name!r}] brings it back"
        if "different values" in reason:
            message += f", and so does numeric=[{name!r}] if its text is whole numbers"
        warnings.warn(message, CobwebWarning, stacklevel=stacklevel + 1)
