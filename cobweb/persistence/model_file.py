"""Writing and reading the model file. docs/model-format.md is its specification."""

import io
import json
import math
import sys
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from cobweb.clustering import Clustering, serialise
from cobweb.clustering.kept import current_groups, keep_groups
from cobweb.engine import Summaries
from cobweb.engine.flat_tree import FlatTree
from cobweb.errors import OnlyGroupsError
from cobweb.migrations import upgrade
from cobweb.model import Model
from cobweb.persistence.boosted_trees import ensemble_from_json, ensemble_to_json
from cobweb.persistence.validation import check_flat_tree
from cobweb.persistence.vector_arrays import vector_arrays, with_vectors
from cobweb.prediction.cache import (
    set_target_ensemble,
    set_target_params,
    target_ensemble,
    target_params,
)
from cobweb.prediction.params import LocalGPParams
from cobweb.schema.schema import Schema
from cobweb.support.files import unsealed, write_sealed
from cobweb.support.validation import real, whole
from cobweb.values import UnusableError

_INTEGER_TYPES = ("|u1", "<u2", "<u4", "<u8")
_FLOAT_TYPES = ("<f8",)
_ARRAY_TYPES = {  # in the order of the file
    **dict.fromkeys(("ids", "parents", "sizes", "starts", "slots", "counts"), _INTEGER_TYPES),
    **dict.fromkeys(("moments", "origins", "variances", "ranges", "reviews"), _FLOAT_TYPES),
    "recent": _INTEGER_TYPES,
    "vectors": ("<i2",),
    "texts": ("|u1",),
    "pooled_axes": _FLOAT_TYPES,
}
_DIMENSIONS = {"moments": 3, "ranges": 2, "reviews": 2}  # any other array has one


def write_model(model: Model, file: BinaryIO) -> bytes:
    """Write a model, whose lock the caller holds, and return the file's checksum."""
    groups = current_groups(model)
    flat = model.flattened()
    params = target_params(model)
    ensemble = target_ensemble(model)
    fields = flat._asdict() | flat.summaries._asdict() | vector_arrays(model.schema, flat)
    arrays = {
        name: _narrowed(fields[name], types)
        for name, types in _ARRAY_TYPES.items()
        if name in fields
    }
    schema = model.schema._state()
    if model.schema.options.window and flat.forgotten:
        # There is no telling which of the waiting words only rows that have left the window had.
        schema["waiting"] = [[name, texts, []] for name, texts, _ in schema["waiting"]]
    header = {
        "schema": schema,
        "next_id": flat.next_id,
        "forgotten": flat.forgotten,
        "erased": flat.erased,
        "rounding": sorted(flat.rounding.items()),
        "budget": model.budget,
        "lens": None if params is None else params.to_json(),
        "ensemble": None if ensemble is None else ensemble_to_json(ensemble),
        "groups": None if groups is None else groups._to_json(),
        "metadata": model.metadata,
        "arrays": {name: {"type": a.dtype.str, "shape": a.shape} for name, a in arrays.items()},
    }
    bodies = (array.ravel().view(np.uint8).data for array in arrays.values())
    return write_sealed(file, header, bodies)


def read_model(file: BinaryIO, name: str) -> Model:
    """Read a model of any format. Errors call the file by this `name`."""
    with unsealed(file, name, UnusableError) as (version, header, body):
        if "schema" not in header and "groups" in header:
            raise OnlyGroupsError(f"{name} holds only groups, and no tree")
        arrays = upgrade("arrays", version, _arrays_in(body, header["arrays"]))
        return _model_from(header, arrays)


def bytes_of(model: Model) -> bytes:
    """Return the content of a model's file."""
    buffer = io.BytesIO()
    with model.lock:
        write_model(model, buffer)
    return buffer.getvalue()


def copy_of(model: Model) -> Model:
    """Return a copy that shares nothing with the model."""
    return read_model(io.BytesIO(bytes_of(model)), "the tree")


def _narrowed(array: NDArray[Any], types: tuple[str, ...]) -> NDArray[Any]:
    """Convert an array to the first of these types that holds it."""
    if len(types) == 1:
        return np.ascontiguousarray(array, types[0])
    largest = array.max(initial=0)
    narrowest = next(dtype for dtype in types if largest <= np.iinfo(dtype).max)
    return np.ascontiguousarray(array, narrowest)


def _arrays_in(body: memoryview, listed: dict[str, Any]) -> dict[str, NDArray[Any]]:
    """Cut the bytes after the header into the arrays that it lists."""
    arrays = {}
    offset = 0
    for name, types in _ARRAY_TYPES.items():
        if name not in listed:
            continue
        dtype = listed[name]["type"]
        shape = listed[name]["shape"]
        if dtype not in types or len(shape) != _DIMENSIONS.get(name, 1) or min(shape) < 0:
            raise ValueError(f"the array {name} has the wrong type or shape")
        arrays[name] = np.frombuffer(body, dtype, math.prod(shape), offset).reshape(shape)
        offset += arrays[name].nbytes
    if offset != len(body):
        raise ValueError("there are bytes after the last array")
    return arrays


def _model_from(header: dict[str, Any], arrays: dict[str, NDArray[Any]]) -> Model:
    schema = Schema._from_state(header["schema"])
    metadata = dict(header["metadata"])
    json.dumps([metadata, header["schema"]], allow_nan=False)  # or it could not be saved again
    summaries = Summaries(
        sizes=arrays["sizes"].astype(np.float64),
        starts=arrays["starts"].astype(np.int64),
        slots=np.minimum(arrays["slots"], np.uint32(2**31 - 1)).astype(np.int32),
        counts=arrays["counts"].astype(np.int64),
        moments=arrays["moments"].astype(np.float64),
    )
    flat = FlatTree(
        arrays["ids"].astype(np.int64),
        arrays["parents"].astype(np.int64),
        summaries,
        origins=arrays["origins"],
        variances=arrays["variances"],
        ranges=arrays["ranges"],
        reviews=arrays["reviews"],
        next_id=int(header["next_id"]),
        forgotten=int(header["forgotten"]),
        recent=arrays["recent"].astype(np.int64),
        erased=whole("the erased rows", header.get("erased", 0), 0, 2**62),
        rounding={
            int(position): real("a rounding error", error, 0, sys.float_info.max)
            for position, error in header.get("rounding", ())
        },
    )
    flat = with_vectors(flat, schema, arrays)
    check_flat_tree(flat, schema)
    if len(flat.ids) > (schema.options.max_concepts or math.inf):
        raise ValueError("it has more concepts than its max_concepts")

    model = Model.restored(schema, flat)
    model.metadata = metadata
    if header.get("budget") is not None:
        model.budget = whole("the budget of memory", header["budget"], 1, 2**62)
    if header.get("lens") is not None:
        set_target_params(model, LocalGPParams.from_json(header["lens"], schema))
    if header.get("ensemble") is not None:
        set_target_ensemble(model, ensemble_from_json(header["ensemble"], schema))
    if header.get("groups") is not None:
        clustering = Clustering._from_state(serialise.from_json(header["groups"]))
        concepts = {group.concept for group, _ in clustering._with_nodes()}
        if concepts != {None} and not concepts.issubset(flat.ids.tolist()):
            raise ValueError("its groups are not its concepts")
        if concepts != {None} and clustering._predictor.schema.extent != schema.extent:
            raise ValueError("its groups do not fit its columns")
        keep_groups(model, clustering)
    return model
