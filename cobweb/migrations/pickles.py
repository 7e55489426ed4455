"""Opening pickles of format 1, which name modules and attributes that are no longer there.

Each such class is read as a stand-in. Once that has its attributes, it turns into today's object.
"""

import inspect
import io
import os
import pickle
import struct
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from cobweb.clustering import Clustering, Group
from cobweb.errors import ModelFileError
from cobweb.migrations import State, upgrade
from cobweb.migrations.format_1 import upgrade_schema
from cobweb.schema.distributions import Normal, Shares, Trait
from cobweb.schema.options import Options
from cobweb.schema.schema import Schema
from cobweb.support.files import MAGIC
from cobweb.support.versions import Versioned
from cobweb.values import to_json
from cobweb.views.assignment import Assignment
from cobweb.views.description import Describer
from cobweb.views.profile import Profile


def load_pickle(path: str | os.PathLike[str]) -> Any:
    """Open a file that `pickle.dump` or `joblib.dump` wrote with any release of cobweb.

    Like any pickle it can run code, so open only files that you trust.

    Parameters
    ----------
    path : str or PathLike
        The pickle. One that joblib wrote may be compressed, and needs joblib to be installed.

    Returns
    -------
    object
        What was pickled, with each of cobweb's objects in its current form.

    Raises
    ------
    ModelFileError
        If the file is not a pickle, is damaged, or comes from a later release.
    """
    with Path(path).open("rb") as file:
        if file.peek(len(MAGIC)).startswith(MAGIC):
            raise ModelFileError(f"{path} is a model file; open it with ConceptTree.load")
        try:
            if find_spec("joblib") is None:
                return _Unpickler(file).load()
            return _load_with_joblib(file)
        except (pickle.UnpicklingError, EOFError, LookupError, struct.error) as error:
            raise ModelFileError(f"{path} is not a pickle, or is damaged: {error!r}") from error


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        return _STAND_INS.get(f"{module}.{name}") or super().find_class(module, name)


def _load_with_joblib(file: BinaryIO) -> Any:
    """Do what `joblib.load` does, which takes no unpickler. It reads plain pickles too."""
    from joblib.compressor import _COMPRESSORS
    from joblib.numpy_pickle import NumpyUnpickler
    from joblib.numpy_pickle_utils import _detect_compressor

    class Unpickler(NumpyUnpickler):  # type: ignore[misc]
        def find_class(self, module: str, name: str) -> Any:
            return _STAND_INS.get(f"{module}.{name}") or super().find_class(module, name)

    if compressor := _COMPRESSORS.get(_detect_compressor(file)):
        file = io.BufferedReader(compressor.decompressor_file(file))
    if "ensure_native_byte_order" in inspect.signature(NumpyUnpickler).parameters:  # since 1.5
        return Unpickler("", file, ensure_native_byte_order=True).load()
    return Unpickler("", file).load()


class _Inner:
    """A part of some other object, which will take what it needs from the attributes."""

    def __setstate__(self, state: State | tuple[None, State]) -> None:
        if isinstance(state, tuple):  # the class had __slots__
            _, state = state
        vars(self).update(state)


class _Centres(NamedTuple):
    base: Any
    by_slot: Any
    by_number: Any
    means: Any
    steepness: Any


def _stand_in(target: type[Versioned], to_format_2: Callable[[State], State]) -> type:
    """Make a class whose instances turn into a `target` once they are given their attributes."""

    def become_target(self: Versioned, attributes: State) -> None:
        state = upgrade(target.__name__, 2, to_format_2(attributes))
        current = target._from_state(state)
        object.__setattr__(self, "__class__", target)
        vars(self).update(vars(current))

    # Only a class of the same layout in memory can turn into another.
    return type(target.__name__, (target,), {"__setstate__": become_target})


# Each of these makes a state of format 2 from the attributes that were pickled in format 1.


