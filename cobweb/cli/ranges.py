"""Saying when a file's numbers or dates lie outside those that a model has learned."""

import numpy as np

from cobweb.cli import terminal
from cobweb.engine import ROOT, Rows
from cobweb.model import Model
from cobweb.schema.kinds.base import Measured
from cobweb.support.text import counted
from cobweb.views.profile import Profile

FAR = 0.5  # of the range, beyond it: one such value is worth a notice
MANY = 0.1  # of the values: so many are, however little beyond it


class Beyond:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._known, self._outside, self._far = np.zeros((3, len(model.schema.measured)), np.int64)

    def add(self, rows: Rows) -> None:
        lowest, highest = self._model.hierarchy.ranges[:, : len(self._known)]
        gaps = np.fmax(lowest - rows.numbers, rows.numbers - highest)
        self._known += np.count_nonzero(~np.isnan(gaps), axis=0)
        self._outside += np.count_nonzero(gaps > 1e-9 * (highest - lowest), axis=0)
        self._far += np.count_nonzero(gaps > FAR * (highest - lowest), axis=0)

    def tell(self) -> None:
        schema = self._model.schema
        ranges = self._model.hierarchy.ranges
        for at in np.flatnonzero((self._far > 0) | (self._outside > MANY * self._known)).tolist():
            feature = schema.measured[at]
            kind = schema.measured[at].kind
            column = schema[feature.column]
            if column.weight and feature in column.stated and isinstance(kind, Measured):
                scale = Profile.of(self._model, ROOT).summary(feature).std  # type: ignore[union-attr]
                lowest, highest = (kind.mean_text(end, scale) for end in ranges[:, at].tolist())
                values = counted(int(self._outside[at]), "value")
                terminal.notice(
                    f"column {feature.name!r} has {values} outside the learned range, "
                    f"{lowest} to {highest}; each counts as the nearer end"
                )
