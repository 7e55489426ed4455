"""One group, with its words, its make-up and its subgroups."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from copy import copy
from typing import Any, Self

import numpy as np

from cobweb.clustering.names import Words
from cobweb.clustering.outcomes import Outcome, outcomes_of
from cobweb.engine import Ints
from cobweb.support.locks import cached
from cobweb.support.text import size_text
from cobweb.support.versions import Versioned
from cobweb.values import Value
from cobweb.views.profile import Distribution, Profile


class Group(Versioned):
    """Some of a tree's rows, as they were when it was cut or arranged.

    Attributes
    ----------
    number : int
        A group's place in `Clustering.groups`, from 0, which is what `predict` gives. Subgroups
        are numbered from 1 within their parent.
    label : str
        The numbers from the top down, such as "2" or "2.1".
    size : int or float
        Its rows or, if they have weights, the sum of those. Under a cap these are whole leaves, and
        may differ a little from `predict`'s.
    rows : int
        The number of its rows, whatever their weights.
    name : str
        A few words that are true of most of it, such as "high body_mass_g, island Biscoe".
    conditions : dict
        If it was aimed at a target, the answers that put a row in it, in words by column. Its name
        is their short form until you give another. Otherwise empty.
    description : str
        A line of figures. A group is compared with all rows, and a subgroup with its parent.
    features : list of Trait
        All that sets it apart, the strongest first.
    highlights : list of Trait
        The few features that the description cites.
    subgroups : tuple of Group
        The groups into which it divides. `cut` finds none; `arrange` does.
    concept : int or None
        The id of the one concept that holds just these rows, if the tree was arranged.
    is_renamed : bool
        Whether a user gave the name, which then lasts.
    is_new : bool
        Whether it is a topic that has appeared since the groups that these are `like`.

    Examples
    --------
    >>> from cobweb import ConceptTree, datasets
    >>> tree = ConceptTree(carry=["class"]).fit(datasets.load("penguins"))
    >>> group = tree.arrange(3).groups[1]
    >>> group.makeup["class"].count("Gentoo"), tree[group.concept].count
    (124, 124)
    >>> [subgroup.label for subgroup in group.subgroups]
    ['1.1', '1.2']
    """

    def __init__(
        self,
        words: Words,
        profiles: Sequence[Profile],  # of all rows, of the group, and of its typical leaf
        stability: Callable[[], float | None],
    ) -> None:
        self._overall, self._profile, self._typical = profiles
        self.number = 0
        self.size = self._profile.weight
        self.name = words.name
        self.is_renamed = False
        self.conditions: dict[str, str] = {}
        self.is_new = False
        self.description = words.description
        self.features = words.traits
        self.highlights = words.highlights
        self.subgroups: tuple[Group, ...] = ()
        self.concept: int | None = None
        self.forerunner: int | None = None  # its place in the clustering that this one is like
        self._prefix = ""  # its parent's label, and a dot
        self._concepts: Ints = np.zeros(0, np.int64)
        self._stability = stability

    def _state(self) -> dict[str, Any]:
        return {
            "number": self.number,
            "prefix": self._prefix,
            "words": [self.name, self.description, self.features, self.highlights],
            "profiles": [each.state() for each in (self._overall, self._profile, self._typical)],
            "concepts": self._concepts,
            "concept": self.concept,
            "stability": self.stability,
            "is_renamed": self.is_renamed,
            "conditions": self.conditions,
            "is_new": self.is_new,
            "size": self.size,
            "subgroups": list(self.subgroups),
        }

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        stability = state["stability"]
        profiles = [Profile.from_state(each) for each in state["profiles"]]
        group = cls(Words(*state["words"]), profiles, lambda: stability)
        group.number = state["number"]
        group.size = state["size"]
        group.is_renamed = state["is_renamed"]
        group.conditions = state.get("conditions", {})
        group.is_new = state.get("is_new", False)
        group.subgroups = tuple(state["subgroups"])
        group.concept = state["concept"]
        group._prefix = state["prefix"]
        group._concepts = state["concepts"]
        return group

    def __copy__(self) -> Self:
        """Without working out the stability, as pickling would."""
        other = object.__new__(type(self))
        vars(other).update(vars(self))
        return other

    def _numbered(self, number: int, prefix: str = "") -> Self:
        """A copy under this number, with copies of its subgroups."""
        group = copy(self)
        group.number = number
        group._prefix = prefix
        group.subgroups = tuple(
            subgroup._numbered(place, f"{group.label}.")
            for place, subgroup in enumerate(self.subgroups, 1)
        )
        return group

    def _with_descendants(self) -> Iterator["Group"]:
        yield self
        for subgroup in self.subgroups:
            yield from subgroup._with_descendants()

    @property
    def label(self) -> str:
        """The numbers from the top down, such as "2" or "2.1"."""
        return f"{self._prefix}{self.number}"

    @property
    def rows(self) -> int:
        """The number of its rows, whatever their weights."""
        return int(self._profile.rows if self._profile.weighted else self.size)

    @property
    def share(self) -> float:
        """Its share of all rows, by weight."""
        return self.size / self._overall.weight

    @property
    def stability(self) -> float | None:
        """From 0 to 1: how well it is found again when the rows are resampled.

        It is worked out when first asked for. It is None for a group that was made by merging, or
        that comes from a pickle of 0.1.0.
        """
        return self._stability()

    @property
    def typical_row(self) -> dict[Hashable, Value]:
        """The learned row that fits it best; in a capped tree, that leaf's usual values.

        A file holds no single row, so a group from one has its own usual values.
        """
        return self._typical.usual_row()

    @cached
    def centre(self) -> dict[Hashable, Value]:
        """Each column's mean, or its commonest value. A skewed column has its median."""
        return self._profile.usual_row()

    @property
    def concepts(self) -> tuple[int, ...]:
        """The ids of the highest concepts that lie wholly in the group, largest first."""
        return tuple(self._concepts.tolist())

    def distribution(self, column: Hashable) -> Distribution:
        """Give the group's values in one column.

        Parameters
        ----------
        column : hashable
            Any stored column, carried or not.

        Returns
        -------
        distribution
            As from `Concept.distribution`.
        """
        return self._profile.distribution(self._profile.schema[column])

    @property
    def makeup(self) -> dict[Hashable, Distribution]:
        """Its distribution in each carried column."""
        carried = self._profile.schema.carried
        return {column.name: self._profile.distribution(column) for column in carried}

    @property
    def outcomes(self) -> dict[Hashable, Outcome]:
        """Its rate or mean, and its lift, in the target and then in each carried column."""
        return outcomes_of(self._profile, self._overall)

    @property
    def _size_text(self) -> str:
        return size_text(self.rows, self.size, self._overall.is_survey)

    @property
    def _unsaid(self) -> list[str]:
        """A line of the conditions that its name cuts short or no longer gives, if any."""
        unsaid = [c for c in self.conditions.values() if self.is_renamed or c not in self.name]
        return ["; ".join(unsaid)] if unsaid else []

    @property
    def _facts(self) -> list[str]:
        """The lines that go beneath its name."""
        return [*self._unsaid, *(trait.text for trait in self.highlights)]

    def __repr__(self) -> str:
        words = "; ".join([*self.conditions.values(), self.description])
        return f"<Group {self.label}, {self._size_text}: {words}>"
