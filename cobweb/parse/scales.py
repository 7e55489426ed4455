"""The common English answer scales."""

import re
from collections.abc import Iterable

from cobweb.values import Value

_DEGREES = ("extremely,completely,totally", "very,strongly,highly", "", "somewhat,slightly,fairly")


def _two_sided(against: str, favour: str) -> list[str]:
    def side(words: str) -> list[str]:
        return [
            ",".join(
                f"{how} {word}".strip() for how in degree.split(",") for word in words.split(",")
            )
            for degree in _DEGREES
        ]

    pairs = [(one, other) for one in against.split(",") for other in favour.split(",")]
    middle = [
        f"neither {a} {nor} {b}" for p in pairs for a, b in (p, p[::-1]) for nor in ("nor", "or")
    ]
    return [*side(against), ",".join(["neutral,neither,undecided", *middle]), *side(favour)[::-1]]


def _steps(text: str) -> list[str]:
    return text.split("; ")


# Lowest first. Commas part the words for one level.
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
_EVASIONS = re.compile(
    r"(do not|don.?t) know|not (sure|applicable)|unsure|unknown|no (opinion|answer)|other|refused"
    r"|prefer not to (say|answer)|n/?a|\?|"
)


def rank_on(scale: str, value: Value) -> int | None:
    return SCALES[scale].get(_plain(value))


def scale_of(values: Iterable[Value]) -> str | None:
    """The scale that has three or more of these levels and all the rest, but for "don't know"."""
    answers = {text for text in map(_plain, values) if not _EVASIONS.fullmatch(text)}
    fitting = (name for name, ranks in SCALES.items() if answers <= ranks.keys())
    return next((name for name in fitting if len({SCALES[name][a] for a in answers}) >= 3), None)


def _plain(value: Value) -> str:
    """Also of "4 - Agree" and "STRONGLY_AGREE"."""
    return " ".join(re.sub(r"^\d\d?\W+|[_-]", " ", str(value).strip()).casefold().split())
