"""river's clusterer."""

import itertools
import math
import warnings
from collections.abc import Hashable
from typing import Any

from river import base

from cobweb.clustering import Clustering, Group
from cobweb.clustering.cut import Request, cut
from cobweb.clustering.moving import rows_worth_keeping
from cobweb.errors import CobwebError, CobwebWarning
from cobweb.river.stream import DEFAULT_CAP, Stream, stream_options
from cobweb.support.validation import MAX_CONCEPTS, whole
from cobweb.tables.frames import Row
from cobweb.values import Value


class CobwebClusterer(Stream, base.Clusterer):
    """Divide a stream into groups, which keep their numbers as it goes on.

    The groups come from the latest *cut* of the tree. The tree is cut only when the groups are
    asked for, and only if enough rows have come since the last cut.

    Parameters
    ----------
    n_clusters : int, optional
        The number of groups. By default, it is chosen, as by `ConceptTree.cut`.
    growth : float, default=1.2
        The factor by which the rows must grow before the next cut.
    max_concepts : int or None, default=20000
        The cap on the tree's size. The default applies only if there is no window, and 4,000 or
        less turns off the default window.
    **options
        Those of `cobweb.ConceptTree`. By default there is a `window` of 2,000 rows, so that the
        model follows changes; give `window=None` to keep all rows.

    Attributes
    ----------
    groups : dict of int to Group
        The groups, with their names and descriptions.
    centers : dict of int to dict
        Each group's means and commonest values.
    tree : ConceptTree
        The tree that is being learned.

    Examples
    --------
    >>> model = CobwebClusterer(n_clusters=2)
    >>> for x in [{"colour": "red", "kg": 1.0}, {"colour": "blue", "kg": 9.0}] * 10:
    ...     model.learn_one(x)
    >>> model.centers[model.predict_one({"kg": 8.5})]
    {'colour': 'blue', 'kg': 9.0}
    """

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        growth: float = 1.2,
        max_concepts: int | None = DEFAULT_CAP,
        **options: Any,
    ) -> None:
        if n_clusters is not None:
            whole("n_clusters", n_clusters, 1, MAX_CONCEPTS)
        if not isinstance(growth, int | float) or not 1 < growth <= 1000:
            raise CobwebError(f"growth must be above 1 and at most 1000; found {growth!r}")
        self.n_clusters = n_clusters
        self.growth = growth
        self.max_concepts = max_concepts
        self._start(options, stream_options(max_concepts, options))
        self._groups: dict[int, Group] = {}
        self._clustering: Clustering | None = None
        self._numbers: list[int] = []  # for each of the clustering's groups
        self._rows_until_cut = 1

    def learn_one(self, x: Row, w: float = 1.0) -> None:
        """Learn one row.

        Parameters
        ----------
        x : dict
            The row. Features may come and go.
        w : float, default=1.0
            Its weight. A row of weight 0 is not learned.
        """
        schema = self.tree.model.schema
        dense = self._dense
        self._learn(x, w)
        if self.tree.model.hierarchy.rows:  # all so far may have had the weight 0
            self._rows_until_cut -= 1
        if dense is not self._dense:  # the tree has other columns now
            self._clustering = None
            self._rows_until_cut = 0
        # The latest cut must not go on holding values that the tree has dropped.
        if schema is not self.tree.model.schema and self._clustering:
            self.refresh()

    def _cut_if_due(self) -> None:
        if self._rows_until_cut <= 0:
            self.refresh()

    def __getstate__(self) -> dict[str, Any]:
        if self._clustering and self.tree.options.window:  # or it might hold long-forgotten rows
            self._cut_if_due()
        return super().__getstate__()

    @property
    def groups(self) -> dict[int, Group]:
        """Each `Group`, by the number that `predict_one` gives."""
        self._cut_if_due()
        return self._groups

    @property
    def centers(self) -> dict[int, dict[Hashable, Value]]:
        """Each column's mean or commonest value, by group number."""
        return {number: group.centre for number, group in self.groups.items()}

    def predict_one(self, x: Row) -> int:
        """Predict a row's group in the latest cut.

        Parameters
        ----------
        x : dict
            The row. Features may come and go.

        Returns
        -------
        int
            The group's number; 0 before any row is learned.
        """
        self._cut_if_due()
        if not self._clustering:
            return 0
        position: int = self._clustering.predict([self._bagged(x)])[0]
        return self._numbers[position]

    def refresh(self) -> None:
        """Cut the tree now, without waiting for the schedule."""
        model = self.tree.model
        request = Request(self.n_clusters, self._clustering)
        with warnings.catch_warnings(), model.lock:
            # Early in a stream, there are bound to be fewer groups than were asked for.
            warnings.simplefilter("ignore", CobwebWarning)
            new = cut(model, request)
            if self._follows_changes:
                rows = rows_worth_keeping(model, new)
                if rows < model.hierarchy.rows:
                    self._keep_latest(rows)
                    new = cut(model, request)
        self._numbers = self._numbers_for(new)
        self._clustering = new
        self._groups = dict(sorted(zip(self._numbers, new.groups, strict=True)))
        for number, group in self._groups.items():
            group.number = number
        self._rows_until_cut = math.ceil(self.tree.root.rows * (self.growth - 1))

    def _numbers_for(self, new: Clustering) -> list[int]:
        """Each new group's number. Groups that merge leave a gap, until a new group fills it."""
        kept = [
            None if group.forerunner is None else self._numbers[group.forerunner]
            for group in new.groups
        ]
        unused = (number for number in itertools.count() if number not in kept)
        return [next(unused) if number is None else number for number in kept]
