"""The kinds of column, one to a file. Each is registered by its line in `Options`."""

import functools
from importlib import import_module
from typing import Any

from cobweb.schema.kinds.base import Kind
from cobweb.schema.kinds.phrases import Phrases
from cobweb.schema.kinds.reduced import Instant, Rank
from cobweb.schema.options import KIND_NAMES
from cobweb.support.versions import stored_fields
from cobweb.values import from_json, to_json


@functools.cache
def kinds() -> dict[str, type[Kind]]:
    """The class Name in the file name.py, for each option that declares a kind."""
    return {name: getattr(import_module(f"{__name__}.{name}"), name.title()) for name in KIND_NAMES}


def kind_to_json(kind: Kind) -> dict[str, Any]:
    """A kind's stored name, with its settings."""
    settings = {key: to_json(value) for key, value in stored_fields(kind, kind.KEYS).items()}
    return {"kind": type(kind).__name__.lower()} | settings


def kind_from_json(data: dict[str, Any]) -> Kind:
    """Invert `kind_to_json`, and check the settings."""
    settings = {key: from_json(value) for key, value in data.items()}
    classes: dict[str, type[Kind]] = kinds() | {
        "instant": Instant,
        "rank": Rank,
        "phrases": Phrases,
    }
    kind_class = classes[settings.pop("kind")]
    kind = kind_class(**{kind_class.KEYS[key]: value for key, value in settings.items()})
    kind.check_settings()
    return kind
