"""Importing the libraries that only an extra installs."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def importing(extra: str) -> Iterator[None]:
    """Add the install command to any ImportError."""
    try:
        yield
    except ImportError as error:
        raise ImportError(
            f"this needs cobweb's extra {extra!r} ({error}); "
            f'in a checkout of cobweb, run: pip install ".[{extra}]"',
            name=error.name,
        ) from error
