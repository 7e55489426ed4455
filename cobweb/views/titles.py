"""Short titles for columns whose long names begin alike, as a survey's questions do."""

import re
from collections import Counter, defaultdict
from itertools import takewhile

LONG = 30  # characters in a name
SHARED = 15  # characters at its start

_PIECE = re.compile(r"[^\W_]+|[\W_]")
_NUMBER = re.compile(r"^[A-Za-z]{0,2}[0-9]+(?:[._][0-9]+)*[a-z]?[.):]?[ -]+")  # such as Q5_2
_MARKS = " \t\n-–—_:;,.?!/|…"  # noqa: RUF001


def shortened(names: list[str]) -> dict[str, str]:
    """For each such name, the words that set it apart from the others that begin as it does."""
    families = defaultdict(list)
    for name in names:
        families[_unnumbered(name)[:SHARED]].append(name)
    found: dict[str, str] = {}
    for family in families.values():
        if len(family) > 1 and max(map(len, family)) >= LONG:
            found |= _differing({name: _PIECE.findall(_unnumbered(name)) for name in family})
    uses = Counter([*found.values(), *names])
    return {name: short for name, short in found.items() if uses[short] == 1}


def _unnumbered(name: str) -> str:
    return _NUMBER.sub("", name)


def _differing(family: dict[str, list[str]]) -> dict[str, str]:
    start = _shared_length(list(family.values()))
    end = _shared_length([pieces[start:][::-1] for pieces in family.values()])
    rests = {name: "".join(each[start : len(each) - end]) for name, each in family.items()}
    if len("".join(next(iter(family.values()))[:start])) < SHARED:
        return {}
    found = {name: rest.strip(_MARKS) for name, rest in rests.items()}
    # What is left may hold several families, each with a start of its own.
    closer = shortened(list(found.values()))
    found = {name: closer.get(rest, rest) for name, rest in found.items()}
    return {name: rest for name, rest in found.items() if any(map(str.isalpha, rest))}


def _shared_length(lists: list[list[str]]) -> int:
    return len(list(takewhile(lambda pieces: len(set(pieces)) == 1, zip(*lists, strict=False))))
