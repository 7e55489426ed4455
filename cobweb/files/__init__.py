"""From bytes to raw cells, and back. What the cells mean is for `schema` to say."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from cobweb.files.options import ReadOptions

if TYPE_CHECKING:
    from cobweb.files.source import open_table

__all__ = ["ReadOptions", "open_table"]


def __getattr__(name: str) -> Any:
    """Import `open_table` on first use, so that `cobweb --help` does not wait for pyarrow."""
    if name != "open_table":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module(".source", __name__).open_table
