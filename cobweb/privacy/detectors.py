"""What headings and values that point at a person look like."""

import functools
import re
from collections.abc import Callable, Hashable

import numpy as np

from cobweb.engine import Floats
from cobweb.parse.dates import parse_date
from cobweb.parse.numbers import parse_number
from cobweb.privacy.given_names import ALSO_WORDS, GIVEN_NAMES


def words_of(text: str) -> frozenset[str]:
    return frozenset(text.split())


_ROLES = words_of(
    "account applicant assignee author buyer by caller cardholder cashier clerk client cliente "
    "contact cust customer donor driver employee guest head holder kunde manager member operator "
    "owner passenger patient payee payer person recipient respondent sender student subscriber "
    "technician tenant user visitor"
)
_DETAILS = words_of(
    "addr address adresse email firstname fname forename fullname iban lastname lname login mail "
    "nachname name nom nombre passport ssn strasse street surname username vorname"
)
_OF_A_NAME = words_of(
    "billing delivery family first full given home last maiden middle postal shipping spouse"
)
_NAMES_OF_ANYTHING = ("name", "nom", "nombre", "account name")
_KEYS = words_of("code guid id index key no nr num number ref uid uuid")
_PHONES = words_of(
    "callback cell cellphone fax handy landline mobile msisdn phone sms tel telefon telefono "
    "telephone whatsapp"
)
_CODED = words_of(  # things whose codes may well look like phone numbers
    "article device diagnosis drug error flight gl icd item ledger machine model ndc part postal "
    "postcode procedure product sensor server sku version zip"
)
_THINGS = _CODED | words_of(
    "airline airport branch brand campaign category chain city country county course department "
    "depot district location make manufacturer merchant office place plant province publisher "
    "region resolution retailer room route shop site size species state station stockist store "
    "title town village warehouse zone"
)
_MEASURES = words_of(
    "age amount assets balance budget bytes cap cost count distance energy frequency gdp income "
    "mileage odometer population price profit reading revenue salary sales size total value views "
    "volume year"
)
_UNITS = words_of("bytes hz khz km kwh mhz miles ms ns seconds wh")
_OF_DIGITS = words_of("band center centre code range size")  # also written much as phones are
_POSTCODES = words_of("cep pincode plz postalcode postcode postleitzahl zip zipcode")
_EVENTS = words_of("booking invoice mrn order ref reference session ticket tracking transaction")

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_KEY_NAME = re.compile(
    r"(?i:(^|[\W_])(id|key|uuid|no\.?)$|^id[\W_]|^index$|^unnamed)|[a-z](Id|ID)$"
)
_EMAIL = re.compile(r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63})*\.[^\W\d_]{2,}")
_DIALLED = re.compile(r"\+?[-0-9 ()./]{7,24}(?: ?(?:x|ext\.?) ?[0-9]{1,6})?")
_PHONE_MARKS = re.compile(r"^[+(0]|[0-9][- .][0-9]{2,4}[- .][0-9]")
_PHONE_IN_TEXT = re.compile(
    r"(?<![\w.+-])(?:\+[0-9](?:[- .()]{0,2}[0-9]){8,14}|\([0-9]{2,5}\) ?[0-9]{3,4}[- .]?[0-9]{3,4}"
    r"|[0-9]{3}([-.])[0-9]{3}\1[0-9]{4}|0[0-9]{2,4} [0-9]{3,4} ?[0-9]{3,4})(?![\w-]|\.[0-9])"
)
# Seven digits, as dialled within an area. A range, such as 500-1000 or 500-1999, ends roundly.
_LOCAL_PHONE = re.compile(
    r"(?<![\w.,/#+-])(?<![0-9] )(?![0-9]{2}[019]-[0-9]{2}(?:00|50|49|99))[2-9][0-9]{2}[- ][0-9]{4}"
    r"(?![\w/-]|[.,][0-9])"
)
_WAYS = (
    "st|street|rd|road|ave|avenue|lane|ln|drive|dr|way|blvd|boulevard|court|ct|close|place|terrace"
    "|crescent|rue"
)
_WAY_AND_NUMBER = r"(?:straße|strasse|str\.|weg|platz|gasse|straat|gatan) [0-9]"
_STREET = re.compile(rf"(?i)\b[0-9]{{1,5}}\w?,? [^0-9]{{0,40}}\b(?:{_WAYS})\b|{_WAY_AND_NUMBER}")
_INITIALLED = re.compile(r"(?:[A-Z]\. ?){1,3}[A-Z][^\W\d]+(?:[-' ][A-Z][^\W\d]+)?")
_LOWER_WORD = re.compile(r" [a-z]{2}")
_FULL_NAME = re.compile(r"\b([A-Z][a-z]+)(?= [A-Z][a-z])")
_PROPER = r"[A-Z]['\u2019]?[^\W\d_]+(?:-[^\W\d_]+)?"  # such as Ann, O'NEILL or Mary-Jane
_PROPER_PAIR = re.compile(rf"\b(?=({_PROPER})(?:,| [A-Z]\.?)? ({_PROPER}))")
_TITLED = re.compile(rf"\b(?:Mrs?|MRS?|Ms|Miss|Mx|Dr|Herr|Frau|Mme)\.? (?:[A-Z]\.? )?{_PROPER}")
_MISTYPED_EMAIL = re.compile(r"\w@[A-Za-z]{2}|@ ?[a-z]+[.,][a-z]{2}")
_HOME = re.compile(  # stricter than a street, so that a "2 way radio" is none
    rf"\b[0-9]{{1,5}}[A-Za-z]?,? (?:(?:[A-Z]\.?|[0-9]+[a-z]{{2}}|{_PROPER}) ){{1,3}}"
    rf"(?=[A-Z])(?i:{_WAYS})\b"
    r"|(?i:\b[0-9]{1,5}[a-z]?,? (?:[a-z']+ ){1,3}(?:street|road|avenue|lane|crescent)\b"
    rf"|\b[0-9]{{1,5}},? rue |{_WAY_AND_NUMBER})"
)
_LOWER_NAME = re.compile(r"([a-z]+) [a-z]{3,}")
_LONG_NUMBER = re.compile(r"(?<![\w.,])\d{7}|(?<![\d.,])\d{10}")
_BARE_PHONE = re.compile(
    r"(?:^|[ :;,(])\+?[0-9]{10,12}(?![\w-]|[.,][0-9])|^[2-9][0-9]{2}\.[0-9]{4}$"
)
_ADDRESSED = re.compile(r"(?i:c/o|attn\b[:.]?|fao\b:?|mrs?\b\.?|ms\b\.?) +[A-Z][a-z]+ [A-Z][a-z]")
_PLACE = re.compile(r"(?i)(?:fort|lake|mount|new|port|saint|san|santa|santo|s[aã]o|st\.?) ")
_LONGEST = 200
LEAST_PHONE = 1e6


