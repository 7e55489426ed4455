"""How a group stands in the target, or in a carried column, against all rows."""

from collections.abc import Hashable
from typing import NamedTuple

from cobweb.privacy.identifiers import RARE, is_mask
from cobweb.privacy.sharing import OTHER
from cobweb.schema.distributions import Levels, Normal, Shares, Uneven
from cobweb.schema.features import Column, Feature
from cobweb.schema.kinds.base import Measured, word
from cobweb.schema.kinds.clock import Clock
from cobweb.schema.kinds.numeric import Numeric
from cobweb.support.text import counted, percent
from cobweb.values import Value
from cobweb.views.description import WELL_FILLED
from cobweb.views.profile import Profile

LEADING = 2  # outcomes, where a group has only a line or a card
AFFIRMATIVE = {"yes", "y", "true", "1"}


class Outcome(NamedTuple):
    """A group's rate or mean in the target, or in a carried column. See `Group.outcomes`.

    Attributes
    ----------
    column : hashable
    value : value or None
        The class whose rate is given, or None for a number. Of two classes it is the one that says
        yes, or else the rarer. Of more, it is the one that lies furthest above its overall rate.
    inside : float
        The group's rate or mean, among its rows that have the column.
    overall : float
        That of all rows.
    lift : float or None
        The one over the other. None where a ratio means nothing, as for numbers around 0.
    text : str
        As in "churn Yes 43%, lift 1.6", or "churn Yes 43% in 96 rows, lift 1.6" if many are blank.
    """

    column: Hashable
    value: Value | None
    inside: float
    overall: float
    lift: float | None
    text: str


def has_outcome(column: Column) -> bool:
    """Whether each of its cells is one class or one number."""
    return not (column.is_multivalued or column.features[0].label or isinstance(column.kind, Clock))


def is_sparse(profile: Profile, feature: Feature) -> bool:
    """Whether so many cells are blank that a rate or mean must say how many rows it rests on."""
    return profile.filled(feature) < WELL_FILLED


def outcomes_of(profile: Profile, overall: Profile) -> dict[Hashable, Outcome]:
    """The target's comes first. A column has none if the rows lack it, or it never varies."""
    schema = profile.schema
    columns = sorted(schema.carried, key=lambda column: column.name != schema.options.target)
    found = (_outcome(column, profile, overall) for column in columns)
    return {outcome.column: outcome for outcome in found if outcome}


def _outcome(column: Column, profile: Profile, overall: Profile) -> Outcome | None:
    feature = column.features[0]
    inside = profile.summary(feature)
    whole = overall.summary(feature)
    if not has_outcome(column) or profile.is_withheld(feature) or not inside.known:
        return None
    if profile.lacks_mean(feature):
        return None
    base = f" in {counted(profile.base(feature), 'row')}" if is_sparse(profile, feature) else ""
    if isinstance(inside, Levels) and isinstance(whole, Levels):
        return rate_outcome(column.name, inside.shares, whole.shares, base)
    if isinstance(inside, Shares) and isinstance(whole, Shares):
        return rate_outcome(column.name, inside, whole, base)
    assert isinstance(inside, Normal)
    assert isinstance(whole, Normal)
    assert isinstance(feature.kind, Measured)
    if not whole.std > 0:
        return None
    statistic = "trimmed mean" if profile.is_trimmed(feature) else "mean"
    return _mean(column.name, feature.kind, inside, whole, statistic, base)


def rate_outcome(name: Hashable, inside: Shares, overall: Shares, base: str) -> Outcome | None:
    """The rate of the class that tells most. `base` has any words on the rows it rests on."""
    inside = _among_known(inside)
    overall = _among_known(overall)
    named = [value for value in overall if value not in (OTHER, RARE) and not is_mask(value)]
    if len(overall) < 2 or not named:
        return None
    if len(overall) == 2:
        commoner, value = overall
        if str(commoner).lower() in AFFIRMATIVE:
            value = commoner
    else:
        value = max(named, key=lambda each: inside.get(each, 0.0) - overall[each])
    # A class that is too rare to be shared is told by the other.
    label = word(value) if value in named else f"not {word(named[0])}"
    rate = inside.get(value, 0.0)
    lift = rate / overall[value]
    text = f"{word(name)} {label} {_rate_text(rate, overall[value])}{base}, {_lift_text(lift)}"
    return Outcome(name, value, rate, overall[value], lift, text)


def _among_known(shares: Shares) -> Shares:
    """A blank outcome is no "no", so it must not lower a rate."""
    return Shares([(value, shares.count(value)) for value in shares], shares.known)


def _mean(
    name: Hashable, kind: Measured, inside: Normal, overall: Normal, statistic: str, base: str
) -> Outcome:
    is_flag = kind.is_flag(overall)
    is_amount = overall.mean > overall.std / 4
    if isinstance(overall, Uneven):
        is_amount = overall.mean > 0 and overall.quartiles[0] >= 0
    figure = f"{statistic} {kind.mean_text(inside.mean, overall.std)}"
    if is_flag:
        figure = _rate_text(inside.mean, overall.mean)
    lift = None
    against = f"overall {kind.mean_text(overall.mean, overall.std)}"
    if is_flag or (isinstance(kind, Numeric) and is_amount and inside.mean >= 0):
        lift = max(inside.mean, 0) / overall.mean
        against = _lift_text(lift)
    text = f"{word(name)} {figure}{base}, {against}"
    return Outcome(name, None, inside.mean, overall.mean, lift, text)


def _rate_text(rate: float, overall: float) -> str:
    """A rare outcome needs a further digit."""
    return f"{rate:z.1%}" if overall < 0.05 else percent(rate)


def _lift_text(lift: float) -> str:
    return f"lift {lift:.2f}" if lift < 2 else f"lift {lift:.1f}"
