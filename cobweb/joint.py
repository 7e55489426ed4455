"""Categories ranked by their joint probability with a row."""

import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Generic, Self, TypeVar

from cobweb.errors import CobwebError
from cobweb.support.locks import cached
from cobweb.support.text import printable

Category = TypeVar("Category", bound=Hashable)


@dataclass(frozen=True, init=False)
class JointClassification(Generic[Category]):
    """Categories ranked for one row, in descending order of log2 P(category, row).

    The categories are a concept's children or a clustering's groups, or whatever you give. It is
    immutable. The methods that take a rank count from 0, and raise an `IndexError` for one that
    is out of range.

    Parameters
    ----------
    categories : iterable of hashable
        The likeliest first.
    log2_joint_probabilities : iterable of float
        log2 P(category, row), for each category. They must not ascend. Each must be at most 0, and
        at least one must be above minus infinity.
    scores : iterable of float, optional
        A score for each category. They must not ascend. By default, they are the log2 joints.

    Attributes
    ----------
    categories : tuple
    log2_joint_probabilities : tuple of float
    scores : tuple of float
    conditional_probabilities : tuple of float
        P(category | row), which add up to 1.
    best_category : hashable
        The category of rank 0.

    Raises
    ------
    CobwebError
        If the numbers break these rules, are NaN, or are not as many as the categories.

    Examples
    --------
    Joints that are far too small for a float still give conditional probabilities.

    >>> ranked = JointClassification(["cat", "dog"], [-5000, -5001])
    >>> ranked.best_category, round(ranked.conditional_probability(0), 3)
    ('cat', 0.667)
    >>> ranked.category(1), ranked.joint_log2_probability(1)
    ('dog', -5001.0)
    """

    categories: tuple[Category, ...]
    log2_joint_probabilities: tuple[float, ...]
    scores: tuple[float, ...]
    conditional_probabilities: tuple[float, ...]

    def __init__(
        self,
        categories: Iterable[Category],
        log2_joint_probabilities: Iterable[float],
        scores: Iterable[float] | None = None,
    ) -> None:
        categories = tuple(categories)
        joints = _checked_descending(
            "log2 joint probabilities", log2_joint_probabilities, len(categories)
        )
        if not joints or joints[0] == -math.inf:
            raise CobwebError("at least one category must have a probability above zero")
        if joints[0] > 0:
            raise CobwebError(f"log2 joint probabilities must be at most 0; found {joints[0]}")
        scores = joints if scores is None else _checked_descending("scores", scores, len(joints))
        vars(self).update(categories=categories, log2_joint_probabilities=joints, scores=scores)

    @classmethod
    def _unchecked(
        cls, categories: tuple[Category, ...], joints: tuple[float, ...], n_factors: int
    ) -> Self:
        """Of joints that are known to keep the rules. A score is a joint for each factor of it."""
        ranked = cls.__new__(cls)
        fields = ranked.__dict__  # since the class is frozen
        fields["categories"] = categories
        fields["log2_joint_probabilities"] = joints
        fields["_n_factors"] = n_factors
        return ranked

    if not TYPE_CHECKING:  # these two fields are worked out when they are first read

        @cached
        def scores(self):
            """A score for each category."""
            return tuple([joint / self._n_factors for joint in self.log2_joint_probabilities])

        @cached
        def conditional_probabilities(self):
            """P(category | row), for each category."""
            joints = self.log2_joint_probabilities
            ratios = [math.exp2(joint - joints[0]) for joint in joints]
            total = math.fsum(ratios)
            return tuple([ratio / total for ratio in ratios])

    @property
    def best_category(self) -> Category:
        """The likeliest category."""
        return self.categories[0]

    def category(self, rank: int) -> Category:
        """The category of a rank.

        Parameters
        ----------
        rank : int
            0 for the likeliest category.

        Returns
        -------
        hashable
        """
        return self.categories[self._checked(rank)]

    def score(self, rank: int) -> float:
        """The score of the category of a rank.

        Parameters
        ----------
        rank : int
            0 for the likeliest category.

        Returns
        -------
        float
        """
        return self.scores[self._checked(rank)]

    def conditional_probability(self, rank: int) -> float:
        """P(category | row), for the category of a rank.

        Parameters
        ----------
        rank : int
            0 for the likeliest category.

        Returns
        -------
        float
        """
        return self.conditional_probabilities[self._checked(rank)]

    def joint_log2_probability(self, rank: int) -> float:
        """log2 P(category, row), for the category of a rank.

        Parameters
        ----------
        rank : int
            0 for the likeliest category.

        Returns
        -------
        float
        """
        return self.log2_joint_probabilities[self._checked(rank)]

    def __len__(self) -> int:
        return len(self.categories)

    def __str__(self) -> str:
        names = [printable(category) for category in self.categories]
        width = max(len("category"), *map(len, names))
        lines = [f"rank  {'category':{width}}  P(category|row)  log2 P(category,row)      score"]
        lines += [
            f"{rank:4}  {name:{width}}  {self.conditional_probability(rank):15.4g}"
            f"  {self.joint_log2_probability(rank):20.3f}  {self.score(rank):9.3f}"
            for rank, name in enumerate(names)
        ]
        return "\n".join(lines)

    def _checked(self, rank: int) -> int:
        if not 0 <= rank < len(self):
            raise RankError(f"rank must be from 0 to {len(self) - 1}; found {rank}")
        return rank


class RankError(CobwebError, IndexError):
    """A rank that a classification does not have."""


def _checked_descending(what: str, numbers: Iterable[float], length: int) -> tuple[float, ...]:
    """The numbers as floats. Raise unless there are so many, and they never ascend."""
    ranked = tuple(map(float, numbers))
    if len(ranked) != length:
        raise CobwebError(
            f"there must be as many {what} as categories ({length}); found {len(ranked)}"
        )
    if any(map(math.isnan, ranked)):
        raise CobwebError(f"{what} must not be NaN; found {ranked}")
    for earlier, later in pairwise(ranked):
        if later > earlier:
            raise CobwebError(f"{what} must not ascend; found {later} after {earlier}")
    return ranked
