"""Where one row went, and how likely each step was."""

import weakref
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, Self

from cobweb.engine import OPERATOR_NAMES, ROOT
from cobweb.engine.paths import Path
from cobweb.joint import JointClassification
from cobweb.model import Model
from cobweb.support.locks import cached
from cobweb.support.text import Bar, html_table, percent
from cobweb.support.versions import Versioned


class Assignment(Versioned):
    """Where a row went in the tree, and how likely the other branches were.

    `ConceptTree.learn_one` and `ConceptTree.classify` return these. An assignment records one
    moment, so later learning does not change it.

    Attributes
    ----------
    leaf : int
        The id of the leaf that the row reached.
    path : tuple of int
        Concept ids, from the root down to the leaf.
    levels : tuple of JointClassification
        For each id in ``path[:-1]``, its children ranked for the row.
    classification : JointClassification
        The last of `levels`: the leaf among its siblings.
    operators : tuple of str
        The steps that learning took, such as ``("insert", "merge", "create")``. It is empty for a
        row that was only classified.

    Examples
    --------
    >>> from cobweb import ConceptTree
    >>> tree = ConceptTree().fit([{"colour": "red"}])
    >>> tree.learn_one({"colour": "blue"})
    Assignment(leaf=2, path=(0, 2), operators=('create',))
    >>> assignment = tree.classify({"colour": "red"})
    >>> assignment.path, assignment.classification.categories
    ((0, 1), (1, 2))
    """

    _model: Model | None = None  # set while the path has yet to be traced

    def __init__(self, path: Path, steps: bytes = b"") -> None:
        self._path = path
        self._steps = steps  # indexes into OPERATOR_NAMES

    @classmethod
    def _of_latest(cls, model: Model) -> Self:
        """The assignment of the row that was just learned.

        Most are never read. So the path is traced when it is read, or else before the tree changes.
        """
        assignment = cls.__new__(cls)
        assignment._model = model
        model.lazy_view = weakref.ref(assignment)
        return assignment

    @classmethod
    def _at_root(cls) -> Self:
        """That of a row of weight 0, which goes nowhere."""
        return cls(Path.of([ROOT], [], 0))

    def _settle(self) -> Path:
        """The path, which is traced now unless that has been done."""
        if model := self._model:
            with model.lock:
                if self._model:  # another thread may have got there first
                    leaf, self._steps = model.hierarchy.latest_descent()
                    self._path = model.queries.path(model.row_buffer, leaf)
                    self._model = None
        return self._path

    def _state(self) -> dict[str, Any]:
        path = self._settle()
        return {"path": (path.ids, path.levels(), path.values_used), "operators": self.operators}

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        return cls(Path.of(*state["path"]), bytes(map(OPERATOR_NAMES.index, state["operators"])))

    @property
    def path(self) -> tuple[int, ...]:
        """Concept ids, from the root to the leaf."""
        return self._settle().ids

    @property
    def leaf(self) -> int:
        """The id of the leaf that the row reached."""
        if model := self._model:
            with model.lock:
                if self._model:
                    return model.hierarchy.latest_leaf()  # which needs no tracing
        return self.path[-1]

    @property
    def operators(self) -> tuple[str, ...]:
        """The operators that learning took, in order; none from `classify`."""
        self._settle()
        return tuple(map(OPERATOR_NAMES.__getitem__, self._steps))

    @property
    def levels(self) -> tuple[JointClassification[int], ...]:
        """The ranked children of each concept in `path[:-1]`."""
        return self._levels

    @property
    def classification(self) -> JointClassification[int]:
        """The leaf among its siblings."""
        return _classification(self._settle(), -1)

    @cached
    def _levels(self) -> tuple[JointClassification[int], ...]:
        path = self._settle()
        return tuple(_classification(path, depth) for depth in range(len(path.ids) - 1))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Assignment):
            return NotImplemented
        return (
            self.path == other.path
            and self.operators == other.operators
            and self.levels == other.levels
        )

    def __hash__(self) -> int:
        return hash((self.path, self.operators))

    def __repr__(self) -> str:
        return f"Assignment(leaf={self.leaf}, path={self.path}, operators={self.operators})"

    def __str__(self) -> str:
        lines = ["path: " + " > ".join(map(str, self.path))]
        for parent, taken, probabilities in self._turns():
            children = []
            for child, probability in probabilities.items():
                label = f"[{child}]" if child == taken else str(child)
                children.append(f"{label} {probability:.1%}")
            lines.append(f"  under {parent}: " + ", ".join(children))
        if self.operators:
            lines.append("operators: " + ", ".join(self.operators))
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        rows = []
        for parent, taken, probabilities in self._turns():
            others = [f"{id_} ({percent(p)})" for id_, p in probabilities.items() if id_ != taken]
            rows.append((parent, taken, Bar(probabilities[taken]), ", ".join(others)))
        header = ("from concept", "to child", "probability", "other children")
        note = "Operators: " + ", ".join(self.operators) if self.operators else ""
        return html_table(f"Assignment to leaf {self.leaf}", header, rows, note)

    def _turns(self) -> Iterator[tuple[int, int, dict[int, float]]]:
        """Each concept on the path, the child taken, and its children's probabilities, ranked."""
        for (parent, taken), level in zip(pairwise(self.path), self.levels, strict=False):
            probabilities = zip(level.categories, level.conditional_probabilities, strict=True)
            yield parent, taken, dict(probabilities)


def _classification(path: Path, depth: int) -> JointClassification[int]:
    values_used, ids, joints = path.level(depth)
    return JointClassification._unchecked(ids, joints, values_used + 1)  # and one for the prior
