"""Bringing the header of a format 1 model up to date. Its arrays need no change.

In format 1 a column was one feature, and the command line kept how it read files in the metadata.
"""

from typing import Any

from cobweb.schema.spelling.words import clean_name, name_at
from cobweb.schema.values import from_json

_NO_LAYOUT: dict[str, Any] = {"columns": {}, "missing": None, "keep_case": False}


def upgraded_header(header: dict[str, Any]) -> dict[str, Any]:
    metadata = dict(header["metadata"])
    layout, reasons = metadata.pop("cobweb.layout", None), metadata.pop("cobweb.left_out", {})
    schema = upgraded_schema(header["schema"], layout)
    unlearned = reasons.keys() - {str(name) for name, _ in schema["columns"] + schema["left_out"]}
    schema["left_out"] += [[name, why] for name, why in reasons.items() if name in unlearned]
    return header | {"schema": schema, "metadata": metadata}


def upgraded_schema(schema: dict[str, Any], layout: dict[str, Any] | None = None) -> dict[str, Any]:
    files = layout or _NO_LAYOUT
    unmatched, missing = dict(files["columns"]), files["missing"]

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
        "slot_features": schema["slot_columns"],
        "slot_values": schema["slot_values"],
    }


def _kind(name: str, levels: Any, layout: dict[str, Any] | None, missing: Any) -> dict[str, Any]:
    if name == "ordinal":
        return {"kind": name, "levels": levels}
    if layout is None or not layout["seen"]:
        return {"kind": name}
    settings = {
        "nominal": {"na_is_value": missing is None and "NA" not in layout["holes"]},
        "numeric": layout["number"],
        "date": {"day_first": layout["day_first"], "spelling": layout["date_format"]},
    }
    return {"kind": name, **settings[name]}
