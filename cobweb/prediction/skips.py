"""Telling the missing values that are answers from those that were lost.

A question is *skipped* where another column, its *gate*, has values beside which it is hardly
ever answered. A *tick box* has one value, and its blank is the other. Values that are only
likelier to be missing in some rows (*missing at random*, in Rubin's terms), or that go missing
together, were lost.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cobweb.engine import KNOWN, M2, NONE, ROOT, Floats, Ints, Rows, Summaries
from cobweb.engine.arrays import owners_of, sums
from cobweb.model import Model
from cobweb.prediction.formulas import is_amount
from cobweb.prediction.sample import MAX_LOST, MIN_BLANKS, cells_in, sample_of
from cobweb.privacy.identifiers import is_mask
from cobweb.privacy.sharing import Mask
from cobweb.schema.context import MOST_NUMBERED_CLASSES
from cobweb.schema.conventions import multinomial_log_likelihood
from cobweb.schema.features import Column
from cobweb.schema.kinds.base import word
from cobweb.schema.kinds.numeric import Numeric
from cobweb.schema.kinds.words import WORDS

# How often a skipped question may still be answered, as a share of how often it is elsewhere.
MAX_ANSWERED = 0.15  # in all the rows that skip it
MAX_ANSWERED_AT_LEVEL = 0.2  # beside any one value of the gate
MAX_SLIPS = 0.02  # the share of rows that may have both of two columns that exclude each other
SELDOM = 1 / 3  # of the rows; a column that fewer have may record something only when it happens
MIN_SHARE = 0.25  # of a column's blanks, that a gate must explain
MIN_EVIDENCE = 5.0  # nats of log likelihood, beyond the cost of naming the gate and its values
EDGE_ROWS = 20  # past a threshold, in which the answers must resume
MAX_TRIED = 16  # gates at a time; of more, those along which the blanks most often adjoin
UNTICKED = -math.inf  # the cell of a tick box that is blank
_MAX_CITED = 4  # values


@dataclass(frozen=True)
class Skip:
    """The cells of a gate beside which a column is not answered. A category's cell is its slot."""

    gate: Column
    listed: Floats
    is_negated: bool  # whether it is any cell but the listed ones
    at_most: float  # any number up to this one, too; NaN if there is no such threshold
    at_least: float
    usual_skipping: float  # the gate's commonest cell where this holds
    usual_answering: float  # and its median one where the column is answered
    share: float  # of the blanks beside a known gate, those that this explains
    is_everywhere: bool  # whether answers only thin out toward these cells, and no blank is a loss

    def holds(self, cells: Floats) -> Mask:
        if self.is_everywhere:
            return np.ones(len(cells), bool)
        is_listed = np.isin(cells, self.listed, invert=self.is_negated) & ~np.isnan(cells)
        return is_listed | (cells <= self.at_most) | (cells >= self.at_least)

    def in_words(self, model: Model) -> str:
        """Such as "smokes is no"."""

        def text(cell: float) -> str:
            if cell == UNTICKED:
                return "blank"
            if isinstance(self.gate.kind, Numeric):
                return self.gate.kind.exact_text(cell, abs(cell) / 10)
            return word(value_in(model, self.gate, cell))

        terms = [text(cell) for cell in self.listed[:_MAX_CITED]]
        if len(self.listed) > _MAX_CITED:
            terms.append(f"{len(self.listed) - _MAX_CITED} more")
        for side, threshold in (("at most", self.at_most), ("at least", self.at_least)):
            if not math.isnan(threshold):
                terms.append(f"{side} {text(threshold)}")
        name = word(owner_of(model, self.gate).name)
        if not terms:
            return f"{name} is a number" if self.gate.words else f"{name} is not blank"
        verb = "is not" if self.is_negated else "is"
        condition = f"{name} {verb} {' or '.join(terms)}"
        if self.is_everywhere:
            return f"seldom given, and hardly ever where {condition}"
        return condition


def owner_of(model: Model, gate: Column) -> Column:
    """The gate itself, or the column whose words it is."""
    return model.schema[gate.features[0].column]


