"""Bringing a format 1 model up to date.

In format 1 a column was one feature, and the command line kept how it read files in the metadata.
"""

from typing import Any

import numpy as np

from cobweb.parse.words import clean_name, name_at
from cobweb.support.validation import MAX_MAGNITUDE
from cobweb.values import from_json

_NO_LAYOUT: dict[str, Any] = {"columns": {}, "missing": None, "keep_case": False}


def upgraded_header(header: dict[str, Any]) -> dict[str, Any]:
    metadata = dict(header["metadata"])
    layout = metadata.pop("cobweb.layout", None)
    reasons = metadata.pop("cobweb.left_out", {})
    schema = upgraded_schema(header["schema"], layout)
    unlearned = reasons.keys() - {str(name) for name, _ in schema["columns"] + schema["left_out"]}
    schema["left_out"] += [[name, why] for name, why in reasons.items() if name in unlearned]
    return header | {"schema": schema, "metadata": metadata, "forgotten": 0}


def upgraded_arrays(arrays: dict[str, Any]) -> dict[str, Any]:
    """Each number gets a range that covers all its leaves, and is never reshaped."""
    is_inner = np.isin(np.arange(len(arrays["parents"])), arrays["parents"])
    known, means, squares = arrays["moments"][~is_inner].transpose(1, 0, 2)
    means = np.where(known > 0, means + arrays["origins"], np.nan)
    reach = np.sqrt(np.abs(squares))
    ends = (
        np.fmin.reduce(means - reach, initial=np.nan),
        np.fmax.reduce(means + reach, initial=np.nan),
    )
    ranges = np.nan_to_num(ends).clip(-MAX_MAGNITUDE, MAX_MAGNITUDE)
    return arrays | {
        "recent": arrays["ids"][:0],
        "ranges": ranges,
        "reviews": np.full((3, ranges.shape[1]), np.inf),
    }


def upgraded_schema(schema: dict[str, Any], layout: dict[str, Any] | None = None) -> dict[str, Any]:
    files = layout or _NO_LAYOUT
    unmatched = dict(files["columns"])
    missing = files["missing"]

    def layout_of(name: Any) -> dict[str, Any] | None:
        spellings = [
            clean_name(str(from_json(name))),
            *([name_at(name)] if type(name) is int else []),
        ]
        return next((unmatched.pop(text) for text in spellings if text in unmatched), None)

    columns = [
        [name, _kind(kind, levels, layout_of(name), missing)]
        for name, kind, levels in schema["columns"]
    ]
    # A list of booleans was not yet a mask, but the columns 0 and 1.
    options = schema["options"] | {
        option: [int(name) if type(name) is bool else name for name in schema["options"][option]]
        for option in ("nominal", "numeric", "date", "carry", "ignore", "keep")
    }
    for name in (
        *options["ignore"],
        *(pair[0] for pair in schema["left_out"] + options["ordinal"]),
    ):
        layout_of(name)
    # A list of mappings was one value. Declared so, it is not opened into parts.
    slots = zip(schema["slot_columns"], schema["slot_values"], strict=True)
    listing = sorted({at for at, value in slots if str(value).startswith("[{")})
    options["nominal"] += [columns[at][0] for at in listing]
    ignored = [name for name, column in unmatched.items() if column["kind"] == "ignored"]
    return {
        "options": options | {"ignore": [*options["ignore"], *ignored]},
        "left_out": list(schema["left_out"]),
        "made_from_file": layout is not None,
        "keep_case": files["keep_case"],
        "missing": missing,
        "columns": columns,
        "expected": [
            [name, _kind(column["kind"], [], column, missing)]
            for name, column in unmatched.items()
            if column["kind"] not in (None, "ignored")
        ],
        "shapes": [],
        "shares": [],
        "relevance": [],
        "waiting": [],
        "parents": [],
        "slot_features": schema["slot_columns"],
        "slot_values": schema["slot_values"],
    }


def _kind(name: str, levels: Any, layout: dict[str, Any] | None, missing: Any) -> dict[str, Any]:
    if name == "ordinal":
        return {"kind": name, "levels": levels, "counts_levels": False}
    kind = {"kind": name} | ({"has_cycles": False} if name == "date" else {})
    if layout is None or not layout["seen"]:
        return kind
    settings = {
        "nominal": {"na_is_value": missing is None and "NA" not in layout["holes"]},
        "numeric": layout["number"],
        "date": {"day_first": layout["day_first"], "spelling": layout["date_format"]},
    }
    return {**kind, **settings[name]}
