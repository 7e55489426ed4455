"""Saying when a file's numbers or dates lie outside those that a model has learned."""

from typing import cast

import numpy as np

from cobweb.cli import terminal
from cobweb.engine import ROOT, Rows
from cobweb.model import Model
from cobweb.schema.distributions import Normal
from cobweb.schema.kinds.base import Measured
from cobweb.support.text import counted
from cobweb.views.profile import Profile

FAR = 0.5  # of the range: a single value so far beyond it is worth a notice
MANY = 0.1  # of the values: so many are worth one, however little beyond it


class RangeMonitor:
    """Counts, for each measured feature, the values that lie outside its learned range."""

    def __init__(self, model: Model) -> None:
        self._model = model
        n_features = len(model.schema.measured)
        self._known = np.zeros(n_features, np.int64)
        self._outside = np.zeros(n_features, np.int64)
        self._far = np.zeros(n_features, np.int64)

    def add(self, rows: Rows) -> None:
        lowest, highest = self._model.hierarchy.ranges[:, : len(self._known)]
        width = highest - lowest
        overshoot = np.fmax(lowest - rows.numbers, rows.numbers - highest)
        self._known += np.count_nonzero(~np.isnan(overshoot), axis=0)
        self._outside += np.count_nonzero(overshoot > 1e-9 * width, axis=0)
        self._far += np.count_nonzero(overshoot > FAR * width, axis=0)

    def tell(self, follows_trend: bool = False) -> None:
        """Give a notice for each column with a value far outside, or with many outside."""
        schema = self._model.schema
        outcome = (
            "any trend is extended to them" if follows_trend else "each counts as the nearer end"
        )
        is_notable = (self._far > 0) | (self._outside > MANY * self._known)
        for position in np.flatnonzero(is_notable).tolist():
            feature = schema.measured[position]
            kind = feature.kind
            column = schema[feature.column]
            if not (column.weight and feature in column.stated and isinstance(kind, Measured)):
                continue
            std = cast(Normal, Profile.of(self._model, ROOT).summary(feature)).std
            lowest, highest = self._model.hierarchy.ranges[:, position].tolist()
            values = counted(int(self._outside[position]), "value")
            terminal.notice(
                f"column {feature.name!r} has {values} outside the learned range, "
                f"{kind.mean_text(lowest, std)} to {kind.mean_text(highest, std)}; "
                f"{outcome}"
            )
