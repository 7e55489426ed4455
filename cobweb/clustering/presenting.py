"""A `Clustering` for its readers: in words, as a table, a report or a plot, and as rules."""

import os
from collections.abc import Hashable, Sequence
from typing import Any

from cobweb.clustering.crosstab import Crosstab
from cobweb.clustering.group import Group
from cobweb.clustering.outline import (
    Entry,
    caveats,
    choice_of_k,
    entries,
    line_of,
    outline_html,
    restated_column,
    shaky_groups,
    total_size,
)
from cobweb.clustering.profile_table import profile_rows
from cobweb.clustering.rules import Rule
from cobweb.clustering.shared import shared_groups
from cobweb.clustering.snapshot import DEEPEST, Snapshot
from cobweb.clustering.sql import Sql
from cobweb.support.files import replacing, require_suffix
from cobweb.support.text import counted
from cobweb.support.validation import whole


class Presenting(Snapshot):
    """The methods of `Clustering` that show the groups."""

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
        return list(entries(groups, self.families, whole("depth", depth, 1, DEEPEST)))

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

    @property
    def restated_column(self) -> Hashable | None:
        """The column whose few values decide nearly every row's group, if there is one."""
        return restated_column(self.groups)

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

    # To take elsewhere

    def profile(self, *, rows: bool = False) -> list[dict[str, Any]]:
        """Give a tidy table of every group by every column, beside the figure for all rows.

        Parameters
        ----------
        rows : bool, default=False
            Whether to include rare values and groups of under five rows, for your own use.

        Returns
        -------
        list of dict
            Each has a `group`, `group_name`, `rows`, `column`, `statistic` and `value`, then the
            group's `figure` and the `overall` one. A statistic is the "share" of a value, a "mean",
            "std" or "median", or the share that is "blank", or of a date's "weekday" or "hour". A
            column lists its 100 commonest values. A date's figures are in seconds, and its mean is
            also `in_words`.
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
        path : str or PathLike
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
        groups, _ = shown._down_to(whole("depth", depth, 1, DEEPEST))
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
