"""Groups that are aimed at a target as one SQL expression, which asks their questions in turn."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from cobweb.clustering.plain_cells import midnights, thresholds, vary
from cobweb.clustering.questions import N_LIMITS
from cobweb.clustering.sql import Sql, heading_of
from cobweb.clustering.sql_cells import Amounts, Words, literal
from cobweb.engine import Floats, Summaries
from cobweb.mixture.walls import NO, YES, Question, Walls
from cobweb.privacy.sharing import Mask
from cobweb.values import date_of


class _Asked(NamedTuple):
    sql: str  # a condition, which is never NULL
    says_yes: Mask  # by row, as SQL reads it


def sql_for_walls(
    walls: Walls,
    cells: Sequence[Words | Amounts | None],
    summaries: Summaries,
    rows: Floats,
    inside: Callable[[int, Floats], Sql],
) -> Sql:
    """`cells` has what SQL reads for each question, of the summaries and then of a holed copy.

    `inside` gives the expression for a segment, given the rows that SQL sends to it.
    """

    def expression(segments: Mask, reached: Floats, margin: str) -> tuple[str, float]:
        """For the rows that are left with these segments. With it, how many it places rightly."""
        if np.count_nonzero(segments) == 1:
            sql = inside(int(segments.argmax()), reached)
            return sql, sql.agreement * reached.sum()
        place = int((walls.answers[:, segments] != 0).all(axis=1).nonzero()[0][-1])
        question = walls.questions[place]
        answers = walls.answers[place]
        asked = _asked(question, cells[place], *walls.shares(question, summaries), reached)
        inner = f"{margin}  "
        yes, right_if_yes = expression(segments & (answers == YES), reached * asked.says_yes, inner)
        no, right_if_no = expression(segments & (answers == NO), reached * ~asked.says_yes, inner)
        text = f"CASE{inner}WHEN {asked.sql}{inner}THEN {yes}{inner}ELSE {no}{margin}END"
        return text, right_if_yes + right_if_no

    text, right = expression(np.ones(walls.k, bool), rows, "\n")
    agreement = float(right / rows.sum())
    return Sql.of(heading_of(agreement, cells) + text.removeprefix("CASE"), agreement)


def _asked(
    question: Question, cells: Words | Amounts | None, yes: Floats, no: Floats, rows: Floats
) -> _Asked:
    """A missing value that gives no answer goes with most rows, as does any unreadable one."""
    is_usual = bool(rows @ yes > rows @ no)
    if_blank = question.blank == YES if question.blank else is_usual
    says_yes = np.where(yes == no, if_blank, yes > no)
    if isinstance(cells, Words):
        return _of_words(cells, says_yes, if_blank)
    if isinstance(cells, Amounts):
        return _of_amounts(cells, question.limit, says_yes, if_blank)
    return _Asked(f"1 = {is_usual:d}", np.full(len(rows), is_usual))


def _of_words(cells: Words, says_yes: Mask, if_blank: bool) -> _Asked:
    """Only the values whose answer differs from that of the unlisted ones are spelt out."""
    one_hot = cells.one_hot[: len(says_yes)]
    signs = np.where(says_yes, 1, -1)
    if_other = bool(signs @ (one_hot.sum(axis=1) == 0) > 0)
    differs = (signs @ one_hot > 0) != if_other
    cases = [f"WHEN COALESCE(CAST({cells.subject} AS VARCHAR), '') = '' THEN {if_blank:d}"]
    if listed := [text for at in np.flatnonzero(differs) for text in cells.spellings[at]]:
        cases.append(f"WHEN {cells.subject} IN ({', '.join(listed)}) THEN {not if_other:d}")
    sql = f"CASE {' '.join(cases)} ELSE {if_other:d} END = 1"
    return _Asked(sql, (one_hot @ differs > 0) != if_other)


def _of_amounts(cells: Amounts, limit: float, says_yes: Mask, if_blank: bool) -> _Asked:
    """SQL may read a number on another scale, as 1:05 for 105. It then needs another limit."""
    numbers = cells.numbers[: len(says_yes)]
    limits = np.array([limit])
    if vary(numbers):
        others = thresholds(numbers, N_LIMITS)
        limits = np.append(limits, midnights(others) if cells.is_date else others)
    answers = np.where(np.isnan(numbers), if_blank, numbers >= limits[:, None])
    best = int((answers == says_yes).sum(axis=1).argmax())
    limit = float(limits[best])
    answer = "1"
    if limit > -math.inf:
        figure = literal(date_of(limit).date().isoformat()) if cells.is_date else f"{limit:.15g}"
        answer = f"CASE WHEN {cells.subject} >= {figure} THEN 1 ELSE 0 END"
    sql = f"CASE WHEN {cells.is_readable} THEN {answer} ELSE {if_blank:d} END = 1"
    return _Asked(sql, answers[best])
