"""A clustering's mixtures in the page's terms. viz/mixture.js adds them up."""

from typing import Any

import numpy as np

from cobweb.clustering.predictor import GroupPredictor
from cobweb.clustering.questions import cycle_of
from cobweb.engine import Floats, Ints
from cobweb.export.page_columns import PageColumns
from cobweb.mixture.model import TIE, Mixture
from cobweb.mixture.sections import TICK
from cobweb.mixture.walls import WALL, Question, Walls
from cobweb.schema.features import Feature
from cobweb.schema.kinds.cycles import HOURS
from cobweb.schema.schema import Schema


def predictor_data(predictor: GroupPredictor, page: PageColumns) -> dict[str, Any]:
    """The top mixture and then each division, so that the page numbers the nodes as Python does.

    They all have the same bounds and sections.
    """
    active = [column for column in predictor.schema.columns if column.weight > 0]
    section_of = list(zip(active, predictor.mixture.sections.of_column.tolist(), strict=False))
    sections = [
        [column.features[0].index for column, own in section_of if own == section]
        for section in range(len(predictor.mixture.rates))
    ]
    ticks = [column.features[0].index for column, own in section_of if own == TICK]
    divided = [None, *(division.node for division in predictor.divisions)]
    mixtures = [
        {"divides": node} | _mixture_data(predictor, mixture, slots, page)
        for node, (mixture, slots) in zip(divided, _with_slots(predictor), strict=True)
    ]
    return {
        "tie": TIE,
        "wall": WALL,
        "used": sorted(predictor.top_nodes),
        "bounds": [_bounds(predictor, feature, page) for feature in predictor.schema.features],
        "columns": len(active) - len(ticks),
        "ticks": ticks,
        "sections": sections,
        "mixtures": mixtures,
    }


def losses_per_slot(predictor: GroupPredictor) -> Ints:
    """By slot: how many losses the page needs for it."""
    counts = np.zeros(len(predictor.mixture.components.by_slot), np.int64)
    for mixture, slots in _with_slots(predictor):
        counts += mixture.k * np.asarray(mixture.components.by_slot.any(axis=1))[slots]
    return counts


def _with_slots(predictor: GroupPredictor) -> list[tuple[Mixture, Ints]]:
    """Each mixture, with its own slot for each of the schema's."""
    all_slots = np.arange(len(predictor.mixture.components.by_slot))
    divisions = [(mixture, predictor.narrowed_slots) for _, mixture in predictor.divisions]
    return [(predictor.mixture, all_slots), *divisions]


def _mixture_data(
    predictor: GroupPredictor, mixture: Mixture, slots: Ints, page: PageColumns
) -> dict[str, Any]:
    components = mixture.components
    terms: list[dict[str, Any] | None] = []
    for feature in predictor.schema.features:
        if predictor.schema[feature.column].weight == 0:
            terms.append(None)
        elif feature.kind.is_counted:
            listed = slots[page.listed.get(feature.index, [])]
            terms.append({"losses": _sparse(components.by_slot[listed])})
        else:
            terms.append(_number_terms(mixture, feature.position, _shift(predictor, feature, page)))
    return {
        "base": components.base.tolist(),
        "factors": len(components.loadings),
        "rates": mixture.rates.tolist(),
        "terms": terms,
        "walls": _walls_data(mixture.walls, page) if mixture.walls else [],
    }


def _walls_data(walls: Walls, page: PageColumns) -> list[dict[str, Any]]:
    """Each question, with the answer that each group wants."""
    return [
        _question_data(question, walls.schema, page) | {"blank": question.blank, "answers": answers}
        for question, answers in zip(walls.questions, walls.answers.tolist(), strict=True)
    ]


def _question_data(question: Question, schema: Schema, page: PageColumns) -> dict[str, Any]:
    """A limit, or else the places of the values that say yes: in their cycle, or on the page."""
    feature = question.feature(schema)
    data: dict[str, Any] = {"column": schema[question.column].features[0].index}
    if cycle := cycle_of(schema, feature):
        places = [place for place, value in enumerate(cycle) if value in question.values]
        return data | {"cycle": "hour" if cycle == HOURS else "weekday", "places": places}
    if feature.kind.is_counted:
        slots = question.slots(schema)
        listed = page.listed.get(feature.index, [])
        return data | {"places": [place for place, slot in enumerate(listed) if slot in slots]}
    return data | {"limit": max(question.limit, -1e300)}  # JSON has no infinity


def _sparse(losses: Floats) -> list[list[float]]:
    """A value that the mixture does not heed has no losses. Most are rare, and so come last."""
    rows: list[list[float]] = [row if any(row) else [] for row in losses.round(8).tolist()]
    while rows and not rows[-1]:
        rows.pop()
    return rows


def _number_terms(mixture: Mixture, position: int, shift: float) -> dict[str, Any]:
    components = mixture.components
    terms = {
        "known": components.by_number[:, position].tolist(),
        "means": (components.means[:, position] + shift).tolist(),
        "halfPrecision": components.half_precision[:, position].tolist(),
    }
    if len(components.loadings):
        terms["scales"] = components.scales[:, position].tolist()
        terms["loadings"] = components.loadings[:, position].tolist()
    return terms


def _bounds(
    predictor: GroupPredictor, feature: Feature, page: PageColumns
) -> dict[str, Any] | None:
    """None unless the feature is a number that counts."""
    if feature.kind.is_counted or predictor.schema[feature.column].weight == 0:
        return None
    bounds = predictor.mixture.bounds
    position = feature.position
    ends = np.array([bounds.low[position], bounds.high[position]])
    ends += _shift(predictor, feature, page)
    return {
        "ends": ends.clip(-1e300, 1e300).tolist(),  # JSON has no infinity
        "give": float(bounds.give[position]),
        "isFenced": bounds.is_fenced[:, position].tolist(),
    }


def _shift(predictor: GroupPredictor, feature: Feature, page: PageColumns) -> float:
    """From the predictor's origin to the page's."""
    return float(predictor.origins[feature.position] - page.origins[feature.position])
