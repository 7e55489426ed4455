"""Folds for cross-validation, which keep together the rows that tell of one and the same thing.

A patient's other visits give the answer away, even if the column that names the patient is left
out. So rows that share a *key* share a fold, as in scikit-learn's `GroupKFold`, and so do copies.
"""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cobweb.engine import MISSING, Floats, Ints, Rows
from cobweb.engine.arrays import owners_of, summaries_of_rows
from cobweb.mixture.codes import codes_among
from cobweb.mixture.sample import LeafSample
from cobweb.model import Model
from cobweb.parse.words import MISSING_WORDS, spelling
from cobweb.prediction.duplicates import MAX_CHANCE_MATCHES, originals
from cobweb.privacy.headings import heading_of
from cobweb.privacy.identifiers import MANY_IDS
from cobweb.schema.features import Column
from cobweb.schema.kinds.nominal import Nominal
from cobweb.schema.kinds.numeric import Numeric
from cobweb.schema.schema import Schema
from cobweb.schema.survey import results_among
from cobweb.tables.frames import Frame

FOLDS = 4
MAX_BLOCK = 1 / 3  # of the rows; a value with more is a placeholder, such as "unknown"
LEAST_REPEATED = 0.02  # of the rows; a key that repeats in fewer gives little away
LEAST_BLOCKS = 9  # for a key to be told by its values
MAX_WITHIN = 0.1  # of a column's variance between blocks, for it to describe them
LEAST_BETWEEN = 0.2  # of its whole variance, which a smooth function of the key does not reach
LEAST_UNUSUAL = 15  # repeated rows that lack its commonest value
MAX_COPIES = 4  # of the average row, for equal rows with no measurement to be copies
MAX_COLUMNS = 100  # that are searched
LEAST_TREND = 0.3  # the rank correlation with the target, for a key to be an amount
SERIAL_SHARE = 0.8  # of the whole numbers up to a key's largest, for it to be a serial number
_KEY_REASON = "it seems to be a key, which names what several rows are about"

Labels = NDArray[Any]  # by row: a cell's text, which is empty if it is missing


def unlearned_cells(schema: Schema, frame: Frame, places: Ints) -> dict[Hashable, Labels]:
    """Some rows' cells in the columns that are left out, except results of an earlier run."""
    names = schema.match(frame.names)
    results = results_among(list(frame.names))
    found = {}
    for cells in frame.columns:
        if names[cells.name] in schema.ignored and cells.name not in results:
            rows = np.arange(len(frame)) if cells.rows is None else cells.rows
            wanted = np.flatnonzero(np.isin(rows, places))
            labels = np.full(len(frame), "", object)
            labels[rows[wanted]] = [_label(cell) for cell in cells.at(wanted)]
            found[names[cells.name]] = labels[places]
    return found


def _label(cell: object) -> str:
    text = "" if cell is None else spelling(cell)
    return "" if text in MISSING_WORDS else text


def blocks_of(
    model: Model, rows: Rows, target: Column, unlearned: Mapping[Hashable, Labels]
) -> tuple[Ints, list[Hashable]]:
    """For each row, the first of those that must share its fold; and the keys that were heeded."""
    n_rows = len(rows.numbers)
    columns = _learned_cells(model, rows)
    blocks = _copies(rows, list(columns.values()))
    columns.pop(target.name, None)
    keys: list[Hashable] = []
    for name, cells, is_sure in _keys(model, rows, columns, unlearned):
        if not is_sure and keys and len(np.unique(blocks)) < 0.75 * n_rows:
            break  # such as the height of the patient who is already known
        own = _blocks(cells)
        joined = _joined(blocks, own)
        # Keys that cross, as students and their teachers do, would join all the rows.
        is_small = np.bincount(joined).max() <= MAX_BLOCK * n_rows
        if is_small and len(np.unique(own)) < (1 - LEAST_REPEATED) * n_rows:
            keys.append(name)
            blocks = joined
    return blocks, keys


