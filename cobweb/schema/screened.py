"""How far a model has been searched for private values. None of this is saved."""

from dataclasses import dataclass, field

from cobweb.schema.features import Feature
from cobweb.values import Value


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

    def is_current(self, slots: int, numbers: int) -> bool:
        """Whether only a new value or column could call for a verdict, in a schema of so many."""
        is_searched = self.contact_slots == self.stray_slots == slots
        return is_searched and self.numbers == numbers and not self.opened_by_contact
