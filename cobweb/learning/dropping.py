"""Taking columns out of a model for good."""

import math
from collections.abc import Callable, Collection, Hashable

import numpy as np

from cobweb.engine import HOLE, ROOT, Rows
from cobweb.engine.arrays import renumbered
from cobweb.model import Model
from cobweb.schema.columns import Feature
from cobweb.schema.identifiers import LEAST_ROWS
from cobweb.schema.survey import unless_all
from cobweb.views.profile import Profile


def drop_columns(model: Model, names: Collection[Hashable]) -> Callable[[Rows], Rows]:
    """Every concept keeps its id and its other columns.

    The schema is replaced. What is returned brings rows that the old one encoded up to date.
    """
    old, outline, schema = model.schema, model.outline(), model.schema.blank()
    features: dict[Feature, Feature] = {}
    for column in old.columns:
        if column.name in names:
            del schema.expected[column.name]
        else:
            kept = schema.add_column(column.name, column.kind)
            features |= dict(zip(column.features, kept.features, strict=True))
    listed = [schema.add_value(features[f], v) if f in features else HOLE for f, v in old.values()]
    slots = np.array([HOLE, *listed], np.int32)
    positions = [feature.position for feature in old.measured if feature in features]
    fresh = Model(schema)
    summaries = renumbered(outline.summaries, slots)
    summaries = summaries._replace(moments=summaries.moments.take(positions, axis=2))
    fresh.widen(math.ceil(summaries.counts.sum() / max(model.hierarchy.rows, 1)))
    if model.hierarchy.rows:
        origins, variances = outline.origins[positions], outline.variances[positions]
        fresh.hierarchy.restore(
            outline._replace(summaries=summaries, origins=origins, variances=variances)
        )
    model.become(fresh)
    return lambda rows: Rows(rows.starts, slots[rows.slots], rows.numbers.take(positions, axis=1))


class Watch:
    """Columns that are yet to come, or have too few values so far, may prove to be identifiers."""

    def __init__(self, model: Model, every_column: bool = False) -> None:
        self._model = model
        self._trusted: set[Hashable] = set()
        if model.hierarchy.rows and not every_column:
            overall = Profile.of(model, ROOT)
            self._trusted = {c.name for c in model.schema.columns if overall.known(c) >= LEAST_ROWS}

    def drop_identifiers(self) -> dict[Hashable, str]:
        """Leave out those that have proved so by now, and return them with the reasons."""
        model, schema = self._model, self._model.schema
        if not model.hierarchy.rows:
            return {}
        overall, trusted = Profile.of(model, ROOT), {*self._trusted, *schema.options.named()}
        reasons = {
            column.name: column.kind.why_identified(
                column.name, list(map(overall.summary, column.features))
            )
            for column in schema.columns
            if column.name not in trusted
        }
        found = unless_all(
            schema, list(schema.by_name), {n: why for n, why in reasons.items() if why}
        )
        if found:
            drop_columns(model, found)
            model.schema.leave_out(found)
        return found
