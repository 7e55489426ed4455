"""How the rows are seen when one column is asked for. docs/prediction.md has the method."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from cobweb.engine import Floats, Ints
from cobweb.prediction.space import HASHED_AXES, Space
from cobweb.schema.columns import Schema

_WHOLE = ("positions", "sources", "slots", "hashed", "features", "several", "channels")
_LARGEST = 1e300


@dataclass(frozen=True)
class Lens:
    space: Space
    weights: Floats  # by axis
    shares: Floats  # by axis: its part of the distance between two random rows
    explained: Floats  # by axis: about how much of the answers' variance it accounts for
    channels: Ints  # that have a trend
    slopes: Floats  # [axis, one of those channels]
    noise: float = 0.1  # in one row's answer, over the variance of its smooth part
    copies: int = 1  # up to so many equal rows are copies of one, and are left out together
    # For values, a chance goes with (share + floor) ** power.
    floor: float = 0.01
    power: float = 1.0
    # For numbers:
    stretch: float = 1.0  # on the size of error that kriging expects
    errors: Any = ()  # those of rows left out, rising, each over its expected size

    def to_json(self) -> dict[str, Any]:
        parts = vars(self.space) | vars(self)
        return {name: np.asarray(part).tolist() for name, part in parts.items() if name != "space"}

    @classmethod
    def from_json(cls, data: dict[str, Any], schema: Schema) -> "Lens":
        """Raise ValueError unless it fits the schema."""
        parts: dict[str, Any] = {
            name: np.array(part, int if name in _WHOLE else float) for name, part in data.items()
        }
        space = Space(*(parts.pop(field.name) for field in fields(Space)))
        parts["slopes"] = parts["slopes"].reshape(len(space.features), len(parts["channels"]))
        amounts = {name: float(parts.pop(name)) for name in ("noise", "floor", "power", "stretch")}
        parts.update(amounts, copies=int(np.nan_to_num(parts["copies"])))
        lens = cls(space, **parts)
        if not (lens._fits(schema) and all(1e-12 < amount < 1e3 for amount in amounts.values())):
            raise ValueError("what it has learned of its target does not fit its columns")
        return lens

    def _fits(self, schema: Schema) -> bool:
        space = self.space
        features = [schema.measured[position].index for position in space.positions]
        features += [schema.slot_feature[slot] for slot in space.slots]
        by_number = (space.positions, space.sources, space.centres, space.units, space.aparts)
        by_axis = (space.features, self.weights, self.shares, self.explained)
        return (
            [*features, *space.hashed.repeat(HASHED_AXES)] == space.features.tolist()
            and {part.shape for part in by_number} == {(len(space.positions),)}
            and {part.shape for part in by_axis} == {(len(space.features),)}
            and self.errors.ndim == self.channels.ndim == 1
            and all(
                (abs(part) < _LARGEST).all()
                for part in (*by_number, *by_axis, self.slopes, self.errors)
            )
            and all(
                (part >= 0).all()
                for part in (space.positions, space.sources, space.slots, *by_axis)
            )
            and bool((space.sources < len(schema.measured)).all())
            and bool((space.features < len(schema.features)).all())
        )
