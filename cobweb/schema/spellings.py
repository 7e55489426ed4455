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
    cells: Cells, known: Vocabulary, context: ColumnContext, is_missing: Callable[[Value], bool]
) -> list[Value | None]:
    """Match each distinct value with a known one, with None if it is missing, or with a new one.

    A known value is never missing unless the user has said so.
    """
    values: list[Value | None] = list(cells.coded.values)
    new: dict[int, Value] = {}
    for code, value in enumerate(values):
        if value is None or (context.missing is not None and is_missing(value)):
            values[code] = None
        elif value not in known:
            values[code] = known.spellings().find(value, any_case=False)
            if values[code] is None and not is_missing(value):
                new[code] = value
    if new:
        counts = cells.counts
        codes = sorted(new, key=counts.__getitem__, reverse=True)
        commonest_first = [new[code] for code in codes]
        merged = _merge_spellings(commonest_first, known.spellings(), context, cells.is_categorical)
        for code, value in zip(codes, merged, strict=True):
            values[code] = value
    return values


def _merge_spellings(
    values: list[Value], known: Spellings, context: ColumnContext, is_categorical: bool
) -> list[Value]:
    """Each value as a known one in another letter case, or else as the first of those like it."""
    texts = list(map(spelling, values))
    any_case = _ignores_case(texts, known, context, is_categorical)
    convert = _converter(known, texts, context)
    merged = []
    first_by_key: dict[str, Value] = {}
    for value, text in zip(values, texts, strict=True):
        key = text.casefold() if any_case else text
        meant = known.in_any_case.get(key) if any_case else None
        if meant is None:
            meant = first_by_key.setdefault(key, convert(text) if isinstance(value, str) else value)
        if isinstance(meant, str) and meant != text:
            _notify_of_case(text, meant, context)
        merged.append(meant)
    return merged


def _ignores_case(
    texts: list[str], known: Spellings, context: ColumnContext, is_categorical: bool
) -> bool:
    """Whether new texts that differ only in letter case are one value."""
    if context.keep_case or known.case_matters:
        return False
    folded = set(map(str.casefold, texts))
    if context.learning and len(folded.union(islice(known.in_any_case, 2))) == 1:
        return False  # case is all that tells these values apart, as in AA, Aa and aa
    are_declared_distinct = is_categorical and context.is_file and len(folded) < len(texts)
    return not are_declared_distinct


def _converter(
    known: Spellings, texts: list[str], context: ColumnContext
) -> Callable[[str], Value]:
    """Choose how new texts are held: as the booleans or numbers that a frame would have.

    That is so only where every value is one. A code such as 007 is no number, unless the values
    were learned in Python, where it would have lost its zeros.
    """

    def parse_number(text: str) -> Value | None:
        number = number_in(text)
        is_plain = type(number) is int and str(number) == text
        was_learned_in_python = known.length > 0 and not context.made_from_file
        return number if is_plain or was_learned_in_python else None

    for types, parse in (({bool}, BOOLEANS.get), ({int, float}, parse_number)):
        if known.length:
            fits_all = known.types <= types
        else:
            fits_all = context.is_file and None not in map(parse, texts)
        if fits_all:
            return partial(_parsed_or_text, parse)
    return str


def _parsed_or_text(parse: Callable[[str], Value | None], text: str) -> Value:
    value = parse(text)
    return text if value is None else value


def _notify_of_case(text: str, chosen: str, context: ColumnContext) -> None:
    if not context.notes.has_notified:
        context.notes.has_notified = True
        context.read_context.notify(
            f"column {context.name!r}: letter case is ignored, so {text[:60]!r} is read as "
            f"{chosen[:60]!r}; --keep-case keeps them apart"
        )
