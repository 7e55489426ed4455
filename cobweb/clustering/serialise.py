"""A clustering's state as JSON, and back."""

import base64
import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cobweb import values
from cobweb.clustering.group import Group
from cobweb.clustering.misfits import UsualFit
from cobweb.clustering.predictor import GroupPredictor
from cobweb.clustering.warm_start import with_nodes
from cobweb.errors import ModelFileError
from cobweb.mixture.sections import TICK
from cobweb.schema.distributions import Trait
from cobweb.schema.schema import Schema
from cobweb.support.files import unsealed
from cobweb.support.text import as_count
from cobweb.support.validation import MAX_ROWS, real, whole
from cobweb.views.heaps import Heaps
from cobweb.views.profile import Profile, Weighted
from cobweb.views.wild import Tame

State = dict[str, Any]

_TYPES = {"f": "<f8", "i": "<i8", "b": "|b1"}
_SHAPES = {  # of the mixture: k groups, s slots, p positions, f factors, c columns and n sections
    "base": "k",
    "by_slot": "sk",
    **dict.fromkeys(("by_number", "means", "steepness", "scales"), "kp"),
    "loadings": "fp",
    **dict.fromkeys(("low", "high", "give"), "p"),
    "is_fenced": "2p",
    "of_column": "c",
    "rates": "nk",
}
_KINDS = {"slot_columns": "i", "position_columns": "i", "of_column": "i", "is_fenced": "b"}


def to_json(state: State) -> State:
    predictor = state["predictor"]
    groups = state["groups"]
    return {
        "schema": predictor["schema"]._state() | {"waiting": []},
        "origins": _packed(predictor["origins"]),
        "mixture": _mixture_to_json(predictor["mixture"]),
        "walls": predictor["walls"],
        "members": predictor["members"],
        "divisions": [[node, _mixture_to_json(each)] for node, each in predictor["divisions"]],
        "narrowed_slots": _packed(predictor["narrowed_slots"]),
        "overall": _profile_to_json(groups[0]._overall),
        "groups": list(map(_group_to_json, groups)),
        "scores": list(state["scores"].items()),
        "other_choices": state["other_choices"],
        "are_distinct": state["are_distinct"],
        "possible_codes": values.to_json(state["possible_codes"]),
        "families": state["families"],
        "digest": state["digest"],
    }


def from_json(data: State) -> State:
    """Raise ValueError unless the kernel can safely be given the mixtures."""
    predictor = _predictor_from_json(data)
    overall = _profile_from_json(data["overall"], predictor["schema"], predictor["origins"])
    groups = [
        _group_from_json(each, overall)._numbered(number)
        for number, each in enumerate(data["groups"])
    ]
    _check_nodes(GroupPredictor.from_state(predictor), groups)
    last = len(groups) - 1
    return {
        "groups": groups,
        "predictor": predictor,
        "scores": {int(k): float(score) for k, score in data["scores"]},
        "other_choices": list(map(int, data["other_choices"])),
        "are_distinct": None if data["are_distinct"] is None else bool(data["are_distinct"]),
        "possible_codes": tuple(values.from_json(data["possible_codes"])),
        "families": [
            [str(name), [whole("a family's group", number, 0, last) for number in numbers]]
            for name, numbers in data["families"]
        ],
        "digest": _checked_digest(data["digest"], len(groups)),
    }


def _predictor_from_json(data: State) -> State:
    schema = Schema._from_state(data["schema"])
    origins = _unpacked(data["origins"], "f")
    if origins.ndim != 1 or len(origins) < len(schema.measured):
        raise ValueError("the groups do not fit their columns")
    mixture = _mixture_from_json(data["mixture"], len(schema.slot_value), len(origins))
    narrowed = _unpacked(data["narrowed_slots"], "i")
    if data["divisions"] and (narrowed.shape != (len(schema.slot_value),) or narrowed.min() < 0):
        raise ValueError("the subgroups do not fit their columns")
    n_nodes = len(mixture["base"])
    divisions = []
    for node, each in data["divisions"]:
        division = _mixture_from_json(each, narrowed.max() + 1, len(origins))
        divisions.append([whole("a divided group", node, 0, n_nodes - 1), division])
        n_nodes += len(division["base"])
    members = [[whole("a group", n, 0, n_nodes - 1) for n in nodes] for nodes in data["members"]]
    return {
        "schema": schema,
        "origins": origins,
        "mixture": mixture,
        "walls": data.get("walls"),
        "members": members,
        "divisions": divisions,
        "narrowed_slots": narrowed,
    }


