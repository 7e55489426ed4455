"""What some rows hold in one feature, and how that differs from all rows."""

import math
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple, Self

from cobweb.support.text import percent
from cobweb.support.versions import Versioned, VersionedFields, keys
from cobweb.values import Value, key_of, value_under


@dataclass(frozen=True)
class Normal(VersionedFields):
    """The distribution of a column of numbers over some rows.

    Dates are seconds since 1970, and ordered levels are their ranks. Where rows have weights, every
    count here is a sum of weights.

    Attributes
    ----------
    count : int
        The number of rows in which the cell is neither missing nor a code.
    mean : float
        The mean of those cells, or NaN if there are none.
    std : float
        Their standard deviation, with `count` as the divisor.
    codes : dict of float to int
        The number of rows that have each code, such as a 99 among answers from 1 to 5.
    withheld : int
        The number of cells that were left out of these figures, since they would give a few rows
        away. Only groups that were loaded from a shared file have any. Their mean is then
        trimmed, and may be far from the true one.

    Examples
    --------
    >>> from cobweb import ConceptTree
    >>> tree = ConceptTree().fit([{"kg": 2.0}, {"kg": 4.0}, {"kg": None}])
    >>> tree.root.distribution("kg")
    Normal(count=2, mean=3.0, std=1.0)
    """

    KEYS = keys("count", "mean", "std", "codes", "withheld")

    count: float
    mean: float
    std: float
    codes: dict[float, float] = field(default_factory=dict, repr=False, hash=False, kw_only=True)
    withheld: float = field(default=0, repr=False, kw_only=True)

    def __repr__(self) -> str:
        names = [each.name for each in fields(self) if each.repr]
        if self.withheld:
            names.append("withheld")
        listed = ", ".join(f"{name}={getattr(self, name)!r}" for name in names)
        return f"{type(self).__name__}({listed})"

    @property
    def known(self) -> float:
        """The number of rows in which the cell is not missing."""
        return self.count + sum(self.codes.values()) + self.withheld

    @property
    def centre(self) -> float:
        """The typical value: the mean or, if the column is `Uneven`, the median."""
        return self.mean

    @property
    def as_compared(self) -> "Normal":
        """The distribution as the tree compares it, after any transform."""
        return self


@dataclass(frozen=True, repr=False)
class Uneven(Normal):
    """The distribution of a column that is skewed or has outliers, so that its mean says little.

    Attributes
    ----------
    count, mean, std
        As in `Normal`, in the column's own units.
    quartiles : tuple of float
        The lower quartile, the median and the upper quartile.
    median : float
        The second of the quartiles.
    reshaped : Normal
        The distribution of the transformed numbers, which leaves out any point mass.
    """

    KEYS = keys(*Normal.KEYS, "quartiles", "reshaped")

    quartiles: tuple[float, ...]
    reshaped: Normal = field(repr=False)

    @property
    def median(self) -> float:
        return self.quartiles[1]

    @property
    def centre(self) -> float:
        return self.median

    @property
    def as_compared(self) -> Normal:
        return self.reshaped

    def resolution(self, number: float) -> float:
        """The size of the differences that matter near a number."""
        if number == 0:
            return 10.0  # so that it is shown with no decimals
        spread = (self.quartiles[2] - self.quartiles[0]) or self.std
        return min(spread, abs(number))


@dataclass(frozen=True, repr=False)
class Circular(Normal):
    """The distribution of a column that wraps around, as degrees and hours do.

    Attributes
    ----------
    count, mean, std
        As in `Normal`, along a circle that is cut where it is emptiest. So 350 and 20 have the
        mean 5.
    reshaped : Normal
        The distribution of the transformed numbers, which are fractions of a turn from the cut.
    """

    KEYS = keys(*Normal.KEYS, "reshaped")

    reshaped: Normal = field(repr=False)

    @property
    def as_compared(self) -> Normal:
        return self.reshaped


class Shares(Mapping[Value, float], Versioned):
    """The distribution of a nominal column: a mapping from each value to its share of the rows.

    The commonest value comes first. The shares sum to less than 1 if some cells are missing.
    Unlike a dict, it keeps True and 1 apart. Where rows have weights, counts are sums of weights.

    Parameters
    ----------
    counts : list of (value, int)
        Each value, with the number of rows that have it.
    rows : int
        The number of rows of which the shares are taken.

    Attributes
    ----------
    known : int
        The number of rows in which the cell is not missing.

    Examples
    --------
    >>> from cobweb import ConceptTree
    >>> rows = [{"pet": "cat"}, {"pet": "cat"}, {"pet": "dog"}, {"pet": None}]
    >>> shares = ConceptTree().fit(rows).root.distribution("pet")
    >>> shares
    {'cat': 0.5, 'dog': 0.25}
    >>> shares.count("cat"), shares.known
    (2, 3)
    """

    def __init__(self, counts: list[tuple[Value, float]], rows: float) -> None:
        self._counts = {key_of(value): count for value, count in counts}
        self._rows = rows

    @property
    def known(self) -> float:
        return sum(self._counts.values())

    def count(self, value: Value) -> float:
        """Count the rows that have a value.

        Parameters
        ----------
        value : str, bool, int, float or date
            Any value, whether or not the column has had it.

        Returns
        -------
        int
            The number of rows, which may be 0.
        """
        return self._counts.get(key_of(value), 0)

    def __getitem__(self, value: Value) -> float:
        return self._counts[key_of(value)] / self._rows

    def __iter__(self) -> Iterator[Value]:
        return map(value_under, self._counts)

    def __len__(self) -> int:
        return len(self._counts)

    def __repr__(self) -> str:
        return "{" + ", ".join(f"{value!r}: {share:.3g}" for value, share in self.items()) + "}"

    def _state(self) -> dict[str, Any]:
        return {"counts": [(value, self.count(value)) for value in self], "rows": self._rows}

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        return cls(**state)


