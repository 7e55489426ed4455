"""The words of a text."""

import re
from itertools import filterfalse

from cobweb.schema.given_names import GIVEN_NAMES
from cobweb.schema.personal import words_of

_LINK = re.compile(r"@|://|\w\.\w")  # in a stretch with no space
_WORD = re.compile(r"\b[^\W\d_]{2,30}(?=(?:['\u2019][^\W\d_]+)?\b)")
_SMALL_WORDS = words_of(
    "about after all also am an and any are as at be because been before being both but by can "
    "could did didn do does doesn don each for from had has have he her here him his how if in "
    "into is isn it its just ll may me more most much my of on or other our out over re she "
    "should so some such than that the their them then there these they this those through to too "
    "under until up us ve very was wasn we were what when where which while who why will with "
    "would you your"
)


def words_in(text: str) -> dict[str, bool]:
    """Each word in lower case, with whether it was ever written so, as no name is."""
    if _LINK.search(text):
        text = " ".join(filterfalse(_LINK.search, text.split()))
    words: dict[str, bool] = {}
    for written in _WORD.findall(text):
        if (word := written.lower()) not in _SMALL_WORDS:
            words[word] = words.get(word) or (written == word and word not in GIVEN_NAMES)
    return words
