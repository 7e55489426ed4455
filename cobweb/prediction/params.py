"""The fitted parameters of the local Gaussian process that predicts one column."""

from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from cobweb.engine import COUNTED, HASHED_AXES, LANES, NONE, Floats, Ints, PackedMetric
from cobweb.engine.arrays import sums
from cobweb.prediction.extrapolation import Extrapolation
from cobweb.prediction.space import Space
from cobweb.schema.schema import Schema
from cobweb.support.locks import cached
from cobweb.support.versions import Keys, arguments_in, stored_fields

# Stored key -> attribute, in the order of the file.
_SPACE_KEYS: Keys = {
    "positions": "positions",
    "sources": "sources",
    "centres": "centres",
    "units": "inverse_scales",
    "slots": "slots",
    "hashed": "hashed",
    "features": "features",
    "several": "multivalued",
    "aparts": "point_masses",
}
_KEYS: Keys = {
    "weights": "weights",
    "shares": "distance_shares",
    "channels": "trend_channels",
    "slopes": "slopes",
    "noise": "noise",
    "copies": "max_copies",
    "watched": "coverage_keys",
    "limits": "coverage_limits",
    "floor": "floor",
    "power": "power",
    "stretch": "std_factor",
    "errors": "residuals",
}
_INTEGER_KEYS = frozenset(
    ["positions", "sources", "slots", "hashed", "features", "several", "channels", "watched"]
)
_SCALAR_KEYS = ("noise", "floor", "power", "stretch")
_LARGEST = 1e300

Share = TypeVar("Share", float, Floats)
Scalar = TypeVar("Scalar", bound=np.generic)


