"""Learning one row. Most bring nothing new, and need few of the checks that a table gets."""

from cobweb.learning import aiming
from cobweb.learning.rows import learn_screened, learn_with_care
from cobweb.learning.strays import mask_strays
from cobweb.learning.thinning import STEP
from cobweb.model import Model
from cobweb.schema.frames import Row
from cobweb.schema.identifiers import warn_of_masks
from cobweb.schema.plain_rows import Use, encode_plain_row
from cobweb.views.assignment import Assignment


def learn_one(model: Model, row: Row) -> Assignment:
    add_one(model, row)
    return Assignment._of_latest(model)


def add_one(model: Model, row: Row) -> None:
    """With no report. The row is left in `model.lone`."""
    if model.unread:
        model.before_change()
    schema, hierarchy = model.schema, model.hierarchy
    encoded = _is_settled(model) and (
        model.usual.encode(row) or encode_plain_row(schema, row, Use.LEARN_KNOWN)
    )
    if encoded:
        lone = model.lone.put(*encoded)
        if model.screened.suspects:
            warn_of_masks(mask_strays(model, lone.rows), stacklevel=4)
        if not hierarchy.learn_lone(lone):
            lone.take(learn_screened(model, lone.rows))
    else:
        learned = learn_with_care(model, row)  # which may replace all the model's parts
        model.lone.take(learned)
    if schema.options.target is not None:
        aiming.keep_up(model, model.hierarchy.learned)


def _is_settled(model: Model) -> bool:
    """Whether a row that brings nothing new can go straight to the kernel."""
    schema, (slots, numbers) = model.schema, model.stored
    if schema.options.max_concepts and (model.has_unused or model.hierarchy.learned % STEP == 0):
        return False
    is_stored = len(schema.slot_value) == slots and len(schema.measured) == numbers
    return is_stored and bool(schema.columns) and model.screened.is_current(slots, numbers)
