"""Carrying earlier groups forward, so that group 2 stays group 2."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from cobweb.clustering.group import Group
from cobweb.clustering.predictor import GroupPredictor
from cobweb.engine import KNOWN, MEAN, MISSING, Floats, Ints, Rows, Summaries
from cobweb.engine.arrays import renumbered, summaries_of_rows
from cobweb.engine.mixture import resp_of
from cobweb.errors import CobwebError
from cobweb.mixture.em import Fit, Fitter
from cobweb.model import Model
from cobweb.values import key_of

ROUNDS = 20
FAR_BETTER = 0.1  # in nats a row, and as a share of all that fresh groups gain


@dataclass
class LabelMatch:
    """By the label of a new group: the place of the earlier one that it goes on from."""

    places: dict[int, int] = field(default_factory=dict)
    earlier: Sequence[Group] = ()

    def numbered(self, sizes: Floats) -> Ints:
        """The labels that have rows. Heirs keep their places, and the others go largest first."""
        labels = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)].tolist()
        kept = {self.places[label]: label for label in labels if label in self.places}
        kept = {place: label for place, label in kept.items() if place < len(labels)}
        others = (label for label in labels if label not in kept.values())
        return np.array([kept[at] if at in kept else next(others) for at in range(len(labels))])

    def name(self, label: int) -> str:
        return self.earlier[self.places[label]].name if label in self.places else ""

    def endowed(self, group: Group, label: int) -> Group:
        group.forerunner = self.places.get(label)
        if label in self.places and self.earlier[self.places[label]].is_renamed:
            group.name = self.name(label)
            group.is_renamed = True
        return group


def match_labels(
    fitter: Fitter, fresh: Fit, were: Floats, earlier: Sequence[Group]
) -> tuple[Fit, LabelMatch]:
    """`were` is [piece, earlier group]. The fresh fit is taken only if the earlier will not do.

    That happens when k changes, or when the earlier groups came from too few of the rows. Groups
    that a user has named are not given up for likelier ones.
    """
    if fresh.mixture.k == len(earlier):
        fit = fitter.improve(fitter.step(were), ROUNDS)
        gain = fitter.step(np.ones((len(were), 1))).loss - fresh.loss
        is_stuck = fit.unused > fresh.unused or fit.loss - fresh.loss > FAR_BETTER * max(gain, 1)
        if not is_stuck or any(group.is_renamed for group in earlier):
            return fit, LabelMatch({place: place for place in range(len(earlier))}, earlier)
    overlaps = fresh.shares.T * fitter.pieces.rows @ were
    heirs = LabelMatch({}, earlier)
    while overlaps.max() > 0.5:  # rows
        label, place = divmod(int(overlaps.argmax()), len(earlier))
        heirs.places[label] = place
        overlaps[label] = overlaps[:, place] = 0
    return fresh, heirs


def earlier_resp(earlier: GroupPredictor, model: Model, summaries: Summaries) -> Floats:
    """[summary, earlier group], for summaries of a tree whose columns and values may differ."""
    schema = earlier.schema
    origins = model.hierarchy.origins
    theirs = {(f.column, f.label): f for f in schema.features}
    shared = {
        f: theirs[f.column, f.label] for f in model.schema.features if (f.column, f.label) in theirs
    }
    if schema.columns and not shared:
        raise CobwebError("the earlier groups share no column with this tree")
    listed = (
        shared[f].slots.get(key_of(v), MISSING) if f in shared else MISSING
        for f, v in model.schema.values()
    )
    counted = renumbered(summaries, np.array([MISSING, *listed], np.int32))
    numbers = np.full((len(summaries.sizes), len(schema.measured)), np.nan)
    for ours, old in shared.items():
        if min(ours.position, old.position) >= 0:
            known, means = summaries.moments[:, [KNOWN, MEAN], ours.position].T
            numbers[known > 0, old.position] = means[known > 0] + origins[ours.position]
    rows = Rows(0 * summaries.starts, summaries.slots[:0], schema.with_transformed(numbers))
    moments = summaries_of_rows(rows, earlier.origins).moments
    moments[:, KNOWN] *= summaries.sizes[:, None]
    return resp_of(np.ascontiguousarray(earlier.losses(counted._replace(moments=moments))))[0]
