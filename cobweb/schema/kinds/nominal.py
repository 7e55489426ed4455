"""Categories: values that are only ever equal or not."""

import datetime as dt
import re
import uuid
from collections import defaultdict
from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cobweb.engine import Ints
from cobweb.parse.words import BOOLEANS, clean_value, spelling
from cobweb.privacy.headings import heading_of
from cobweb.privacy.identifiers import RARE, nearly_unique
from cobweb.schema.context import ColumnContext
from cobweb.schema.distributions import Claim, Shares, Trait, divergence
from cobweb.schema.kinds.base import Part, Simple, word
from cobweb.schema.spellings import respelled
from cobweb.schema.vocabulary import Vocabulary, number_in
from cobweb.support.text import percent
from cobweb.support.versions import keys
from cobweb.tables.cells import Cells, Coded
from cobweb.values import Value

# A code, or a part of the world. Beside these, NA is Namibia or North America.
_CODE = re.compile(
    "(?!YES$|TRUE$|FALSE$)[A-Z]{2,5}"
    "|(?i:africa|asia(.pacific)?|australia|europe|(latin|south) america|middle east|oceania)"
)


@dataclass(frozen=True)
class Nominal(Simple):
    """One counted feature, whose values are the cells' own."""

    heading = "categories"
    is_counted = True
    may_identify = True

    KEYS = keys("na_is_value")

    na_is_value: bool = False  # as it is among codes such as US or EMEA

    def parse(self, value: Value) -> tuple[Any, ...]:
        return (value,)

    def value_of(self, *predictions: Any) -> Value:
        value: Value = predictions[0]
        return value

    def gather(self, parsed: list[Any], codes: Ints) -> Coded:
        return Coded(parsed, codes)

    # Reading

    @classmethod
    def recognise(cls, cells: Cells, context: ColumnContext) -> Self | None:
        """A categorical type, or postal codes. It also gets any column that no kind recognises."""
        if cells.is_categorical:
            return cls()
        if not heading_of(context.name).is_postcode:
            return None
        numbers = (number_in(str(value)) for value in cells.coded.values)
        are_measured = any(isinstance(number, float) for number in numbers)  # as a gene ZIP4 is
        return None if are_measured else cls()

    def read(self, cells: Cells, context: ColumnContext) -> tuple[Self, Sequence[Part]]:
        kind, coded = self.read_values(cells, context)
        return kind, [coded]

    def read_values(self, cells: Cells, context: ColumnContext) -> tuple[Self, Coded]:
        """Match each value with a learned one, which may be spelled otherwise, or keep it."""
        if context.learning and not context.cleans_text:
            return self, cells.coded
        known = context.vocabularies[0] if context.vocabularies else Vocabulary()
        kind = self if len(known) else self._with_na_settled(cells, context)
        is_declared = cells.is_categorical and context.is_file  # by ARFF or Parquet
        is_missing = partial(kind._is_missing, context=context, is_declared=is_declared)
        values = respelled(cells, known, context, is_missing)
        if kind.na_is_value and "NA" in values:
            context.read_context.notify(
                f"column {context.name!r} holds codes, so its NA is read as one; "
                "if it marks a hole, list every such mark, as in --missing '?,NA'"
            )
        return kind, Coded(values, cells.coded.codes)

    def _with_na_settled(self, cells: Cells, context: ColumnContext) -> Self:
        """This kind, with NA as a value if all the column's other values are codes."""
        if context.missing is not None or cells.is_categorical:
            return self
        values = (value for value in map(context.cleaned, cells.coded.values) if value is not None)
        if not all(isinstance(value, str) and _CODE.fullmatch(value) for value in values):
            return self
        known = [context.cleaned(value) is not None for value in cells.coded.values]
        if any(known) and "NA" in context.notes.passed_marks:
            reason = "suggests that the NA cells above are codes too; list the holes in --missing"
            cells.refuse_value(known.index(True), reason)
        return replace(self, na_is_value=any(known))

    def _is_missing(self, value: Value, context: ColumnContext, is_declared: bool) -> bool:
        if context.read_context.keeps_marks and not context.cleans_text:
            return False
        if is_declared and context.missing is None:
            return False
        is_code = self.na_is_value and context.missing is None and spelling(value) == "NA"
        return context.cleaned(value) is None and not is_code

    # Writing

    def could_hold_words(self, context: ColumnContext) -> bool:
        known = context.vocabularies[0].spellings()
        is_typed = known.types <= {bool, int, float} or known.exact.keys() <= BOOLEANS.keys()
        return not is_typed

    def cell_for(self, value: Value, example: Any, context: ColumnContext) -> Any:
        for cell_type, parse in ((dt.time, dt.time.fromisoformat), (uuid.UUID, uuid.UUID)):
            if isinstance(example, cell_type):
                with suppress(ValueError):
                    return parse(str(value))
        if example is None or not context.cleans_text:
            return value
        text = spelling(value)
        if isinstance(example, str):
            if text not in BOOLEANS:
                return value if isinstance(value, str) else text
            return _in_case_of(clean_value(example), text)
        typed = BOOLEANS.get(text) if isinstance(example, bool) else number_in(text)
        return value if typed is None else typed

    def array_of(self, predictions: Sequence[NDArray[Any]]) -> NDArray[Any]:
        return predictions[0]

    def as_arrow(self, parts: Sequence[Any]) -> pa.Array:
        values, codes = parts[0]
        texts = pa.array([None if v is None else spelling(v) for v in values], pa.string())
        return texts.dictionary_encode().take(pa.array(codes, mask=np.less(codes, 0)))

    def details(self) -> list[str]:
        return ["NA is a value"] if self.na_is_value else []

    # Describing

    def varies(self, overall: Shares, rows: float) -> bool:
        # A lone value that most rows lack is a flag rather than a constant.
        return len(overall) > 1 or 0 < overall.known <= rows / 2

    def identifies(self, overall: Shares) -> bool:
        return nearly_unique(len(overall), overall.known)

    def usual(self, summary: Shares) -> Value:
        return next((value for value in summary if value != RARE), RARE)

    def trait(
        self,
        name: Hashable,
        title: str,
        inside: Shares,
        overall: Shares,
        rows: float,
        baseline: str,
    ) -> Trait | None:
        """The value that is most over-represented in these rows."""
        strengths = [
            (divergence(share, overall[value]), value)
            for value, share in inside.items()
            if share > overall[value]
        ]
        if not strengths:
            return None
        strength, value = max(strengths, key=lambda pair: pair[0])
        share = inside[value]
        label = f"{title} {word(value)}"
        tag = label if share >= 0.5 else f"often {label}"
        return Trait(
            column=name,
            value=value,
            inside=share,
            overall=overall[value],
            strength=strength,
            text=f"{label} {percent(share)}, {baseline} {percent(overall[value])}",
            tag=tag,
            comparative=tag,
            claims=(Claim((value,)),),
        )

    def makeup(self, summary: Shares) -> dict[str, float]:
        counts: dict[str, float] = defaultdict(int)
        for value in summary:
            counts[spelling(value)] += summary.count(value)
        return dict(counts)


def _in_case_of(example: str, text: str) -> str:
    if example.isupper():
        return text.upper()
    return text.title() if example.istitle() else text
