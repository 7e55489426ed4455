"""The words and short phrases of a text, in any language."""

import functools
import re
import unicodedata
from collections.abc import Iterator

MOST_WORDS = 120  # that are read of one text; a sentence model reads hardly more
LONGEST = 3  # words in a phrase, as in "tarjeta de crédito"
LONGEST_UNSPACED = 4  # characters, in a script that has no spaces between its words

LINK = re.compile(r"@|://|\w\.\w", re.ASCII)  # in a stretch with no space
_UNSPACED = "\u0e01-\u0eff\u1000-\u1049\u1780-\u17d3\u3041-\u30fa\u30fc\u3400-\u9fff"
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]").match


@functools.cache
def _tokens() -> re.Pattern[str]:
    """A word, which is the first group, or something that ends a phrase."""
    # Python's \w lacks the combining marks, in which many scripts write their vowels.
    marks = "".join(c for c in map(chr, range(0x300, 0x2000)) if unicodedata.category(c)[0] == "M")
    letter = rf"(?:[^\W_{_UNSPACED}]|[{marks}])"
    word = rf"{letter}+(?:['\u2019]{letter}+)?(?:\+\+|#(?!\w))?"
    return re.compile(rf"([{_UNSPACED}][{marks}]*|{word})|[^\s-]")


def runs_in(text: str) -> Iterator[list[str]]:
    """The runs of words, as written, between punctuation, numbers and links."""
    text = " ".join("." if LINK.search(each) else each for each in text.split()[:MOST_WORDS])
    run: list[str] = []
    for word in _tokens().findall(text)[: LONGEST_UNSPACED * MOST_WORDS]:
        if word and not word.isdigit() and len(word) <= 30:
            run.append(word.replace("\u2019", "'"))
        elif run:
            yield run
            run = []
    if run:
        yield run


def phrases_in(text: str) -> dict[str, bool]:
    """Each word and phrase in lower case, with whether it is *ordinary*: so written, as names and
    codes are not.
    """
    phrases: dict[str, bool] = {}
    for run in runs_in(text):
        for start, first in enumerate(run):
            is_unspaced = bool(_IS_UNSPACED(first))
            written = ""
            for word in run[start : start + (LONGEST_UNSPACED if is_unspaced else LONGEST)]:
                if bool(_IS_UNSPACED(word)) != is_unspaced:
                    break
                written += word if is_unspaced or not written else f" {word}"
                phrase = written.lower()
                is_ordinary = phrase == written and not any(map(str.isdigit, phrase))
                phrases[phrase] = phrases.get(phrase) or is_ordinary
    return phrases


def words_of(phrase: str) -> list[str]:
    """Those that `phrases_in` has joined."""
    return _tokens().findall(phrase) if _IS_UNSPACED(phrase) else phrase.split()


def length_in_words(run: list[str]) -> float:
    """A word of a script with no spaces has about two characters."""
    return sum(0.5 if _IS_UNSPACED(word) else 1 for word in run)
