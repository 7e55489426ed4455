"""The signs of a column that names rows or people rather than describes them."""

import re
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from itertools import compress

import numpy as np

from cobweb.engine import Floats, Ints
from cobweb.errors import warn
from cobweb.privacy import detectors
from cobweb.privacy.detectors import Heading, heading_of

LEAST_ROWS = 12  # in fewer, any column may look unique
LEAST_DETAILS = 6  # with fewer values, a column such as "address" holds kinds of them
UNIQUE_SHARE = 0.5
UNIQUE_SHARE_OF_THINGS = 0.8  # a short table has few rows for each town or product
FEW_REPEATS = 20  # cells for each value; with more, a short list of keys is one of categories
MANY_PEOPLE = 50  # so many are never categories, however often each comes
MANY_KEYS = 200  # likewise

COUNTER = "it counts the rows"
EMAILS = "it holds e-mail addresses"
PHONES = "it holds phone numbers or the like"
ADDRESSES = "it holds street addresses"
PEOPLE = "it names people or their accounts"
KEYS = "it is a key"
PERSONAL = (EMAILS, PHONES, ADDRESSES, PEOPLE)

MASKS = _AN_EMAIL, _A_PHONE, A_NAME, AN_ADDRESS, _A_NOTE, _A_KEY = (
    "(an e-mail address)",
    "(a phone number)",
    "(a name)",
    "(an address)",
    "(a personal note)",
    "(a key)",
)
RARE = "(a rare value)"  # for all that a cap has pooled
CONTACTS = {_AN_EMAIL: EMAILS, _A_PHONE: PHONES}  # by mask
FREE_TEXT = "it is free text"
_RARELY_REPEATS = "it has {:,} different values in {:,} cells"

_STREAMED_TEXTS = 100  # fewer at a stream's start may yet prove categories
_UNIQUE_AT_A_START = 0.99
# A stream's column is judged at these numbers of different values.
MILESTONES = (1, LEAST_DETAILS, LEAST_ROWS, 25, 50, _STREAMED_TEXTS, 200, 400, 1000)

_KEY = re.compile(
    r"(?:[A-Za-z]{1,10}[-_ #]?|#)[0-9]{3,}|[0-9a-fA-F]{8}[-0-9a-fA-F]{8,}"
    r"|(?=(?:\D*\d){3})(?=.*[A-Za-z].*\d)[-\w/]{6,}"  # letters among digits, as in PO/24/0018
)
_CODE = re.compile(r"(?=.*[0-9])\S{4,}")
_ONE_WORD = re.compile(r"[A-Za-z-]*|\w{,3}")  # as most categories are; they need no closer look
_RANGE = re.compile(r"[0-9]+-[0-9]+")
_DIGITS = re.compile(r"[0-9]{1,20}")
_NUMBER = re.compile(r" #[0-9]+\)$")
_LONGEST_STRAY = 2000  # characters that are searched
_KEY_DIGITS = 5  # in a stray; with fewer it may be a model or a year, as in A320 and FY2024
_FEW_STRAYS = 0.05  # of a column's cells
_MANY_VALUES = 5000  # too many to look at each; a sample of them is judged
_TEXTS_SAMPLED = 1000


def nearly_unique(values: int, known: float, share: float = UNIQUE_SHARE) -> bool:
    return known >= LEAST_ROWS and values > max(share * known, min(known - 1, 20))


def mask_for(name: Hashable, value: Hashable) -> str | None:
    """What to store in place of a value that surely gives away someone, or a way to reach them."""
    text = str(value)
    if _ONE_WORD.fullmatch(text):
        return None
    if detectors.is_email(text):
        return _AN_EMAIL
    heading = heading_of(name)
    if heading.may_dial and detectors.is_phone(text.strip()):
        return _A_PHONE
    return _A_NOTE if not heading.is_thing and detectors.is_note(text) else None


def stray_mask(value: Hashable) -> str | None:
    """The mask for a value that is private if it is rare, but a category among its like."""
    text = str(value).strip()[:_LONGEST_STRAY]
    if _ONE_WORD.fullmatch(text):
        return None
    if detectors.has_mistyped_email(text) or detectors.is_email(text):
        return _AN_EMAIL
    if detectors.is_bare_phone(text) or (detectors.is_phone(text) and not _RANGE.fullmatch(text)):
        return _A_PHONE
    if detectors.has_home(text):
        return AN_ADDRESS
    if _KEY.fullmatch(text) and sum(map(str.isdigit, text)) >= _KEY_DIGITS:
        return _A_KEY
    return A_NAME if detectors.has_full_name(text) else None


