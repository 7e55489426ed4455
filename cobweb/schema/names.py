"""Finding a table's columns among a model's, where their names may be spelled otherwise."""

import reprlib
from collections.abc import Collection, Hashable

from cobweb.errors import CobwebError, unknown_column
from cobweb.parse.words import loose_names
from cobweb.schema.features import Column
from cobweb.schema.options import Options


class ColumnNames:
    """The columns that a schema stores or ignores.

    Attributes
    ----------
    columns : list of Column
        In the order in which they came. `by_name` has the same by name.
    left_out : dict
        By name, why a column was taken for an identifier.
    ignored : frozenset
        The names of those columns, and of any that an option ignores.
    """

    def __init__(self, options: Options) -> None:
        self.options = options
        self.columns: list[Column] = []
        self.by_name: dict[Hashable, Column] = {}
        self.left_out: dict[Hashable, str] = {}
        self.ignored = frozenset(options.ignore)
        self._index_names()

    def __getitem__(self, name: Hashable) -> Column:
        """The column of this name, or of one that differs only in its spelling."""
        column = self.by_name.get(name) or self.by_name.get(self.alias(name))
        if column is None:
            raise unknown_column(name, self.by_name, "the tree")
        return column

    def leave_out(self, identifiers: dict[Hashable, str]) -> None:
        """Ignore these columns from now on. Each comes with the reason."""
        self.left_out = self.left_out | identifiers
        self.ignored = self.ignored.union(identifiers)
        self._index_names()

    def knows(self, name: Hashable) -> bool:
        """Whether a column of exactly this name is stored or ignored."""
        return name in self.by_name or name in self.ignored

    def alias(self, name: Hashable) -> Hashable | None:
        """What the schema calls a column that a file or a frame has under another spelling."""
        keys = loose_names(name)
        # A field of a nested column that is ignored whole.
        parent = keys[0].partition(".")[0]
        if "." in keys[0] and self._aliases.get(parent) in self.ignored:
            return self._aliases[parent]
        return next((self._aliases[key] for key in keys if key in self._aliases), None)

    def match(self, names: Collection[Hashable]) -> dict[Hashable, Hashable]:
        """For each of a table's columns, its name here. One that is new keeps its own."""
        matched: dict[Hashable, Hashable] = {}
        taken = set(names)
        for name in names:
            alias = None if self.knows(name) or not self.columns else self.alias(name)
            is_free = alias is not None and alias not in taken
            matched[name] = alias if is_free else name
            if is_free and alias not in self.ignored:
                taken.add(alias)
        return matched

    def require_any_of(self, names: Collection[Hashable]) -> None:
        """Raise if none of these columns is known: answers would look right but mean nothing."""
        if names and self.columns and not any(map(self.knows, names)):
            raise CobwebError(
                f"the table shares no column with the tree: it has {reprlib.repr(list(names))}, "
                f"and the tree has {reprlib.repr(list(self.by_name))}"
            )

    def _index_names(self) -> None:
        self._aliases: dict[str, Hashable | None] = {}
        for name in (*self.options.named(), *self.left_out, *self.by_name):
            self._index_name(name)

    def _index_name(self, name: Hashable) -> None:
        for key in loose_names(name):
            if self._aliases.setdefault(key, name) != name:
                self._aliases[key] = None  # it could mean either