def _schema(old: State) -> State:
    return upgrade_schema(
        {
            "options": old["options"].to_json(),
            "left_out": to_json(tuple(old["left_out"].items())),
            "columns": [to_json((c.name, c.kind, c.levels)) for c in old["columns"]],
            "slot_columns": old["slot_column"][1:],
            "slot_values": to_json(tuple(old["slot_value"][1:])),
        }
    )


def _layout(old: State) -> State:
    columns = {
        name: vars(column) | {"number": vars(column.number)}
        for name, column in old["columns"].items()
    }
    seen = {name: column for name, column in columns.items() if column["seen"]}
    slots = [
        (index, text) for index, column in enumerate(seen.values()) for text in column["spellings"]
    ]
    schema = {
        "options": Options().to_json(),
        "left_out": [],
        "columns": [[name, column["kind"], []] for name, column in seen.items()],
        "slot_columns": [index for index, _ in slots],
        "slot_values": [text for _, text in slots],
    }
    return upgrade_schema(schema, old | {"columns": columns})


def _group(old: State) -> State:
    profiles = [
        {
            "schema": profile.schema,
            "rows": profile.rows,
            "slots": profile.slots,
            "counts": profile.counts,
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
    """Keep the groups' answers, as a mixture of equal proportions and no correlations."""
    predictor = old["_predictor"]
    n_measured = len(predictor.origins)
    centres = predictor.centres
    sharpness = predictor.sharpness
    empty = np.zeros(0, np.int64)
    mixture = {
        "base": centres.base * sharpness + np.log(len(predictor.order)),
        "by_slot": centres.by_slot * sharpness,
        "by_number": centres.by_number.T * sharpness,
        "means": centres.means.T,
        "steepness": centres.steepness.T * sharpness,
        "scales": np.zeros(centres.means.T.shape),
        "loadings": np.zeros((0, n_measured)),
        "low": np.full(n_measured, -np.inf),
        "high": np.full(n_measured, np.inf),
        "give": np.ones(n_measured),
        "is_fenced": np.zeros(n_measured, bool),
        "slot_columns": empty,
        "position_columns": empty,
        "of_column": empty,
        "rates": np.zeros((0, len(centres.base))),
    }
    return {
        "groups": old["groups"],
        "predictor": {
            "schema": predictor.schema,
            "origins": predictor.origins,
            "order": predictor.order,
            "mixture": mixture,
        },
        "scores": old["scores"],
        "other_choices": [],
        "digest": {},
    }


def _assignment(old: State) -> State:
    path = old["_path"], old["_ends"], old["_ranked"], old["_values_used"]
    return {"path": path, "operators": old["_operators"]}


def _trait(old: State) -> State:
    return old | {"comparative": old["tag"]}


def _shares(old: State) -> State:
    return {"counts": list(old["_counts"].values()), "rows": old["_rows"]}


_STAND_INS = {
    "cobweb.assignment.Assignment": _stand_in(Assignment, _assignment),
    "cobweb.clustering.result.Clustering": _stand_in(Clustering, _clustering),
    "cobweb.clustering.result.Group": _stand_in(Group, _group),
    "cobweb.description.Feature": _stand_in(Trait, _trait),
    "cobweb.distributions.Normal": _stand_in(Normal, dict),
    "cobweb.distributions.Shares": _stand_in(Shares, _shares),
    "cobweb.files.layout.Layout": _stand_in(Schema, _layout),
    "cobweb.schema.columns.Schema": _stand_in(Schema, _schema),
    "cobweb.schema.options.Options": _stand_in(Options, dict),
    "cobweb.kernel.groups.Centres": _Centres,
    "cobweb.clustering.result.Predictor": _Inner,
    "cobweb.description.Describer": _Inner,
    "cobweb.distributions.Profile": _Inner,
    "cobweb.files.layout.ColumnLayout": _Inner,
    "cobweb.files.numbers.NumberStyle": _Inner,
    "cobweb.schema.columns.Column": _Inner,
}
