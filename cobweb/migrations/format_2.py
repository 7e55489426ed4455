"""Format 2 to format 3.

In format 2, a flag among the settings of a date or an ordinal said whether the column had all its
features or only the first. In format 3 those with only the first are kinds of their own.

In format 2, any option that named a column kept it from being left out. Now only `keep` does.

In format 2, groups had no subgroups, and each was one component of the mixture.

In format 2, no column wrapped around, and a wild column's point masses were sentinels, but for 0.
The groups fenced such a column on both sides.

In format 2, an assignment held its levels as the kernel had written them.
"""

import base64
import struct
from collections.abc import Callable
from itertools import pairwise
from typing import Any

State = dict[str, Any]

# By kind: its flag, and the kind that it becomes if the flag is false.
_FLAGS = {"date": ("has_cycles", "instant"), "ordinal": ("counts_levels", "rank")}
_NAME_LISTS = ("nominal", "numeric", "date", "clock", "sets", "text", "plain", "carry")


def _replace_flags_by_kinds(schema: State) -> State:
    return schema | {
        key: [[name, _without_flag(kind)] for name, kind in schema[key]]
        for key in ("columns", "expected")
    }


def _without_flag(kind: State) -> State:
    if kind["kind"] not in _FLAGS:
        return kind
    flag, reduced_kind = _FLAGS[kind["kind"]]
    settings = dict(kind)
    has_all_features = settings.pop(flag, True)
    if not isinstance(has_all_features, bool):
        raise ValueError(f"the setting {flag!r} of a {kind['kind']} column is not valid")
    return settings if has_all_features else settings | {"kind": reduced_kind}


def _keep_named_columns(schema: State) -> State:
    """Or further learning could erase a column that the user had asked for."""
    options = schema["options"]
    named = [name for option in _NAME_LISTS for name in options.get(option, ())]
    named += [name for option in ("weights", "ordinal") for name, _ in options.get(option, ())]
    named = [name for name in named if not isinstance(name, bool)]  # those are a mask
    kept = options.get("keep", [])
    added = [name for name, _ in schema["columns"] if name in named and name not in kept]
    return schema | {"options": options | {"keep": [*kept, *added]}}


def _add_codes(schema: State) -> State:
    return schema | {"codes": []}


def _list_sentinels(schema: State) -> State:
    shapes = []
    for index, source, transform in schema["shapes"]:
        *_, has_wild, point_masses = transform
        sentinels = [mass for mass in point_masses if has_wild and mass != 0]
        shapes.append([index, source, [*transform, sentinels, []]])
    return schema | {"shapes": shapes}


def _upgrade_schemas_in(header: State) -> State:
    """Apply the steps for a pickled schema to the tree's schema and to that of the groups."""
    header = dict(header)
    for step in STEPS["Schema"]:
        if "schema" in header:
            header["schema"] = step(header["schema"])
        groups = header.get("groups")
        if groups is not None:
            header["groups"] = groups | {"schema": step(groups["schema"])}
    return header


def _upgrade_group(group: State) -> State:
    size = group["profiles"][1]["rows"]
    return {"size": size} | group | {"prefix": "", "concept": None, "subgroups": []}


def _upgrade_clustering(clustering: State) -> State:
    predictor = dict(clustering["predictor"])
    predictor["members"] = [[node] for node in predictor.pop("order").tolist()]
    predictor |= {"divisions": [], "narrowed_slots": []}
    mixture = predictor["mixture"]
    predictor["mixture"] = mixture | {"is_fenced": [mixture["is_fenced"]] * 2}
    added: State = {"are_distinct": None, "possible_codes": (), "families": []}
    return clustering | {"predictor": predictor} | added


def _upgrade_groups_in(header: State) -> State:
    if header.get("groups") is None:
        return header
    groups = dict(header["groups"])
    _, order = groups.pop("order")
    if len(base64.b64decode(order)) % 8:
        raise ValueError("the order of its groups is not valid")
    shape, is_fenced = groups["mixture"]["is_fenced"]
    on_both_sides = [[2, *shape], base64.b64encode(2 * base64.b64decode(is_fenced)).decode()]
    groups |= {
        "mixture": groups["mixture"] | {"is_fenced": on_both_sides},
        "members": [[node] for (node,) in struct.iter_unpack("<q", base64.b64decode(order))],
        "divisions": [],
        "narrowed_slots": [[0], ""],
        "groups": [group | {"concept": None, "subgroups": []} for group in groups["groups"]],
        "are_distinct": None,
        "possible_codes": [],
        "families": [],
    }
    return header | {"groups": groups}


def _unpack_levels(assignment: State) -> State:
    ids, ends, packed, values_used = assignment["path"]
    ranked = list(struct.iter_unpack("<qd8x", packed))
    levels = [tuple(zip(*ranked[start:end], strict=True)) for start, end in pairwise(ends)]
    return assignment | {"path": (ids, levels, values_used)}


STEPS: dict[str, list[Callable[[State], State]]] = {
    "Schema": [_replace_flags_by_kinds, _keep_named_columns, _add_codes, _list_sentinels],
    "Assignment": [_unpack_levels],
    "Group": [_upgrade_group],
    "Clustering": [_upgrade_clustering],
    "header": [_upgrade_schemas_in, _upgrade_groups_in],
}
