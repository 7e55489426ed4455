"""Noticing that a stream's predictions have got worse, for river's classifier and regressor.

Each row's error, as the model stood before it learned that row, goes to ADWIN. That keeps the
longest run of latest errors whose mean has not changed. If the mean has risen, the rows before that
run are misleading.

References
----------
Bifet, A. and Gavaldà, R. (2007). Learning from time-changing data with adaptive windowing.
Proceedings of the SIAM International Conference on Data Mining, 443-448.
"""

from typing import Any

from river.drift import ADWIN

from cobweb.tables.frames import Row


class ErrorWatch:
    """Watches one model's errors."""

    def __init__(self) -> None:
        self._detector = ADWIN()
        self._total = 0.0
        self._count = 0
        self._row: Row | None = None  # the latest that was predicted, since any was learned
        self._prediction: Any = None

    def remember(self, row: Row, prediction: Any) -> None:
        """A row is usually predicted just before it is learned, and need not be again."""
        self._row = row
        self._prediction = prediction

    def recall(self, row: Row) -> Any:
        """The prediction that was remembered for this row, or None. It is given only once."""
        latest = self._row
        self._row = None
        try:
            return self._prediction if latest is row or latest == row else None
        except (ValueError, TypeError):  # cells such as arrays have no plain equality
            return None

    def scaled(self, error: float) -> float:
        """An error in any units as one between 0 and 1, which ADWIN's bound assumes."""
        self._total += error
        self._count += 1
        return error / (error + self._total / self._count) if error else 0.0

    def rows_since_rise(self, error: float) -> int | None:
        """Take in the next error. If the errors have now risen, say how many rows ago."""
        detector = self._detector
        earlier = detector.estimation
        detector.update(error)
        if detector.drift_detected and detector.estimation > earlier:
            return int(detector.width)
        return None