def value_in(model: Model, gate: Column, cell: float) -> object:
    return cell if is_amount(gate) else model.schema.slot_value[int(cell)]


class _Gate(NamedTuple):
    """A column that may be a gate, in the sampled rows."""

    column: Column
    levels: Floats  # its distinct cells, ascending
    codes: Ints  # by row: the place of its level, or one past the last if it is missing
    successors: Ints  # by row: the next in the order of the levels, or NONE


class Skips:
    """What a model's rows show of its blanks. Each column is looked into when it is asked about."""

    def __init__(self, model: Model) -> None:
        root = model.hierarchy.summaries(np.array([ROOT]))
        columns = model.schema.columns
        blanks = {c: float(root.sizes[0] - known_rows(model, root, c)[0]) for c in columns}
        self.incomplete = [column for column in columns if blanks[column] >= MIN_BLANKS]
        self.boxes = _tick_boxes(model, root, blanks)
        # The words among a column's numbers, as a category of their own.
        self.words = {
            c: Column((c.name, WORDS), c.words.kind, c.weight, [c.words])
            for c in columns
            if c.words
        }
        self._gates: list[_Gate] = []
        self._found: dict[Column, list[Skip]] = {}

    def of(self, model: Model, column: Column) -> list[Skip]:
        """The conditions under which a column is skipped, each for rows that the earlier leave."""
        if column not in self._found:
            may_skip = column in self.incomplete and column not in self.boxes
            self._found[column] = self._search(model, column) if may_skip else []
        return self._found[column]

    def cells(self, model: Model, rows: Rows, gate: Column) -> Floats:
        """A gate's number or slot in each row, or NaN."""
        cells = cells_in(model, rows, gate)
        return np.where(np.isnan(cells), UNTICKED, cells) if gate in self.boxes else cells

    def _search(self, model: Model, column: Column) -> list[Skip]:
        leaves, rows = sample_of(model)
        if not self._gates:
            for other in filter(_may_be_gate, [*model.schema.columns, *self.words.values()]):
                self._gates.append(_gate_of(other, self.cells(model, rows, other)))
        gates = [g for g in self._gates if owner_of(model, g.column) is not column]
        gates = [gate for gate in gates if len(gate.levels) > 1]
        blanks = 1 - known_rows(model, leaves, column) / leaves.sizes
        is_left = np.ones(len(blanks), bool)
        found = []
        while gates:
            likely = _likely_gates(gates, blanks, is_left)
            tried = (_try_gate(gate, blanks, is_left, gate.column in self.boxes) for gate in likely)
            best = max(filter(None, tried), key=lambda pair: pair[0], default=None)
            if best is None or best[0] < MIN_EVIDENCE + math.log(len(gates)):
                break
            _, skip = best
            found.append(skip)
            is_left &= ~skip.holds(self.cells(model, rows, skip.gate))
            gates = [gate for gate in gates if gate.column is not skip.gate]
        return found


def skips_in(model: Model) -> Skips:
    return model.remembered("skips", lambda: Skips(model))


def _may_be_gate(column: Column) -> bool:
    """A date is none, since a gap in time is a loss. A carried column is never evidence."""
    return column.weight > 0 and (column.is_category or is_amount(column))


def _gate_of(column: Column, cells: Floats) -> _Gate:
    # Ties are shuffled, since rows that lie together in the tree are alike in their blanks.
    known = np.random.default_rng(0).permutation(np.flatnonzero(~np.isnan(cells)))
    order = known[np.argsort(cells[known], kind="stable")]
    successors = np.full(len(cells), NONE)
    successors[order[:-1]] = order[1:]
    levels = np.unique(cells[known])
    return _Gate(column, levels, np.searchsorted(levels, cells), successors)


def _likely_gates(gates: list[_Gate], blanks: Floats, is_left: Mask) -> list[_Gate]:
    """Those in whose order a blank is most often followed by another, as in a runs test."""
    if len(gates) <= MAX_TRIED or not is_left.any():
        return gates
    excess = np.append((blanks - blanks[is_left].mean()) * is_left, 0)  # the last is for NONE
    blank_rows = np.flatnonzero(blanks * is_left)
    scores = np.array([excess[gate.successors[blank_rows]].sum() for gate in gates])
    return [gates[place] for place in np.sort(np.argsort(-scores, kind="stable")[:MAX_TRIED])]


