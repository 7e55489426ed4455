"""The topics that a later table has, and the groups lack."""

from typing import NamedTuple

import numpy as np

from cobweb.engine import NONE, Floats, Ints
from cobweb.engine.arrays import sums
from cobweb.mixture.novelty import Landmarks, new_topics
from cobweb.mixture.sample import SEARCHED_ROWS
from cobweb.privacy.contacts import without_contacts
from cobweb.privacy.sharing import LEAST_ROWS
from cobweb.schema.features import Column, vectors_of
from cobweb.schema.inference import ReadColumn
from cobweb.schema.kinds.base import word
from cobweb.schema.kinds.phrases import Phrases
from cobweb.schema.vectors import Axes, Directions
from cobweb.views.topic_traits import PhraseCounter


class NewTopic(NamedTuple):
    """Later rows that are alike, and on no topic of the groups.

    Attributes
    ----------
    name : str
        The phrases that set their texts apart or, with no text, "alike in" the vectors' column.
    share : float
        Their share of the later rows.
    """

    name: str
    share: float


class _Row(NamedTuple):
    draw: float  # the rows with the lowest draws are the sample
    key: float
    code: bytes
    text: str
    weight: float
    group: int  # its likeliest


class News(NamedTuple):
    topics: list[NewTopic]  # the largest first
    by_group: Floats  # the share of all rows that is on those, but was put in each group


class TopicWatcher:
    """Keeps a sample of a table's vectors and texts, a chunk at a time, and then clusters it."""

    def __init__(self, column: Column, landmarks: Landmarks, n_learned: float) -> None:
        self._n_learned = n_learned
        self._name = column.name
        self._axes = vectors_of(column).axes
        self._landmarks = landmarks
        self._rng = np.random.default_rng(0)
        self._sample: list[_Row] = []
        self._weight = 0.0  # of the rows that have a vector

    def add(self, columns: list[ReadColumn], weights: Floats, groups: Ints) -> None:
        column = next((each for each in columns if each.name == self._name), None)
        if column is None:
            return
        directions = column.parts[0]
        assert isinstance(directions, Directions)
        rows = np.arange(len(weights)) if column.cells.rows is None else column.cells.rows
        cells = np.flatnonzero(~np.isnan(directions.keys) & (weights[rows] > 0))
        self._weight += float(weights[rows[cells]].sum())
        draws = self._rng.random(len(cells))
        texts = _texts(columns, len(weights))
        for place in np.argsort(draws)[:SEARCHED_ROWS].tolist():
            cell = cells[place]
            row = rows[cell]
            text = texts[row] if directions.texts is None else directions.texts[cell]
            code = directions.codes[cell].tobytes()
            key = directions.keys[cell]
            self._sample.append(_Row(draws[place], key, code, text, weights[row], groups[row]))
        self._sample = sorted(self._sample)[:SEARCHED_ROWS]

    def news(self, total_weight: float, n_groups: int) -> News:
        """No topic has so few rows that it would give them away."""
        if len(self._sample) < LEAST_ROWS:
            return News([], np.zeros(n_groups))
        ordered = sorted(self._sample, key=_by_key)
        _, keys, codes, texts, weights, groups = zip(*ordered, strict=True)
        matrix = np.frombuffer(b"".join(codes), np.int16).reshape(len(keys), -1)
        directions = Directions(np.array(keys), matrix)
        strangeness = self._landmarks.strangeness(self._axes, self._axes.coordinates(directions))
        coordinates = Axes.fitted(matrix, np.ones(len(keys)), len(keys)).coordinates(directions)
        rows = np.ones(len(keys))
        labels = new_topics(coordinates, rows, strangeness, self._axes.spread, self._n_learned)
        if (labels == NONE).all():
            return News([], np.zeros(n_groups))
        shares = np.array(weights) / sum(weights) * self._weight / total_weight
        texts = tuple(map(without_contacts, texts))
        counter = PhraseCounter(texts, len(texts))
        title = word(self._name)
        found = []
        for label in range(labels.max() + 1):
            own = [texts[place] for place in np.flatnonzero(labels == label)]
            trait = counter.trait(self._name, title, own, len(own), "", are_apart=True)
            name = trait.tag if trait else f"alike in {title}"
            found.append(NewTopic(name, float(shares[labels == label].sum())))
        return News(found, sums(np.array(groups), shares * (labels != NONE), n_groups))


def _by_key(row: _Row) -> tuple[float, str]:
    return row.key, row.text


def _texts(columns: list[ReadColumn], n_rows: int) -> list[str]:
    """By row: its text beside the vectors, from all columns that have such."""
    texts = np.full(n_rows, "", object)
    for column in columns:
        if isinstance(column.kind, Phrases):
            values = column.context.cleaned_values(column.cells)
            distinct = np.array([*("" if v is None else f"{v} . " for v in values), ""], object)
            where = slice(None) if column.cells.rows is None else column.cells.rows
            texts[where] += distinct[column.cells.coded.codes]
    return list(texts)
