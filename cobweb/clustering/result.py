"""The snapshot that holds some groups, and all that can be done with it."""

import os
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from cobweb.clustering import edit, serialise
from cobweb.clustering.crosstab import Crosstab
from cobweb.clustering.drift import Comparer, Comparison
from cobweb.clustering.group import Group
from cobweb.clustering.misfits import MisfitDetector
from cobweb.clustering.outline import (
    Entry,
    Family,
    caveats,
    choice_of_k,
    entries,
    line_of,
    outline_html,
    restated_column,
    shaky_groups,
    total_size,
)
from cobweb.clustering.predictor import GroupPredictor, Nodes
from cobweb.clustering.profile_table import profile_rows
from cobweb.clustering.rules import Rule
from cobweb.clustering.shared import for_own_use, profiles_of, shared_groups, shared_predictor
from cobweb.clustering.sql import Sql
from cobweb.clustering.surrogates import Surrogates
from cobweb.clustering.warm_start import profiles_by_node, with_nodes
from cobweb.engine import Floats, Ints, Rows
from cobweb.errors import CobwebError, ModelFileError
from cobweb.joint import JointClassification
from cobweb.mixture.selection import other_choices
from cobweb.privacy.identifiers import RARE
from cobweb.privacy.sharing import OTHER
from cobweb.support.files import replacing, require_suffix, unsealed, write_sealed
from cobweb.support.text import counted, printable
from cobweb.support.validation import whole
from cobweb.support.versions import Versioned
from cobweb.tables.frames import Row, Table, frame_of, in_memory
from cobweb.values import UnusableError
from cobweb.views.sharing import Filter, SharingFilter

_DEEPEST = 1000