def known_rows(model: Model, summaries: Summaries, column: Column) -> Floats:
    """By summary: the rows that have the column."""
    feature = column.words or (column.features[1] if column.is_multivalued else column.predicted[0])
    if not feature.kind.is_counted:
        return summaries.moments[:, KNOWN, feature.position]
    is_ours = model.hierarchy.slot_features(summaries.slots) == feature.index
    owners = owners_of(summaries.starts)[is_ours]
    return sums(owners, summaries.counts[is_ours], len(summaries.sizes))


def _tick_boxes(model: Model, root: Summaries, blanks: dict[Column, float]) -> set[Column]:
    """The columns of one value, if any has far more blanks than the other columns have lost."""
    rows = root.sizes[0]
    features = model.hierarchy.slot_features(root.slots)

    def has_one_value(column: Column) -> bool:
        feature = column.predicted[0]
        if column.words:
            return False
        if not feature.kind.is_counted:
            low, high = ranges[:, feature.position]
            is_constant = low == high or root.moments[0, M2, feature.position] == 0
            return bool(is_constant and high != 0)  # 0 is no tick
        is_ours = features == feature.index
        values = (model.schema.slot_value[slot] for slot in root.slots[is_ours])
        is_shared = (root.counts[is_ours] == rows - blanks[column]).all()
        return bool(is_shared) and not any(map(is_mask, values))

    ranges = model.hierarchy.ranges
    learned = [column for column in blanks if blanks[column] < rows]
    boxes = {column for column in learned if blanks[column] and has_one_value(column)}
    others = sorted(blanks[column] for column in learned if column not in boxes) or [0]
    usual = others[len(others) // 4]  # the rest may be skipped questions
    by_chance = 2 * usual + min(others[-1], MAX_LOST * rows) + MIN_BLANKS
    by_chance = min(by_chance, (rows + usual) / 2)
    return boxes if any(blanks[box] > by_chance for box in boxes) else set()


def _try_gate(
    gate: _Gate, by_row: Floats, is_left: Mask, is_box: bool
) -> tuple[float, Skip] | None:
    """The evidence that this gate explains blanks in the rows that are left, and how it does."""
    n_levels = len(gate.levels)
    all_rows = sums(gate.codes, is_left.astype(float), n_levels + 1)
    all_blanks = sums(gate.codes, by_row * is_left, n_levels + 1)
    rows = all_rows[:-1]
    blanks = all_blanks[:-1]
    if blanks.sum() < MIN_BLANKS:
        return None

    # No cell of such a gate goes with an answer, as no credit does with a debit.
    excludes = blanks.sum() >= (1 - MAX_SLIPS) * rows.sum()
    is_ordered = is_amount(gate.column) and not is_box and not excludes
    rates = (rows - blanks) / rows.clip(1)
    usual_rate = rates @ (rows - blanks) / max((rows - blanks).sum(), 1)  # beside a typical answer
    is_answered = (rates > MAX_ANSWERED_AT_LEVEL * usual_rate) & ~excludes
    is_listed = _blank_levels(rows, blanks, is_answered)
    low, is_low_gradual = _blank_run(rows, blanks, is_listed) if is_ordered else (0, False)
    backward = (rows[::-1], blanks[::-1], is_listed[::-1])
    high, is_high_gradual = _blank_run(*backward) if is_ordered else (0, False)
    places = np.arange(n_levels)
    in_run = (places < low) | (places >= n_levels - high)
    is_listed &= ~in_run
    is_negated = not is_ordered and 2 * is_answered.sum() < n_levels - 1
    skips = ~is_answered if is_negated else is_listed | in_run
    listed = gate.levels[is_answered if is_negated else is_listed]

    is_asked = np.append(~skips, excludes)
    explained = blanks[skips].sum()
    lost = all_blanks[is_asked].sum()
    gain = _gain(explained, rows[skips].sum(), lost, all_rows[is_asked].sum())
    if not gain:
        return None
    cost = (len(listed) + np.count_nonzero([low, high])) * math.log(n_levels)
    answers = np.where(skips, 0, rows - blanks)
    median = np.searchsorted(answers.cumsum(), answers.sum() / 2)
    # A run of one level, such as 0, says nothing of the numbers beyond it.
    ends = [gate.levels[end] for end, run in ((0, low), (-1, high)) if run == 1]
    return gain - cost, Skip(
        gate=gate.column,
        listed=np.sort([*listed, *ends]),
        is_negated=bool(is_negated),
        at_most=gate.levels[low - 1] if low > 1 else math.nan,
        at_least=gate.levels[-high] if high > 1 else math.nan,
        usual_skipping=gate.levels[np.where(skips, rows, 0).argmax()],
        usual_answering=gate.levels[median if is_ordered else answers.argmax()],
        share=explained / (explained + lost),
        is_everywhere=is_low_gradual or is_high_gradual,
    )


def _gain(explained: float, skipping: float, lost: float, asked: float) -> float:
    """The log likelihood ratio of two rates of blanks over one, or 0 if they are unlike a skip's.

    `explained` of the `skipping` rows are blank, and `lost` of the `asked` ones.
    """
    if explained < max(MIN_BLANKS, MIN_SHARE * (explained + lost)) or lost == asked:
        return 0
    # Where a column is seldom answered anywhere, a few answers are no slips.
    answered = 1 - lost / asked
    if 1 - explained / skipping > MAX_ANSWERED * answered * min(2 * answered, 1):
        return 0
    apart = _log_likelihood(explained, skipping) + _log_likelihood(lost, asked)
    return apart - _log_likelihood(explained + lost, skipping + asked)


def _blank_levels(rows: Floats, blanks: Floats, is_answered: Mask) -> Mask:
    """The levels that are not answered, and have too many rows for that to be chance.

    A rare one among many is no answer but a unit, such as a country, whose values were lost.
    """
    loss_rate = (blanks[is_answered].sum() + 0.5) / (rows[is_answered].sum() + 1)
    own_rates = (blanks / rows.clip(1)).clip(1e-9, 1 - 1e-9)
    evidence = blanks * np.log(own_rates / loss_rate)
    evidence += (rows - blanks) * np.log((1 - own_rates) / (1 - loss_rate))
    is_sure = evidence > math.log(20 * len(rows))
    is_common = rows * MOST_NUMBERED_CLASSES >= rows.sum()
    return np.asarray(~is_answered & is_sure & (is_common | (len(rows) <= MOST_NUMBERED_CLASSES)))


def _blank_run(rows: Floats, blanks: Floats, is_listed: Mask) -> tuple[int, bool]:
    """How many of the first levels are not answered, and whether answers resume little by little.

    If they do, blanks are only likelier at that end, unless the column is seldom answered at all.
    """
    n_listed = int(is_listed.argmin())
    total_rows = rows.cumsum()
    total_blanks = blanks.cumsum()
    answers = total_rows - total_blanks
    # The run goes on for as long as nine rows in ten are blank.
    last = int((total_blanks - 9 * answers).argmax())
    beyond = total_rows[last + 1 :] - total_rows[last]
    if total_blanks[last] < max(MIN_BLANKS, 9 * answers[last]) or not beyond.any():
        return n_listed, False
    answered = (answers[last + 1 :] - answers[last]) / beyond.clip(1)
    edge = min(int(np.searchsorted(beyond, EDGE_ROWS)), len(beyond) - 1)
    if answered[edge] >= 0.6 * answered[-1]:
        return last + 1, False
    return (last + 1, True) if answers[-1] < SELDOM * total_rows[-1] else (n_listed, False)


def _log_likelihood(blanks: float, rows: float) -> float:
    """That of so many blanks among so many rows, at their own rate."""
    return multinomial_log_likelihood(blanks, rows - blanks)
