"""The fitted parameters that each column is predicted with, and when they are fitted again."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, field

from cobweb.checkpoints import stale_at
from cobweb.engine import FIRST_CHECKPOINT
from cobweb.model import Model
from cobweb.prediction.coverage import is_outgrown
from cobweb.prediction.ensemble import Ensemble, fit_ensemble
from cobweb.prediction.formulas import Formula, find_formulas
from cobweb.prediction.hyperparameters import fit_params, unsupervised_params
from cobweb.prediction.params import LocalGPParams
from cobweb.schema.features import Column

# Rows between checks of whether parameters are outgrown. A check costs more than a prediction.
MIN_CHECK_INTERVAL = 16
MAX_CHECK_INTERVAL = 256
# Of a window. Unlike neighbours, boosted trees go on speaking for the rows that have left it.
MAX_TURNOVER = 0.25


@dataclass(slots=True)
class _Entry:
    """Cached parameters. The times are numbers of rows learned."""

    params: LocalGPParams
    cached_at: int
    expires_at: float
    next_check: float = 0
    formulas: list[Formula] | None = None  # until they are asked for
    ensemble: Ensemble | None = None  # likewise
    boosted_at: int = 0  # the rows that had been forgotten when that was fitted


@dataclass
class ParamsCache:
    """The parameters that are attached to a model. Only `target` and its ensemble are saved."""

    target: LocalGPParams | None = None  # learning keeps these up to date
    # A column's key is (its name,), so that it cannot be None, the key for comparing whole rows.
    entries: dict[tuple[Hashable] | None, _Entry] = field(default_factory=dict)


def target_params(model: Model) -> LocalGPParams | None:
    return model.attached(ParamsCache).target


def set_target_params(model: Model, params: LocalGPParams | None) -> None:
    cache = model.attached(ParamsCache)
    cache.target = params
    if params is not None:
        cache.entries.pop((model.schema.options.target,), None)


def target_ensemble(model: Model) -> Ensemble | None:
    """The ensemble that goes with the target's parameters, if it has been fitted."""
    cache = model.attached(ParamsCache)
    entry = cache.entries.get((model.schema.options.target,))
    return entry.ensemble if entry and entry.params is cache.target else None


def set_target_ensemble(model: Model, ensemble: Ensemble) -> None:
    cache = model.attached(ParamsCache)
    if entry := _target_entry(model):
        entry.ensemble = ensemble
        entry.boosted_at = model.hierarchy.forgotten
        cache.entries[(model.schema.options.target,)] = entry


def drop_params(model: Model) -> None:
    """Empty the cache, when features have changed their meaning or rows must leave no trace."""
    cache = model.attached(ParamsCache)
    cache.target = None
    cache.entries = {}


def params_for(model: Model, column: Column | None) -> LocalGPParams:
    """The parameters for predicting a column or, given None, for comparing whole rows."""
    cache = model.attached(ParamsCache)
    key = (column.name,) if column else None
    learned = model.hierarchy.learned
    entry = cache.entries.get(key)
    if entry and learned < entry.next_check:
        return entry.params

    if entry is None and key == (model.schema.options.target,):
        entry = _target_entry(model)
    if entry is None or learned >= entry.expires_at or is_outgrown(model, entry.params):
        entry = _fit_entry(model, column)
    # New parameters are checked sooner, since the change that called for them may go on.
    interval = min(learned - entry.cached_at + MIN_CHECK_INTERVAL, MAX_CHECK_INTERVAL)
    entry.next_check = min(entry.expires_at, learned + interval)
    cache.entries[key] = entry
    return entry.params


def formulas_for(model: Model, column: Column) -> list[Formula]:
    """The formulas that give a column. They last as long as its parameters."""
    params_for(model, column)
    entry = model.attached(ParamsCache).entries[(column.name,)]
    if entry.formulas is None:
        entry.formulas = find_formulas(model, column)
    return entry.formulas


def ensemble_for(model: Model, column: Column) -> Ensemble | None:
    """The column's boosted trees, if it has any. They last no longer than its parameters."""
    params = params_for(model, column)
    entry = model.attached(ParamsCache).entries[(column.name,)]
    hierarchy = model.hierarchy
    has_moved_on = hierarchy.forgotten - entry.boosted_at > MAX_TURNOVER * hierarchy.rows
    if entry.ensemble is None or has_moved_on or entry.ensemble.is_stale(model, column):
        entry.ensemble = fit_ensemble(model, column, params)
        entry.boosted_at = hierarchy.forgotten
    return entry.ensemble


def _target_entry(model: Model) -> _Entry | None:
    """Learning refits the target's parameters, until a window is full."""
    params = target_params(model)
    window = model.schema.options.window
    expires_at = window + 1 if window else math.inf
    return _Entry(params, model.hierarchy.learned, expires_at) if params else None


def _fit_entry(model: Model, column: Column | None) -> _Entry:
    params = fit_params(model, column) if column else unsupervised_params(model)
    # A window's rows never double, so it is the rows learned from now on that are counted.
    rows = model.hierarchy.rows
    lifetime = stale_at(rows) - rows
    if rows < FIRST_CHECKPOINT and model.schema.options.effort != "quick":
        lifetime = 1  # so early, any row may bring a column or value that matters
    learned = model.hierarchy.learned
    return _Entry(params, cached_at=learned, expires_at=learned + lifetime)
