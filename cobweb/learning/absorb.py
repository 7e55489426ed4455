"""Taking in all that another tree has learned."""

from collections.abc import Hashable

import numpy as np

from cobweb.engine import KNOWN, M2, MEAN, MISSING, ROOT, Ints, Summaries
from cobweb.engine.arrays import pooled_moments, renumbered
from cobweb.errors import CobwebError
from cobweb.learning import target
from cobweb.learning.axes import agree_on_axes, drop_unused_vectors
from cobweb.learning.refit import agree_on_transforms, refit_set_weights
from cobweb.model import Model
from cobweb.prediction.cache import drop_params
from cobweb.schema.features import Column, Feature
from cobweb.schema.kinds.base import Kind
from cobweb.schema.kinds.words import IN_FIGURES
from cobweb.schema.schema import Schema
from cobweb.support.validation import MAX_ROWS, require_at_most
from cobweb.values import Value

_LEAVES_PER_CALL = 1024  # Ctrl-C is only noticed between calls to the kernel


def absorb(model: Model, other: Model) -> None:
    """Learn each leaf of `other`, which must be a private copy, as one weighted item."""
    if model.schema.options.window:
        raise CobwebError("a tree that has a window cannot absorb rows, whose order it needs")
    if other.hierarchy.rows == 0:
        return
    ours_by = model.schema.options.row_weight
    theirs_by = other.schema.options.row_weight
    if ours_by != theirs_by:
        raise CobwebError(f"row_weight is {ours_by!r} in this tree but {theirs_by!r} in the other")
    require_at_most(MAX_ROWS, model.hierarchy.rows + other.hierarchy.rows, "rows", "keep two trees")
    for name, own_name in model.schema.match(other.schema.by_name).items():
        if own_name in model.schema.by_name and model.schema[own_name].words:
            other.add_value(other.schema.words_of(other.schema[name]), IN_FIGURES)
    source = other.hierarchy
    cells_per_row = int(source.summaries(np.array([ROOT])).counts.sum()) // source.rows + 1
    with model.editing(cells_per_row):
        slots, features = match_columns(model.schema, other.schema)
    measured = {theirs: ours for theirs, ours in features.items() if theirs.position >= 0}
    agree_on_axes(model, other, measured)
    positions = agree_on_transforms(model, other, measured)

    # Pair the positions of the numbers that the other tree has any of.
    known = source.moments(ROOT)[KNOWN]
    theirs = np.array([position for position in positions if known[position] > 0], np.int64)
    ours = np.array([positions[position] for position in theirs.tolist()], np.int64)
    model.expect(source.rows)
    hierarchy = model.hierarchy
    shifts = hierarchy.admit_numbers(
        ours, source.origins[theirs], source.ranges[:, theirs], source.reviews[0, theirs]
    )

    def translated(indexes: Ints) -> Summaries:
        """The other tree's concepts, in this one's slots, positions and origins."""
        summaries = renumbered(source.summaries(indexes), slots)
        moments = np.zeros((len(indexes), 3, len(hierarchy.origins)))
        moments[:, :, ours] = summaries.moments[:, :, theirs]
        moments[:, MEAN, ours] += np.where(moments[:, KNOWN, ours] > 0, shifts, 0)
        return summaries._replace(moments=moments)

    roots = np.concatenate([hierarchy.moments([ROOT]), translated(np.array([ROOT])).moments])
    overall = pooled_moments(roots, np.zeros(2, np.int64), 1)[0]
    leaves = np.random.default_rng(model.schema.options.seed).permutation(source.leaves())
    with hierarchy.holding_scales(overall[M2] / np.maximum(overall[KNOWN], 1)):
        for start in range(0, len(leaves), _LEAVES_PER_CALL):
            hierarchy.learn_summaries(translated(leaves[start : start + _LEAVES_PER_CALL]))
    refit_set_weights(model)
    drop_unused_vectors(model)
    drop_params(model)
    target.refit_params(model)


def match_columns(schema: Schema, other: Schema) -> tuple[Ints, dict[Feature, Feature]]:
    """Extend a schema by another. Return its slot for each of theirs, and likewise features."""
    ignores_spelling = schema.made_from_file or other.made_from_file
    if ignores_spelling:
        names = schema.match(other.by_name)
    else:
        names = {name: name for name in other.by_name}

    extent = schema.extent
    try:
        features: dict[Feature, Feature] = {}
        for column in other.columns:
            name = names[column.name]
            if name not in schema.ignored:
                counterpart = _counterpart(schema, name, column.kind)
                # A column of format 1 has only the first of today's features.
                features.update(zip(column.features, counterpart.features, strict=False))
                if column.words:
                    features[column.words] = schema.words_of(counterpart)
        values = [(features.get(theirs), value) for theirs, value in other.values()]
        if ignores_spelling:
            values = [(ours, _respelled(schema, ours, value)) for ours, value in values]
        slots = [schema.add_value(ours, value) if ours else MISSING for ours, value in values]
    except BaseException:
        schema.shrink_to(extent)
        raise
    schema.parents |= other.parents
    return np.array([MISSING, *slots], np.int32), features


def _respelled(schema: Schema, feature: Feature | None, value: Value) -> Value:
    """The value as this schema spells it, if it has it at all."""
    if feature is None or value in feature.vocabulary:
        return value
    known = feature.vocabulary.spellings()
    found = known.find(value, any_case=not schema.keep_case and not known.case_matters)
    return value if found is None else found


def _counterpart(schema: Schema, name: Hashable, theirs: Kind) -> Column:
    """The schema's column of this name, which is added if need be. Raise if the kinds differ."""
    ours = schema.kind_of(name) or theirs
    if not ours.agrees_with(theirs):
        raise CobwebError(f"column {name!r} is {ours} in this tree but {theirs} in the other")
    return schema.by_name.get(name) or schema.add_column(name, theirs)
