"""Spotting a row of totals under a table, which would otherwise be learned as a huge outlier."""

import math
import re
from collections import defaultdict

import pyarrow as pa
import pyarrow.compute as pc

_LABEL = re.compile(r"(?i)\s*(grand )?(totals?|sum|summe|gesamt|totale|totaal):?\s*")


class TotalsCheck:
    """Keeps the sum of each numeric column over one pass."""

    def __init__(self) -> None:
        self._sums: defaultdict[str, float] = defaultdict(float)
        self._rows = 0

    def ends_with_totals(self, raw: pa.Table, values: pa.Table) -> bool:
        """Whether the last row is labelled as a total, and one of its numbers bears that out."""
        self._rows += len(raw)
        last = {}
        for name, column in zip(values.column_names, values.columns, strict=True):
            if column.type == pa.float64():
                self._sums[name] += pc.sum(column).as_py() or 0
                last[name] = column[-1].as_py()
        cells = (column[-1].as_py() for column in raw.columns[:3])
        if self._rows < 3 or not any(isinstance(c, str) and _LABEL.fullmatch(c) for c in cells):
            return False
        return any(n and math.isclose(2 * n, self._sums[c], rel_tol=1e-3) for c, n in last.items())
