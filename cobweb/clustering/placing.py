"""A `Clustering`'s answers about rows: where each belongs, if it fits, and what has changed."""

import numpy as np
from numpy.typing import NDArray

from cobweb.clustering.drift import Comparer, Comparison
from cobweb.clustering.misfits import MisfitDetector
from cobweb.clustering.snapshot import DEEPEST, Snapshot
from cobweb.engine import Floats, Ints, Rows
from cobweb.errors import CobwebError
from cobweb.joint import JointClassification
from cobweb.support.validation import whole
from cobweb.tables.frames import Row, Table, frame_of, in_memory


class Placing(Snapshot):
    """The methods of `Clustering` that take rows."""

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
        rows = self._predictor.encode(table)
        depth = DEEPEST if depth is None else whole("depth", depth, 1, DEEPEST)
        places, labels = self._subgroups_of(rows, depth)
        return np.array(labels)[places]

    def _subgroups_of(self, rows: Rows, depth: int = DEEPEST) -> tuple[Ints, list[str]]:
        """Each row's place among the groups of so many levels, and their labels."""
        shown, holders = self._down_to(depth)
        return holders[self._predictor.predict_nodes(rows)], [group.label for group in shown]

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
