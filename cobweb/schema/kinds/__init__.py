"""The kinds of column, one to a file. Each is registered by its line in `Options`."""

import functools
from importlib import import_module
from typing import Any

from cobweb.schema.kinds.base import Kind
from cobweb.schema.options import KIND_NAMES
from cobweb.support.versions import stored_fields
from cobweb.values import from_json, to_json


@functools.cache
def kinds() -> dict[str, type[Kind]]:
    """The class Name in the file name.py, for each option that declares a kind."""
    return {name: getattr(import_module(f"{__name__}.{name}"), name.title()) for name in KIND_NAMES}


def kind_to_json(kind: Kind) -> dict[str, Any]:
    settings = stored_fields(kind, kind.KEYS)
    return {"kind": kind.name} | {key: to_json(value) for key, value in settings.items()}


def kind_from_json(data: dict[str, Any]) -> Kind:
    settings = {key: from_json(value) for key, value in data.items()}
    kind_class = kinds()[settings.pop("kind")]
    kind = kind_class(**{kind_class.KEYS[key]: value for key, value in settings.items()})
    kind.check_settings()
    return kind
