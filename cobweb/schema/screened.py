"""How far a model has been searched for private values. None of this is saved."""

from dataclasses import dataclass, field

from cobweb.schema.features import Feature
from cobweb.schema.values import Value


@dataclass
class Suspects:
    """The values of one feature that look like one kind of personal detail."""

    values: dict[int, Value] = field(default_factory=dict)  # by slot
    masked: set[int] = field(default_factory=set)
    are_usual: bool = False  # in their column, so that none is a stray
    wait: int = 0  # cells, until they are judged again


@dataclass
class Screened:
    numbers: int = 0  # measured features with enough cells to have been judged
    contact_slots: int = 1  # those that have been searched for contacts
    stray_slots: int = 1
    opened_by_contact: list[Feature] = field(default_factory=list)  # their first cell was masked
    suspects: dict[tuple[Feature, str], Suspects] = field(default_factory=dict)  # and their mask
