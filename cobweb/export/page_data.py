"""What the page is told: the columns, the groups and the largest concepts. viz/data.js reads it."""

import heapq
from typing import Any

from cobweb.clustering import Clustering, Group
from cobweb.clustering.result import SHAKY
from cobweb.engine import ROOT
from cobweb.engine.queries import SMOOTHING
from cobweb.errors import LimitError
from cobweb.export.document import byte_size
from cobweb.export.labels import Membership, contrast
from cobweb.export.page_charts import charts_of
from cobweb.export.page_columns import PageColumns
from cobweb.export.page_mixture import mixture_terms
from cobweb.export.page_odd import check_boxes, odd_terms
from cobweb.model import Model
from cobweb.parse.dates import DATE_SPELLINGS
from cobweb.parse.numbers import NUMBER_SPELLINGS
from cobweb.prediction.anomalies import Checked
from cobweb.views.concept import describer_of
from cobweb.views.description import Describer
from cobweb.views.profile import Profile

DATA_BYTES = 2_800_000
MOST_CONCEPTS = 2_500
GROUP_VALUES = 12  # in each column; groups play no part in classifying, so these are enough


def page_data(
    model: Model, clustering: Clustering | None, depth: int, checked: Checked | None
) -> dict[str, Any]:
    if model.hierarchy.rows == 0 or clustering is None:
        return {"columns": [], "groups": [], "concepts": []}
    model.require_rows()
    groups = clustering.groups
    columns = PageColumns(model, membership := Membership(model, groups), len(groups))
    data: dict[str, Any] = {
        "allConcepts": len(model.hierarchy),
        "smoothing": SMOOTHING,
        "spellings": NUMBER_SPELLINGS | DATE_SPELLINGS,
        "columns": columns.headers(),
        "groups": [_group(group, columns) for group in groups],
        "charts": charts_of(groups, columns),
        "mixture": mixture_terms(clustering, columns),
    }
    writer = _ConceptWriter(model, columns, membership)
    concepts = writer.largest(depth, DATA_BYTES - byte_size(data))
    odd = odd_terms(model, groups, checked or check_boxes(model, groups, concepts))
    return data | {"concepts": concepts, "odd": odd}


def _group(group: Group, columns: PageColumns) -> dict[str, Any]:
    return {
        "number": group.number,
        "count": group._profile.rows,
        "size": group.size,
        "name": group.name,
        "facts": [feature.text for feature in group.highlights],
        "stability": None if (found := group.stability) is None else f"{found:.2f}",
        "isShaky": found is not None and found < SHAKY,
        "cells": columns.cells(
            group._profile, lambda codes: codes.group_counts(group.number), GROUP_VALUES
        ),
    }


class _ConceptWriter:
    def __init__(self, model: Model, columns: PageColumns, membership: Membership) -> None:
        self._model = model
        self._columns = columns
        self._membership = membership

    def largest(self, depth: int, room: int) -> list[dict[str, Any]]:
        """Parents before children, and all of a concept's children or none."""
        written = [self._concept(ROOT, None)]
        if (room := room - byte_size(written)) < 0:
            raise LimitError(
                "the columns and groups alone would not fit in a page of 3 MB; "
                "ignore some columns or ask for fewer groups"
            )
        waiting = [(0, 0, ROOT, 0)]  # ties go by id, because loading a tree changes its indexes
        while waiting:
            _, _, index, level = heapq.heappop(waiting)
            children = self._model.hierarchy.children(index)
            if level == depth or not children:
                continue
            parent = Describer(Profile.of(self._model, index))
            family = [self._concept(child, parent) for child in children]
            room -= byte_size(family)
            if room < 0 or len(written) + len(family) > MOST_CONCEPTS:
                break
            written += family
            for child, concept in zip(children, family, strict=True):
                heapq.heappush(waiting, (-concept["count"], concept["id"], child, level + 1))
        return written

    def _concept(self, index: int, parent: Describer | None) -> dict[str, Any]:
        model = self._model
        hierarchy = self._model.hierarchy
        profile = Profile.of(model, index)
        return {
            "id": int(hierarchy.ids(index)),
            "parent": int(hierarchy.ids(hierarchy.parents(index))) if parent else None,
            "leaf": bool(hierarchy.heights(index) == 0),
            "count": profile.rows,
            "name": contrast(parent, profile) if parent else "All rows",
            "facts": [trait.text for trait in describer_of(model).traits(profile)[:3]],
            "groups": self._membership.of(index),
            "cells": self._columns.cells(profile, lambda codes: codes.counts(index)),
        }