def folds_of(blocks: Ints) -> Ints:
    """Each row's fold. The rows should be shuffled."""
    # The largest block first, each into the fold that has the fewest rows.
    sizes = np.bincount(blocks)
    fold_of = np.zeros(len(sizes), np.int64)
    filled = np.zeros(FOLDS)
    for block in np.argsort(-sizes, kind="stable"):
        fold_of[block] = filled.argmin()
        filled[fold_of[block]] += sizes[block]
    return fold_of[blocks]


def keys_to_leave_out(
    schema: Schema, keys: list[Hashable], rows: Rows, target: Column, truths: Floats
) -> dict[Hashable, str]:
    """The keys that would be predicted from, with the reason not to. A column must be left.

    Amounts stay, and so does any column that an option names.
    """
    predictors = {column.name for column in schema.columns if column.weight > 0}
    unnamed = predictors.difference(schema.options.named())
    found = [k for k in keys if k in unnamed and not _is_amount(schema[k], rows, target, truths)]
    return dict.fromkeys(found, _KEY_REASON) if len(found) < len(predictors) else {}


def _is_amount(key: Column, rows: Rows, target: Column, truths: Floats) -> bool:
    """Whether a key is a number that the target rises or falls with, and no serial number.

    A price may be all that tells one product's rows from another's, and is still a price.
    """
    if key.predicted[0].kind.is_counted:
        return False
    cells = rows.numbers[:, key.predicted[0].position]
    is_known = ~np.isnan(cells)
    values, blocks, sizes = np.unique(cells[is_known], return_inverse=True, return_counts=True)
    if len(values) > SERIAL_SHARE * np.abs(values).max():
        return False
    truths = truths[is_known]
    if target.predicted[0].kind.is_counted:
        outcomes: Iterable[NDArray[Any]] = (truths == slot for slot in np.unique(truths))
    else:
        outcomes = [np.sort(truths).searchsorted(truths)]
    by_block = (np.bincount(blocks, outcome) / sizes for outcome in outcomes)
    ranks = np.arange(len(values))
    least = max(LEAST_TREND, 2.5 / np.sqrt(len(values)))  # or it may be chance
    return any(abs(np.corrcoef(ranks, each)[0, 1]) > least for each in by_block if np.ptp(each))


def _learned_cells(model: Model, rows: Rows) -> dict[Hashable, Floats]:
    """By column of single values: each row's number or slot, or NaN."""
    features = model.hierarchy.slot_features(rows.slots)
    owners = owners_of(rows.starts)
    columns = {}
    for column in [c for c in model.schema.columns if c.stated and not c.is_multivalued][
        :MAX_COLUMNS
    ]:
        feature = column.predicted[0]
        if feature.kind.is_counted:
            is_own = (features == feature.index) & (rows.slots > MISSING)
            columns[column.name] = np.full(len(rows.numbers), np.nan)
            columns[column.name][owners[is_own]] = rows.slots[is_own]
        else:
            columns[column.name] = rows.numbers[:, feature.position]
    return columns


def _copies(rows: Rows, columns: list[Floats]) -> Ints:
    """For each row, the first of its copies. Rows that may be equal by chance are no copies."""
    table = np.nan_to_num(np.column_stack(columns), nan=np.inf)
    distinct, firsts, inverse = np.unique(table, axis=0, return_index=True, return_inverse=True)
    shares = (np.unique(cells, return_counts=True)[1] / len(distinct) for cells in distinct.T)
    chance_matches = len(distinct) * np.prod([each @ each for each in shares])
    if chance_matches > MAX_CHANCE_MATCHES or len(table) > MAX_COPIES * len(distinct):
        return originals(rows)
    return firsts[inverse.ravel()]


