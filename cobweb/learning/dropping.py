"""Taking columns out of a model for good."""

import math
from collections.abc import Collection, Hashable

import numpy as np

from cobweb.engine import HOLE, ROOT
from cobweb.engine.arrays import renumbered
from cobweb.errors import CobwebError
from cobweb.model import Model
from cobweb.schema.columns import Feature
from cobweb.schema.frames import Frame
from cobweb.schema.identifiers import LEAST_ROWS
from cobweb.schema.survey import newly_private, unless_all
from cobweb.views.profile import Profile


def drop_columns(model: Model, names: Collection[Hashable]) -> None:
    """Every concept keeps its id and its other columns. The schema is replaced."""
    old, outline, schema = model.schema, model.outline(), model.schema.blank()
    features: dict[Feature, Feature] = {}
    for column in old.columns:
        if column.name in names:
            del schema.expected[column.name]
        else:
            kept = schema.add_column(column.name, column.kind)
            features |= dict(zip(column.features, kept.features, strict=True))
    slots = [
        schema.slot_of(features[f], v, True) if f in features else HOLE for f, v in old.values()
    ]
    positions = [feature.position for feature in old.measured if feature in features]
    summaries = renumbered(outline.summaries, np.array([HOLE, *slots], np.int32))
    summaries = summaries._replace(moments=np.ascontiguousarray(summaries.moments[:, :, positions]))
    fresh = Model(schema)
    fresh.widen(math.ceil(summaries.counts.sum() / max(model.hierarchy.rows, 1)))
    origins, variances = outline.origins[positions], outline.variances[positions]
    fresh.hierarchy.restore(
        outline._replace(summaries=summaries, origins=origins, variances=variances)
    )
    model.become(fresh)


class Watch:
    """Columns that are yet to come, or have too few values so far, may prove to be identifiers."""

    def __init__(self, model: Model, every_column: bool = False) -> None:
        self._model = model
        self._trusted: set[Hashable] = set()
        if model.hierarchy.rows and not every_column:
            overall = Profile.of(model, ROOT)
            self._trusted = {c.name for c in model.schema.columns if overall.known(c) >= LEAST_ROWS}

    def refuse_contacts(self, frame: Frame) -> None:
        """A column that was learned in good faith is not dropped unasked, nor given secrets."""
        for name, reason in newly_private(self._model.schema, frame, self._trusted).items():
            raise CobwebError(
                f"column {name!r} has changed: now {reason}. Give --keep {name!r} to learn them, "
                f"or --ignore {name!r} --force to remove the column from the model"
            )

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
