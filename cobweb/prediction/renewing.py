"""Which lens a column is guessed through, and when another is made."""

import math
from dataclasses import dataclass

from cobweb.model import Model
from cobweb.prediction.effort import effort_of
from cobweb.prediction.lens import Lens
from cobweb.prediction.outgrowing import is_outgrown
from cobweb.prediction.tuning import plain, tuned
from cobweb.schema.features import Column

LEAST_WAIT, LONGEST_WAIT = 16, 256  # rows, between looks at whether a lens is outgrown


@dataclass(slots=True)
class _InUse:
    """Its times are numbers of rows learned."""

    lens: Lens
    since: int
    until: float
    next_look: float = 0
    kept: Lens | None = None  # the tree's own lens at the latest look


def lens_for(model: Model, column: Column | None) -> Lens:
    """The one that the tree keeps for its target while that fits, or else a recent one."""
    name, learned = column and (column.name,), model.hierarchy.learned
    used: _InUse | None = model.recent_lenses.get(name)
    if used is None or used.kept is not model.lens:
        options = model.schema.options
        if model.lens and name == (options.target,):
            used = _InUse(model.lens, learned, until=(options.window or math.inf) + 1)
    elif learned < used.next_look:
        return used.lens
    if used is None or learned >= used.until or is_outgrown(model, used.lens):
        used = _made(model, column)
    # A new lens is looked at sooner, since the change that called for it may go on.
    wait = min(learned - used.since + LEAST_WAIT, LONGEST_WAIT)
    used.kept, used.next_look = model.lens, min(used.until, learned + wait)
    model.recent_lenses[name] = used
    return used.lens


def _made(model: Model, column: Column | None) -> _InUse:
    learned, rows, effort = model.hierarchy.learned, model.hierarchy.rows, effort_of(model)
    lens = tuned(model, column) if column else plain(model)
    lasts = effort.renewal * rows if rows >= effort.few_rows else 1
    return _InUse(lens, learned, until=learned + lasts)
