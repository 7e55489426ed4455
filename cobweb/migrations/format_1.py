"""Format 1 to format 2.

In format 1 a column was one feature, and the command line kept how it read files, its *layout*,
in the metadata.
"""

import unicodedata
from collections.abc import Callable, Mapping
from typing import Any

from cobweb.errors import ModelFileError
from cobweb.support.validation import MAX_MAGNITUDE
from cobweb.values import from_json

State = dict[str, Any]

_NO_LAYOUT: State = {"columns": {}, "missing": None, "keep_case": False}
_PADDING = " \t\r\n\0\u00a0\u2009\u200b\u202f\u3000\ufeff"  # taken off the names in a layout


def group_count(metadata: Mapping[str, Any]) -> int | None:
    """Return the number of groups, if `cobweb cluster` saved this metadata in format 1.

    That format holds no groups, so they must be found again.
    """
    match metadata.get("cobweb.groups"):
        case None:
            return None
        case {"k": int(count)}:
            return count
    raise ModelFileError("the saved number of groups is damaged")


def _upgrade_header(header: State) -> State:
    """Move the command line's settings from the metadata to the schema."""
    metadata = dict(header["metadata"])
    layout = metadata.pop("cobweb.layout", None)
    reasons = metadata.pop("cobweb.left_out", {})
    schema = upgrade_schema(header["schema"], layout)
    listed = {str(name) for name, _ in schema["columns"] + schema["left_out"]}
    schema["left_out"] += [[name, why] for name, why in reasons.items() if name not in listed]
    return header | {"schema": schema, "metadata": metadata, "forgotten": 0}


def _upgrade_arrays(arrays: State) -> State:
    """Give each number a range that covers all its leaves, and no refit that is ever due."""
    import numpy as np  # only here, since `import cobweb` loads this module

    parents = arrays["parents"]
    is_leaf = ~np.isin(np.arange(len(parents)), parents)
    known, means, squares = arrays["moments"][is_leaf].transpose(1, 0, 2)
    means = np.where(known > 0, means + arrays["origins"], np.nan)
    greatest_deviation = np.sqrt(np.abs(squares))
    lowest = np.fmin.reduce(means - greatest_deviation, initial=np.nan)
    highest = np.fmax.reduce(means + greatest_deviation, initial=np.nan)
    ranges = np.nan_to_num([lowest, highest]).clip(-MAX_MAGNITUDE, MAX_MAGNITUDE)
    return arrays | {
        "recent": arrays["ids"][:0],
        "ranges": ranges,
        "reviews": np.full((3, ranges.shape[1]), np.inf),
    }


def _upgrade_river_clusterer(attributes: State) -> State:
    """Make the groups private, and drop the recent rows, which must not be passed on."""
    upgraded = {name: value for name, value in attributes.items() if name != "_recent"}
    if "groups" in upgraded:
        upgraded["_groups"] = upgraded.pop("groups")
    return upgraded


def upgrade_schema(schema: State, layout: State | None = None) -> State:
    """Merge a schema and the layout of its files, if any, into a schema of format 2."""
    settings = layout or _NO_LAYOUT
    missing = settings["missing"]
    unmatched = dict(settings["columns"])
    columns = [
        [name, _upgrade_kind(kind, levels, _pop_column_layout(unmatched, name), missing)]
        for name, kind, levels in schema["columns"]
    ]

    options = dict(schema["options"])
    # A list of booleans was not yet a mask, but the columns 0 and 1.
    for option in ("nominal", "numeric", "date", "carry", "ignore", "keep"):
        options[option] = [int(name) if type(name) is bool else name for name in options[option]]

    # A list of mappings was one value. Declared nominal, it is not opened into parts.
    slots = zip(schema["slot_columns"], schema["slot_values"], strict=True)
    with_lists = sorted({index for index, value in slots if str(value).startswith("[{")})
    options["nominal"] += [columns[index][0] for index in with_lists]

    # What is then left of the layout are the columns of which the tree knows nothing.
    for name in options["ignore"]:
        _pop_column_layout(unmatched, name)
    for name, _ in schema["left_out"] + options["ordinal"]:
        _pop_column_layout(unmatched, name)
    options["ignore"] += [name for name, column in unmatched.items() if column["kind"] == "ignored"]
    expected = [
        [name, _upgrade_kind(column["kind"], [], column, missing)]
        for name, column in unmatched.items()
        if column["kind"] not in (None, "ignored")
    ]
    return {
        "options": options,
        "left_out": list(schema["left_out"]),
        "made_from_file": layout is not None,
        "keep_case": settings["keep_case"],
        "missing": missing,
        "columns": columns,
        "expected": expected,
        "shapes": [],
        "shares": [],
        "relevance": [],
        "waiting": [],
        "parents": [],
        "slot_features": schema["slot_columns"],
        "slot_values": schema["slot_values"],
    }


def _pop_column_layout(layouts: dict[str, State], name: Any) -> State | None:
    """Remove and return a column's entry, which is under its name as a file's header spelled it."""
    text = str(from_json(name)).strip(_PADDING).replace("\u00a0", " ")
    headings = [unicodedata.normalize("NFC", text)]
    if type(name) is int:
        headings.append(f"column {name + 1}")
    for heading in headings:
        if heading in layouts:
            return layouts.pop(heading)
    return None


def _upgrade_kind(
    name: str, levels: list[Any], layout: State | None, missing: list[str] | None
) -> State:
    if name == "ordinal":
        return {"kind": name, "levels": levels, "counts_levels": False}
    kind: State = {"kind": name}
    if name == "date":
        kind["has_cycles"] = False
    if layout is None or not layout["seen"]:
        return kind
    settings: dict[str, State] = {
        "nominal": {"na_is_value": missing is None and "NA" not in layout["holes"]},
        "numeric": layout["number"],
        "date": {"day_first": layout["day_first"], "spelling": layout["date_format"]},
    }
    return kind | settings[name]


STEPS: dict[str, list[Callable[[State], State]]] = {
    "header": [_upgrade_header],
    "arrays": [_upgrade_arrays],
    "cobweb.river.CobwebClusterer": [_upgrade_river_clusterer],
}
