"""What a column's heading says of its values, by the words in headings.toml."""

import functools
import re
import tomllib
import unicodedata
from collections.abc import Hashable
from importlib.resources import files
from typing import NamedTuple

_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_UNSPACED = "\u3040-\u9fff\uac00-\ud7af"  # Chinese, Japanese and Korean: each sign is a word
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
_ORDINAL = re.compile(r"(?<![0-9]) ?[0-9]$")  # as in address2, but not in CEP55
_ENDING = "(?:n|en|s|\u0430)?"  # of a person's word, as in Kundenname or a Russian genitive


class Heading(NamedTuple):
    """The things that a heading may say."""

    is_persons_name: bool  # surname, customer name
    is_persons_key: bool  # patient_id
    may_be_person: bool  # customer, name, address: these may as well hold a few categories
    is_phone: bool
    is_email: bool
    is_key: bool  # order_id, and also page number
    is_id: bool  # order_id
    is_coded: bool  # flight, occupation: a number there only stands for one
    is_amount: bool
    is_postcode: bool

    @property
    def is_personal(self) -> bool:
        """Whether it speaks of people, or of how to reach them."""
        names_people = self.is_persons_name or self.is_persons_key or self.may_be_person
        return names_people or self.is_phone or self.is_email


@functools.lru_cache(maxsize=1 << 14, typed=True)
def heading_of(name: Hashable) -> Heading:
    """Read a column's name."""
    fillers, patterns = _patterns()
    words = " ".join(word for word in _words(str(name)) if not fillers.fullmatch(word))
    words = _ORDINAL.sub("", words)
    return Heading(**{field: bool(pattern.search(words)) for field, pattern in patterns.items()})


def _words(text: str) -> list[str]:
    """The words of a heading, in lower case and without accents."""
    letters = unicodedata.normalize("NFKD", text)
    bare = "".join(letter for letter in letters if unicodedata.category(letter)[0] != "M")
    spaced = _CAMEL_HUMP.sub(" ", unicodedata.normalize("NFC", bare))
    return _WORD.findall(spaced.casefold().replace("\u0131", "i"))  # Turkish has a dotless i


@functools.cache
def _patterns() -> tuple[re.Pattern[str], dict[str, re.Pattern[str]]]:
    """What matches a word that adds nothing, and a pattern for each field of `Heading`."""
    lists = tomllib.loads(files("cobweb.privacy").joinpath("headings.toml").read_text("utf-8"))
    any_of = {
        key: "(?:{})".format("|".join(" ?".join(_words(entry)) for entry in entries.split()))
        for key, entries in lists.items()
    }
    any_of["person"] = any_of["people"] + _ENDING
    any_of["keys"] = "(?:{ids}|{numbers})".format(**any_of)
    templates = {
        "is_persons_name": r"\b{personal_names}\b|\b{person} ?{names}$"
        r"|\b{names} (?:{links} )?{people}\u0430?$",
        "is_persons_key": r"\b{person} ?{keys}$|^{ids} (?:{links} )?{people}\u0430?$"
        r"|\b{personal_keys}$",
        # In "type of customer", the last word is not what the column holds.
        "may_be_person": r"^(?!.*\b{links} ).*\b(?:{people}|{addresses})$|^{names}$"
        r"|\b{person} ?{addresses}$|^{addresses} (?:{links} )?{person}$",
        "is_phone": r"\b{phones}\u0430?(?: ?{numbers})?$",
        "is_email": r"\b{emails}(?: ?{addresses})?$",
        "is_key": r"\b{keys}$|^{ids}\b",
        "is_id": r"\b{ids}$|^{ids}\b",
        "is_coded": r"^(?!.*\b{links} ).*\b{coded}(?: ?{keys})?$",
        "is_amount": r"\b{amounts}$",
        "is_postcode": r"\b{postcodes}(?: ?{numbers})?$",
    }
    patterns = {field: re.compile(text.format(**any_of)) for field, text in templates.items()}
    return re.compile(any_of["fillers"]), patterns