class Clustering(Versioned):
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

    def __init__(
        self,
        groups: Sequence[Group],
        predictor: GroupPredictor,
        surrogates: Surrogates,
        scores: dict[int, float],
        are_distinct: bool | None,
        possible_codes: Sequence[Hashable] = (),
    ) -> None:
        self.groups = tuple(groups)
        self.scores = scores
        self.other_choices = other_choices(scores, len(groups))
        self.are_distinct = are_distinct
        self.families: tuple[Family, ...] = ()
        self._possible_codes = tuple(possible_codes)
        self._predictor = predictor
        self._surrogates = surrogates

    # The groups

    @property
    def k(self) -> int:
        """The number of groups, not counting subgroups."""
        return len(self.groups)

    def __len__(self) -> int:
        return len(self.groups)

    def __getitem__(self, label: int | str) -> Group:
        for group, _ in self._with_nodes():
            if group.label == str(label):
                return group
        raise CobwebError(
            f"there is no group {label!r}; the groups are 0 to {self.k - 1}, "
            "and `subgroups` lists the parts of each"
        )

    def __iter__(self) -> Iterator[Group]:
        return iter(self.groups)

    def _with_nodes(self) -> Iterator[tuple[Group, Nodes]]:
        return with_nodes(self._predictor, self.groups, self._predictor.members)

    def _down_to(self, depth: int = _DEEPEST) -> tuple[list[Group], Ints]:
        """The groups of so many levels and, by node, the place of the deepest that holds it."""
        shown = [pair for pair in self._with_nodes() if pair[0].label.count(".") < depth]
        holders = self._predictor.holders([nodes for _, nodes in shown])
        return [group for group, _ in shown], holders

    @property
    def restated_column(self) -> Hashable | None:
        """The column whose few values decide nearly every row's group, if there is one."""
        return restated_column(self.groups)

    # Changing them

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

    def _with_groups(self, groups: Sequence[Group], members: Sequence[Nodes]) -> Self:
        copies = [group._numbered(number) for number, group in enumerate(groups)]
        doubts = self.are_distinct, self._possible_codes
        if tuple(members) != self._predictor.members:
            predictor = replace(self._predictor, members=tuple(members))
            surrogates = self._surrogates.for_groups(predictor, copies)
            return type(self)(copies, predictor, surrogates, {}, *doubts)
        same = type(self)(copies, self._predictor, self._surrogates, self.scores, *doubts)
        same.other_choices = self.other_choices
        same.families = self.families
        return same

    # Placing rows

    def predict(self, table: Table) -> Ints:
        """Find each row's group.

        Parameters
        ----------
        table : table
            The rows. Any of the columns may be missing.

        Returns
        -------
        ndarray of shape (n_rows,)
            The groups' numbers, from 0 to k - 1.
        """
        return self._predictor.predict(self._predictor.encode(table))

    def predict_proba(self, table: Table) -> Floats:
        """Find how likely each row is to belong to each group.

        Parameters
        ----------
        table : table
            The rows. Any of the columns may be missing.

        Returns
        -------
        ndarray of shape (n_rows, k)
        """
        return self._predictor.predict_proba(self._predictor.encode(table))

    def fits(self, table: Table) -> NDArray[np.bool_]:
        """Find which rows belong to some group at all. `predict` gives even the others one.

        A row fits none if its cells are unlikely in every group, if one cell is unlike any that was
        learned, or if the groups rest on words that it lacks. Of rows like the learned ones, 1 or 2
        in 100 fail, or 1 text in 20.

        Parameters
        ----------
        table : table
            The rows. Any of the columns may be missing, and a blank never counts against a row.

        Returns
        -------
        ndarray of bool, of shape (n_rows,)
        """
        return self._fits(self._predictor.encode(table))

    def _fits(self, rows: Rows) -> NDArray[np.bool_]:
        usual = self._surrogates.usual_fit
        if not usual.rows:
            raise CobwebError(
                "these groups are from 0.1.0, which did not record how well their rows fit; "
                "use tree.cut(like=these)"
            )
        return MisfitDetector(self.groups, self._predictor).fits(rows, usual)

    def predict_subgroup(self, table: Table, depth: int | None = 2) -> NDArray[np.str_]:
        """Find each row's subgroup, within the group that `predict` gives it.

        Parameters
        ----------
        table : table
            The rows. Any of the columns may be missing.
        depth : int or None, default=2
            How many levels to go down, the groups being the first. None goes all the way.

        Returns
        -------
        ndarray of shape (n_rows,)
            Labels such as "2.1". A group that is not divided so far gives its own, such as "2".
        """
        return self._subgroup_labels(self._predictor.encode(table), depth)

    def _subgroup_labels(self, rows: Rows, depth: int | None) -> NDArray[np.str_]:
        depth = _DEEPEST if depth is None else whole("depth", depth, 1, _DEEPEST)
        shown, holders = self._down_to(depth)
        places = holders[self._predictor.predict_nodes(rows)]
        return np.array([group.label for group in shown])[places]

    def classify(self, row: Row) -> JointClassification[int]:
        """Rank the groups for one row.

        Parameters
        ----------
        row : mapping
            From column names to values.

        Returns
        -------
        JointClassification
            Of the groups' numbers.
        """
        (best,), (joints,) = self._predictor.judge(self._predictor.encode([row]))
        ranked = sorted(range(self.k), key=lambda group: (-joints[group], group != best))
        return JointClassification(ranked, joints[ranked])

    def _recount(self, sizes: Mapping[str, float]) -> None:
        """Take the sizes, by label, that the tree's own rows get. A cap has pooled those rows."""
        total = sum(sizes.get(group.label, 0) for group in self.groups)
        if np.isclose(total, self.groups[0]._overall.weight, rtol=1e-11, atol=0):
            for group, _ in self._with_nodes():
                group.size = sizes.get(group.label, group.size)

    # Taking them elsewhere

    def _filter(self, rows: bool, pool: str = OTHER) -> Filter:
        """What may be shown beside these groups: with `rows`, everything."""
        profiles = profiles_of(self.groups)
        return Filter(profiles[0]) if rows else SharingFilter(profiles, pool)

    def _through(self, sharing: Filter) -> Self:
        """The copy from which an output is made. It has only what the filter lets through."""
        shown = object.__new__(type(self))
        vars(shown).update(vars(self))
        if sharing.shows_rows:
            shown.groups = tuple(map(for_own_use, self.groups))
            return shown
        shown.groups = tuple(shared_groups(self.groups, sharing))
        shown._predictor = self._predictor_through(sharing)
        return shown

    def _predictor_through(self, sharing: Filter) -> GroupPredictor:
        if sharing.shows_rows:
            return self._predictor
        profiles = profiles_by_node(self._predictor, self._with_nodes())
        return shared_predictor(self._predictor, profiles, self.groups[0]._overall, sharing)

    def _shown(self, rows: bool) -> Self:
        return self._through(self._filter(rows))

    def compare(self, table: Table, *, rows: bool = False) -> Comparison:
        """Say what has changed between the rows that the groups came from, and others.

        Parameters
        ----------
        table : table
            The later rows.
        rows : bool, default=False
            Whether to include rare values and groups of under five rows, for your own use.

        Returns
        -------
        Comparison
        """
        comparer = self._comparer(rows)
        comparer.add(frame_of(in_memory(table), self._predictor.schema.nesting))
        return comparer.result()

    def _comparer(self, rows: bool) -> Comparer:
        return Comparer(self.groups, self._predictor, self._surrogates.usual_fit, rows)

    def profile(self, *, rows: bool = False) -> list[dict[str, Any]]:
        """Give a tidy table of every group by every column, beside the figure for all rows.

        Parameters
        ----------
        rows : bool, default=False
            Whether to include rare values and groups of under five rows, for your own use.

        Returns
        -------
        list of dict
        """
        return list(profile_rows(self._shown(rows).groups))

    def report(
        self,
        path: str | os.PathLike[str],
        *,
        title: str = "Groups",
        depth: int = 2,
        rows: bool = False,
    ) -> None:
        """Write an Excel workbook to hand on: a summary, and then the groups side by side.

        Each share and mean has an index against all rows, and a mark if it is beyond chance.

        Parameters
        ----------
        path : str or path-like
            It ends in .xlsx. If writing fails, an earlier file there stays whole.
        title : str, default="Groups"
            The heading of the summary.
        depth : int, default=2
            How many levels to show, the groups being the first.
        rows : bool, default=False
            Whether to include rare values and groups of under five rows, for your own use.
        """
        from cobweb.clustering.workbook import workbook_of  # late, since XlsxWriter loads slowly

        require_suffix(path, ".xlsx")
        shown = self._shown(rows)
        groups, _ = shown._down_to(whole("depth", depth, 1, _DEEPEST))
        caveats = list(filter(None, [shaky_groups(self.groups), self.caveats()]))
        with replacing(path) as file:
            file.write(workbook_of(groups, str(title), caveats, rows))

    def plot(self, *, max_lines: int = 20, ax: Any = None, rows: bool = False) -> Any:
        """Draw the groups side by side, as `report` has them, in a heat map. It needs Matplotlib.

        Parameters
        ----------
        max_lines : int, default=20
            The most shares and means to show. Those that most set each group apart are chosen.
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, in a new figure of a size to suit.
        rows : bool, default=False
            Whether to include rare values and groups of under five rows, for your own use.

        Returns
        -------
        matplotlib.axes.Axes
        """
        from cobweb.clustering.heatmap import draw  # late, since Matplotlib is optional

        max_lines = whole("max_lines", max_lines, 1, 1000)
        return draw(Crosstab(self._shown(rows).groups), max_lines, ax)

    def rules(self) -> list[Rule]:
        """Give a few short rules for each group, each with its precision and coverage."""
        return self._surrogates.rules([group.name for group in self.groups])

    def to_sql(self) -> Sql:
        """Give a CASE expression for a row's group in a database. It has an `agreement`."""
        return self._surrogates.sql()

    # In words

    def outline(self, depth: int = 2) -> str:
        """Write the groups as an indented outline, a line each.

        Parameters
        ----------
        depth : int, default=2
            How many levels to show, the groups being the first.

        Returns
        -------
        str
        """
        return "\n".join(map(line_of, self._entries(depth)))

    def _entries(self, depth: int) -> list[Entry]:
        groups: Sequence[Group] = self.groups
        if self._predictor.schema.carried:  # whose figures the lines give
            groups = shared_groups(groups, self._filter(rows=False))
        return list(entries(groups, self.families, whole("depth", depth, 1, _DEEPEST)))

    def explain_k(self) -> str:
        """Say how the chosen k and those near it scored; nothing if k was given."""
        return choice_of_k(self.k, self.scores, self.other_choices)

    def explain_stability(self) -> str:
        """Say how well the groups come back when the rows are resampled; nothing for one group."""
        found = [group.stability for group in self.groups if group.stability is not None]
        if len(found) < 2:
            return ""
        listed = ", ".join(f"{stability:.2f}" for stability in found)
        shaky = shaky_groups(self.groups)
        return f"Stability when rows are resampled, 1 at best: {listed}. {shaky}".strip()

    def caveats(self) -> str:
        """Say if the groups are aimed, of a window or slices, meet a code or restate a column."""
        walls = self._predictor.mixture.walls
        return caveats(self.groups, self.are_distinct, self._possible_codes, walls)

    def _notes(self) -> list[str]:
        return list(filter(None, [shaky_groups(self.groups), self.caveats(), self.explain_k()]))

    def __repr__(self) -> str:
        return f"<Clustering of {total_size(self.groups)} in {counted(self.k, 'group')}>"

    def __str__(self) -> str:
        return "\n".join([self.outline(), *self._notes()])

    def _repr_html_(self) -> str:
        return outline_html(repr(self)[1:-1], self._entries(2), " ".join(self._notes()))

    # Keeping

    def save(self, path: str | os.PathLike[str], *, rows: bool = False) -> None:
        """Write the groups to a file that holds no single row or rare value, and so can be shared.

        It places rows nearly as these groups do, but gives none to a group of under five rows.

        Parameters
        ----------
        path : str or path-like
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
        path : str or path-like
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

    def _to_json(self) -> dict[str, Any]:
        self._surrogates.complete()
        return serialise.to_json(self._state())

    def _state(self) -> dict[str, Any]:
        return {
            "groups": list(self.groups),
            "predictor": self._predictor.state(),
            "scores": self.scores,
            "other_choices": self.other_choices,
            "are_distinct": self.are_distinct,
            "possible_codes": self._possible_codes,
            "families": [[name, list(numbers)] for name, numbers in self.families],
            "digest": self._surrogates.state(),
        }

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        groups = state["groups"]
        predictor = GroupPredictor.from_state(state["predictor"])
        surrogates = Surrogates(predictor, groups, None, state["digest"])
        doubts = state["are_distinct"], state["possible_codes"]
        clustering = cls(groups, predictor, surrogates, state["scores"], *doubts)
        clustering.other_choices = state["other_choices"]
        clustering.families = tuple(Family(name, tuple(n)) for name, n in state["families"])
        return clustering