class Members(Shares):
    """The distribution of a column of sets or text: a mapping from each member or word to a share.

    The shares are of the rows in which the cell is not missing, and may sum to more than 1.

    Attributes
    ----------
    known : int
        The number of those rows.
    """

    @property
    def known(self) -> float:
        return self._rows


class Hours(Shares):
    """The distribution of times of day: a mapping from each hour, such as "09:00", to its share.

    Parameters
    ----------
    counts, rows
        As in `Shares`.
    middle : float
        See the attribute.

    Attributes
    ----------
    middle : float
        The circular mean of the times, in seconds since midnight.
    """

    def __init__(self, counts: list[tuple[Value, float]], rows: float, middle: float) -> None:
        super().__init__(counts, rows)
        self.middle = middle

    def _state(self) -> dict[str, Any]:
        return super()._state() | {"middle": self.middle}


@dataclass(frozen=True, eq=False, repr=False)
class Levels(Normal, Mapping[Value, float]):
    """The distribution of an ordinal column. As a mapping, it has each level's share of the rows.

    Attributes
    ----------
    count, mean, std
        As in `Normal`, of the ranks. The lowest level has rank 0.
    shares : Shares
        The levels, and any values that have no rank, such as "Don't know".
    known : int
        The number of rows in which the cell is not missing, with a rank or without.
    """

    KEYS = keys(*Normal.KEYS, "shares")

    shares: Shares

    def __eq__(self, other: object) -> bool:
        return self.shares == other

    @property
    def known(self) -> float:
        return self.shares.known

    def __getitem__(self, level: Value) -> float:
        return self.shares[level]

    def __iter__(self) -> Iterator[Value]:
        return iter(self.shares)

    def __len__(self) -> int:
        return len(self.shares)


@dataclass(frozen=True, repr=False)
class Times(Normal):
    """The distribution of a column of dates.

    Attributes
    ----------
    count, mean, std
        As in `Normal`, in seconds since 1970.
    weekdays : Shares
        The days of the week, such as "Monday", on each cell's own clock.
    hours : Hours
        The hours of the day, likewise.
    line : Normal
        The seconds alone, which may be `Uneven`.
    """

    KEYS = keys(*Normal.KEYS, "weekdays", "hours", "line")

    weekdays: Shares
    hours: Hours
    line: Normal = field(repr=False)

    @property
    def centre(self) -> float:
        return self.line.centre

    @property
    def as_compared(self) -> Normal:
        return self.line.as_compared


Summary = Shares | Normal
Stretch = tuple[float, float]  # from one number to another


def divergence(share: float, overall: float) -> float:
    """The Kullback-Leibler divergence, in nats, of a share from a lower overall share."""
    rest = (1 - share) * math.log((1 - share) / (1 - overall)) if share < 1 else 0.0
    return share * math.log(share / overall) + rest


class Split(NamedTuple):
    """The shares of some known cells that lie below, at and above one common value."""

    value: float
    below: float
    at: float
    above: float
    median_below: float  # of the cells on that side
    median_above: float
    only_other: float | None  # the one other value among them, if there is just one

    def moved_toward(self, other: "Split", step: float) -> "Split":
        """This split with its shares moved some of the way toward another's."""
        return self._replace(
            below=self.below + step * (other.below - self.below),
            at=self.at + step * (other.at - self.at),
            above=self.above + step * (other.above - self.above),
        )


class Claim(NamedTuple):
    """What a tag says of a row, in a form that can be checked. By default, that a cell is known."""

    values: tuple[Value, ...] = ()  # it has one of these
    low: float = -math.inf  # its number lies from here to `high`, across the wrap if that is lower
    high: float = math.inf
    part: str = ""  # the label of the feature that is meant, if not the one described
    is_denied: bool = False
    is_strict: bool = False  # the range leaves out its ends

    @property
    def is_range(self) -> bool:
        return math.isfinite(self.low) or math.isfinite(self.high)


@dataclass(frozen=True)
class Trait(VersionedFields):
    """One way in which the rows of a concept or a group differ from all rows.

    Attributes
    ----------
    column : hashable
        The name of the column.
    value : str, bool, int, float or date
        The nominal value, or the typical number in the column's own terms.
    inside : float
        The value's share of these rows, or their mean or median.
    overall : float
        The same for all rows.
    strength : float
        About the divergence of these rows from all rows, in nats.
    text : str
        The trait with its figures, as in "island Biscoe 100%, overall 49%".
    tag : str
        The trait in a few words, as in "island Biscoe" or "high body_mass_g".
    comparative : str
        The same beside siblings, as in "island Biscoe" or "higher body_mass_g".
    claims : tuple of Claim
        All that the tag says, in a form that can be checked while groups are named. Not saved.
    phrases : tuple of str
        Of a topic: all the phrases that set it apart, the strongest first. Not saved.
    has_share : bool
        Whether the tag says of how many rows it holds, as in "debt above 0 in 31%".
    """

    KEYS = keys("column", "value", "inside", "overall", "strength", "text", "tag", "comparative")

    column: Hashable
    value: Value
    inside: float
    overall: float
    strength: float
    text: str
    tag: str
    comparative: str
    claims: tuple[Claim, ...] = field(default=(), repr=False, compare=False)
    phrases: tuple[str, ...] = field(default=(), repr=False, compare=False)

    @property
    def has_share(self) -> bool:
        return self.tag.endswith(f" in {percent(self.inside)}")
