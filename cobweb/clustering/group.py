"""One group, with its words and its make-up."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, Self

from cobweb.clustering.names import Words
from cobweb.engine import Ints
from cobweb.support.locks import cached
from cobweb.support.text import counted
from cobweb.support.versions import Versioned
from cobweb.values import Value
from cobweb.views.profile import Distribution, Profile


class Group(Versioned):
    """Some of the tree's leaves, as they were when it was cut."""

    def __init__(
        self,
        number: int,
        words: Words,
        profiles: Sequence[Profile],  # of all rows, of the group, and of its typical leaf
        concepts: Ints,
        stability: Callable[[], float | None],
    ) -> None:
        self._overall, self._profile, self._typical = profiles
        self.number = number  # its place in `Clustering.groups`, and what `predict` gives
        self.size = self._profile.rows
        self.name = words.name  # "high body_mass_g, island Biscoe"
        self.is_renamed = False  # by a user, whose name then lasts
        self.forerunner: int | None = None  # its place in the clustering that this one is like
        self.description = words.description
        self.features = words.traits  # what sets the group apart, the strongest first
        self.highlights = words.highlights  # the few that the description cites
        self._concepts = concepts
        self._stability = stability

    def _state(self) -> dict[str, Any]:
        return {
            "number": self.number,
            "words": [self.name, self.description, self.features, self.highlights],
            "profiles": [each.state() for each in (self._overall, self._profile, self._typical)],
            "concepts": self._concepts,
            "stability": self.stability,
            "is_renamed": self.is_renamed,
            "size": self.size,
        }

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        words = Words(*state["words"])
        profiles = [Profile.from_state(each) for each in state["profiles"]]
        stability = state["stability"]
        group = cls(state["number"], words, profiles, state["concepts"], lambda: stability)
        group.is_renamed = state["is_renamed"]
        group.size = state.get("size", group.size)
        return group

    @property
    def share(self) -> float:
        return self.size / self._overall.rows

    @property
    def stability(self) -> float | None:
        """From 0 to 1: how well the group is found again when the rows are resampled.

        It is worked out when first asked for. A group from a pickle of format 1 has None.
        """
        return self._stability()

    @property
    def typical_row(self) -> dict[Hashable, Value]:
        """The learned row that fits the group best; in a capped tree, its leaf's usual values.

        A file holds no single row, so a group from one has its own usual values.
        """
        return self._typical.usual_row()

    @cached
    def centre(self) -> dict[Hashable, Value]:
        """Each column's mean, or its commonest value. A skewed column has its median."""
        return self._profile.usual_row()

    @cached
    def concepts(self) -> tuple[int, ...]:
        """The ids of the highest concepts that lie wholly in the group, largest first."""
        return tuple(self._concepts.tolist())

    def distribution(self, column: Hashable) -> Distribution:
        """The group's make-up by any column, carried or not."""
        return self._profile.distribution(self._profile.schema[column])

    @property
    def makeup(self) -> dict[Hashable, Distribution]:
        """The group's make-up by each carried column."""
        carried = (column for column in self._profile.schema.columns if column.weight == 0)
        return {column.name: self._profile.distribution(column) for column in carried}

    def __repr__(self) -> str:
        return f"<Group {self.number}, {counted(self.size, 'row')}: {self.description}>"
