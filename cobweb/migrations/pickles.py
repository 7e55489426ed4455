"""Opening pickles of format 1, which name modules and attributes that are no longer there.

Each such class is read as a stand-in. Once that has its attributes, it turns into today's object.
"""

import os
import pickle
import struct
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple
from unittest.mock import patch

import numpy as np

from cobweb.clustering import Clustering, Group
from cobweb.errors import ModelFileError
from cobweb.migrations.format_1 import upgraded_schema
from cobweb.schema.distributions import Normal, Shares, Trait
from cobweb.schema.options import Options
from cobweb.schema.schema import Schema
from cobweb.support.files import MAGIC
from cobweb.values import to_json
from cobweb.views.assignment import Assignment
from cobweb.views.description import Describer
from cobweb.views.profile import Profile

State = dict[str, Any]


def load_pickle(path: str | os.PathLike[str]) -> Any:
    """Open a file that `pickle.dump` or `joblib.dump` wrote with any release of cobweb.

    Like any pickle it can run code, so open only files that you trust.
    """
    with Path(path).open("rb") as file:
        if file.peek(len(MAGIC)).startswith(MAGIC):
            raise ModelFileError(f"{path} is a model file; open it with ConceptTree.load")
        try:
            return _unpickled(file)
        except (pickle.UnpicklingError, EOFError, LookupError, struct.error) as error:
            raise ModelFileError(f"{path} is not a pickle, or is damaged: {error!r}") from error


def _unpickled(file: BinaryIO) -> Any:
    if find_spec("joblib") is None:
        return _Unpickler(file).load()
    import joblib

    # joblib reads plain pickles too, but takes no unpickler.
    unpickler = joblib.numpy_pickle.NumpyUnpickler
    with patch.object(unpickler, "find_class", _finder(pickle._Unpickler.find_class)):
        return joblib.load(file)


def _finder(usual: Callable[[Any, str, str], Any]) -> Callable[[Any, str, str], Any]:
    def find_class(unpickler: Any, module: str, name: str) -> Any:
        return _STAND_INS.get(f"{module}.{name}") or usual(unpickler, module, name)

    return find_class


class _Unpickler(pickle.Unpickler):
    find_class = _finder(pickle.Unpickler.find_class)


class _Inner:
    """A part of some other object, which will take what it needs from the attributes."""

    def __setstate__(self, state: State | tuple[None, State]) -> None:
        vars(self).update(state[1] if isinstance(state, tuple) else state)


class _Centres(NamedTuple):
    base: Any
    by_slot: Any
    by_number: Any
    means: Any
    steepness: Any


def _becoming(target: Any, upgrade: Callable[[State], State]) -> type:
    """A stand-in that turns into a `target`, given how to make its state of format 2."""

    def turn(self: Any, state: State) -> None:
        made = target._from_state(upgrade(state))
        object.__setattr__(self, "__class__", target)
        vars(self).update(vars(made))

    # Only a class of the same layout in memory can turn into another.
    return type(target.__name__, (target,), {"__setstate__": turn})


def _schema(old: State) -> State:
    return upgraded_schema(
        {
            "options": old["options"].to_json(),
            "left_out": to_json(tuple(old["left_out"].items())),
            "columns": [to_json((c.name, c.kind, c.levels)) for c in old["columns"]],
            "slot_columns": old["slot_column"][1:],
            "slot_values": to_json(tuple(old["slot_value"][1:])),
        }
    )


def _layout(old: State) -> State:
    columns = {n: vars(c) | {"number": vars(c.number)} for n, c in old["columns"].items()}
    seen = {name: column for name, column in columns.items() if column["seen"]}
    values = [(at, text) for at, c in enumerate(seen.values()) for text in c["spellings"]]
    schema = {
        "options": Options().to_json(),
        "left_out": [],
        "columns": [[name, column["kind"], []] for name, column in seen.items()],
        "slot_columns": [at for at, _ in values],
        "slot_values": [text for _, text in values],
    }
    return upgraded_schema(schema, old | {"columns": columns})


def _group(old: State) -> State:
    profiles = [
        {
            **{name: getattr(profile, name) for name in ("schema", "rows", "slots", "counts")},
            "origins": profile._origins,
            "moments": profile._moments,
        }
        for profile in (old["_describer"].overall, old["_profile"], old["_typical"])
    ]
    describer = Describer(Profile.from_state(profiles[0]))
    own = Profile.from_state(profiles[1])
    traits = describer.traits(own)
    return {
        "number": old["number"],
        "words": [describer.name(own), describer.describe(own), traits, traits[:3]],
        "profiles": profiles,
        "concepts": old["_concepts"],
        "stability": None,
        "is_renamed": False,
    }


def _clustering(old: State) -> State:
    """Its groups keep their answers, as a mixture of equal shares and no correlations."""
    predictor = old["_predictor"]
    width = len(old["_predictor"].origins)
    centres = predictor.centres
    sharpness = predictor.sharpness
    none = np.zeros(0, np.int64)
    mixture = {
        "base": centres.base * sharpness + np.log(len(predictor.order)),
        "by_slot": centres.by_slot * sharpness,
        "by_number": centres.by_number.T * sharpness,
        "means": centres.means.T,
        "steepness": centres.steepness.T * sharpness,
        "scales": np.zeros(centres.means.T.shape),
        "loadings": np.zeros((0, width)),
        "low": np.full(width, -np.inf),
        "high": np.full(width, np.inf),
        "give": np.ones(width),
        "is_fenced": np.zeros(width, bool),
        "slot_columns": none,
        "position_columns": none,
        "of_column": none,
        "rates": np.zeros((0, len(centres.base))),
    }
    kept = {name: getattr(predictor, name) for name in ("schema", "origins", "order")}
    return {
        "groups": old["groups"],
        "predictor": kept | {"mixture": mixture},
        "scores": old["scores"],
        "other_choices": [],
        "digest": {},
    }


def _assignment(old: State) -> State:
    path = old["_path"], old["_ends"], old["_ranked"], old["_values_used"]
    return {"path": path, "operators": old["_operators"]}


def _shares(old: State) -> State:
    return {"counts": list(old["_counts"].values()), "rows": old["_rows"]}


_STAND_INS = {
    "cobweb.assignment.Assignment": _becoming(Assignment, _assignment),
    "cobweb.clustering.result.Clustering": _becoming(Clustering, _clustering),
    "cobweb.clustering.result.Group": _becoming(Group, _group),
    "cobweb.description.Feature": _becoming(Trait, lambda old: old | {"comparative": old["tag"]}),
    "cobweb.distributions.Normal": _becoming(Normal, dict),
    "cobweb.distributions.Shares": _becoming(Shares, _shares),
    "cobweb.files.layout.Layout": _becoming(Schema, _layout),
    "cobweb.schema.columns.Schema": _becoming(Schema, _schema),
    "cobweb.schema.options.Options": _becoming(Options, dict),
    "cobweb.kernel.groups.Centres": _Centres,
    "cobweb.clustering.result.Predictor": _Inner,
    "cobweb.description.Describer": _Inner,
    "cobweb.distributions.Profile": _Inner,
    "cobweb.files.layout.ColumnLayout": _Inner,
    "cobweb.files.numbers.NumberStyle": _Inner,
    "cobweb.schema.columns.Column": _Inner,
}
