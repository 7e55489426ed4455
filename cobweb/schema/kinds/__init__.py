"""The kinds of column, one to a file. Each is registered by its line in `Options`."""

import functools
from importlib import import_module
from typing import Any

from cobweb.schema.kinds.base import Kind
from cobweb.schema.options import KIND_NAMES
from cobweb.schema.values import from_json, to_json


@functools.cache
def kinds() -> dict[str, type[Kind]]:
    """The class Name in the file name.py, for each option that declares a kind."""
    return {name: getattr(import_module(f"{__name__}.{name}"), name.title()) for name in KIND_NAMES}


def kind_to_json(kind: Kind) -> dict[str, Any]:
    return {"kind": kind.name} | {name: to_json(value) for name, value in vars(kind).items()}


def kind_from_json(data: dict[str, Any]) -> Kind:
    settings = {name: from_json(value) for name, value in data.items()}
    kind = kinds()[settings.pop("kind")](**settings)
    kind.check_settings()
    return kind