def numbered(mask: str, number: int) -> str:
    return f"{mask[:-1]} #{number})"


def is_mask(value: Hashable) -> bool:
    """Whether it stands for other values, and so is no value that a cell could be given."""
    is_label = isinstance(value, str) and value.startswith("(a")
    return is_label and _NUMBER.sub(")", str(value)) in (*MASKS, RARE)


def without_few_strays(values: Sequence[Hashable], counts: Ints) -> list[Hashable]:
    """The values to judge a column by. A few strays will be masked, and it need not go for them."""
    if len(values) > _MANY_VALUES:
        return list(values)
    is_stray = np.array([stray_mask(value) is not None for value in values], bool)
    are_few = counts[is_stray].sum() <= _FEW_STRAYS * counts.sum()
    return list(compress(values, ~is_stray) if are_few else values)


def why_numbers_identify(name: Hashable, numbers: Floats) -> str | None:
    numbers = numbers[~np.isnan(numbers)]
    heading = heading_of(name)
    if not len(numbers) or (numbers % 1).any() or heading.is_measure:
        return None
    if heading.is_phone and np.median(numbers) >= detectors.LEAST_PHONE:
        return PHONES
    if len(numbers) < LEAST_ROWS:
        return None
    distinct = np.unique(numbers)
    consecutive = len(distinct) == len(numbers) == np.ptp(numbers) + 1
    if consecutive or (np.mean(np.diff(numbers) == 1) >= 0.9 and len(distinct) >= LEAST_ROWS * 5):
        return COUNTER
    if len(numbers) >= 2 * LEAST_ROWS and (np.diff(numbers) > 0).all():
        return "it only rises, as a key does"
    if nearly_unique(len(distinct), len(numbers)) and heading.is_key:
        return "it is named like a key, and its numbers rarely repeat"
    if len(distinct) >= LEAST_ROWS and detectors.are_dialled(distinct):
        return PHONES
    are_long = distinct[0] >= max(1000 if heading.is_role else 10_000, distinct[-1] / 10)
    is_key = heading.is_key or (are_long and (heading.is_event or heading.is_role))
    # Unlike text, numbers under a heading such as "customers" may well be amounts.
    return _why_repeating(heading, True, len(distinct), len(numbers)) if is_key else None


def why_first_numbers_identify(name: Hashable, numbers: Floats) -> str | None:
    """For a stream, whose first numbers may well rise or be unique."""
    heading = heading_of(name)
    are_long = numbers.min() >= 10_000
    is_key = heading.is_key or (are_long and (heading.is_role or heading.is_event))
    if is_key and not heading.is_thing and not (numbers % 1).any():
        if heading.is_person:
            return PEOPLE
        are_many = len(set(numbers)) > LEAST_ROWS / 2 and np.ptp(numbers) + 1 >= LEAST_ROWS
        if are_many or (numbers.min() >= 1000 and np.ptp(numbers) > 0):
            return KEYS
    return PHONES if why_numbers_identify(name, numbers) == PHONES else None


def why_values_identify(name: Hashable, values: Collection[Hashable], known: int) -> str | None:
    """Judge a column by all its different values, which fill this many cells."""
    heading = heading_of(name)
    texts = _sampled(values)
    if reason := _why_private(heading, texts, len(values)):
        return reason
    share = UNIQUE_SHARE_OF_THINGS if heading.is_thing else UNIQUE_SHARE
    if nearly_unique(len(values), known, share):
        return _RARELY_REPEATS.format(len(values), known)
    return _why_wordy(texts, len(values), known) or _why_naming(heading, texts, len(values), known)


def why_first_values_identify(
    name: Hashable, values: Collection[Hashable], known: int
) -> str | None:
    """The same for a stream, at whose start every column is nearly unique."""
    heading = heading_of(name)
    texts = _sampled(values)
    may_be_early = len(values) < _STREAMED_TEXTS
    is_plain = not (heading.is_person or heading.is_key)
    if may_be_early and is_plain and _ONE_WORD.fullmatch("".join(texts)):
        return None
    reason = _why_private(heading, texts, len(values))
    if not reason and len(values) >= LEAST_DETAILS:  # one shop with a person's name proves nothing
        reason = _why_naming(heading, texts, len(values), known)
    if reason or may_be_early or heading.is_thing:
        return reason
    if nearly_unique(len(values), known, _UNIQUE_AT_A_START):
        return _RARELY_REPEATS.format(len(values), known)
    return _why_wordy(texts, len(values), known)


