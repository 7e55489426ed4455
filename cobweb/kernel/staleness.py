"""Noticing when a column of numbers may need another shape. Python then looks at it closely."""

import math

from cobweb.kernel.jit.decorators import inline, routine
from cobweb.kernel.layout import (
    DUE,
    FIRST_CHECKPOINT,
    HIGHEST,
    KNOWN,
    LEAST_STEPS,
    LOWEST,
    M2,
    MEAN,
    NONE,
    ORIGIN,
    ROOT,
    SETTLED,
    STEP,
    Floats,
    Store,
)

# Irrational, so that no table of round numbers lands exactly on one.
GROWTH = math.sqrt(2.1)  # of a variance since the last look, by one wild cell or by a drift
LOPSIDED = math.sqrt(3)  # the range on one side of the mean, over that on the other
FAR = math.sqrt(35)  # standard deviations


@inline
def needs_refit(store: Store, numbers: Floats) -> bool:
    """Whether to stop before this row. The columns that need a review are marked as due now."""
    scales = store.scales
    overall = store.moments[ROOT]
    wanted = False
    for column in range(len(numbers)):
        gap = numbers[column] - scales[ORIGIN, column] - overall[MEAN, column]
        known = overall[KNOWN, column]
        squares = overall[M2, column]
        limit = GROWTH * scales[SETTLED, column] * (known + 1)
        wanted |= (squares + gap * gap > limit) | (known >= scales[DUE, column])
    return wanted and _mark_columns(store, numbers)


@routine
def _mark_columns(store: Store, numbers: Floats) -> bool:
    state = store.state[0]
    scales = store.scales
    overall = store.moments[ROOT]
    rows = int(store.concepts[ROOT]["count"]) + state["forgotten"]
    wanted = False
    if state["hold_scales"] or state["reviewed_at"] == rows:
        return False
    for column in range(len(numbers)):
        known = overall[KNOWN, column]
        due = scales[DUE, column]
        m2 = overall[M2, column]
        mean = overall[MEAN, column] + scales[ORIGIN, column]
        gap = 0.0 if math.isnan(numbers[column]) else numbers[column] - mean
        variance = (m2 + gap * gap) / (known + 1)
        startles = variance > GROWTH * scales[SETTLED, column]
        if known < due and not startles:
            continue
        above = max(scales[HIGHEST, column] - mean, gap)
        below = max(mean - scales[LOWEST, column], -gap)
        longer = max(above, below)
        shorter = min(above, below)
        is_even = longer <= LOPSIDED * shorter and longer * longer * known <= FAR * FAR * m2
        is_coarse = not above + below > LEAST_STEPS * scales[STEP, column]
        if scales[STEP, column] > 0 and (is_even or is_coarse):
            scales[DUE, column] = max(due, FIRST_CHECKPOINT) * (2 if known >= due else 1)
            scales[SETTLED, column] = variance
        # Waiting for a round number of rows lets columns with a few holes be reviewed together.
        elif startles or rows % max(int(due) // 8, 1) == 0:
            scales[DUE, column] = 0.0
            state["reviewed_at"] = NONE
            wanted = True
    return wanted
