"""Format 2 to format 3.

In format 2, a flag among the settings of a date or an ordinal said whether the column had all its
features or only the first. In format 3 those with only the first are kinds of their own.
"""

from collections.abc import Callable
from typing import Any

State = dict[str, Any]

# By kind: its flag, and the kind that it becomes if the flag is false.
_FLAGS = {"date": ("has_cycles", "instant"), "ordinal": ("counts_levels", "rank")}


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


STEPS: dict[str, list[Callable[[State], State]]] = {
    "Schema": [_replace_flags_by_kinds],
    "header": [_upgrade_schemas_in],
}