class Heading:
    """What a column's name says of its values."""

    def __init__(self, name: Hashable) -> None:
        words = [word.lower() for word in _WORD.findall(str(name))]
        stem = words[:-1] if len(words) > 1 and words[-1] in _KEYS else words
        last, rest = (stem[-1], set(stem[:-1])) if stem else ("", set())
        is_detail = last in _DETAILS and (last != "name" or rest <= _ROLES | _OF_A_NAME)
        is_detail = is_detail or (last in ("first", "last") and rest <= _ROLES)
        last = "" if last == "account" and rest & _THINGS else last
        self.is_role = last in _ROLES or (is_detail and bool(rest))
        self.is_detail = is_detail and " ".join(words) not in _NAMES_OF_ANYTHING
        self.is_person = last in _ROLES or is_detail
        self.is_measure = (last in _MEASURES or not _UNITS.isdisjoint(words)) and stem == words
        self.is_event = last in _EVENTS
        self.is_thing = not self.is_person and not _THINGS.isdisjoint(words)
        self.is_postcode = last in _POSTCODES or "".join(words[-2:]) in _POSTCODES
        self.is_phone = last in _PHONES or "".join(stem[-2:]) in _PHONES
        self.may_dial = self.is_phone or self.is_person or (_CODED | _OF_DIGITS).isdisjoint(words)
        self.is_key = bool(_KEY_NAME.search(str(name))) or (
            self.is_person and (stem != words or "#" in str(name))
        )
        self.may_be_key = self.is_key or self.is_person or self.is_event


