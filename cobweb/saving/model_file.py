"""The model file. docs/model-format.md is its specification."""

import hashlib
import io
import json
import math
import struct
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from cobweb.engine import Summaries
from cobweb.engine.outline import Outline
from cobweb.errors import CobwebError, ModelFileError
from cobweb.model import Model
from cobweb.prediction.lens import Lens
from cobweb.saving import format_1
from cobweb.saving.validation import check_outline
from cobweb.schema.columns import Schema
from cobweb.schema.values import UnusableError
from cobweb.support.atomic import MAGIC
from cobweb.support.pickling import FORMAT, require_readable

_PREAMBLE = struct.Struct("<8sIQ")  # magic, version, length of the header
_DIGEST_SIZE = hashlib.sha256().digest_size
_INTEGER_TYPES = ("|u1", "<u2", "<u4", "<u8")
_ARRAY_TYPES = {
    **dict.fromkeys(("ids", "parents", "sizes", "starts", "slots", "counts"), _INTEGER_TYPES),
    **dict.fromkeys(("moments", "origins", "variances", "ranges", "reviews"), ("<f8",)),
}
_DIMENSIONS = {"moments": 3, "ranges": 2, "reviews": 2}


def write_model(model: Model, file: BinaryIO) -> None:
    outline = model.outline()
    fields = outline._asdict() | outline.summaries._asdict()
    arrays = {name: _narrowed(fields[name], types) for name, types in _ARRAY_TYPES.items()}
    header = {
        "schema": model.schema._state(),
        "next_id": outline.next_id,
        "lens": model.lens and model.lens.to_json(),
        "metadata": model.metadata,
        "arrays": {name: {"type": a.dtype.str, "shape": a.shape} for name, a in arrays.items()},
    }
    try:
        text = json.dumps(header, separators=(",", ":"), allow_nan=False).encode()
    except (TypeError, ValueError) as error:
        raise CobwebError(f"the tree's metadata must be plain JSON: {error}") from None
    digest = hashlib.sha256()
    bodies = (array.ravel().view(np.uint8).data for array in arrays.values())
    parts: list[bytes | memoryview] = [_PREAMBLE.pack(MAGIC, FORMAT, len(text)), text, *bodies]
    for part in parts:
        digest.update(part)
        file.write(part)
    file.write(digest.digest())


def read_model(file: BinaryIO, name: str) -> Model:
    preamble = file.read(_PREAMBLE.size)
    if not preamble or not MAGIC.startswith(preamble[: len(MAGIC)]):
        hint = "; cobweb.load_pickle opens a pickle" if preamble.startswith(b"\x80") else ""
        raise ModelFileError(f"{name} is not a cobweb model{hint}")
    damaged = f"{name} is damaged: it has been truncated or altered"
    if len(preamble) < _PREAMBLE.size:
        raise ModelFileError(damaged)
    _, version, header_length = _PREAMBLE.unpack(preamble)
    require_readable(version, name)
    rest = memoryview(file.read())
    body, digest = rest[:-_DIGEST_SIZE], hashlib.sha256(preamble)
    digest.update(body)
    if version < 1 or digest.digest() != rest[-_DIGEST_SIZE:]:
        raise ModelFileError(damaged)
    try:
        header = json.loads(bytes(body[:header_length]))
        arrays = _arrays_in(body[header_length:], header["arrays"])
        if version == 1:
            header, arrays = format_1.upgraded_header(header), format_1.upgraded_arrays(arrays)
        return _model_from(header, arrays)
    except (
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        ArithmeticError,
        RecursionError,
        UnusableError,
    ) as error:
        raise ModelFileError(f"{name} is not a valid cobweb model: {error}") from error


def bytes_of(model: Model) -> bytes:
    buffer = io.BytesIO()
    with model.lock:
        write_model(model, buffer)
    return buffer.getvalue()


def copy_of(model: Model) -> Model:
    return read_model(io.BytesIO(bytes_of(model)), "the tree")


def _narrowed(array: NDArray[Any], types: tuple[str, ...]) -> NDArray[Any]:
    fitting = (t for t in types if t == "<f8" or array.max(initial=0) <= np.iinfo(t).max)
    return np.ascontiguousarray(array, next(fitting))


def _arrays_in(body: memoryview, listed: dict[str, Any]) -> dict[str, NDArray[Any]]:
    arrays, offset = {}, 0
    for name in (name for name in _ARRAY_TYPES if name in listed):
        dtype, shape = listed[name]["type"], listed[name]["shape"]
        if (
            dtype not in _ARRAY_TYPES[name]
            or len(shape) != _DIMENSIONS.get(name, 1)
            or min(shape) < 0
        ):
            raise ValueError(f"the array {name} has the wrong type or shape")
        arrays[name] = np.frombuffer(body, dtype, math.prod(shape), offset).reshape(shape)
        offset += arrays[name].nbytes
    if offset != len(body):
        raise ValueError("there are bytes after the last array")
    return arrays


def _model_from(header: dict[str, Any], arrays: dict[str, NDArray[Any]]) -> Model:
    model = Model(Schema._from_state(header["schema"]))
    model.metadata = dict(header["metadata"])
    json.dumps(model.metadata, allow_nan=False)  # or the model could not be saved again
    summaries = Summaries(
        sizes=arrays["sizes"].astype(np.float64),
        starts=arrays["starts"].astype(np.int64),
        slots=np.minimum(arrays["slots"], np.uint32(2**31 - 1)).astype(np.int32),
        counts=arrays["counts"].astype(np.int64),
        moments=arrays["moments"].astype(np.float64),
    )
    ids, parents = arrays["ids"].astype(np.int64), arrays["parents"].astype(np.int64)
    scales = arrays["origins"], arrays["variances"], arrays["ranges"], arrays["reviews"]
    outline = Outline(ids, parents, summaries, *scales, int(header["next_id"]))
    check_outline(outline, model.schema)
    if len(outline.ids) > model.hierarchy.cap:
        raise ValueError("it has more concepts than its max_concepts")

    model.widen(math.ceil(summaries.counts.sum() / max(summaries.sizes[0], 1)))
    model.hierarchy.restore(outline)
    if header.get("lens") is not None:
        model.lens = Lens.from_json(header["lens"], model.schema)
    return model
