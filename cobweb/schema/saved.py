"""A schema as JSON, and back. docs/model-format.md is the specification."""

from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING, Any

from cobweb.schema.common_words import Waiting
from cobweb.schema.kinds import kind_from_json, kind_to_json
from cobweb.schema.kinds.base import Kind
from cobweb.schema.shapes import Shape
from cobweb.schema.values import Value, from_json, plain, to_json
from cobweb.support.checks import real, whole
from cobweb.support.limits import MAX_ROWS

if TYPE_CHECKING:
    from cobweb.schema.columns import Schema


def state_of(schema: "Schema") -> dict[str, Any]:
    awaited = [pair for pair in schema.expected.items() if pair[0] not in schema.by_name]
    return {
        "options": schema.options.to_json(),
        "left_out": to_json(tuple(schema.left_out.items())),
        "made_from_file": schema.made_from_file,
        "keep_case": schema.keep_case,
        "missing": to_json(schema.missing),
        "columns": _kinds_to_json((column.name, column.kind) for column in schema.columns),
        "expected": _kinds_to_json(awaited),
        "shapes": [[twin, at, shape.to_json()] for twin, (at, shape) in schema.shapes().items()],
        "shares": [[f.index, f.share] for f in schema.features if f.kind.is_several],
        "relevance": to_json(tuple(schema.relevance.items())),
        "waiting": [
            [to_json(name), w.texts, list(w.uses.items())] for name, w in schema.waiting.items()
        ],
        "parents": to_json(tuple(schema.parents.items())),
        "slot_features": schema.slot_feature[1:],
        "slot_values": [to_json(value) for value in schema.slot_value[1:]],
    }


def restore(schema: "Schema", state: dict[str, Any]) -> None:
    """Fill a schema that has only its options."""
    schema.leave_out({name: str(why) for name, why in from_json(state["left_out"])})
    schema.made_from_file = bool(state["made_from_file"])
    schema.keep_case = bool(state["keep_case"])
    if state["missing"] is not None:
        schema.missing = tuple(mark.encode().decode() for mark in state["missing"])
    schema.expected |= _kinds_from_json(state["expected"])
    for name, factor in from_json(state["relevance"]):
        schema.relevance[name] = real("a column's relevance", factor, 1e-9, 1e6)
    shapes = {twin: (at, Shape.from_json(shape)) for twin, at, shape in state["shapes"]}
    schema.add_all(_kinds_from_json(state["columns"]), shapes)
    for index, share in state["shares"]:
        schema.set_share(schema.features[index], real("a set's share", share, 1e-9, 1e3))
    for name, texts, uses in state["waiting"]:
        waiting = Waiting(
            whole("texts", texts, 0, MAX_ROWS), {int(key): int(count) for key, count in uses}
        )
        schema.waiting[from_json(name)] = waiting
    schema.parents = dict(from_json(state["parents"]))
    slots = zip(state["slot_features"], state["slot_values"], strict=True)
    for slot, (index, data) in enumerate(slots, start=1):
        feature, value = schema.features[index], from_json(data)
        value = plain(value) if isinstance(value, Value) else None
        if value is None or feature.position >= 0 or schema.add_value(feature, value) != slot:
            raise ValueError(f"value {data!r} is repeated or misplaced")


def _kinds_to_json(pairs: Iterable[tuple[Hashable, Kind]]) -> list[Any]:
    return [[to_json(name), kind_to_json(kind)] for name, kind in pairs]


def _kinds_from_json(data: list[Any]) -> list[tuple[Hashable, Kind]]:
    return [(from_json(name), kind_from_json(kind)) for name, kind in data]
