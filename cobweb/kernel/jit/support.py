"""What numba allows: its threads, and one clear error if the kernel does not work with it."""

from collections.abc import Iterator
from contextlib import contextmanager

import numba

OLDEST_TESTED = "0.61"
NEWEST_TESTED = "0.68"


def allowed_threads() -> int:
    """`NUMBA_NUM_THREADS`, which by default is the number of cores that this process may use."""
    return int(numba.config.NUMBA_NUM_THREADS)


class UnsupportedNumbaError(ImportError):
    """The installed numba cannot build the kernel. Its own error is the `__cause__`.

    It is no `CobwebError`, since callers take those for bad input, and skip or reword them.
    """


@contextmanager
def reporting_unsupported_numba() -> Iterator[None]:
    """Turn a failure to import or compile the kernel into an `UnsupportedNumbaError`."""
    try:
        yield
    except (MemoryError, OSError):  # a full memory or disk is no fault of numba's
        raise
    except Exception as error:  # a change to numba's internals may show as any error
        raise UnsupportedNumbaError(
            f"numba {numba.__version__} is not supported: cobweb cannot build its kernel with it. "
            f"Versions {OLDEST_TESTED} to {NEWEST_TESTED} are tested; install one with: "
            f'pip install "numba=={NEWEST_TESTED}.*"'
        ) from error
