"""What the page is told: the columns, the groups and the largest concepts. viz/data.js reads it."""

import heapq
from typing import Any

import numpy as np

from cobweb.clustering import Clustering, Group
from cobweb.clustering.kept import arranged_groups
from cobweb.clustering.outcomes import LEADING, rate_outcome
from cobweb.clustering.outline import SHAKY, is_segment
from cobweb.clustering.predictor import GroupPredictor, Nodes
from cobweb.engine import ROOT
from cobweb.engine.queries import SMOOTHING
from cobweb.errors import LimitError
from cobweb.export.captions import caption
from cobweb.export.document import byte_size
from cobweb.export.levels import Levels, box_of
from cobweb.export.page_cells import PageCells
from cobweb.export.page_columns import PageColumns
from cobweb.export.page_maps import maps_of
from cobweb.export.page_mixture import losses_per_slot, predictor_data
from cobweb.export.page_odd import check_single_rows, checked_columns, odd_rows_data
from cobweb.model import Model
from cobweb.parse.amounts import AMOUNT_SPELLINGS
from cobweb.parse.dates import DATE_SPELLINGS
from cobweb.parse.numbers import NUMBER_SPELLINGS
from cobweb.prediction.anomalies import OddRowReport
from cobweb.privacy.sharing import LEAST_ROWS
from cobweb.views.description import OVERALL, Describer
from cobweb.views.profile import Profile

DATA_BYTES = 2_800_000
MAX_PAGE_CONCEPTS = 2_500
GROUP_VALUES = 60  # in each column of a group that is no concept; no path needs these

Json = dict[str, Any]


def page_data(
    model: Model,
    clustering: Clustering | None,
    depth: int,
    checked: OddRowReport | None,
    rows: bool,
) -> Json:
    """All the page's data, with boxes down to `depth`. Single rows and rare values need `rows`.

    The room goes first to the groups and subgroups, then to what it takes to try a row, and then to
    the largest of the other concepts.
    """
    n_rows = model.hierarchy.rows
    if n_rows < (1 if rows else LEAST_ROWS) or clustering is None:
        return {"columns": [], "groups": [], "concepts": [], "hasRows": bool(n_rows)}
    model.require_rows()
    levels = Levels(model, clustering, rows)
    groups = levels.clustering.groups
    own = arranged_groups(model)
    predictors = [levels.clustering._predictor]
    if own is not None and own._predictor.mixture is not clustering._predictor.mixture:
        predictors.append(own._predictor_through(levels.concepts.filter))
    columns = _columns_for(model, levels, predictors)
    has_boxes = bool(levels.named) and depth > 0
    data: Json = {
        "allConcepts": len(model.hierarchy),
        "showsRows": rows,
        **({"isSurvey": True} if model.hierarchy.is_survey else {}),
        "isArranged": bool(levels.named),
        "caveats": clustering.caveats(),
        "smoothing": SMOOTHING,
        "spellings": NUMBER_SPELLINGS | AMOUNT_SPELLINGS | DATE_SPELLINGS,
        "columns": columns.headers(),
        "groups": [
            _outline(group, nodes, clustering._predictor, levels) | _card(group, columns, has_boxes)
            for group, nodes in zip(groups, clustering._predictor.members, strict=True)
        ],
        "families": [family._asdict() for family in levels.clustering.families],
        "maps": maps_of(model, levels),
    }
    writer = _BoxWriter(model, columns, levels, depth, DATA_BYTES - byte_size(data))
    writer.open_named()
    if writer.room < 0 or (has_boxes and box_of(groups[0]) not in writer.boxes):
        raise LimitError(
            "the columns and groups alone would not fit in a page of 3 MB; "
            "ignore some columns or ask for fewer groups"
        )
    trial = {
        "predictors": [predictor_data(predictor, columns) for predictor in predictors],
        "homes": _homes(own, levels) if own is not None else [],
        "undrawn": writer.undrawn(),
    }
    data["trial"] = trial if writer.takes(trial) else None
    writer.open_largest()
    concepts = list(writer.boxes.values())
    if checked is None and rows:
        checked = check_single_rows(model, clustering, concepts)
    odd = None
    if checked is not None and checked_columns(groups):
        odd = odd_rows_data(model, groups, columns, checked, rows)
    return data | {"concepts": concepts, "odd": odd}


