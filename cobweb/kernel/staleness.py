"""Noticing when a numeric column's transform may need refitting, which Python then does."""

import math

from cobweb.kernel.customs import CODES, LEAST_TOP_CODE, LEAST_TURN, MOST_TURN, PERIODS
from cobweb.kernel.jit.decorators import inline, routine
from cobweb.kernel.layout import (
    FIRST_CHECKPOINT,
    HIGHEST,
    KNOWN,
    LAST_VARIANCE,
    LEAST_GAP,
    LEAST_STEPS,
    LOWEST,
    M2,
    MEAN,
    NONE,
    ORIGIN,
    REFIT_AT,
    ROOT,
    Floats,
    Store,
)

# Irrational, so that no table of round numbers lands exactly on one.
GROWTH = math.sqrt(2.1)  # of a variance since the last check, by one outlier or by a drift
LOPSIDED = math.sqrt(3)  # the range on one side of the mean, over that on the other
FAR = math.sqrt(35)  # standard deviations


@inline
def needs_refit(store: Store, numbers: Floats) -> bool:
    """Whether to stop before this row. The columns that need a refit are marked as due now."""
    scales = store.scales
    overall = store.moments[ROOT]
    any_due = False
    for column in range(len(numbers)):  # with no branch, so that it is vectorised
        gap = numbers[column] - scales[ORIGIN, column] - overall[MEAN, column]
        known = overall[KNOWN, column]
        m2 = overall[M2, column]
        limit = GROWTH * scales[LAST_VARIANCE, column] * (known + 1)
        any_due |= (m2 + gap * gap > limit) | (known >= scales[REFIT_AT, column])
    return any_due and _mark_columns(store, numbers)


@routine
def _mark_columns(store: Store, numbers: Floats) -> bool:
    """Mark the columns that need a refit, and return whether there are any.

    One that is symmetric or has few distinct values needs no transform, so its check is put off,
    unless its range is that of codes or of a circle.
    """
    state = store.state[0]
    scales = store.scales
    overall = store.moments[ROOT]
    rows = int(store.concepts[ROOT]["count"]) + state["forgotten"]
    if state["hold_scales"] or state["refitted_at"] == rows:
        return False
    any_due = False
    for column in range(len(numbers)):
        known = overall[KNOWN, column]
        due = scales[REFIT_AT, column]
        m2 = overall[M2, column]
        mean = overall[MEAN, column] + scales[ORIGIN, column]
        gap = 0.0 if math.isnan(numbers[column]) else numbers[column] - mean
        variance = (m2 + gap * gap) / (known + 1)
        has_grown = variance > GROWTH * scales[LAST_VARIANCE, column]
        if known < due and not has_grown:
            continue
        above = max(scales[HIGHEST, column] - mean, gap)
        below = max(mean - scales[LOWEST, column], -gap)
        longer = max(above, below)
        shorter = min(above, below)
        is_symmetric = longer <= LOPSIDED * shorter and longer * longer * known <= FAR * FAR * m2
        is_coarse = not above + below > LEAST_STEPS * scales[LEAST_GAP, column]
        is_plain = (is_symmetric or is_coarse) and not _may_follow_convention(
            scales[LOWEST, column], scales[HIGHEST, column], variance, known >= due
        )
        if scales[LEAST_GAP, column] > 0 and is_plain:
            checkpoint = max(due, FIRST_CHECKPOINT)
            scales[REFIT_AT, column] = 2 * checkpoint if known >= due else checkpoint
            scales[LAST_VARIANCE, column] = variance
        # Waiting for a round number of rows lets nearly full columns be refitted together.
        elif has_grown or rows % max(int(due) // 8, 1) == 0:
            scales[REFIT_AT, column] = 0.0
            state["refitted_at"] = NONE
            any_due = True
    return any_due


@routine
def _may_follow_convention(lowest: float, highest: float, variance: float, is_due: bool) -> bool:
    """Whether schema/conventions.py may find codes or a circle in a column of this range."""
    span = highest - lowest
    # One cell may show a long code. A circle or a short code needs many, and so can wait.
    for code in CODES:
        is_top = code == highest and code >= LEAST_TOP_CODE
        is_bottom = code == lowest and code < 0 and span > 2
        if (is_top or is_bottom) and (is_due or abs(code) > 9):
            return True
    for period in PERIODS:
        # Cells at both ends of a range are widely spread, as a normal column's are not.
        is_spread = 30 * variance > period * period
        if is_due and is_spread and LEAST_TURN * period <= span <= MOST_TURN * period:
            return True
    return False
