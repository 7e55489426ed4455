"""Arrays and lists of rows, on their way in and out."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cobweb.tables.frames import (
    Table,
)
from cobweb.values import is_number


def floats_if_possible(cells: NDArray[np.object_]) -> NDArray[Any]:
    return cells.astype(float) if all(map(is_number, cells.flat)) else cells


def is_rows(X: Table) -> bool:
    return isinstance(X, list | tuple) and bool(X) and isinstance(X[0], Mapping)


def without_mask(array: Any) -> Any:
    """An array with NaN for what is masked, since scikit-learn would uncover the hidden values."""
    if isinstance(array, list | tuple) and any(map(np.ma.isMaskedArray, array)):
        array = np.ma.stack(array)
    if not np.ma.is_masked(array):
        return array
    if array.dtype.kind in "fmM":
        return array.filled(np.array(None, array.dtype))  # NaN or NaT
    return array.astype(float if array.dtype.kind in "iu" else object).filled(np.nan)
