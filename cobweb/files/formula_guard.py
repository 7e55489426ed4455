"""The apostrophe that keeps a spreadsheet from running a CSV cell as a formula.

Text that already has one before a formula gets another, so reading undoes writing exactly.
"""

import pyarrow as pa
import pyarrow.compute as pc

from cobweb.files.batch import matches
from cobweb.tables.arrow import lacks

_FORMULA = r"^'*(?:[\t\r]|\s*[-+=@])"
_SIGNED_NUMBER = (
    r"'* *[-+](?:\p{Sc} ?)?(?:[.,]?\d[\d.,'\x{2019}\p{Zs}]*(?:[eE][-+]?\d+)?"
    r"(?:%|\p{Sc}|\p{Zs}\pL+)?)? *"
)


def needs_guard(text: pa.Array) -> pa.Array:
    """Which cells a spreadsheet would run as a formula. A signed number is none."""
    return pc.and_not(pc.match_substring_regex(text, _FORMULA), matches(text, _SIGNED_NUMBER))


def unguarded(text: pa.Array) -> pa.Array:
    """The cells without the apostrophes that guard them."""
    if lacks(text, b"'"):
        return text
    has_mark = pc.starts_with(text, "'")
    if not pc.any(has_mark).as_py():
        return text
    is_guarded = pc.and_(has_mark, needs_guard(text))
    return pc.if_else(is_guarded, pc.utf8_slice_codeunits(text, 1), text)
