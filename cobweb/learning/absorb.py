"""Taking in all that another tree has learned."""

from collections.abc import Hashable

import numpy as np

from cobweb.engine import KNOWN, M2, MEAN, ROOT, Ints, Summaries
from cobweb.engine.arrays import pooled_moments, renumbered
from cobweb.errors import CobwebError
from cobweb.learning import target
from cobweb.learning.refit import agree_on_transforms, weigh_again
from cobweb.model import Model
from cobweb.prediction.cache import drop_params
from cobweb.schema.features import Column, Feature
from cobweb.schema.kinds.base import Kind
from cobweb.schema.schema import Schema
from cobweb.support.validation import MAX_ROWS, require_at_most
from cobweb.values import Value

_BLOCK = 1024  # Ctrl-C is only noticed between calls to the kernel


def absorb(model: Model, other: Model) -> None:
    """Learn each leaf of `other`, which must be a private copy, as one weighted item."""
    if model.schema.options.window:
        raise CobwebError("a tree that has a window cannot absorb rows, whose order it needs")
    if other.hierarchy.rows == 0:
        return
    require_at_most(MAX_ROWS, model.hierarchy.rows + other.hierarchy.rows, "rows", "keep two trees")
    source = other.hierarchy
    with model.editing(int(source.summaries(np.array([ROOT])).counts.sum()) // source.rows + 1):
        slots, features = match_columns(model.schema, other.schema)
    numbers = {theirs: ours for theirs, ours in features.items() if theirs.position >= 0}
    positions = agree_on_transforms(model, other, numbers)
    hierarchy = model.hierarchy

    def translated(indexes: Ints) -> Summaries:
        given = renumbered(source.summaries(indexes), slots)
        moments = np.zeros((len(indexes), 3, len(hierarchy.origins)))
        moments[:, :, ours] = given.moments[:, :, theirs]
        moments[:, MEAN, ours] += shifts * (moments[:, KNOWN, ours] > 0)
        return given._replace(moments=moments)

    theirs, ours = np.array(list(positions.items()), np.int64).reshape(-1, 2).T
    at = source.moments(ROOT)[KNOWN, theirs] > 0
    theirs = theirs[at]
    ours = ours[at]
    shifts = hierarchy.admit_numbers(
        ours, source.origins[theirs], source.ranges[:, theirs], source.reviews[0, theirs]
    )
    roots = np.concatenate([hierarchy.moments([ROOT]), translated(np.array([ROOT])).moments])
    overall = pooled_moments(roots, np.zeros(2, np.int64), 1)[0]
    leaves = np.random.default_rng(model.schema.options.seed).permutation(source.leaves())
    with hierarchy.holding_scales(overall[M2] / np.maximum(overall[KNOWN], 1)):
        for start in range(0, len(leaves), _BLOCK):
            hierarchy.learn_summaries(translated(leaves[start : start + _BLOCK]))
    weigh_again(model)
    drop_params(model)
    target.refit_params(model)


def match_columns(schema: Schema, other: Schema) -> tuple[Ints, dict[Feature, Feature]]:
    """Extend a schema by another. Return its slot for each of theirs, and likewise features."""
    extent = schema.extent
    is_loose = schema.made_from_file or other.made_from_file
    names = schema.match(other.by_name) if is_loose else {name: name for name in other.by_name}

    try:
        ours: dict[Feature, Feature] = {}
        for column in other.columns:
            if (name := names[column.name]) not in schema.ignored:
                counterpart = _counterpart(schema, name, column.kind)
                # A column of format 1 has only the first of today's features.
                ours |= zip(column.features, counterpart.features, strict=False)
        values = [(ours.get(feature), value) for feature, value in other.values()]
        if is_loose:
            values = [(own, _as_known(schema, own, value)) for own, value in values]
        slots = [0 if own is None else schema.add_value(own, value) for own, value in values]
    except BaseException:
        schema.shrink_to(extent)
        raise
    schema.parents |= other.parents
    return np.array([0, *slots], np.int32), ours


def _as_known(schema: Schema, feature: Feature | None, value: Value) -> Value:
    """The value as this schema spells it, if it has it at all."""
    if feature is None or value in feature.vocabulary:
        return value
    known = feature.vocabulary.spellings()
    found = known.find(value, any_case=not schema.keep_case and not known.case_matters)
    return value if found is None else found


def _counterpart(schema: Schema, name: Hashable, theirs: Kind) -> Column:
    if not (ours := schema.kind_of(name) or theirs).agrees_with(theirs):
        raise CobwebError(f"column {name!r} is {ours} in this tree but {theirs} in the other")
    return schema.by_name.get(name) or schema.add_column(name, theirs)
