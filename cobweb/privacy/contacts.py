"""Finding e-mail addresses and phone numbers in a cell."""

import functools
import re
from collections.abc import Hashable

from cobweb.privacy.headings import heading_of

AN_EMAIL = "(an e-mail address)"
A_PHONE = "(a phone number)"
PHONE_DIGITS = 7  # at least, under a heading that says phone

_EMAIL = re.compile(r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63})*\.[^\W\d_]{2,}")
_DIGITS = re.compile(r"[0-9]+")
# Nine to fifteen digits that stand apart from other words, perhaps before an extension.
_LONG_NUMBER = re.compile(
    r"(?<![\w.+/-])\(?\+?[0-9](?:[- ./()]{0,3}[0-9]){8,14}(?![^\Wx]|[-.,:/][0-9])"
)
_DECIMAL = re.compile(r"\+?[0-9]+\.[0-9]+")
# Almost any digits are a number in some country. One with no country code must show what it is:
# by a trunk prefix, an area code in brackets, or North America's three groups.
_NATIONAL = re.compile(r"(?=(?:\D*\d){10})(?:0[1-9]|.*\)|(?:1\D)?\d{3}(\D)\d{3}\1\d{4}$)")
_REGIONS = (
    "US",
    "GB",
    "DE",
    "FR",
    "IT",
    "NL",
    "CH",
    "SE",
    "RU",
    "TR",
    "BR",
    "IN",
    "JP",
    "CN",
    "AU",
)


def mask_for(name: Hashable, value: Hashable) -> str | None:
    """What to store in place of a value that holds a way to reach someone, if it does."""
    text = str(value)
    if len(text) < PHONE_DIGITS - 1 or text.isalpha():
        return None
    if text in (AN_EMAIL, A_PHONE):
        return text
    if has_email(text):
        return AN_EMAIL
    if heading_of(name).is_phone and sum(map(str.isdigit, text)) >= PHONE_DIGITS:
        return A_PHONE
    return A_PHONE if any(map(_is_phone, _LONG_NUMBER.findall(text))) else None


def without_contacts(text: str) -> str:
    """A text with a mask in place of each e-mail address and phone number."""
    if "@" in text:
        text = _EMAIL.sub(AN_EMAIL, text)
    return _LONG_NUMBER.sub(lambda found: A_PHONE if _is_phone(found[0]) else found[0], text)


def has_email(text: str) -> bool:
    return "@" in text and bool(_EMAIL.search(text))


@functools.lru_cache(maxsize=1 << 12)
def _is_phone(written: str) -> bool:
    """Whether a long number has a country code, or is grouped as some country's phones are."""
    groups = _DIGITS.findall(written)
    is_international = "+" in written
    is_national = len(groups) > 1 and _NATIONAL.match(written)
    if _DECIMAL.fullmatch(written) or not (is_international or is_national):
        return False

    import phonenumbers  # here, since it is slow to import and most tables never need it

    for region in [None] if is_international else _REGIONS:
        try:
            number = phonenumbers.parse(written, region)
        except phonenumbers.NumberParseException:
            continue
        if not phonenumbers.is_possible_number(number):
            continue
        national = phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.NATIONAL)
        usual = _DIGITS.findall(national)
        after_area_code = "".join(usual[1:])
        if is_international or groups in (usual, ["1", *usual], [usual[0], after_area_code]):
            return True
    return False