heading_of = functools.lru_cache(maxsize=1 << 14, typed=True)(Heading)


def mostly(test: Callable[[str], object], texts: list[str], share: float) -> bool:
    """Whether at least this share of the texts pass."""
    passed = sum(bool(test(text[:_LONGEST])) for text in texts)
    return passed > 0 and passed >= share * len(texts)


def is_email(text: str) -> bool:
    return "@" in text and bool(_EMAIL.search(text))


def has_digits_to_dial(text: str) -> bool:
    return bool(_DIALLED.fullmatch(text)) and sum(map(str.isdigit, text)) >= 7


def is_phone(text: str) -> bool:
    """Digits written as no amount or date is, perhaps among words."""
    if _LOCAL_PHONE.search(text):
        return True
    if not _DIALLED.fullmatch(text):
        return bool(_PHONE_IN_TEXT.search(text))
    if not has_digits_to_dial(text) or sum(map(str.isdigit, text)) < 9 or parse_date(text):
        return False
    number = parse_number(text)
    is_amount = number is not None and (number.has_mark or text[0] not in "+0")
    return not is_amount and bool(_PHONE_MARKS.search(text))


def are_dialled(numbers: Floats) -> bool:
    """Whether whole numbers share a length of nine digits or more, as no measurements do."""
    if numbers.min() <= 0:
        return False
    lengths = np.floor(np.log10(numbers)).astype(int) + 1
    usual = int(np.bincount(lengths).argmax())
    leads = numbers / 10.0 ** (usual - 1)
    are_times = usual in (10, 13, 16, 19) and leads.max() < 2  # since 1970, in some unit
    are_days = usual in (12, 14) and leads.min() >= 1.9 and leads.max() < 2.1  # YYYYMMDDhhmm
    are_round = np.mean(numbers % 100 == 0) > 0.5
    is_shared = usual >= 9 and np.mean(lengths == usual) >= 0.95
    return bool(is_shared and not (are_times or are_days or are_round))


def is_address(text: str) -> bool:
    return bool(_STREET.search(text))


def has_home(text: str) -> bool:
    return bool(_HOME.search(text))


def has_mistyped_email(text: str) -> bool:
    return "@" in text and bool(_MISTYPED_EMAIL.search(text))


def is_person(text: str) -> bool:
    """Two to four words with a common given name; or a surname after a title or initials."""
    if _PLACE.match(text):
        return False
    words = re.split(r"[\s,._]+", text.casefold())
    has_given_name = 2 <= len(words) <= 4 and not GIVEN_NAMES.isdisjoint(words)
    return has_given_name or bool(_INITIALLED.fullmatch(text) or _TITLED.match(text))


def is_bare_phone(text: str) -> bool:
    """Only among words is it one, for a code may look just the same."""
    return bool(_BARE_PHONE.search(text))


def has_full_name(text: str) -> bool:
    if _ADDRESSED.match(text) or _TITLED.search(text):
        return True
    if lower := _LOWER_NAME.fullmatch(text):
        return lower[1] in GIVEN_NAMES and lower[1] not in ALSO_WORDS
    for pair in _PROPER_PAIR.finditer("" if _PLACE.match(text) else text):
        # In a short text, the given name may come second, or be a word too.
        is_short = pair.start() == 0 and text.count(" ") < 3
        names = {name.partition("-")[0].lower() for name in pair.groups()[: 1 + is_short]}
        if not GIVEN_NAMES.isdisjoint(names if is_short else names - ALSO_WORDS):
            return True
    return False


def is_note(text: str) -> bool:
    """A sentence that has someone's full name in it, or a number as long as an account's."""
    if _ADDRESSED.search(text):
        return True
    if text.count(" ") < 3 or not _LOWER_WORD.search(text):
        return False
    names = _FULL_NAME.findall(text)
    return bool(_LONG_NUMBER.search(text)) or not GIVEN_NAMES.isdisjoint(map(str.lower, names))
