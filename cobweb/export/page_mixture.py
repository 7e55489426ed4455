"""The groups' probability model in the page's terms. viz/mixture.js adds it up."""

from typing import Any

import numpy as np

from cobweb.clustering import Clustering
from cobweb.export.page_columns import PageColumns
from cobweb.mixture.model import TIE


def mixture_terms(clustering: Clustering, page: PageColumns) -> dict[str, Any] | None:
    """By group means in the order of their numbers. With one group there is nothing to work out."""
    if clustering.k == 1:
        return None
    predictor = clustering._predictor
    (centres, limits, sections, rates) = predictor.mixture
    order = predictor.order
    shaping = [column for column in predictor.schema.columns if column.weight > 0]
    section_of = dict(zip(shaping, sections.of_column.tolist(), strict=False))
    terms: list[Any] = []
    for feature in predictor.schema.features:
        at = feature.position
        if predictor.schema[feature.column].weight == 0:
            terms.append(None)
        elif feature.kind.is_counted:
            losses = centres.by_slot[page.listed.get(feature.index, [])][:, order]
            terms.append({"losses": losses.round(8).tolist()})
        else:
            shift = predictor.origins[at] - page.origins[at]
            ends = np.clip([limits.low[at] + shift, limits.high[at] + shift], -1e300, 1e300)
            parts = (
                centres.by_number,
                centres.means + shift,
                centres.half_precision,
                centres.scales,
            )
            names = ("known", "means", "steepness", "scales")
            terms.append(
                {name: part[order, at].tolist() for name, part in zip(names, parts, strict=True)}
                | {"loadings": centres.loadings[:, at].tolist(), "ends": ends.tolist()}
                | {"give": float(limits.give[at]), "isFenced": bool(limits.is_fenced[at])}
            )
    return {
        "base": centres.base[order].tolist(),
        "tie": TIE,
        "precedence": order.tolist(),
        "factors": len(centres.loadings),
        "terms": terms,
        "columns": len(shaping),
        "sections": [
            {
                "columns": [c.features[0].index for c, own in section_of.items() if own == section],
                "rates": rates[section, order].tolist(),
            }
            for section in range(len(rates))
        ],
    }
