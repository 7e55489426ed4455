"""The groups' probability model in the page's terms. viz/mixture.js adds it up."""

from typing import Any

import numpy as np

from cobweb.clustering import Clustering
from cobweb.clustering.predictor import GroupPredictor
from cobweb.export.page_columns import PageColumns
from cobweb.mixture.model import TIE
from cobweb.schema.features import Feature


def mixture_data(clustering: Clustering, page: PageColumns) -> dict[str, Any] | None:
    """The mixture's parameters, with the groups in the order of their numbers.

    None for a single group, since there is then nothing to work out.
    """
    if clustering.k == 1:
        return None
    predictor = clustering._predictor
    components, _, sections, answer_rates = predictor.mixture
    order = np.array(predictor.top_nodes)
    active = [column for column in predictor.schema.columns if column.weight > 0]
    section_of = dict(zip(active, sections.of_column.tolist(), strict=False))
    section_data = []
    for section, rates in enumerate(answer_rates):
        columns = [column for column, own in section_of.items() if own == section]
        indexes = [column.features[0].index for column in columns]
        section_data.append({"columns": indexes, "rates": rates[order].tolist()})
    return {
        "base": components.base[order].tolist(),
        "tie": TIE,
        "precedence": order.tolist(),
        "factors": len(components.loadings),
        "terms": [_terms(predictor, feature, page) for feature in predictor.schema.features],
        "columns": len(active),
        "sections": section_data,
    }


def _terms(predictor: GroupPredictor, feature: Feature, page: PageColumns) -> dict[str, Any] | None:
    """The parameters for one feature. None for a carried one."""
    if predictor.schema[feature.column].weight == 0:
        return None
    components, bounds, _, _ = predictor.mixture
    order = np.array(predictor.top_nodes)
    if feature.kind.is_counted:
        slots = page.listed.get(feature.index, [])
        losses = components.by_slot[slots][:, order]
        return {"losses": losses.round(8).tolist()}
    position = feature.position
    shift = predictor.origins[position] - page.origins[position]
    ends = [bounds.low[position] + shift, bounds.high[position] + shift]
    return {
        "known": components.by_number[order, position].tolist(),
        "means": (components.means[order, position] + shift).tolist(),
        "steepness": components.half_precision[order, position].tolist(),
        "scales": components.scales[order, position].tolist(),
        "loadings": components.loadings[:, position].tolist(),
        "ends": np.clip(ends, -1e300, 1e300).tolist(),  # JSON has no infinity
        "give": float(bounds.give[position]),
        "isFenced": bool(bounds.is_fenced[position]),
    }