def _columns_for(model: Model, levels: Levels, predictors: list[GroupPredictor]) -> PageColumns:
    """With as many values as leave room for the top of the tree and for the mixtures."""
    top = {ROOT, *levels.children_in_tree(ROOT)}
    top.update(step for box in levels.named if box >= 0 for step in levels.path_to(box))
    indexes = np.array([model.hierarchy.index_of(concept_id) for concept_id in top])
    n_losses = np.sum([losses_per_slot(predictor) for predictor in predictors], axis=0)
    return PageColumns(model, levels, indexes, n_losses)


def _outline(group: Group, nodes: Nodes, predictor: GroupPredictor, levels: Levels) -> Json:
    """A group or a subgroup, with all those below it."""
    parts = zip(group.subgroups, predictor.parts_of(nodes), strict=True)
    return {
        "label": group.label,
        "name": group.name,
        "isRenamed": group.is_renamed,
        "size": group.size,
        "nodes": nodes,
        "boxId": box_of(group) if levels.named else None,
        "subgroups": [_outline(part, own, predictor, levels) for part, own in parts],
    }


def _card(group: Group, columns: PageColumns, has_box: bool) -> Json:
    """What only a top group has. Its box, if it has one, holds its statistics."""
    stability = group.stability
    return {
        "number": group.number,
        "count": group._profile.rows,
        "outcomes": _outcomes(group, columns),
        "facts": group._facts,
        "stability": None if stability is None else f"{stability:.2f}",
        "isShaky": stability is not None and stability < SHAKY,
        "isSegment": is_segment(group),
        **({} if has_box else _group_statistics(group, PageCells(columns))),
    }


def _outcomes(group: Group, columns: PageColumns) -> list[str]:
    """A label that the page shows as categories has a class's rate in place of its mean."""
    if group.share == 1:
        return []
    outcomes = group.outcomes
    schema = columns.overall.schema
    for index, label in columns.coded_labels.items():
        name = schema.features[index].column
        if name in outcomes and name != schema.options.target:
            inside = label.shares(group.number)
            outcomes[name] = rate_outcome(name, inside, label.shares(), "") or outcomes[name]
    return [outcome.text for outcome in outcomes.values()][:LEADING]


def _group_statistics(group: Group, cells: PageCells) -> Json:
    profile = group._profile
    statistics = cells.statistics(
        profile, lambda label: label.group_counts(group.number), GROUP_VALUES
    )
    return statistics | {"specials": cells.specials(profile)}


def _homes(own: Clustering, levels: Levels) -> list[Json]:
    """For each deepest subgroup of an arranged tree: its node, and the way to it from the root."""
    return [
        {"node": nodes[0], "path": levels.path_to(group.concepts[0])[1:]}
        for group, nodes in own._with_nodes()
        if not group.subgroups
    ]


