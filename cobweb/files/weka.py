"""Weka's ARFF, dense and sparse."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from cobweb.errors import CobwebError
from cobweb.files.cells import Batch, clean_names
from cobweb.files.streams import split_lines

_CELLS_PER_BATCH = 1_000_000
_ATTRIBUTE = r"""(?i)^(\s*@attribute\s+(?:'[^']*'|"[^"]*"|\S+)\s+)"""
# liac-arff has no date type, and cuts the fraction off a number declared integer.
_RETYPED = {
    re.compile(_ATTRIBUTE + r"date\b.*"): r"\1string",
    re.compile(_ATTRIBUTE + r"integer\b.*"): r"\1real",
}


def read_arff(blocks: Iterable[str]) -> Iterator[Batch]:
    try:
        import arff
    except ImportError as error:
        raise CobwebError(
            'reading ARFF needs liac-arff: run pip install ".[arff]" in your clone of cobweb'
        ) from error
    line = 0

    def lines() -> Iterator[str]:
        nonlocal line
        for block in blocks:
            for text in split_lines(block):
                line += 1
                for declaration, readable in _RETYPED.items():
                    text = declaration.sub(readable, text)
                yield text.strip()

    try:
        relation = arff.load(lines(), return_type=arff.DENSE_GEN)
        names = clean_names([name for name, _ in relation["attributes"]])
        numbered = ((line, row) for row in relation["data"])
        while rows := list(islice(numbered, _CELLS_PER_BATCH // len(names))):
            columns = [
                _column([row[at] for _, row in rows], declared)
                for at, (_, declared) in enumerate(relation["attributes"])
            ]
            yield Batch(pa.table(columns, names), np.array([at for at, _ in rows]), "arff")
    except CobwebError:
        raise
    except (arff.ArffException, ValueError, IndexError, OverflowError) as error:
        cause = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", type(error).__name__).lower()
        raise CobwebError(f"line {line} is not valid ARFF: {cause}") from error


def _column(cells: list[Any], declared: str | list[str]) -> pa.Array:
    if isinstance(declared, list):
        return pa.array(cells, pa.string()).dictionary_encode()
    return pa.array(cells, pa.string() if declared == "STRING" else pa.float64())
