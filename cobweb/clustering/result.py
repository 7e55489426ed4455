"""The groups that users hold, and how they are changed and kept."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Self

from cobweb.clustering import edit, serialise
from cobweb.clustering.group import Group
from cobweb.clustering.placing import Placing
from cobweb.clustering.presenting import Presenting
from cobweb.errors import CobwebError, ModelFileError
from cobweb.privacy.identifiers import RARE
from cobweb.support.files import replacing, unsealed, write_sealed
from cobweb.support.text import printable
from cobweb.support.validation import whole
from cobweb.values import UnusableError

__all__ = ["Clustering", "Group"]  # pickles of format 1 look for both here


class Clustering(Placing, Presenting):
    """Groups of a tree's rows, from `ConceptTree.arrange` or `ConceptTree.cut`.

    It is a snapshot, which later learning leaves alone. Printed, it is an outline of the groups.

    Attributes
    ----------
    groups : tuple of Group
        The largest first, unless they keep earlier numbers. ``clustering["2.1"]`` gives any group
        or subgroup by its label.
    are_distinct : bool or None
        Whether the rows thin out between some of the groups. If not, the groups are slices of one
        continuous cloud. None for groups that were saved before 0.3.0.
    scores : dict
        The score of each k that was considered. It is empty if k was given.
    other_choices : list of int
        Up to three other values of k that scored nearly as well, the best first.
    families : tuple of Family
        A few broader headings, if an arranged tree has over a dozen groups.

    Examples
    --------
    >>> from cobweb import ConceptTree, datasets
    >>> clustering = ConceptTree(carry=["class"]).fit(datasets.load("penguins")).arrange()
    >>> clustering.k, clustering.are_distinct
    (3, True)
    >>> clustering.predict([{"flipper_length_mm": 225}])
    array([1])
    """

    def rename(self, names: Mapping[Any, str]) -> Self:
        """Give groups names of your own, which last from month to month.

        Parameters
        ----------
        names : mapping
            From a group's number, or a subgroup's label such as "2.1", to its name.

        Returns
        -------
        Clustering
            A copy.
        """
        if not isinstance(names, Mapping):
            raise CobwebError(f"give names as in {{0: 'Regulars'}}; found {names!r}")
        renamed = self._with_groups(self.groups, self._predictor.members)
        for label, name in names.items():
            if not isinstance(label, str):
                whole("a group's number", label, 0, self.k - 1)
            if not isinstance(name, str) or not name.strip() or name != printable(name):
                raise CobwebError(f"a group's name must be a line of text; found {name!r}")
            renamed[label].name = name.strip()
            renamed[label].is_renamed = True
        uses = Counter((group._prefix, group.name) for group, _ in renamed._with_nodes())
        for group in map(renamed.__getitem__, names):
            if uses[group._prefix, group.name] > 1:
                raise CobwebError(f"two groups would be named {group.name!r}")
        return renamed

    def split(self, number: int | str) -> Self:
        """Replace a group by its subgroups.

        Parameters
        ----------
        number : int or str
            The group's number or label. Its first subgroup takes it, and the others go last.

        Returns
        -------
        Clustering
            A copy. No other group's rows or number change.
        """
        place = self._number_of(number)
        return self._with_groups(*edit.split(self.groups, self._predictor, place))

    def merge(self, numbers: Iterable[int | str]) -> Self:
        """Join groups into one, whose subgroups they become.

        Parameters
        ----------
        numbers : iterable of int or str
            The numbers or labels of two or more groups. The new group takes the lowest number, and
            later groups move up to fill the gaps.

        Returns
        -------
        Clustering
            A copy. The new group has no `concept` until ``tree.arrange(like=...)`` makes one.
        """
        if isinstance(numbers, str) or not isinstance(numbers, Iterable):
            raise CobwebError(f"give the groups as in merge([0, 2]); found {numbers!r}")
        joined = sorted(set(map(self._number_of, numbers)))
        return self._with_groups(*edit.merge(self.groups, self._predictor, joined))

    def _number_of(self, label: int | str) -> int:
        """The number of a group, which must not be a subgroup."""
        if not isinstance(label, str):
            return whole("a group's number", label, 0, self.k - 1)
        group = self[label]
        if "." in label:
            top = label.partition(".")[0]
            raise CobwebError(f"{label} is a subgroup; split({top}) makes groups of {top}'s parts")
        return group.number

    def save(self, path: str | os.PathLike[str], *, rows: bool = False) -> None:
        """Write the groups to a file that holds no single row or rare value, and so can be shared.

        It places rows nearly as these groups do, but gives none to a group of under five rows.

        Parameters
        ----------
        path : str or PathLike
            If writing fails, an earlier file there stays whole.
        rows : bool, default=False
            Whether to include rare values and groups of under five rows, for your own use.
        """
        # A value that the file does not list is then read as one of those that it has pooled.
        shown = self
        if not rows:
            shown = self._through(self._filter(rows, pool=RARE))
            shown._surrogates = self._surrogates.for_sharing()
        header = {"groups": shown._to_json()}
        with replacing(path, may_be_model=not serialise.holds_tree(path)) as file:
            write_sealed(file, header)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Open saved groups.

        Parameters
        ----------
        path : str or PathLike
            A file from `save`, from ``cobweb cluster --model``, or of an arranged tree.

        Returns
        -------
        Clustering
        """
        with (
            Path(path).open("rb") as file,
            unsealed(file, os.fspath(path), UnusableError) as (_, header, _),
        ):
            if header.get("groups") is None:
                raise ModelFileError(f"{path} holds a tree but no groups; cut it to get some")
            return cls._from_state(serialise.from_json(header["groups"]))
