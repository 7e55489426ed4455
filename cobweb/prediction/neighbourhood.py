"""The concepts near some rows, as a lens sees them, and what they say of a column."""

import numpy as np
from numpy.typing import NDArray

from cobweb.engine import NONE, Floats, NeighbourTargets, Rows
from cobweb.engine.arrays import owners_of, sums
from cobweb.engine.neighbours import KNNQuery, kriged
from cobweb.model import Model
from cobweb.prediction.effort import effort_of
from cobweb.prediction.params import LocalGPParams
from cobweb.prediction.targets import NumberEncoding, TargetEncoding, Targets
from cobweb.schema.features import Feature

MUCH_UNKNOWN = 0.15  # of what matters; a row that lacks so much is as unsure as its neighbours vary
_SAME = 1e-9  # a squared distance


def knn_query(model: Model, params: LocalGPParams, wanted: Feature | None) -> KNNQuery:
    effort = effort_of(model)
    feature = (wanted.index, wanted.position) if wanted else (NONE, NONE)
    return KNNQuery(params.metric, *feature, effort.neighbours, effort.measured)


class Neighbourhood:
    """What the neighbours say, before their say is weighed.

    Given the rows' `own` answers, any row that was learned is left out of its own poll.
    """

    def __init__(
        self,
        model: Model,
        params: LocalGPParams,
        rows: Rows,
        asked: TargetEncoding,
        own: Targets | None = None,
    ) -> None:
        self._near = near = model.queries.near(knn_query(model, params, asked.wanted), rows)
        is_there = near.found != NONE
        self._shape = near.found.shape
        self.unknown = near.unknown
        self._rises = near.rises
        self._is_numeric = isinstance(asked, NumberEncoding)

        distinct, which = np.unique(
            np.where(is_there, near.found, near.found[:, :1]), return_inverse=True
        )
        said = asked.read(model.hierarchy.summaries(distinct))
        listed = [said.channels, params.channels, *([own.channels] if own else [])]
        self.channels = np.unique(np.concatenate(listed))  # those that the results have
        self._trended = np.searchsorted(self.channels, params.channels)
        said = said.of(which.ravel())
        self._owners = owners_of(said.starts)
        self._amounts = said.amounts
        places = np.searchsorted(self.channels, said.channels)
        self._cells = self._owners // self._shape[1] * len(self.channels) + places
        self._rows = said.rows.reshape(self._shape) * is_there
        self._squares = said.squares.reshape(self._shape) * is_there
        self._firsts = np.zeros(self._shape)
        if self._is_numeric:
            self._firsts = said.amounts[said.starts[:-1]].reshape(self._shape)
        self._leaving = np.zeros(self._shape)
        self.own = own.table(self.channels) if own else None
        if own and self.own is not None:
            is_same = (near.distances < _SAME) & (own.rows[:, None] > 0)
            self._leave_out(self.own, is_same, params.copies)

    def result(
        self, noise: float, trend_share: float = 1.0, stretch: float = 1.0
    ) -> tuple[Floats, Floats, Floats]:
        """[row, channel]: the weighted answers, and what the trend adds. Then each error's size.

        Kriging's own sizes are multiplied by `stretch`.
        """
        firsts = (
            self._firsts + trend_share * self._rises[..., 0] if self._is_numeric else self._firsts
        )
        weights, variances, _ = kriged(
            self._near, noise, NeighbourTargets(self._rows, firsts, self._squares)
        )
        length = self._shape[0]
        leaving = weights * self._leaving
        shares = (weights + leaving).ravel()[self._owners] * self._amounts
        amounts = sums(self._cells, shares, length * len(self.channels)).reshape(length, -1)
        if self.own is not None:
            amounts -= leaving.sum(axis=1, keepdims=True) * self.own
        trend = np.zeros(amounts.shape)
        trend[:, self._trended] = (weights[:, None] @ self._rises)[:, 0]
        variances = variances * stretch**2
        if self._is_numeric and self.unknown.any():
            # A large leaf may be of one mind only because it has one value in a lacking column.
            says = weights.clip(0) / weights.clip(0).sum(axis=1, keepdims=True)
            gaps = firsts - (says * firsts).sum(axis=1, keepdims=True)
            spreads = (says * (gaps**2 + self._squares / self._rows.clip(1))).sum(axis=1)
            variances = np.maximum(variances, spreads * np.minimum(self.unknown / MUCH_UNKNOWN, 1))
        return amounts, trend, np.sqrt(variances)

    def _leave_out(self, own: Floats, is_same: NDArray[np.bool_], copies: int) -> None:
        """From the first neighbour that has the row's other cells, and could have its answer."""
        terms = self._amounts * (self._amounts - 2 * own.ravel()[self._cells])
        gaps = sums(self._owners, terms, is_same.size).reshape(self._shape)
        gaps += (own**2).sum(axis=1, keepdims=True)
        could_have = is_same & (self._rows * gaps <= self._squares * self._rows + 1e-9)
        if copies > 1:
            is_copy = could_have & (gaps + self._squares < _SAME) & (self._rows <= copies)
            is_copy &= (self._rows * ~is_copy).any(axis=1, keepdims=True)
            self._rows[is_copy] = 0
            could_have &= ~is_copy.any(axis=1, keepdims=True)
        could_have &= (self._rows > 0) & (self._rows.sum(axis=1, keepdims=True) > 1)
        rows = np.flatnonzero(could_have.any(axis=1))
        at = rows, could_have[rows].argmax(axis=1)
        self._rows[at] -= 1
        self._leaving[at] = (self._rows[at] > 0) / np.maximum(self._rows[at], 1)
        self._squares[at] = (self._squares[at] - gaps[at] * (1 + self._leaving[at])).clip(0)
