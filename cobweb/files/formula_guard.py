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
    return pc.and_not(pc.match_substring_regex(text, _FORMULA), matches(text, _SIGNED_NUMBER))


def unguarded(text: pa.Array) -> pa.Array:
    if lacks(text, b"'") or not pc.any(has_mark := pc.starts_with(text, "'")).as_py():
        return text
    return pc.if_else(pc.and_(has_mark, needs_guard(text)), pc.utf8_slice_codeunits(text, 1), text)
