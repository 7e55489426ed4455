"""How one table is to be read, and what is remembered of it from one chunk to the next."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any

from cobweb.engine import Ints
from cobweb.tables.nested import Nesting
from cobweb.values import Value


@dataclass
class ColumnNotes:
    """What is remembered of one column from one chunk of a table to the next."""

    was_learned: bool  # before this table
    kind: Any = None  # a `Kind`, from the layer above, once the column has had a value
    conventions: dict[str, Any] = field(default_factory=dict)  # such as its decimal mark
    passed_marks: set[Value] = field(default_factory=set)  # all it held before its first value
    kept_words: Counter[str] = field(default_factory=Counter)  # such as NA, left unfilled
    unreadable: set[Value] = field(default_factory=set)  # in the latest chunk; they are missing
    told_lines: set[int] = field(default_factory=set)  # of such cells, that a notice has covered
    has_notified: bool = False


@dataclass
class ReadContext:
    """The settings and notes for reading one table, which may come in many chunks.

    The defaults are those of a call in Python.
    """

    dialect: str = ""  # of a file: its separator, or the name of its format
    infers_from_text: bool = False  # whether text may show a new column to hold numbers or dates
    is_stream: bool = False  # whether a word counts only from the row that makes it common
    has_vectors: bool = False  # whether any text in it is likely to be what those stand for
    keeps_marks: bool = False  # whether ? and NA must stay, as the caller's own values
    passes_unreadable: bool = False  # with no error or notice, since the caller lists such cells
    missing: tuple[str, ...] | None = None  # marks for missing values, in place of the usual ones
    keep_case: bool = False
    given: dict[str, Any] = field(default_factory=dict)  # conventions that the user has stated
    forced_nominal: set[Hashable] = field(default_factory=set)  # new columns that must be nominal
    as_written: frozenset[Hashable] = frozenset()  # columns whose units are not checked
    nesting: Callable[[], Nesting] = Nesting  # of a file, by what its schema holds now
    notify: Callable[[str], None] = lambda notice: None
    lines: Ints | None = None  # in the copy that a file's chunk has: where its rows start
    unit: str = "row"  # what those count
    notes: dict[Hashable, ColumnNotes] = field(default_factory=dict)
    # For each convention, the values of it that any column has shown.
    shown: dict[str, set[Any]] = field(default_factory=lambda: defaultdict(set))

    @property
    def is_file(self) -> bool:
        return bool(self.dialect)
