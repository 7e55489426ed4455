"""What the kernel compared at each concept on a row's way down."""

import math
from typing import NamedTuple

from cobweb.kernel.cobweb import OPERATOR_NAMES
from cobweb.kernel.layout import Floats


class Decision(NamedTuple):
    """The choice of an operator at one concept."""

    at: int  # ids
    best: int  # NONE if there is no such child
    second: int
    operator: str
    utilities: list[float | None]  # by operator; None for one that was not allowed


def decisions_in(records: Floats) -> list[Decision]:
    """Unpack the rows of `Workspace.decisions`."""
    return [
        Decision(
            int(at),
            int(best),
            int(second),
            OPERATOR_NAMES[int(taken)],
            [None if math.isnan(utility) else utility for utility in utilities],
        )
        for at, best, second, taken, *utilities in records.tolist()
    ]