@dataclass(frozen=True)
class LocalGPParams:
    """A metric, a linear trend, a noise level and a calibration. See docs/algorithm.md."""

    space: Space
    weights: Floats  # by axis: of its squared difference, in the squared distance
    distance_shares: Floats  # by axis: its part of the squared distance between two random rows
    trend_channels: Ints  # the channels that have a trend
    slopes: Floats  # [axis, one of those channels]
    coverage_keys: Ints  # ascending; see coverage.py
    coverage_limits: Floats  # for each of those keys, and then for any other
    noise: float = 0.1  # the variance of one row's noise, over that of the process
    max_copies: int = 1  # up to so many equal rows are copies of one, and are left out together

    # For values: a probability is proportional to (share + floor) ** power.
    floor: float = 0.01
    power: float = 1.0

    # For numbers: a factor on kriging's standard error, and the absolute errors of rows that were
    # left out, in standard errors and ascending.
    std_factor: float = 1.0
    residuals: Floats = field(default_factory=lambda: np.empty(0))
    extrapolation: Extrapolation | None = None

    def smoothing(self, n_values: int, missing_share: Share) -> tuple[Share, Share]:
        """The floor and the power for rows that lack this share of the metric's weight.

        The fitted ones suit whole rows. With nothing known the shares are exact, so the power is 1.
        """
        power = self.power ** (1 - missing_share)
        floor = (self.floor * n_values) ** (self.power / power) / n_values
        return floor, power

    def probabilities(
        self, shares: Floats, n_values: int, missing_share: Floats
    ) -> tuple[Floats, Floats]:
        """From shares by [row, channel]: the same; and [row, 1], for each value not among those."""
        floor, power = self.smoothing(n_values, missing_share.clip(0, 1)[:, None])
        odds = (shares.clip(0) + floor) ** power
        unlisted_odds = floor**power
        total = odds.sum(axis=1, keepdims=True) + unlisted_odds * (n_values - shares.shape[1])
        return odds / total, unlisted_odds / total

    @cached
    def metric(self) -> PackedMetric:
        """The metric and the trend for the kernel, which needs only the axes that have a weight."""
        space = self.space
        first_value = len(space.positions)
        first_hashed = first_value + len(space.slots)
        axes = np.flatnonzero(self.weights)
        number_axes = axes[axes < first_value]
        value_axes = axes[axes >= first_value]
        n_numbers = len(number_axes)

        features, firsts, owners = np.unique(
            space.features[value_axes], return_index=True, return_inverse=True
        )
        counted = np.empty(len(features), COUNTED)
        counted["weight"] = self.weights[value_axes[firsts]]
        counted["share"] = sums(owners, self.distance_shares[value_axes], 0)
        counted["is_several"] = np.isin(features, space.multivalued)
        counted["first_hashed"] = NONE
        hashed_starts = np.flatnonzero(value_axes >= first_hashed)[::HASHED_AXES]
        counted["first_hashed"][owners[hashed_starts]] = n_numbers + hashed_starts

        by_number = (
            space.centres,
            space.inverse_scales,
            space.point_masses,
            *space.bounds(),
            self.distance_shares,
        )
        slots = space.slots[value_axes[value_axes < first_hashed] - first_value]
        roots = np.sqrt(self.weights[axes])
        return PackedMetric(
            measured=n_numbers,
            numbers=_padded(np.array([array[number_axes] for array in by_number])),
            positions=_padded(space.positions[number_axes]),
            sources=_padded(space.sources[number_axes]),
            counted=counted,
            counted_of=_lookup_table(features, first=0),
            axis_of=_lookup_table(slots, first=n_numbers),
            slots=slots,
            has_hashed=len(hashed_starts) > 0,
            owners=_padded(np.concatenate([np.full(n_numbers, NONE), owners]), NONE),
            roots=_padded(roots),
            slopes=_padded(self.slopes[axes].T / roots),
        )

    def to_json(self) -> dict[str, Any]:
        stored = stored_fields(self.space, _SPACE_KEYS) | stored_fields(self, _KEYS)
        data = {key: np.asarray(value).tolist() for key, value in stored.items()}
        return data | {"beyond": self.extrapolation.to_json() if self.extrapolation else None}

    @classmethod
    def from_json(cls, data: dict[str, Any], schema: Schema) -> "LocalGPParams":
        """The inverse of `to_json`. Raise ValueError unless the parameters fit the schema."""
        stored: dict[str, Any] = {
            key: np.array(value, int if key in _INTEGER_KEYS else float)
            for key, value in data.items()
            if key != "beyond"
        }
        space = Space(**arguments_in(stored, _SPACE_KEYS))
        stored["slopes"] = stored["slopes"].reshape(len(space.features), len(stored["channels"]))
        for key in _SCALAR_KEYS:
            stored[key] = float(stored[key])
        stored["copies"] = int(np.nan_to_num(stored["copies"]))
        params = cls(space, **{attribute: stored[key] for key, attribute in _KEYS.items()})
        if data.get("beyond") is not None:
            params = replace(params, extrapolation=Extrapolation.from_json(data["beyond"], schema))
        if not params._is_valid_for(schema):
            raise ValueError("what it has learned of its target does not fit its columns")
        return params

    def _is_valid_for(self, schema: Schema) -> bool:
        space = self.space
        features = [schema.measured[position].index for position in space.positions]
        features += [schema.slot_feature[slot] for slot in space.slots]
        features += list(space.hashed.repeat(HASHED_AXES))
        by_number = (
            space.positions,
            space.sources,
            space.centres,
            space.inverse_scales,
            space.point_masses,
        )
        by_axis = (space.features, self.weights, self.distance_shares)
        finite = (*by_number, *by_axis, self.slopes, self.residuals, self.coverage_limits)
        non_negative = (space.positions, space.sources, space.slots, *by_axis)
        scalars = (self.noise, self.floor, self.power, self.std_factor)
        return (
            features == space.features.tolist()
            and all(array.shape == (len(space.positions),) for array in by_number)
            and all(array.shape == (len(space.features),) for array in by_axis)
            and self.residuals.ndim == self.trend_channels.ndim == self.coverage_keys.ndim == 1
            and self.coverage_limits.shape == (len(self.coverage_keys) + 1,)
            and all((abs(array) < _LARGEST).all() for array in finite)
            and all((array >= 0).all() for array in non_negative)
            and _has_one_weight_per_feature(self.weights, space.features)
            and bool((space.sources < len(schema.measured)).all())
            and bool((space.features < len(schema.features)).all())
            and all(1e-12 < scalar < 1e3 for scalar in scalars)
        )


def _padded(array: NDArray[Scalar], fill: int = 0) -> NDArray[Scalar]:
    """With the last axis lengthened to a multiple of LANES."""
    *leading, width = array.shape
    padding = -width % LANES
    padded = np.full((*leading, width + padding), fill, array.dtype)
    padded[..., :width] = array
    return padded


def _lookup_table(keys: Ints, first: int) -> Ints:
    """By key: its place among these, counted from `first`; or NONE."""
    places = np.full(keys.max(initial=0) + 1, NONE, np.int32)
    places[keys] = first + np.arange(len(keys))
    return places


def _has_one_weight_per_feature(weights: Floats, features: Ints) -> bool:
    _, firsts, owners = np.unique(features, return_index=True, return_inverse=True)
    return np.array_equal(weights, weights[firsts[owners]])
