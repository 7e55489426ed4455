"""The tables that the benchmarks run on."""

from pathlib import Path

import numpy as np
import pandas as pd

LABEL = "class"


def read(path: Path, rows: int | None = None, seed: int = 0) -> tuple[pd.DataFrame, np.ndarray]:
    """Up to `rows` shuffled rows of a labelled table, and their labels."""
    table = pd.read_csv(path, keep_default_na=False, na_values=[""])
    table = table.sample(min(rows or len(table), len(table)), random_state=seed, ignore_index=True)
    # zoo's `name` is no feature, and the peers would not leave it out by themselves.
    return table.drop(columns=[LABEL, "name"], errors="ignore"), table[LABEL].to_numpy(str)


def planted(rows: int, seed: int = 0, groups: int = 20) -> tuple[pd.DataFrame, np.ndarray]:
    """16 nominal columns of 5 values and 4 numeric ones, around prototypes that no seed changes.

    A quarter of the nominal cells are redrawn at random.
    """
    prototypes = np.random.default_rng(2**32)
    rng = np.random.default_rng(seed)
    labels = rng.integers(groups, size=rows)
    columns = {}
    for column in range(16):
        codes = prototypes.integers(5, size=groups)[labels]
        codes = np.where(rng.random(rows) < 0.25, rng.integers(5, size=rows), codes)
        columns[f"n{column}"] = pd.Categorical.from_codes(codes, list("abcde"))
    for column in range(4):
        columns[f"x{column}"] = prototypes.normal(0, 3, groups)[labels] + rng.normal(size=rows)
    return pd.DataFrame(columns), labels


def is_numeric(column: pd.Series) -> bool:
    return column.dtype.kind in "if"


def as_rows(table: pd.DataFrame) -> list[dict]:
    """Dicts without the holes."""
    rows = table.to_dict("records")
    return [{name: cell for name, cell in row.items() if not pd.isna(cell)} for row in rows]


def blocks(table: pd.DataFrame, basis: pd.DataFrame) -> list[np.ndarray]:
    """Each column standardised or one-hot, as `basis` would have it, with NaN for holes."""
    result = []
    for name, column in table.items():
        if is_numeric(basis[name]):
            block = ((column - basis[name].mean()) / (basis[name].std(ddof=0) or 1)).to_numpy(float)
            result.append(block[:, None])
        else:
            block = (column.to_numpy()[:, None] == values_of(basis[name])).astype(float)
            result.append(np.where(column.isna().to_numpy()[:, None], np.nan, block))
    return result


def matrix(table: pd.DataFrame, basis: pd.DataFrame) -> np.ndarray:
    return np.nan_to_num(np.hstack(blocks(table, basis)))


def values_of(column: pd.Series) -> np.ndarray:
    return np.array(sorted(column.dropna().unique()), object)