class _BoxWriter:
    """Writes boxes in the page's terms, the largest first, as far as there is room.

    Attributes
    ----------
    boxes : dict
        By id. Parents come before their children, and a box has all the children that may
        be shown, or none. One that lacks some `isPartial`.
    room : int
        The bytes that are left.
    """

    def __init__(
        self, model: Model, columns: PageColumns, levels: Levels, depth: int, room: int
    ) -> None:
        self._model = model
        self._cells = PageCells(columns)
        self._levels = levels
        self._depth = depth
        self._shows_rows = levels.concepts.filter.shows_rows
        self.boxes: dict[int, Json] = {ROOT: self._concept(ROOT) | {"name": "All rows"}}
        self.room = room - byte_size(self.boxes[ROOT])
        # Heaps of (-rows, id, level): the boxes whose children are named, and the others.
        self._above_named: list[tuple[float, int, int]] = []
        self._others: list[tuple[float, int, int]] = []
        self._queue(ROOT, 0)

    def open_named(self) -> None:
        """Write the groups and subgroups."""
        self._open(self._above_named)

    def open_largest(self) -> None:
        """Write the concepts below those."""
        self._open(self._others)

    def takes(self, data: object) -> bool:
        """Set room aside for something, if there is enough."""
        size = byte_size(data)
        if size > self.room:
            return False
        self.room -= size
        return True

    def undrawn(self) -> list[Json]:
        """The concepts with no box among which a row chooses on its way to the boxes so far."""
        levels = self._levels
        concepts = [concept for box in self.boxes for concept in levels.concepts_of(box)]
        above = {step for concept in concepts for step in levels.path_to(concept)[:-1]}
        passed = {child for step in above for child in levels.children_in_tree(step)}
        return list(map(self._undrawn, sorted(passed - set(self.boxes))))

    def _queue(self, box: int, level: int) -> None:
        if level < self._depth and not self.boxes[box]["leaf"]:
            heap = self._above_named if self._levels.named_children(box) else self._others
            weight = self.boxes[box].get("weight") or self.boxes[box]["count"]
            heapq.heappush(heap, (-weight, box, level))

    def _open(self, heap: list[tuple[float, int, int]]) -> None:
        while heap:
            _, box, level = heapq.heappop(heap)
            siblings = self._children(box)
            if len(self.boxes) + len(siblings) > MAX_PAGE_CONCEPTS or not self.takes(siblings):
                break
            if sum(child["count"] for child in siblings) < self.boxes[box]["count"]:
                self.boxes[box]["isPartial"] = True
            for child in siblings:
                self.boxes[child["id"]] = child
                self._queue(child["id"], level + 1)

    def _children(self, box: int) -> list[Json]:
        if named := self._levels.named_children(box):
            return [self._named(child) | {"parent": box} for child in named]
        baseline = OVERALL if box == ROOT else "parent"
        parent = Describer(self._profile(box), baseline, self._shows_rows)
        shown = filter(self._levels.concepts.profile, self._levels.children_in_tree(box))
        return [self._concept(child, parent) for child in shown]

    def _profile(self, concept_id: int) -> Profile:
        profile = self._levels.concepts.profile(concept_id)
        assert profile is not None
        return profile

    def _undrawn(self, concept_id: int) -> Json:
        """It only pairs up groups. If all rows' figures leave some out, it borrows those."""
        overall = self._profile(ROOT)
        profile = self._levels.concepts.filter.profile(
            Profile.of(self._model, self._model.hierarchy.index_of(concept_id))
        )
        box = self._box(concept_id, profile)
        if overall.lacks_rows or overall.withheld.any():
            box["cells"] = self.boxes[ROOT]["cells"]
        return box

    def _named(self, box: int) -> Json:
        """The page takes its name from the group."""
        group = self._levels.named[box]
        facts = {"facts": group._facts}
        if group.concept is not None:
            concept = self._concept(box)
            return concept | facts | {"treeParent": concept["parent"]}
        rows = group._profile.rows
        return facts | {
            "id": box,
            "treeParent": None,
            "leaf": False,
            "count": rows,
            "weight": group._profile.weight,
            "groups": [(group.number, rows)],
            **_group_statistics(group, self._cells),
        }

    def _concept(self, concept_id: int, parent: Describer | None = None) -> Json:
        """With words only if it is to be compared with a parent."""
        profile = self._profile(concept_id)
        box = self._box(concept_id, profile)
        if parent is None:  # only the root and the named boxes are charted
            box["specials"] = self._cells.specials(profile)
        else:
            traits = parent.found(profile)
            box["name"] = caption(parent, profile, traits)
            box["facts"] = [trait.text for _, trait in traits[:3]]
        return box

    def _box(self, concept_id: int, profile: Profile) -> Json:
        hierarchy = self._model.hierarchy
        index = hierarchy.index_of(concept_id)
        return {
            "id": concept_id,
            "parent": None if index == ROOT else int(hierarchy.ids(hierarchy.parents(index))),
            "leaf": bool(hierarchy.heights(index) == 0),
            "count": profile.rows,
            **({"weight": profile.weight} if profile.weighted else {}),
            "name": "",
            "facts": [],
            "groups": self._levels.membership.groups_in(index),
            **self._cells.statistics(profile, lambda label: label.concept_counts(index)),
        }
