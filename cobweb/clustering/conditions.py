"""A segment's answers in words, for its name and its rule."""

import math
import re
from collections.abc import Sequence
from typing import cast

import numpy as np

from cobweb.clustering.questions import cycle_of
from cobweb.mixture.walls import NO, YES, Question, Walls
from cobweb.privacy.sharing import Mask
from cobweb.schema.distributions import Normal
from cobweb.schema.features import Feature
from cobweb.schema.kinds.base import Measured, word
from cobweb.schema.kinds.ordinal import Ordinal
from cobweb.views.description import Describer
from cobweb.views.profile import Profile

NAMED_VALUES = 3  # of a column, in a name
_IMPLIED = re.compile("^is (blank or (?=not |other than ))?")  # "not A" is true of a blank too

Path = Sequence[tuple[Question, int]]


def name_of(walls: Walls, group: int, overall: Profile, is_shareable: Mask) -> str:
    """As in "contract Month-to-month, tenure < 6". It is true of every row that has the cells."""
    phrases = _phrases(walls, group, overall, is_shareable, NAMED_VALUES)
    return ", ".join(phrases.values()) or "all rows"


def conditions_of(walls: Walls, group: int, overall: Profile, is_shareable: Mask) -> dict[str, str]:
    """The parts of its name by column, with no list of values cut short."""
    return _phrases(walls, group, overall, is_shareable, len(is_shareable))


def _phrases(
    walls: Walls, group: int, overall: Profile, is_shareable: Mask, most: int
) -> dict[str, str]:
    describer = Describer(overall)
    by_column: dict[str, list[str]] = {}
    for feature, text in _conditions(walls, group, overall, is_shareable, most):
        phrase = f"{describer.title(feature)} {_IMPLIED.sub('', text)}"
        by_column.setdefault(str(feature.column), []).append(phrase)
    return {column: ", ".join(phrases) for column, phrases in by_column.items()}


def rule_of(walls: Walls, group: int, overall: Profile, is_shareable: Mask) -> str:
    """As in "contract is Month-to-month and tenure < 6", with nothing cut short."""
    conditions = _conditions(walls, group, overall, is_shareable, len(is_shareable))
    parts = [f"{word(feature.name)} {text}" for feature, text in conditions]
    if len(parts) > 1:
        parts = [f"({part})" if " or " in part else part for part in parts]
    return " and ".join(parts) or "any row"


def _conditions(
    walls: Walls, group: int, overall: Profile, is_shareable: Mask, most: int
) -> list[tuple[Feature, str]]:
    """One for each column that is asked about, or for each member of a set."""
    by_feature: dict[Feature, list[tuple[Question, int]]] = {}
    for question, answer in walls.path(group):
        by_feature.setdefault(question.feature(overall.schema), []).append((question, answer))
    conditions = []
    for feature, path in by_feature.items():
        column = overall.schema[feature.column]
        if column.is_multivalued:
            for question, answer in path:
                member = _listed(question.slots(overall.schema), overall, is_shareable, 1)
                conditions.append((feature, f"{'has' if answer == YES else 'lacks'} {member}"))
            continue
        if cycle := cycle_of(overall.schema, feature):
            text = _during(cycle, path)
        elif feature.kind.is_counted:
            text = _among(feature, path, overall, is_shareable, most)
        else:
            text = _between(feature, path, overall)
        blank, filled = ("not a number", "a number") if column.words else ("blank", "filled in")
        if all(question.blank == answer for question, answer in path):
            text = f"is {blank} or {text.removeprefix('is ')}" if text else f"is {blank}"
        conditions.append((feature, text or f"is {filled}"))
    return conditions


def _among(feature: Feature, path: Path, overall: Profile, is_shareable: Mask, most: int) -> str:
    """The values that are left, or else those that are not. Nothing if no value is left."""
    schema = overall.schema
    slots = list(overall.tallies.get(feature.index, ()))
    left = slots
    for question, answer in path:
        asked = question.slots(schema)
        left = [slot for slot in left if (slot in asked) == (answer == YES)]
    if not left:
        return ""
    barred = [slot for slot in slots if slot not in left]
    is_open = all(answer == NO for _, answer in path)
    is_unwieldy = len(left) > max(len(barred), 2) or not is_shareable[left].all()
    if is_open and barred and is_unwieldy:
        verb = "is not" if len(barred) == 1 else "is other than"
        return f"{verb} {_listed(barred, overall, is_shareable, most)}"
    return f"is {_listed(left, overall, is_shareable, most)}"


def _listed(slots: list[int], overall: Profile, is_shareable: Mask, most: int) -> str:
    """The slots come commonest first. The words are sorted, so that a name lasts."""
    words = [word(overall.schema.slot_value[slot]) for slot in slots if is_shareable[slot]]
    if not words:
        return "a rare value"
    words = sorted(words[:1] if len(slots) > most else words)
    if len(words) < len(slots):
        words.append(f"{len(slots) - len(words)} more")
    if len(words) > NAMED_VALUES:  # and so not in a name, where commas part the columns
        words = [", ".join(words[:-1]), words[-1]]
    return " or ".join(words)


def _during(cycle: tuple[str, ...], path: Path) -> str:
    """The runs of hours or days that are left. Nothing if that is all of them, or none."""
    is_left = np.array(
        [all((value in q.values) == (answer == YES) for q, answer in path) for value in cycle]
    )
    firsts = np.flatnonzero(is_left & ~np.roll(is_left, 1))
    lasts = np.flatnonzero(is_left & ~np.roll(is_left, -1))
    if is_left[0] and is_left[-1]:
        lasts = np.roll(lasts, -1)
    runs = []
    for first, last in zip(firsts, lasts, strict=True):
        end = cycle[last].replace(":00", ":59")
        runs.append(end if end == cycle[first] else f"{cycle[first]} to {end}")
    return f"is {' or '.join(runs)}" if runs else ""


def _between(feature: Feature, path: Path, overall: Profile) -> str:
    """The range that is left. Nothing if that is every number, or none."""
    low = max((q.limit for q, answer in path if answer == YES), default=-math.inf)
    high = min((q.limit for q, answer in path if answer == NO), default=math.inf)
    if high == -math.inf or (low, high) == (-math.inf, math.inf):
        return ""
    kind = cast(Measured, feature.kind)
    if kind.is_flag(cast(Normal, overall.summary(feature))):
        return "is 1" if low > 0 else "is 0"
    if isinstance(kind, Ordinal):
        ranks = np.array([kind.parse(level)[0] for level in kind.levels])
        levels = [word(kind.levels[at]) for at in np.flatnonzero((low <= ranks) & (ranks < high))]
        return f"is {levels[0]} to {levels[-1]}" if len(levels) > 2 else f"is {' or '.join(levels)}"
    if low == -math.inf:
        return f"< {kind.exact_text(high)}"
    if high == math.inf:
        return f">= {kind.exact_text(low)}"
    return f"from {kind.exact_text(low)} to under {kind.exact_text(high)}"
