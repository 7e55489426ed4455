"""Where one row went, and how likely each turn was."""

from collections.abc import Iterator
from typing import Any, Self

from cobweb.engine.paths import Path
from cobweb.joint import JointClassification
from cobweb.model import Model
from cobweb.support.locks import cached
from cobweb.support.text import Bar, html_table, percent
from cobweb.support.versions import Versioned


class Assignment(Versioned):
    """A row's path through the tree at one moment. Later learning does not change it."""

    _model: Model | None = None  # until it is worked out

    def __init__(self, path: Path, operators: tuple[str, ...] = ()) -> None:
        self._path = path
        self._operators = operators

    @classmethod
    def _of_latest(cls, model: Model) -> Self:
        """Most are never read. So it is worked out when read, or else before the tree changes."""
        assignment = cls.__new__(cls)
        assignment._model = model
        model.watch(assignment)
        return assignment

    def _settle(self) -> Self:
        if model := self._model:
            with model.lock:
                if self._model:
                    self._path = model.queries.path(model.row_buffer, is_latest=True)
                    self._operators = model.hierarchy.latest_operators()
                    self._model = None
        return self

    def _state(self) -> dict[str, Any]:
        return {"path": tuple(self._settle()._path), "operators": self._operators}

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        return cls(Path(*state["path"]), state["operators"])

    @property
    def path(self) -> tuple[int, ...]:
        """Concept ids, from the root to the leaf."""
        return self._settle()._path.ids

    @property
    def leaf(self) -> int:
        if model := self._model:
            with model.lock:
                if self._model:
                    return model.hierarchy.latest_leaf()
        return self.path[-1]

    @property
    def operators(self) -> tuple[str, ...]:
        """The operators that learning took, in order; none from `classify`."""
        return self._settle()._operators

    @property
    def levels(self) -> tuple[JointClassification[int], ...]:
        """The ranked children of each concept in `path[:-1]`."""
        return self._levels

    @property
    def classification(self) -> JointClassification[int]:
        """The leaf among its siblings."""
        return self.levels[-1]

    @cached
    def _levels(self) -> tuple[JointClassification[int], ...]:
        values = self._settle()._path.values_used + 1
        return tuple(
            JointClassification(ids, joints, [joint / values for joint in joints])
            for ids, joints in self._path.levels()
        )

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Assignment):
            return NotImplemented
        return (self.path, self.operators, self.levels) == (
            other.path,
            other.operators,
            other.levels,
        )

    def __hash__(self) -> int:
        return hash((self.path, self.operators))

    def __repr__(self) -> str:
        return f"Assignment(leaf={self.leaf}, path={self.path}, operators={self.operators})"

    def __str__(self) -> str:
        lines = ["path: " + " > ".join(map(str, self.path))]
        for parent, taken, level in self._turns():
            children = (
                f"{f'[{child}]' if child == taken else child} {probability:.1%}"
                for child, probability in zip(
                    level.categories, level.conditional_probabilities, strict=True
                )
            )
            lines.append(f"  under {parent}: " + ", ".join(children))
        if self.operators:
            lines.append("operators: " + ", ".join(self.operators))
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        rows = []
        for parent, taken, level in self._turns():
            chances = dict(zip(level.categories, level.conditional_probabilities, strict=True))
            others = [f"{child} ({percent(p)})" for child, p in chances.items() if child != taken]
            rows.append((parent, taken, Bar(chances[taken]), ", ".join(others)))
        header = ("from concept", "to child", "probability", "other children")
        note = "Operators: " + ", ".join(self.operators) if self.operators else ""
        return html_table(f"Assignment to leaf {self.leaf}", header, rows, note)

    def _turns(self) -> Iterator[tuple[int, int, JointClassification[int]]]:
        """Each concept on the path, the child taken, and all its children ranked."""
        return zip(self.path, self.path[1:], self.levels, strict=False)
