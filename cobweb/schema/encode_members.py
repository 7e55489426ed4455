"""Encoding one cell that holds a set or a text, without making a frame."""

from collections.abc import Iterable, Mapping
from typing import Any, cast

from cobweb.privacy.headings import heading_of
from cobweb.schema.features import Column
from cobweb.schema.kinds.multivalued import Multivalued
from cobweb.schema.kinds.text import Text
from cobweb.schema.schema import Schema
from cobweb.schema.vocabulary import Waiting
from cobweb.values import UnusableError, Value


def holds_members(schema: Schema, column: Column) -> bool:
    """Whether this module can read a column's cells. An empty list may also stand for no parts."""
    return isinstance(column.kind, Multivalued) and column.name not in schema.parents.values()


def members_in(column: Column, cell: Any) -> Iterable[Value]:
    """A set's members or a text's words. It raises UnusableError if the cell needs its column."""
    return cast(Multivalued, column.kind).members_in(cell)


def slots_of_set(
    schema: Schema, column: Column, members: Iterable[Value], may_grow: bool
) -> list[int]:
    """The slot of each distinct member. A new one raises UnusableError, unless it `may_grow`."""
    feature = column.features[0]
    slots = list(map(feature.slots.get, members))
    if None in slots:
        if not may_grow or schema.made_from_file:  # where it may be a known one, spelled otherwise
            raise UnusableError
        slots = [schema.slot_of(feature, member, learning=True) for member in members]
    return cast(list[int], list(dict.fromkeys(slots)))


def may_learn_words(schema: Schema, column: Column) -> bool:
    """Whether a text's words can be counted before its row has been screened and weighed."""
    is_text = isinstance(column.kind, Text)
    return is_text and schema.weight_position < 0 and not heading_of(column.name).is_personal


def slots_of_text(
    schema: Schema, column: Column, words: Mapping[str, bool], learning: bool
) -> list[int]:
    """The slots of a text's stored words. To learn counts the others, which cannot be undone."""
    feature = column.features[0]
    known = feature.slots
    if learning:
        if column.name not in schema.waiting:
            schema.waiting[column.name] = Waiting()
        for word in schema.waiting[column.name].admit_one(words, known):
            schema.add_value(feature, word)
    return [known[word] for word in words if word in known]
