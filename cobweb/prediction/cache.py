"""The fitted parameters that each column is predicted with, and when they are fitted again."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, field

from cobweb.checkpoints import stale_at
from cobweb.model import Model
from cobweb.prediction.coverage import is_outgrown
from cobweb.prediction.hyperparameters import fit_params, unsupervised_params
from cobweb.prediction.params import LocalGPParams
from cobweb.schema.features import Column

# Rows between looks at whether parameters are outgrown, since a look costs more than a prediction.
LEAST_WAIT = 16
LONGEST_WAIT = 256


@dataclass(slots=True)
class _Entry:
    """Its times are numbers of rows learned."""

    params: LocalGPParams
    since: int
    until: float
    next_look: float = 0


@dataclass
class ParamsCache:
    """Attached to a model. Only the target's parameters are saved."""

    target: LocalGPParams | None = None  # learning keeps these up to date
    recent: dict[Hashable, _Entry] = field(default_factory=dict)


def target_params(model: Model) -> LocalGPParams | None:
    return model.attached(ParamsCache).target


def set_target_params(model: Model, params: LocalGPParams | None) -> None:
    cache = model.attached(ParamsCache)
    cache.target = params
    if params is not None:
        cache.recent.pop((model.schema.options.target,), None)


def drop_params(model: Model) -> None:
    """For when the features have changed their meaning, or rows must leave no trace."""
    cache = model.attached(ParamsCache)
    cache.target = None
    cache.recent = {}


def params_for(model: Model, column: Column | None) -> LocalGPParams:
    """Those for predicting a column or, given None, for comparing whole rows."""
    cache = model.attached(ParamsCache)
    key = column and (column.name,)
    learned = model.hierarchy.learned
    entry = cache.recent.get(key)
    if entry and learned < entry.next_look:
        return entry.params
    options = model.schema.options
    if entry is None and cache.target and key == (options.target,):
        entry = _Entry(cache.target, learned, until=(options.window or math.inf) + 1)
    if entry is None or learned >= entry.until or is_outgrown(model, entry.params):
        entry = _fitted(model, column)
    # New parameters are looked at sooner, since the change that called for them may go on.
    wait = min(learned - entry.since + LEAST_WAIT, LONGEST_WAIT)
    entry.next_look = min(entry.until, learned + wait)
    cache.recent[key] = entry
    return entry.params


def _fitted(model: Model, column: Column | None) -> _Entry:
    """A window's rows never double, so it is the rows learned since that are counted."""
    learned = model.hierarchy.learned
    rows = model.hierarchy.rows
    params = fit_params(model, column) if column else unsupervised_params(model)
    return _Entry(params, learned, until=learned + stale_at(rows) - rows)
