"""Finding the records in a JSON document, in any of the forms that pandas and others write."""

from typing import Any

from cobweb.errors import CobwebError
from cobweb.schema.spelling.words import PANDAS_INDEX

_UNCLEAR = "cannot tell which part of the JSON is the table; give a list of objects"


def records_in(document: Any) -> list[Any]:
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    is_split = {"columns", "data"} <= document.keys() <= {"columns", "data", "index"}
    if is_split and (records := _split(document)) is not None:
        return records
    values = list(document.values())
    wrapped = [v for v in values if isinstance(v, list) and v and isinstance(v[0], dict)]
    if len(wrapped) == 1:
        return wrapped[0]
    if not wrapped and not all(isinstance(value, list | dict) for value in values):
        return [document]
    if values and all(isinstance(v, dict) and v.keys() == values[0].keys() for v in values):
        rows = document if _is_by_row(document) else _transposed(document)
        return _labelled(list(rows), list(rows.values()))
    if wrapped or not all(isinstance(v, list) and len(v) == len(values[0]) for v in values):
        raise CobwebError(_UNCLEAR)
    return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]


def _split(document: dict[str, Any]) -> list[Any] | None:
    """The names in one list, and the rows in another."""
    names, rows = document["columns"], document["data"]
    if not isinstance(names, list) or not isinstance(rows, list):
        return None
    if not all(isinstance(row, list) and len(row) == len(names) for row in rows):
        return None
    if len(set(names := list(map(str, names)))) < len(names):
        raise CobwebError("the JSON repeats a column's name; rename one")
    records = [dict(zip(names, row, strict=True)) for row in rows]
    labels = document.get("index")
    return _labelled(labels, records) if isinstance(labels, list) else records


def _is_by_row(document: dict[str, dict[str, Any]]) -> bool:
    """Rows tend to be numbered, and a column's cells to be of one type."""
    outer, inner = ("".join(keys).isdigit() for keys in (document, next(iter(document.values()))))
    if outer != inner:
        return outer
    across, down = (_mixed(table) for table in (document, _transposed(document)))
    if across == down and not inner:
        raise CobwebError("cannot tell the JSON's rows from its columns; give a list of objects")
    return across > down


def _mixed(table: dict[str, dict[str, Any]]) -> float:
    """The share of the inner objects that hold more than one type."""
    types = ({float if type(c) is int else type(c) for c in o.values()} for o in table.values())
    return sum(len(found - {type(None)}) > 1 for found in types) / max(len(table), 1)


def _transposed(table: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
    inner = next(iter(table.values()))
    return {key: {name: cells[key] for name, cells in table.items()} for key in inner}


def _labelled(labels: list[Any], records: list[Any]) -> list[Any]:
    """Labels other than 0, 1, 2… must not be lost, so they become a column."""
    if len(labels) != len(records) or all(str(label) == str(at) for at, label in enumerate(labels)):
        return records
    name = "index" if "index" not in records[0] else "index_"
    if all(str(label).isdigit() for label in labels):
        name = f"{PANDAS_INDEX}0__"  # as in pandas' Parquet: written back, but never learned
    return [{name: label, **record} for label, record in zip(labels, records, strict=True)]
