"""A column as the schema holds it, and the features that the engine has for it."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field

from cobweb.schema.kinds.base import Kind, Simple
from cobweb.schema.transform import RobustTransform
from cobweb.schema.vectors import Vectors
from cobweb.schema.vocabulary import Vocabulary


@dataclass(slots=True, eq=False)
class Feature:
    """What the engine counts or measures for a column."""

    column: Hashable
    label: str  # empty for the feature that speaks for its whole column
    kind: Simple
    share: float  # of its column's weight
    weight: float
    index: int  # among all features
    position: int  # among the measured ones; -1 if it is counted
    vocabulary: Vocabulary
    slots: dict[Hashable, int]  # the vocabulary's, by `key_of`
    # A number that is skewed or has outliers gets a transformed feature, which takes its share.
    transformed: "Feature | None" = None
    transform: RobustTransform | None = None

    @property
    def name(self) -> Hashable:
        return f"{self.column} {self.label}" if self.label else self.column


@dataclass(slots=True, eq=False)
class Column:
    """A column of the user's table, as the schema holds it."""

    name: Hashable
    kind: Kind
    weight: float  # 0 for a carried column
    features: list[Feature] = field(default_factory=list)  # one for each of the kind's parts
    words: Feature | None = None  # counts the words among its numbers, once it has any
    met: Counter[str] = field(default_factory=Counter)  # words that have yet to recur; not saved
    weighs_rows: bool = False  # whether its cells are the rows' weights, which are never described
    vectors: Vectors | None = None  # if it is of the kind `Vector`

    @property
    def axis_positions(self) -> slice:
        """Those of a vector's coordinates, which follow that of its key."""
        first = self.features[0].position + 1
        return slice(first, first + (len(self.vectors.axes.basis) if self.vectors else 0))

    @property
    def is_multivalued(self) -> bool:
        """Whether a cell has many values. Its features are then those values, and their number."""
        return self.features[0].kind.is_multivalued

    @property
    def is_single(self) -> bool:
        """Whether a cell is one value that can be stated, and so no set, text or vector."""
        return bool(self.stated) and not self.is_multivalued

    @property
    def is_category(self) -> bool:
        """Whether a cell is one of some values, which are counted."""
        return self.predicted[0].kind.is_counted and not self.is_multivalued

    @property
    def stated(self) -> list[Feature]:
        """The features that users see. One with no label speaks for all but the words."""
        if self.weighs_rows or self.vectors:
            return []
        own = self.features if self.features[0].label else self.features[:1]
        return [*own, self.words] if self.words else own

    @property
    def predicted(self) -> list[Feature]:
        """The features from whose predictions a value is made."""
        return [self.features[index] for index in self.kind.predicted] or self.features


def vectors_of(column: Column) -> Vectors:
    """The axes and the store of a column that is known to hold vectors."""
    assert column.vectors is not None
    return column.vectors