def _check_nodes(predictor: GroupPredictor, groups: list[Group]) -> None:
    """Every row must reach one group, and one deepest subgroup."""
    if not groups or not all(predictor.members):
        raise ValueError("its groups do not fit their mixture")
    paired = with_nodes(predictor, groups, predictor.members)
    deepest = sorted(nodes[0] for group, nodes in paired if not group.subgroups)
    expected = [
        node
        for node in range(len(predictor.parents))
        if node not in predictor.children and predictor.lineage(node)[0] in predictor.top_nodes
    ]
    if deepest != expected or len(predictor.children) != len(predictor.divisions):
        raise ValueError("its groups do not fit their mixture")


def holds_tree(path: str | os.PathLike[str]) -> bool:
    """False just for a file that has groups alone, or is not there."""
    if not Path(path).is_file():
        return False
    try:
        with Path(path).open("rb") as file, unsealed(file, os.fspath(path)) as (_, header, _):
            return "schema" in header
    except ModelFileError:
        return True


def _mixture_to_json(mixture: State) -> State:
    return {name: _packed(array) for name, array in mixture.items()}


def _mixture_from_json(data: State, slots: int, positions: int) -> State:
    mixture = {name: _unpacked(each, _KINDS.get(name, "f")) for name, each in data.items()}
    lengths = {"s": slots, "p": positions, "2": 2}
    for name, letters in _SHAPES.items():
        shape = tuple(map(lengths.setdefault, letters, mixture[name].shape))
        if (
            mixture[name].shape != shape
            or len(shape) != len(letters)
            or np.isnan(mixture[name]).any()
        ):
            raise ValueError(f"the groups' array {name} is not valid")
    columns = mixture["slot_columns"], mixture["position_columns"]
    fits = (*(each.shape for each in columns), set(mixture["of_column"].tolist()) - {-1, TICK}) == (
        (lengths["s"],),
        (positions,),
        set(range(lengths["n"])),
    )
    if not lengths["k"] or ((lengths["n"] or lengths["c"]) and not fits):
        raise ValueError("the groups do not fit their columns")
    return mixture


def _checked_digest(data: State, k: int) -> State:
    digest: State = {}
    if "fit" in data:
        bar, share, rows, least_support, fences, landmarks = UsualFit(*data["fit"])
        digest["fit"] = [
            float(bar),
            None if share is None else real("a share", share, 0, 1),
            real("rows", rows, 0, MAX_ROWS),
            [[int(index), float(own), float(shared)] for index, own, shared in least_support],
            [[int(at), int(also), float(low), float(high)] for at, also, low, high in fences],
            [
                [int(index), np.array(points, float, ndmin=2).tolist(), float(least)]
                for index, points, least in landmarks
            ],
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
        "conditions": group.conditions,
        "is_new": group.is_new,
        "description": group.description,
        "size": group.size,
        "traits": [values.to_json(tuple(trait._state().values())) for trait in group.features],
        "highlights": list(map(group.features.index, group.highlights)),
        "profile": _profile_to_json(group._profile),
        "concepts": _packed(group._concepts),
        "concept": group.concept,
        "stability": group.stability,
        "subgroups": list(map(_group_to_json, group.subgroups)),
    }


