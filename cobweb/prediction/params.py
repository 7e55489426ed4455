"""How the rows are seen when one column is asked for. docs/prediction.md has the method."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cobweb.engine import COUNTED, HASHED_AXES, LANES, NONE, Floats, Ints, PackedMetric
from cobweb.engine.arrays import sums
from cobweb.prediction.space import Space
from cobweb.schema.schema import Schema
from cobweb.support.locks import cached
from cobweb.support.versions import arguments_in, keys, stored_fields

_SPACE_KEYS = keys(
    *("positions", "sources", "centres", "units"),
    *("slots", "hashed", "features", "several"),
    aparts="point_masses",
)
_KEYS = keys(
    *("weights", "shares", "explained", "channels", "slopes", "noise", "copies"),
    *("watched", "limits", "floor", "power", "stretch", "errors"),
)
_WHOLE = ("positions", "sources", "slots", "hashed", "features", "several", "channels", "watched")
_LARGEST = 1e300


@dataclass(frozen=True)
class LocalGPParams:
    space: Space
    weights: Floats  # by axis
    shares: Floats  # by axis: its part of the distance between two random rows
    explained: Floats  # by axis: about how much of the answers' variance it accounts for
    channels: Ints  # that have a trend
    slopes: Floats  # [axis, one of those channels]
    noise: float = 0.1  # in one row's answer, over the variance of its smooth part
    copies: int = 1  # up to so many equal rows are copies of one, and are left out together
    watched: Any = ()  # keys, ascending; see outgrowing.py
    limits: Any = ()  # the cells of each past which the lens is outgrown, then those of any other
    # For values, a chance goes with (share + floor) ** power.
    floor: float = 0.01
    power: float = 1.0
    # For numbers:
    stretch: float = 1.0  # on the size of error that kriging expects
    errors: Any = ()  # those of rows left out, rising, each over its expected size

    def smoothing(self, values: int, unknown: Any) -> tuple[Any, Any]:
        """The floor and power suit whole rows. With nothing known, the shares are exact."""
        power = self.power ** (1 - unknown)
        return (self.floor * values) ** (self.power / power) / values, power

    @cached
    def metric(self) -> PackedMetric:
        """For the kernel, which needs only the axes that have a weight."""
        space = self.space
        axes = np.flatnonzero(self.weights)
        first_value = len(space.positions)
        first_hashed = first_value + len(space.slots)
        at = axes[axes < first_value]
        values = axes[axes >= first_value]
        by_number = space.centres, space.units, space.point_masses, *space.bounds(), self.shares

        features, firsts, owners = np.unique(space.features[values], True, True)
        counted = np.empty(len(features), COUNTED)
        counted["weight"] = self.weights[values[firsts]]
        counted["share"] = sums(owners, self.shares[values], 0)
        counted["first_hashed"] = NONE
        counted["is_several"] = np.isin(features, space.several)
        starts = np.flatnonzero(values >= first_hashed)[::HASHED_AXES]
        counted["first_hashed"][owners[starts]] = len(at) + starts
        roots = np.sqrt(self.weights[axes])
        return PackedMetric(
            measured=len(at),
            numbers=_padded(np.array([part[at] for part in by_number])),
            positions=_padded(space.positions[at]),
            sources=_padded(space.sources[at]),
            counted=counted,
            counted_of=_places(features, 0),
            axis_of=_places(space.slots[values[values < first_hashed] - first_value], len(at)),
            owners=_padded(np.concatenate([np.full(len(at), NONE), owners]), NONE),
            roots=_padded(roots),
            slopes=_padded(self.slopes[axes].T / roots),
        )

    def to_json(self) -> dict[str, Any]:
        stored = stored_fields(self.space, _SPACE_KEYS) | stored_fields(self, _KEYS)
        return {key: np.asarray(part).tolist() for key, part in stored.items()}

    @classmethod
    def from_json(cls, data: dict[str, Any], schema: Schema) -> "LocalGPParams":
        """Raise ValueError unless it fits the schema."""
        parts: dict[str, Any] = {
            name: np.array(part, int if name in _WHOLE else float) for name, part in data.items()
        }
        space = Space(**arguments_in(parts, _SPACE_KEYS))
        parts["slopes"] = parts["slopes"].reshape(len(space.features), len(parts["channels"]))
        amounts = {name: float(parts.pop(name)) for name in ("noise", "floor", "power", "stretch")}
        parts.update(amounts, copies=int(np.nan_to_num(parts["copies"])))
        params = cls(space, **{name: parts[key] for key, name in _KEYS.items()})
        if not (params._fits(schema) and all(1e-12 < amount < 1e3 for amount in amounts.values())):
            raise ValueError("what it has learned of its target does not fit its columns")
        return params

    def _fits(self, schema: Schema) -> bool:
        space = self.space
        features = [schema.measured[position].index for position in space.positions]
        features += [schema.slot_feature[slot] for slot in space.slots]
        by_number = (space.positions, space.sources, space.centres, space.units, space.point_masses)
        by_axis = (space.features, self.weights, self.shares, self.explained)
        return (
            [*features, *space.hashed.repeat(HASHED_AXES)] == space.features.tolist()
            and {part.shape for part in by_number} == {(len(space.positions),)}
            and {part.shape for part in by_axis} == {(len(space.features),)}
            and self.errors.ndim == self.channels.ndim == self.watched.ndim == 1
            and self.limits.shape == (len(self.watched) + 1,)
            and all(
                (abs(part) < _LARGEST).all()
                for part in (*by_number, *by_axis, self.slopes, self.errors, self.limits)
            )
            and all(
                (part >= 0).all()
                for part in (space.positions, space.sources, space.slots, *by_axis)
            )
            and np.array_equal(self.weights, _by_feature(self.weights, space.features))
            and bool((space.sources < len(schema.measured)).all())
            and bool((space.features < len(schema.features)).all())
        )


def _padded(cells: Any, blank: int = 0) -> Any:
    """With the last axis lengthened to a multiple of LANES."""
    *rows, width = cells.shape
    padded = np.full((*rows, width + -width % LANES), blank, cells.dtype)
    padded[..., :width] = cells
    return padded


def _places(keys: Ints, first: int) -> Ints:
    """By key: its place among these, counted from `first`; or NONE."""
    places = np.full(keys.max(initial=0) + 1, NONE, np.int32)
    places[keys] = first + np.arange(len(keys))
    return places


def _by_feature(weights: Floats, features: Ints) -> Floats:
    """All of a feature's axes have one weight."""
    _, firsts, owners = np.unique(features, True, True)
    return weights[firsts[owners]]
