"""Refitting the target's parameters, and weighing each column by its relevance to the target."""

from collections.abc import Hashable

from cobweb.checkpoints import is_doubling
from cobweb.model import Model
from cobweb.prediction.api import has_learned, sum_by_column
from cobweb.prediction.cache import set_target_params, target_params
from cobweb.prediction.hyperparameters import fit_params
from cobweb.prediction.params import LocalGPParams

MIN_RELEVANCE = 0.01  # no column goes for good, since it may matter once there are more rows


def refit_at_checkpoint(model: Model) -> None:
    """At a checkpoint: fit the parameters and weigh the columns again, if the rows have doubled."""
    options = model.schema.options
    learned = model.hierarchy.learned
    if options.target is None or not is_doubling(learned):
        return
    if options.window and learned > options.window:
        # Saved parameters would outlast their rows. From now on they are fitted when asked for.
        set_target_params(model, None)
        return
    refit_params(model)
    if params := target_params(model):
        model.set_relevance(relevance_in(model, params))


def refit_params(model: Model) -> None:
    """Fit the target's parameters, if there is a target and any row has it."""
    column = model.schema.by_name.get(model.schema.options.target)
    if column and has_learned(model, column):
        set_target_params(model, fit_params(model, column))
    else:
        set_target_params(model, None)


def relevance_in(model: Model, params: LocalGPParams) -> dict[Hashable, float]:
    """A factor for each column's weight. Columns that matter alike get 1."""
    # The schema may already have columns that only later rows of this chunk bring.
    shares = {
        name: share
        for name, share in sum_by_column(model, params, params.distance_shares).items()
        if has_learned(model, model.schema[name])
    }
    weights = {name: model.schema[name].weight for name in shares}
    total_weight = sum(weights.values())
    return {
        name: round(max(share * total_weight / weights[name], MIN_RELEVANCE), 4)
        for name, share in shares.items()
    }