def why_members_identify(name: Hashable, members: Collection[Hashable], entries: int) -> str | None:
    """For sets, whose members may well be rare, or be the keys of products."""
    reason = why_first_values_identify(name, members, entries)
    if reason in PERSONAL:
        return reason
    is_unique = len(members) > 20 and nearly_unique(len(members), entries, _UNIQUE_AT_A_START)
    return _RARELY_REPEATS.format(len(members), entries) if is_unique else None


def why_values_are_private(name: Hashable, values: Collection[Hashable]) -> str | None:
    """Contact details, which are left out however few they are."""
    return _why_private(heading_of(name), _sampled(values), len(values))


def _why_private(heading: Heading, texts: list[str], values: int) -> str | None:
    # A few contacts among other values are strays, which are masked.
    share = max(0.25, min(LEAST_DETAILS / max(len(texts), 1), 0.6))
    if (texts == [_AN_EMAIL] and heading.is_person) or detectors.mostly(
        detectors.is_email, texts, share
    ):
        return EMAILS
    if heading.is_phone and detectors.mostly(detectors.has_digits_to_dial, texts, 0.5):
        return PHONES
    digits = [float(text) for text in texts if _DIGITS.fullmatch(text)]
    are_bare = len(digits) >= max(LEAST_ROWS, len(texts) / 2) and not heading.is_measure
    look_dialled = (are_bare and detectors.are_dialled(np.array(digits))) or (
        texts == [_A_PHONE] and (heading.is_phone or heading.is_person)
    )
    look_dialled = look_dialled or detectors.mostly(detectors.is_phone, texts, share)
    if look_dialled and heading.may_dial:
        return PHONES
    may_be_homes = values >= LEAST_ROWS or heading.is_person
    return (
        ADDRESSES if may_be_homes and detectors.mostly(detectors.is_address, texts, 0.5) else None
    )


def _why_wordy(texts: list[str], values: int, known: int) -> str | None:
    varied = known >= LEAST_ROWS and values >= max(8, 0.15 * known)
    return FREE_TEXT if varied and np.mean([len(t.split()) for t in texts]) >= 5 else None


def _why_naming(heading: Heading, texts: list[str], values: int, known: int) -> str | None:
    if heading.is_thing:
        return None
    # Among a few single words, one name is a shop among shops.
    are_words = values < LEAST_DETAILS and sum(" " in text for text in texts) == 1 < values - 1
    are_people = detectors.mostly(detectors.is_person, texts, 0.25) and not are_words
    if are_people and (heading.is_role or values >= LEAST_ROWS):
        return PEOPLE
    if heading.is_detail and values >= LEAST_DETAILS:
        return PEOPLE
    is_key = heading.is_key or detectors.mostly(_KEY.fullmatch, texts, 0.7)
    is_key = is_key or (heading.is_event and detectors.mostly(_CODE.fullmatch, texts, 0.7))
    return _why_repeating(heading, is_key, values, known)


def _sampled(values: Collection[Hashable]) -> list[str]:
    return [str(value).strip() for value in list(values)[:: len(values) // _TEXTS_SAMPLED + 1]]


def _why_repeating(heading: Heading, is_key: bool, values: int, known: int) -> str | None:
    repeats_little = values >= LEAST_ROWS and known <= FEW_REPEATS * values
    if heading.is_person and (repeats_little or values >= MANY_PEOPLE):
        return PEOPLE
    return KEYS if is_key and (repeats_little or values >= MANY_KEYS) else None


def warn_of(identifiers: Mapping[Hashable, str]) -> None:
    for name, reason in identifiers.items():
        option = "text" if reason == FREE_TEXT else "keep"
        message = f"left out column {name!r} because {reason}; {option}=[{name!r}] brings it back"
        if "different values" in reason:
            message += f", or numeric=[{name!r}] for numbers, or text=[{name!r}] for sentences"
        warn(message)


def warn_of_masks(names: Iterable[Hashable]) -> None:
    for name in names:
        message = f"the personal details in column {name!r} are masked; keep=[{name!r}] stores them"
        warn(message)
