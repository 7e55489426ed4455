"""Keeping a tree aimed at its target: weighing the columns by how much they matter to it."""

from collections.abc import Hashable

from cobweb.model import Model
from cobweb.prediction.api import by_column, has_learned
from cobweb.prediction.effort import effort_of
from cobweb.prediction.hyperparameters import fit_params

LEAST_RELEVANCE = 0.01  # no column goes for good, since it may matter once there are more rows
FIRST_LENS = 64  # rows


def next_milestone(model: Model, rows: int) -> int:
    """The rows, more than these, at which a stream's lens is made again."""
    if rows < FIRST_LENS:
        return FIRST_LENS
    step = (1 << rows.bit_length() - 1) // effort_of(model).in_a_doubling
    return (rows // step + 1) * step


def keep_up(model: Model, end: int) -> None:
    """Learning will go on to `end` rows. The tree is weighed again at each doubling."""
    rows = model.hierarchy.learned
    if rows % (FIRST_LENS // 2) or next_milestone(model, rows - 1) != rows:
        return
    if rows > (model.schema.options.window or rows):  # once a window forgets, no lens lasts
        model.params = None
        return
    is_doubling = rows.bit_count() == 1
    if is_doubling or next_milestone(model, rows) > end:
        focus(model)
    if is_doubling and model.params:
        model.set_relevance(relevance_in(model))


def focus(model: Model) -> None:
    """Make the target's lens, if there is a target and any row has it."""
    column = model.schema.by_name.get(model.schema.options.target)
    model.params = fit_params(model, column) if column and has_learned(model, column) else None


def relevance_in(model: Model) -> dict[Hashable, float]:
    """By the lens. Columns that matter alike get 1."""
    # The schema may already have columns that only later rows of this chunk bring.
    shares = by_column(model, model.params, model.params.shares)
    shares = {
        name: share for name, share in shares.items() if has_learned(model, model.schema[name])
    }
    weights = {name: model.schema[name].weight for name in shares}
    total = sum(weights.values())
    return {
        name: round(max(share * total / weights[name], LEAST_RELEVANCE), 4)
        for name, share in shares.items()
    }
