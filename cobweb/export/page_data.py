"""What the page is told: the columns, the groups and the largest concepts. viz/data.js reads it."""

import heapq
from collections.abc import Sequence
from typing import Any

from cobweb.clustering import Group
from cobweb.concept import describer_of
from cobweb.description import Describer
from cobweb.distributions import Profile
from cobweb.errors import LimitError
from cobweb.export.captions import contrast
from cobweb.export.membership import Membership
from cobweb.export.page_columns import PageColumns, byte_size
from cobweb.kernel.classify import PRIOR_ROWS, TIED
from cobweb.kernel.layout import NONE, ROOT
from cobweb.kernel.likelihood import LEAST_CHANCE, MAX_SQUARED_DEVIATION
from cobweb.model import Model

DATA_BYTES = 2_800_000
MOST_CONCEPTS = 2_500
GROUP_VALUES = 12  # in each column; groups play no part in classifying, so these are enough


def page_data(model: Model, groups: Sequence[Group], depth: int) -> dict[str, Any]:
    if model.hierarchy.rows == 0:
        return {"columns": [], "groups": [], "concepts": []}
    model.require_rows()
    columns, membership = PageColumns(model), Membership(model, groups)
    data: dict[str, Any] = {
        "allConcepts": len(model.hierarchy),
        "smoothing": {
            "priorRows": PRIOR_ROWS,
            "tied": TIED,
            "leastChance": LEAST_CHANCE,
            "maxDeviation": MAX_SQUARED_DEVIATION,
        },
        "columns": columns.headers(),
        "groups": [_group(group, columns) for group in groups],
    }
    writer = _ConceptWriter(model, columns, membership)
    return data | {"concepts": writer.largest(depth, DATA_BYTES - byte_size(data))}


def _group(group: Group, columns: PageColumns) -> dict[str, Any]:
    return {
        "number": group.number,
        "count": group.size,
        "name": group.name,
        "facts": [feature.text for feature in group.features[:3]],
        "cells": columns.cells(group._profile, group._profile._moments, GROUP_VALUES),
    }


class _ConceptWriter:
    def __init__(self, model: Model, columns: PageColumns, membership: Membership) -> None:
        self._model, self._columns, self._membership = model, columns, membership
        self._nodes = model.hierarchy.store.concepts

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
        model, node = self._model, self._nodes[index]
        profile = Profile.of(model, index)
        return {
            "id": int(node["id"]),
            "parent": int(self._nodes["id"][node["parent"]]) if parent else None,
            "leaf": bool(node["first_child"] == NONE),
            "count": profile.rows,
            "name": contrast(parent, profile) if parent else "All rows",
            "facts": [feature.text for feature in describer_of(model).features(profile)[:3]],
            "groups": self._membership.of(index),
            "cells": self._columns.cells(profile, model.hierarchy.store.moments[index]),
        }
