"""What the kernel weighed at each concept on a row's way."""

import math
from typing import NamedTuple

from cobweb.kernel.cobweb import OPERATOR_NAMES
from cobweb.kernel.layout import Floats


class Decision(NamedTuple):
    at: int  # ids
    best: int  # NONE if there is no such child
    second: int
    operator: str
    utilities: list[float | None]  # by operator; None for one that was not allowed


def decisions_in(records: Floats) -> list[Decision]:
    """From the rows of `Work.decisions`."""
    return [
        Decision(
            int(at),
            int(best),
            int(second),
            OPERATOR_NAMES[int(taken)],
            [None if math.isnan(u) else u for u in utilities],
        )
        for at, best, second, taken, *utilities in records.tolist()
    ]
