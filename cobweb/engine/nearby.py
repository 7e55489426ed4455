"""The concepts near rows, and how much each should count."""

from typing import NamedTuple

import numpy as np

from cobweb.engine.arrays import longest, take
from cobweb.engine.lone import LoneRow
from cobweb.kernel.compiler.pinning import Pinned, directly
from cobweb.kernel.kriging import Kriged, Witnesses, krige_rows
from cobweb.kernel.layout import HOLE, NONE, Floats, Ints, Rows, Store
from cobweb.kernel.nearest import Search, Wanted, new_search
from cobweb.kernel.polling import Ballot, Near, poll_row, survey_rows
from cobweb.kernel.ruler import Ruler


class Quest(NamedTuple):
    """What to look for, and how hard."""

    ruler: Ruler
    feature: int  # that the concepts must have, or NONE
    position: int  # NONE if it is counted
    neighbours: int
    effort: int  # concepts to measure, unless more are needed to find enough
    only_leaves: bool = False  # and then there is no kriging


def near(store: Store, quest: Quest, rows: Rows) -> Near:
    found = _new_near(quest, len(rows.numbers))
    batch = Pinned((take(rows, np.arange(len(rows.numbers))), np.empty(0, np.int64)))
    survey_rows(Pinned((store, _search(store, quest, longest(rows)), found)), batch)
    return found


def kriged(found: Near, noise: float, said: Witnesses) -> Kriged:
    result = _new_kriged(*found.found.shape)
    krige_rows(
        found.alike, found.unknown, noise, Witnesses(*map(np.ascontiguousarray, said)), result
    )
    return result


class LonePoll:
    """Asks the neighbours of one row after another, in buffers that it keeps.

    For a counted feature, `amounts` has each of these slots' weighted share and trend. For a
    number there are no slots, and it has the trend of each channel that has one.
    """

    def __init__(
        self, store: Store, quest: Quest, slots: list[int], trended: Ints, cells: int
    ) -> None:
        place_of = np.full(max(slots, default=HOLE) + 1, NONE)
        place_of[slots] = np.arange(len(slots))
        self.amounts = np.empty(len(slots) or len(trended))
        ballot = Ballot(
            said=Witnesses(*np.zeros((3, 1, quest.neighbours))),
            kriged=_new_kriged(1, quest.neighbours),
            place_of=place_of,
            trended=place_of[trended] if slots else np.arange(len(trended)),
            counts=np.empty((quest.neighbours, len(self.amounts))),
            amounts=self.amounts,
        )
        near = _new_near(quest, 1)
        self.found, self.weights = near.found[0], ballot.kriged.weights[0]  # by neighbour
        self._pinned = Pinned((store, _search(store, quest, cells), near, ballot))

    def ask(self, row: LoneRow, noise: float) -> float:
        """Return the share of what matters that the row lacks."""
        poll = directly(poll_row, type(self._pinned), type(row.batch), float)
        return poll(self._pinned, row.batch, noise)


def _search(store: Store, quest: Quest, cells: int) -> Search:
    common = np.flatnonzero(store.slot_feature[: store.dense.shape[1]] == quest.feature)
    wanted = Wanted(quest.feature, quest.position, common[common > HOLE], quest.only_leaves)
    return new_search(store, quest.ruler, wanted, cells, quest.neighbours, quest.effort)


def _new_near(quest: Quest, rows: int) -> Near:
    most, (channels, axes) = quest.neighbours, quest.ruler.slopes.shape
    compared = 0 if quest.only_leaves else most
    return Near(
        found=np.empty((rows, most), np.int64),
        distances=np.empty((rows, most)),
        alike=np.zeros((rows, compared, compared)),
        rises=np.empty((rows, most, channels)),
        unknown=np.empty(rows),
        gaps=np.empty((most, axes)),
    )


def _new_kriged(rows: int, neighbours: int) -> Kriged:
    factor: Floats = np.empty((neighbours + 3, neighbours))
    return Kriged(np.empty((rows, neighbours)), np.empty(rows), factor)