def _keys(
    model: Model, rows: Rows, columns: dict[Hashable, Floats], unlearned: Mapping[Hashable, Labels]
) -> Iterator[tuple[Hashable, Floats, bool]]:
    """The keys, the finest first, each with its cells and whether it is surely one."""
    schema = model.schema
    sample = LeafSample(
        summaries_of_rows(rows, model.hierarchy.origins), np.ones(len(rows.numbers))
    )
    codes = codes_among(model, sample)
    candidates = {
        name: cells for name, cells in columns.items() if _may_be_key(schema[name], cells)
    }
    for name, labels in unlearned.items():
        candidates[name] = np.where(labels == "", np.nan, _ranks(labels))

    found = []
    for name, cells in candidates.items():
        n_values = len(np.unique(cells[~np.isnan(cells)]))
        heading = heading_of(name)
        is_named = (heading.is_id or heading.is_persons_key) and n_values > MANY_IDS
        # A category has few values of many rows each. A key is the other way round.
        has_many = n_values > max(np.sqrt(len(cells)), MANY_IDS)
        has_several = n_values > max(np.sqrt(len(cells)) / 3, LEAST_BLOCKS)
        is_numbered = has_several and _is_numbered(schema, name)
        if name in schema.left_out or is_named or (has_several and name in codes):
            found.append((False, 0, -n_values, str(name), name))
        elif has_many or is_numbered:
            others = [(schema[other], each) for other, each in columns.items() if other != name]
            n_described = sum(_describes(column, each, cells) for column, each in others)
            if n_described >= (1 if has_many and is_numbered else 2):
                found.append((True, -n_described, -n_values, str(name), name))
    for is_doubtful, *_, name in sorted(found):
        yield name, candidates[name], not is_doubtful


def _may_be_key(column: Column, cells: Floats) -> bool:
    return type(column.kind) in (Nominal, Numeric) and not (cells % 1 > 0).any()


def _is_numbered(schema: Schema, name: Hashable) -> bool:
    """Whether a category's values all have digits, as S017 has."""
    if name not in schema.by_name or type(schema[name].kind) is not Nominal:
        return False
    values = (schema.slot_value[slot] for slot in schema[name].predicted[0].slots.values())
    return all(any(map(str.isdigit, str(value))) for value in values)


def _describes(column: Column, cells: Floats, key: Floats) -> bool:
    """Whether a column hardly varies within a key's blocks, and jumps from each to the next.

    The jumps tell a patient's age from the square of an age, which is as fixed within each block.
    """
    is_known = ~np.isnan(cells + key)
    blocks = _ranks(key[is_known])
    cells = cells[is_known]
    sizes = np.bincount(blocks)
    repeats = len(cells) - len(sizes)
    values, counts = np.unique(cells, return_counts=True)
    # A column that is nearly always the same would be so within the blocks by chance.
    if len(sizes) < LEAST_BLOCKS or repeats * (1 - counts.max() / len(cells)) < LEAST_UNUSUAL:
        return False
    if column.predicted[0].kind.is_counted:
        cells = (cells == values[counts.argmax()]).astype(float)
    else:
        cells = np.sort(cells).searchsorted(cells).astype(float)
    means = np.bincount(blocks, cells) / sizes
    within = np.sum((cells - means[blocks]) ** 2) / repeats
    between = np.sort(np.diff(means) ** 2)[:-2].mean() / 2  # a band, such as of ages, has two edges
    return bool(between > LEAST_BETWEEN * cells.var() and within < MAX_WITHIN * between)


def _ranks(cells: NDArray[Any]) -> Ints:
    return np.unique(cells, return_inverse=True)[1]


def _blocks(cells: Floats) -> Ints:
    """For each row, the first with the same value. A blank or a placeholder is like no other."""
    _, firsts, inverse, counts = np.unique(
        cells, return_index=True, return_inverse=True, return_counts=True
    )
    is_alone = np.isnan(cells) | (counts[inverse] > MAX_BLOCK * len(cells))
    return np.where(is_alone, np.arange(len(cells)), firsts[inverse])


def _joined(first: Ints, second: Ints) -> Ints:
    """The connected components of two sets of blocks, each of which is named by its first row."""
    joined = first
    while True:
        before = joined
        for blocks in (second, first):
            lowest = joined.copy()
            np.minimum.at(lowest, blocks, joined)
            joined = lowest[blocks]
        joined = joined[joined]
        if np.array_equal(joined, before):
            return joined