def _group_from_json(data: State, overall: Profile) -> Group:
    traits = [Trait(*values.from_json(trait)) for trait in data["traits"]]
    profile = _profile_from_json(data["profile"], overall.schema, overall.origins)
    if len(profile.heaps.values) != len(overall.heaps.values):
        raise ValueError("a group's heaps are not valid")
    words = (
        str(data["name"]),
        str(data["description"]),
        traits,
        [traits[at] for at in data["highlights"]],
    )
    concept = data["concept"]
    state = {
        "number": 0,
        "prefix": "",
        "words": words,
        "profiles": [overall.state(), profile.state(), profile.state()],
        "concepts": _unpacked(data["concepts"], "i") if concept is None else np.array([concept]),
        "concept": None if concept is None else whole("a group's concept", concept, 0, 2**62),
        "subgroups": [_group_from_json(each, overall) for each in data["subgroups"]],
        "stability": None if data["stability"] is None else float(data["stability"]),
        "is_renamed": bool(data["is_renamed"]),
        "conditions": {name: str(text) for name, text in dict(data.get("conditions", {})).items()},
        "is_new": bool(data.get("is_new")),
        "size": as_count(real("a group's size", data["size"], 0, overall.weight * (1 + 1e-9))),
    }
    return Group._from_state(state)


def _profile_to_json(profile: Profile) -> list[Any]:
    arrays = map(_packed, (profile.slots, profile.counts, profile.moments))
    for_sharing = map(_packed, (*profile.heaps, profile.withheld))
    quartiles = list(profile.quartiles.items())
    data = [profile.rows, *arrays, quartiles, *for_sharing, profile.withheld_rows]
    if profile.weighted:
        by_weight, squares, are_counts = profile.weighted
        data += [_profile_to_json(by_weight), squares, are_counts]
    if profile.tame:
        data.append({"tame": list(map(_packed, profile.tame))})
    return data


def _profile_from_json(
    data: list[Any], schema: Schema, origins: NDArray[Any], by_weight: bool = False
) -> Profile:
    rows, *arrays, listed = data[:5]
    rows = real("a group's weight", rows, 0, 1e100) if by_weight else int(rows)
    slots, counts, moments = map(_unpacked, arrays, "iff" if by_weight else "iif")
    is_valid = slots.shape == counts.shape == (slots.size,) and moments.shape == (3, len(origins))
    if not (is_valid and rows > 0 and ((slots > 0) & (slots < len(schema.slot_value))).all()):
        raise ValueError("a group's counts are not valid")
    quartiles = {int(at): [float(low), float(mid), float(high)] for at, (low, mid, high) in listed}
    profile = Profile(schema, origins, rows, slots, counts, moments, quartiles)
    if data[5:]:
        heap_values, heap_counts, profile.withheld = map(_unpacked, data[5:8], "fff")
        profile.heaps = Heaps(heap_values, heap_counts)
        profile.withheld_rows = as_count(real("a group's withheld rows", data[8], 0, rows * 1.001))
        heaps = max(len(heap_values), 1)
        shapes = heap_values.shape, heap_counts.shape, profile.withheld.shape
        if shapes != ((heaps, len(origins)), (heaps + 1, len(origins)), origins.shape):
            raise ValueError("a group's heaps are not valid")
    if isinstance(data[-1], dict):
        *data, last = data
        profile.tame = Tame(*map(_unpacked, last["tame"], "fff"))
        whole_shapes = [origins.shape, moments.shape, profile.heaps.counts.shape]
        if [each.shape for each in profile.tame] != whole_shapes:
            raise ValueError("a group's tame numbers are not valid")
    if data[9:] and not by_weight:
        weights = _profile_from_json(data[9], schema, origins, by_weight=True)
        is_alike = weights.heaps.counts.shape == profile.heaps.counts.shape
        if not is_alike or (profile.tame and not weights.tame):
            raise ValueError("a group's heaps are not valid")
        squares = real("a group's squared weights", data[10], 1e-200, 1e200)
        profile.weighted = Weighted(weights, squares, bool(data[11]))
    return profile


def _packed(array: NDArray[Any]) -> list[Any]:
    """Bytes, since JSON has no infinity."""
    return [
        array.shape,
        base64.b64encode(array.astype(_TYPES[array.dtype.kind]).tobytes()).decode(),
    ]


def _unpacked(data: list[Any], kind: str) -> NDArray[Any]:
    return np.frombuffer(base64.b64decode(data[1]), _TYPES[kind]).reshape(data[0]).copy()
