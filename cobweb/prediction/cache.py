"""Which lens a column is guessed through, and when another is made."""

import math
from dataclasses import dataclass

from cobweb.model import Model
from cobweb.prediction.coverage import is_outgrown
from cobweb.prediction.effort import effort_of
from cobweb.prediction.hyperparameters import fit_params, unsupervised_params
from cobweb.prediction.params import LocalGPParams
from cobweb.schema.features import Column

LEAST_WAIT, LONGEST_WAIT = 16, 256  # rows, between looks at whether a lens is outgrown


@dataclass(slots=True)
class _InUse:
    """Its times are numbers of rows learned."""

    params: LocalGPParams
    since: int
    until: float
    next_look: float = 0
    kept: LocalGPParams | None = None  # the tree's own lens at the latest look


def params_for(model: Model, column: Column | None) -> LocalGPParams:
    """The one that the tree keeps for its target while that fits, or else a recent one."""
    name = column and (column.name,)
    learned = model.hierarchy.learned
    used: _InUse | None = model.recent_params.get(name)
    if used is None or used.kept is not model.params:
        options = model.schema.options
        if model.params and name == (options.target,):
            used = _InUse(model.params, learned, until=(options.window or math.inf) + 1)
    elif learned < used.next_look:
        return used.params
    if used is None or learned >= used.until or is_outgrown(model, used.params):
        used = _made(model, column)
    # A new lens is looked at sooner, since the change that called for it may go on.
    wait = min(learned - used.since + LEAST_WAIT, LONGEST_WAIT)
    used.kept = model.params
    used.next_look = min(used.until, learned + wait)
    model.recent_params[name] = used
    return used.params


def _made(model: Model, column: Column | None) -> _InUse:
    learned = model.hierarchy.learned
    rows = model.hierarchy.rows
    effort = effort_of(model)
    params = fit_params(model, column) if column else unsupervised_params(model)
    lasts = effort.renewal * rows if rows >= effort.few_rows else 1
    return _InUse(params, learned, until=learned + lasts)
