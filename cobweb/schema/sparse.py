"""The rows of a wide scipy matrix, as one column of bags."""

from typing import Any

import numpy as np

from cobweb.engine import Ints
from cobweb.engine.arrays import owners_of
from cobweb.schema.cells import Cells, Coded, Listed, Path
from cobweb.support.limits import MAX_MAGNITUDE


class SparseCells(Cells):
    def __init__(self, path: Path, matrix: Any) -> None:
        super().__init__(path)
        self._matrix = matrix = matrix.tocsr().astype(float, copy=True)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        self.amounts, places = matrix.data, owners_of(matrix.indptr)
        if not (is_finite := np.abs(matrix.data) <= MAX_MAGNITUDE).all():
            self.refuse(int(places[is_finite.argmin()]), "has a number that is NaN or too large")
        used, codes = np.unique(matrix.indices, return_inverse=True)
        self.listed = Listed(used.tolist(), codes, places, np.ones(len(self), bool))

    def __len__(self) -> int:
        return int(self._matrix.shape[0])

    def __getitem__(self, place: int) -> Any:
        row = self._matrix[[place]]
        return dict(zip(row.indices.tolist(), row.data.tolist(), strict=True))

    def dense(self) -> Any:
        return self._matrix.toarray()

    def first_value(self) -> None:
        return None

    def first_cell(self) -> Any:
        return self[0] if len(self) else None

    def _head(self, length: int, rows: Ints | None) -> Cells:
        return SparseCells(self.path, self._matrix[:length])

    def _distinct(self) -> Coded:
        return Coded([self[place] for place in range(len(self))], np.arange(len(self)))
