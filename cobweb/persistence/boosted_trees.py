"""A target's ensemble as JSON. docs/model-format.md is its specification."""

import base64
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cobweb.engine.boosting import AXIS, LEAVES, Booster
from cobweb.prediction.binning import Binning
from cobweb.prediction.ensemble import FOLDS, STD_KNOTS, Ensemble
from cobweb.schema.schema import Schema
from cobweb.support.validation import real

_BINNING_KEYS = ("features", "positions", "slots", "slot_axes", "slot_codes")
_FLOAT_KEYS = ("counts", "standard", "reliance", "residuals", "stds")


def ensemble_to_json(ensemble: Ensemble) -> dict[str, Any]:
    return {
        **{key: getattr(ensemble.binning, key).tolist() for key in _BINNING_KEYS},
        **{key: getattr(ensemble, key).tolist() for key in _FLOAT_KEYS},
        "edges": [edges.tolist() for edges in ensemble.binning.edges],
        "channels": ensemble.channels.tolist(),
        "share": ensemble.share,
        "boosters": [
            [intercepts.tolist(), _packed(splits, "|u1"), _packed(values, "<f4")]
            for intercepts, splits, values in ensemble.boosters
        ],
    }


def ensemble_from_json(data: dict[str, Any], schema: Schema) -> Ensemble:
    """The inverse of `ensemble_to_json`. Raise ValueError unless it fits the schema."""
    binning = Binning(
        edges=[np.array(edges, float).reshape(-1) for edges in data["edges"]],
        **{key: np.array(data[key], np.int64).reshape(-1) for key in _BINNING_KEYS},
    )
    channels = np.array(data["channels"], np.int64).reshape(-1)
    boosters = [
        Booster(
            np.array(intercepts, float).reshape(len(channels)),
            _unpacked(splits, "|u1").reshape(-1, LEAVES - 1, 3),
            _unpacked(values, "<f4").reshape(-1, LEAVES, len(channels)),
        )
        for intercepts, splits, values in data["boosters"]
    ]
    share = real("the share of the boosted trees", data["share"], 0, 1)
    floats = {key: np.array(data[key], float) for key in _FLOAT_KEYS}
    ensemble = Ensemble(binning, boosters, channels, share=share, **floats)
    if not (_is_binning_valid(binning, schema) and _is_valid(ensemble, schema)):
        raise ValueError("its boosted trees do not fit its columns")
    return ensemble


def _packed(array: NDArray[Any], dtype: str) -> str:
    return base64.b64encode(array.astype(dtype).tobytes()).decode()


def _unpacked(text: str, dtype: str) -> NDArray[Any]:
    return np.frombuffer(base64.b64decode(text), dtype).copy()


def _is_binning_valid(binning: Binning, schema: Schema) -> bool:
    indexes = [
        (binning.features, len(schema.features)),
        (binning.positions, len(schema.measured)),
        (binning.slot_axes, len(binning.features)),
    ]
    return (
        all(((array >= 0) & (array < length)).all() for array, length in indexes)
        and len(binning.edges) == len(binning.positions) <= len(binning.features)
        and len(binning.slots) == len(binning.slot_axes) == len(binning.slot_codes)
        and bool((np.diff(binning.slots) > 0).all())
    )


def _is_valid(ensemble: Ensemble, schema: Schema) -> bool:
    n_axes = len(ensemble.binning.features)
    predicted = schema.by_name[schema.options.target].predicted
    n_numbers = 0 if predicted[0].kind.is_counted else len(predicted)
    floats = [getattr(ensemble, key) for key in _FLOAT_KEYS] + ensemble.binning.edges
    for intercepts, splits, values in ensemble.boosters:
        # The kernel checks no bounds.
        if len(splits) != len(values) or (splits[..., AXIS] >= n_axes).any():
            return False
        floats += [intercepts, values]
    return (
        len(ensemble.boosters) == (FOLDS if ensemble.share else 0)
        and ensemble.counts.ndim == ensemble.residuals.ndim == 1
        and ensemble.stds.shape == (2, STD_KNOTS if n_numbers and ensemble.share else 0)
        and ensemble.reliance.shape == (n_axes,)
        and ensemble.standard.shape == (2, n_numbers)
        and bool((ensemble.standard[1] > 0).all() and (ensemble.reliance >= 0).all())
        and all(np.isfinite(array).all() for array in floats)
    )
