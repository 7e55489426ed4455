"""What the page is told: the columns, the groups and the largest concepts. viz/data.js reads it."""

import heapq
from typing import Any

from cobweb.clustering import Clustering, Group
from cobweb.clustering.outline import SHAKY
from cobweb.engine import ROOT
from cobweb.engine.queries import SMOOTHING
from cobweb.errors import LimitError
from cobweb.export.captions import caption
from cobweb.export.document import byte_size
from cobweb.export.membership import Membership
from cobweb.export.page_charts import charts_of
from cobweb.export.page_columns import PageColumns
from cobweb.export.page_mixture import mixture_data
from cobweb.export.page_odd import check_single_rows, odd_rows_data
from cobweb.model import Model
from cobweb.parse.dates import DATE_SPELLINGS
from cobweb.parse.numbers import NUMBER_SPELLINGS
from cobweb.prediction.anomalies import OddRowReport
from cobweb.views.concept import describer_of
from cobweb.views.description import Describer
from cobweb.views.profile import Profile

DATA_BYTES = 2_800_000
MAX_PAGE_CONCEPTS = 2_500
GROUP_VALUES = 12  # in each column; groups play no part in classifying, so these are enough


def page_data(
    model: Model, clustering: Clustering | None, depth: int, checked: OddRowReport | None
) -> dict[str, Any]:
    """All the page's data, with concepts down to `depth` as far as there is room."""
    if model.hierarchy.rows == 0 or clustering is None:
        return {"columns": [], "groups": [], "concepts": []}
    model.require_rows()
    groups = clustering.groups
    membership = Membership(model, groups)
    columns = PageColumns(model, membership, len(groups))
    data: dict[str, Any] = {
        "allConcepts": len(model.hierarchy),
        "smoothing": SMOOTHING,
        "spellings": NUMBER_SPELLINGS | DATE_SPELLINGS,
        "columns": columns.headers(),
        "groups": [_group_data(group, columns) for group in groups],
        "charts": charts_of(groups, columns),
        "mixture": mixture_data(clustering, columns),
    }
    writer = _ConceptWriter(model, columns, membership)
    concepts = writer.largest(depth, DATA_BYTES - byte_size(data))
    if checked is None:
        checked = check_single_rows(model, groups, concepts)
    return data | {"concepts": concepts, "odd": odd_rows_data(model, groups, checked)}


def _group_data(group: Group, columns: PageColumns) -> dict[str, Any]:
    stability = group.stability
    return {
        "number": group.number,
        "count": group._profile.rows,
        "size": group.size,
        "name": group.name,
        "facts": [trait.text for trait in group.highlights],
        "stability": None if stability is None else f"{stability:.2f}",
        "isShaky": stability is not None and stability < SHAKY,
        "cells": columns.cells(
            group._profile, lambda label: label.group_counts(group.number), GROUP_VALUES
        ),
    }


class _ConceptWriter:
    """Writes concepts in the page's terms."""

    def __init__(self, model: Model, columns: PageColumns, membership: Membership) -> None:
        self._model = model
        self._columns = columns
        self._membership = membership

    def largest(self, depth: int, room: int) -> list[dict[str, Any]]:
        """The largest concepts that fit in `room` bytes.

        Parents come before their children, and a concept has all its children or none.
        """
        written = [self._concept(ROOT, None)]
        room -= byte_size(written)
        if room < 0:
            raise LimitError(
                "the columns and groups alone would not fit in a page of 3 MB; "
                "ignore some columns or ask for fewer groups"
            )
        # The largest comes first. Ties go by id, because loading a tree changes its indexes.
        heap = [(0, 0, ROOT, 0)]
        while heap:
            _, _, index, level = heapq.heappop(heap)
            children = self._model.hierarchy.children(index)
            if level == depth or not children:
                continue
            parent = Describer(Profile.of(self._model, index))
            siblings = [self._concept(child, parent) for child in children]
            room -= byte_size(siblings)
            if room < 0 or len(written) + len(siblings) > MAX_PAGE_CONCEPTS:
                break
            written += siblings
            for child, concept in zip(children, siblings, strict=True):
                heapq.heappush(heap, (-concept["count"], concept["id"], child, level + 1))
        return written

    def _concept(self, index: int, parent: Describer | None) -> dict[str, Any]:
        model = self._model
        hierarchy = model.hierarchy
        profile = Profile.of(model, index)
        return {
            "id": int(hierarchy.ids(index)),
            "parent": int(hierarchy.ids(hierarchy.parents(index))) if parent else None,
            "leaf": bool(hierarchy.heights(index) == 0),
            "count": profile.rows,
            "name": caption(parent, profile) if parent else "All rows",
            "facts": [trait.text for trait in describer_of(model).traits(profile)[:3]],
            "groups": self._membership.groups_in(index),
            "cells": self._columns.cells(profile, lambda label: label.concept_counts(index)),
        }
