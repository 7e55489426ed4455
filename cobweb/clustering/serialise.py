"""A clustering's state as JSON, and back. It holds no single row."""

import base64
import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cobweb import values
from cobweb.clustering.group import Group
from cobweb.errors import ModelFileError
from cobweb.schema.distributions import Trait
from cobweb.schema.schema import Schema
from cobweb.support.files import unsealed
from cobweb.support.validation import MAX_ROWS, real, whole
from cobweb.views.profile import Profile

State = dict[str, Any]

_TYPES = {"f": "<f8", "i": "<i8", "b": "|b1"}
_SHAPES = {  # of the mixture: k groups, s slots, p positions, f factors, c columns and n sections
    "base": "k",
    "by_slot": "sk",
    **dict.fromkeys(("by_number", "means", "steepness", "scales"), "kp"),
    "loadings": "fp",
    **dict.fromkeys(("low", "high", "give", "is_fenced"), "p"),
    "of_column": "c",
    "rates": "nk",
}
_WHOLE = ("slot_columns", "position_columns", "of_column")


def to_json(state: State) -> State:
    predictor = state["predictor"]
    groups = state["groups"]
    return {
        "schema": predictor["schema"]._state() | {"waiting": []},
        "origins": _packed(predictor["origins"]),
        "order": _packed(predictor["order"]),
        "mixture": {name: _packed(array) for name, array in predictor["mixture"].items()},
        "overall": _profile_to_json(groups[0]._overall),
        "groups": list(map(_group_to_json, groups)),
        "scores": list(state["scores"].items()),
        "other_choices": state["other_choices"],
        "digest": state["digest"],
    }


def from_json(data: State) -> State:
    """Raise ValueError unless the kernel can safely be given the mixture."""
    schema = Schema._from_state(data["schema"])
    origins = _unpacked(data["origins"], "f")
    mixture = {
        name: _unpacked(each, "i" if name in _WHOLE else "b" if name == "is_fenced" else "f")
        for name, each in data["mixture"].items()
    }
    order = _unpacked(data["order"], "i")
    _check(mixture, schema, len(origins))
    is_order = len(set(order.tolist()) & set(range(len(mixture["base"])))) == len(order)
    if not (is_order and len(order) == len(data["groups"]) > 0):
        raise ValueError("its groups do not fit their mixture")
    overall = _profile_from_json(data["overall"], schema, origins)
    return {
        "groups": [_group_from_json(each, at, overall) for at, each in enumerate(data["groups"])],
        "predictor": {"schema": schema, "origins": origins, "order": order, "mixture": mixture},
        "scores": {int(k): float(score) for k, score in data["scores"]},
        "other_choices": list(map(int, data["other_choices"])),
        "digest": _checked_digest(data["digest"], len(order)),
    }


def holds_tree(path: str | os.PathLike[str]) -> bool:
    """False just for a file that has groups alone, or is not there."""
    if not Path(path).is_file():
        return False
    try:
        with Path(path).open("rb") as file, unsealed(file, os.fspath(path)) as (_, header, _):
            return "schema" in header
    except ModelFileError:
        return True


def _check(mixture: State, schema: Schema, positions: int) -> None:
    lengths = {"s": len(schema.slot_value), "p": positions}
    for name, letters in _SHAPES.items():
        shape = tuple(map(lengths.setdefault, letters, mixture[name].shape))
        if (
            mixture[name].shape != shape
            or len(shape) != len(letters)
            or np.isnan(mixture[name]).any()
        ):
            raise ValueError(f"the groups' array {name} is not valid")
    columns = mixture["slot_columns"], mixture["position_columns"]
    fits = (*(each.shape for each in columns), set(mixture["of_column"].tolist()) - {-1}) == (
        (lengths["s"],),
        (positions,),
        set(range(lengths["n"])),
    )
    if positions < len(schema.measured) or ((lengths["n"] or lengths["c"]) and not fits):
        raise ValueError("the groups do not fit their columns")


def _checked_digest(data: State, k: int) -> State:
    digest: State = {}
    if "fit" in data:
        bar, share, rows = data["fit"]
        digest["fit"] = [
            float(bar),
            share and real("a share", share, 0, 1),
            real("rows", rows, 0, MAX_ROWS),
        ]
    if "sql" in data:
        digest["sql"] = [str(data["sql"][0]), float(data["sql"][1])]
    if "rules" in data:
        digest["rules"] = [
            [
                whole("a rule's group", group, 0, k - 1),
                "",
                str(text),
                float(precision),
                float(coverage),
            ]
            for group, _, text, precision, coverage in data["rules"]
        ]
    return digest


def _group_to_json(group: Group) -> State:
    return {
        "name": group.name,
        "is_renamed": group.is_renamed,
        "description": group.description,
        "size": group.size,
        "traits": [values.to_json(tuple(trait._state().values())) for trait in group.features],
        "highlights": list(map(group.features.index, group.highlights)),
        "profile": _profile_to_json(group._profile),
        "concepts": _packed(group._concepts),
        "stability": group.stability,
    }


def _group_from_json(data: State, number: int, overall: Profile) -> Group:
    traits = [Trait(*values.from_json(trait)) for trait in data["traits"]]
    profile = _profile_from_json(data["profile"], overall.schema, overall.origins)
    words = (
        str(data["name"]),
        str(data["description"]),
        traits,
        [traits[at] for at in data["highlights"]],
    )
    state = {
        "number": number,
        "words": words,
        "profiles": [overall.state(), profile.state(), profile.state()],
        "concepts": _unpacked(data["concepts"], "i"),
        "stability": data["stability"] and float(data["stability"]),
        "is_renamed": bool(data["is_renamed"]),
        "size": whole("a group's size", data["size"], 0, overall.rows),
    }
    return Group._from_state(state)


def _profile_to_json(profile: Profile) -> list[Any]:
    arrays = map(_packed, (profile.slots, profile.counts, profile.moments))
    return [profile.rows, *arrays, list(profile.quartiles.items())]


def _profile_from_json(data: list[Any], schema: Schema, origins: NDArray[Any]) -> Profile:
    rows, *arrays, listed = data
    slots, counts, moments = map(_unpacked, arrays, "iif")
    is_valid = slots.shape == counts.shape == (slots.size,) and moments.shape == (3, len(origins))
    if not (is_valid and rows >= 1 and ((slots > 0) & (slots < len(schema.slot_value))).all()):
        raise ValueError("a group's counts are not valid")
    quartiles = {int(at): [float(low), float(mid), float(high)] for at, (low, mid, high) in listed}
    return Profile(schema, origins, int(rows), slots, counts, moments, quartiles)


def _packed(array: NDArray[Any]) -> list[Any]:
    """Bytes, since JSON has no infinity."""
    return [
        array.shape,
        base64.b64encode(array.astype(_TYPES[array.dtype.kind]).tobytes()).decode(),
    ]


def _unpacked(data: list[Any], kind: str) -> NDArray[Any]:
    return np.frombuffer(base64.b64decode(data[1]), _TYPES[kind]).reshape(data[0]).copy()
