"""Whether a file's numbers are on the scale that a model learned."""

import pyarrow as pa
import pyarrow.compute as pc

from cobweb.files.numbers import NumberCells, NumberStyle


def scale_doubt(name: str, known: pa.Array, found: NumberStyle, saved: NumberStyle) -> str:
    """Why the column's cells may be on another scale, and the remedy. Empty if they are not."""
    if found.unit == saved.unit:
        return ""
    if found.unit and saved.unit:
        return (
            f"may not be on the scale of the model's column ({saved.unit}); "
            f"give --numeric {name!r} to take the numbers as written"
        )
    if found.unit == "%":
        return (
            "is a percentage, but the model learned bare numbers; write the column on the model's "
            "scale, with no % sign: 10% as 0.10 if it learned fractions, or else as 10"
        )
    # A workbook holds 120% as 1.2, so there any bare number may be a fraction.
    if saved.unit == "%" and (found.dialect == "excel" or _may_be_fractions(known, found)):
        return (
            "has no % sign and may be a fraction, but the model learned percentages; write 0.20 "
            f"as the text 20%, or give --numeric {name!r} if 0.20 means 0.2%"
        )
    return ""


def _may_be_fractions(known: pa.Array, style: NumberStyle) -> bool:
    """Zeros alone are the same on either scale."""
    numbers = NumberCells(pc.unique(known)).values(style.decimal or ".")
    return bool(0 < (pc.max(pc.abs(numbers)).as_py() or 0) <= 1)
