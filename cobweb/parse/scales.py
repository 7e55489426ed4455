"""Recognising the common English answer scales, such as "disagree" to "agree"."""

import re
from collections.abc import Iterable, Sequence
from itertools import product

from cobweb.values import Value

# Strongest first. Commas separate synonyms.
_DEGREES = ("extremely,completely,totally", "very,strongly,highly", "", "somewhat,slightly,fairly")


def _two_sided(negative: str, positive: str) -> list[str]:
    """The levels of a Likert scale between two poles, lowest first."""
    neutral = ["neutral", "neither", "undecided"]
    for low, high in product(negative.split(","), positive.split(",")):
        for first, second in ((low, high), (high, low)):
            neutral += [f"neither {first} nor {second}", f"neither {first} or {second}"]
    return [*_one_side(negative), ",".join(neutral), *reversed(_one_side(positive))]


def _one_side(pole: str) -> list[str]:
    """The levels on one side of a Likert scale, strongest first."""
    levels = []
    for degree in _DEGREES:
        pairs = product(degree.split(","), pole.split(","))
        levels.append(",".join(f"{adverb} {word}".strip() for adverb, word in pairs))
    return levels


def _steps(text: str) -> list[str]:
    return text.split("; ")


# Lowest first. Commas separate the words for one level.
_LEVELS = {
    "agreement": _two_sided("disagree", "agree"),
    "satisfaction": _two_sided("dissatisfied,unsatisfied", "satisfied"),
    "likelihood": _two_sided("unlikely", "likely"),
    "frequency": _steps(
        "never; almost never,very rarely,hardly ever; rarely,seldom; occasionally; sometimes; "
        "often,frequently; very often,very frequently; usually,most of the time; almost always; "
        "always"
    ),
    "interval": _steps("never; rarely; yearly,annually; quarterly; monthly; weekly; daily"),
    "height": _steps("none; very low; low; medium,moderate,med,mid; high; very high; critical"),
    "quality": _steps("very poor; poor; fair; average; good; very good; excellent"),
}
SCALES = {
    name: {word: rank for rank, words in enumerate(levels) for word in words.split(",")}
    for name, levels in _LEVELS.items()
}
# Lone letters may mean anything, so these only order what is shown, and are learned as categories.
_SIZES = {
    word: rank
    for rank, words in enumerate(_steps("xxs; xs; s,small; m,medium; l,large; xl; xxl,2xl; 3xl"))
    for word in words.split(",")
}
_NON_ANSWERS = re.compile(
    r"(do not|don.?t) know|not (sure|applicable)|unsure|unknown|no (opinion|answer)|other|refused"
    r"|prefer not to (say|answer)|n/?a|\?|"
)


def rank_on(scale: str, value: Value) -> int | None:
    """The rank of a value on the named scale, or None if it is not on it."""
    return SCALES[scale].get(_normalised(value))


def may_be_answer(value: Value) -> bool:
    """Whether a value is on any scale, or is a way of giving no answer."""
    text = _normalised(value)
    return any(text in ranks for ranks in SCALES.values()) or bool(_NON_ANSWERS.fullmatch(text))


def scale_of(values: Iterable[Value]) -> str | None:
    """The first scale that has every value, on three or more levels. "Don't know" is left out."""
    answers = {text for text in map(_normalised, values) if not _NON_ANSWERS.fullmatch(text)}
    for name, ranks in SCALES.items():
        if answers <= ranks.keys() and len({ranks[answer] for answer in answers}) >= 3:
            return name
    return None


def ranks_for_display(values: Sequence[Value], pool: Value) -> list[int | None] | None:
    """The ranks of values on a scale or of clothing sizes, if they are. The `pool` has none."""
    named = [value for value in values if value != pool]
    if scale := scale_of(named):
        return [rank_on(scale, value) for value in values]
    if len(named) >= 3 and all(_normalised(value) in _SIZES for value in named):
        return [_SIZES.get(_normalised(value)) for value in values]
    return None


def _normalised(value: Value) -> str:
    """An answer's words in lower case, even from "4 - Agree" or "STRONGLY_AGREE"."""
    text = re.sub(r"^\d\d?\W+|[_-]", " ", str(value).strip())
    return " ".join(text.casefold().split())
