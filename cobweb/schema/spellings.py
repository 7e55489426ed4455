"""Finding which value a cell means, when files and frames spell one value in many ways."""

from collections.abc import Callable
from functools import partial
from itertools import islice

from cobweb.parse.words import BOOLEANS, spelling
from cobweb.schema.context import ColumnContext
from cobweb.schema.vocabulary import Spellings, Vocabulary, number_in
from cobweb.tables.cells import Cells
from cobweb.values import Value


def respelled(
    cells: Cells, known: Vocabulary, context: ColumnContext, marks_hole: Callable[[Value], bool]
) -> list[Value | None]:
    """For each distinct value: a known one, None for a hole, or a new one.

    A known value is no hole unless the user has said so.
    """
    values: list[Value | None] = list(cells.coded.values)
    new: dict[int, Value] = {}
    for code, value in enumerate(values):
        if value is None or (context.missing is not None and marks_hole(value)):
            values[code] = None
        elif value not in known:
            values[code] = found = known.spellings().find(value, any_case=False)
            if found is None and not marks_hole(value):
                new[code] = value
    if new:
        counts = cells.coded.counts().tolist()
        commonest_first = sorted(new, key=counts.__getitem__, reverse=True)
        joined = _joined(
            [new[code] for code in commonest_first],
            known.spellings(),
            context,
            cells.is_categorical,
        )
        for code, value in zip(commonest_first, joined, strict=True):
            values[code] = value
    return values


def _joined(
    values: list[Value], known: Spellings, context: ColumnContext, are_declared: bool
) -> list[Value]:
    """Each value as a known one in other letters, or else as the first of those like it."""
    texts = list(map(spelling, values))
    any_case = not context.keep_case and not known.case_matters
    if context.learning and len({*map(str.casefold, texts), *islice(known.in_any_case, 2)}) == 1:
        any_case = False  # case is all that tells these values apart, as in AA, Aa and aa
    if are_declared and context.origin.is_file and len({*map(str.casefold, texts)}) < len(texts):
        any_case = False
    typed = _typing(known, texts, context)
    joined = []
    firsts: dict[str, Value] = {}
    for value, text in zip(values, texts, strict=True):
        key = text.casefold() if any_case else text
        meant = known.in_any_case.get(key) if any_case else None
        if meant is None:
            meant = firsts.setdefault(key, typed(text) if isinstance(value, str) else value)
        if isinstance(meant, str) and meant != text:
            _tell_of_case(text, meant, context)
        joined.append(meant)
    return joined


def _typing(known: Spellings, texts: list[str], context: ColumnContext) -> Callable[[str], Value]:
    """How a file's new texts are held: as the booleans or numbers that a frame of it would have.

    That is so only where every value is one. A code such as 007 is no number, unless the values
    were learned in Python, where it would have lost its zeros.
    """

    def number(text: str) -> Value | None:
        found = number_in(text)
        is_plain = type(found) is int and str(found) == text
        return found if is_plain or (known.length and not context.made_from_file) else None

    for types, typed in (({bool}, BOOLEANS.get), ({int, float}, number)):
        is_all = known.types <= types if known.length else None not in map(typed, texts)
        if is_all and (known.length or context.origin.is_file):
            return partial(_or_text, typed)
    return str


def _or_text(typed: Callable[[str], Value | None], text: str) -> Value:
    value = typed(text)
    return text if value is None else value


def _tell_of_case(text: str, chosen: str, context: ColumnContext) -> None:
    if not context.notes.has_notified:
        context.notes.has_notified = True
        context.origin.notify(
            f"column {context.name!r}: letter case is ignored, so {text[:60]!r} is read as "
            f"{chosen[:60]!r}; --keep-case keeps them apart"
        )
