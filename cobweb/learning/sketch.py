"""Judging the columns of a table that is too large to hold, in one pass and in bounded memory.

A sample of rows shows what a column holds and what it goes with, but makes its values look rarer
than they are. So a sample of each column's distinct values is counted over all rows. Both samples
are chosen by lowest hash, so neither depends on the order of the rows, or on how they are divided.
"""

from collections import Counter
from collections.abc import Callable, Collection, Hashable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from cobweb.engine import Ints
from cobweb.engine.arrays import Hashes, mix_bits
from cobweb.errors import CellError
from cobweb.privacy.identifiers import ColumnProfile, verdict_on
from cobweb.schema.context import ColumnContext
from cobweb.schema.schema import Schema
from cobweb.schema.survey import TableSurvey
from cobweb.tables.cells import Cells
from cobweb.tables.frames import Frame

SAMPLE_SIZE = 10_000  # rows, and values of each column
_SAMPLE_COLUMNS = 200  # a wider table's samples are smaller in proportion, down to a tenth
_MULTIPLIER = 0x9E3779B97F4A7C15  # odd, so it has an inverse modulo 2**64


class Tally(NamedTuple):
    """How many cells have each of a column's values, or each of those with the lowest hashes."""

    hashes: Hashes  # ascending, once merged
    counts: Ints
    cells: int  # with any value, counted or not

    @classmethod
    def merged(cls, tallies: list["Tally"], size: int) -> "Tally":
        all_hashes = np.concatenate([tally.hashes for tally in tallies])
        all_counts = np.concatenate([tally.counts for tally in tallies])
        lowest = _lowest(all_hashes, size * len(tallies))  # which has `size` different ones
        hashes, starts = np.unique(all_hashes[lowest], return_index=True)
        counts = np.add.reduceat(all_counts[lowest], starts)
        return cls(hashes[:size], counts[:size], sum(tally.cells for tally in tallies))


@dataclass(frozen=True)
class Sketch:
    """What is kept of some of a table's rows. Sketches merge into that of all their rows."""

    rows: Any  # a chunk or a pandas frame: anything that can `take` rows by their places
    row_hashes: Hashes
    tallies: dict[Hashable, Tally]

    @classmethod
    def of(cls, rows: Any, frame: Frame, ignored: Collection[Hashable]) -> "Sketch":
        """All of some rows, whose columns are in `frame`. Merging cuts them down."""
        row_hashes = np.zeros(len(frame), np.uint64)
        tallies = {}
        for cells in frame.columns:
            if cells.name in ignored:
                continue
            with suppress(CellError):  # such as a column of lists
                hashes, codes = _hashed(cells)
                counts = np.bincount(codes + 1, minlength=len(hashes) + 1)[1:]
                tallies[cells.name] = Tally(hashes, counts, int(counts.sum()))
                salted = mix_bits(hashes ^ _text_hashes(pa.array([str(cells.name)])))
                places = slice(None) if cells.rows is None else cells.rows
                row_hashes[places] += np.append(salted, np.uint64(0))[codes]
        # Equal rows are numbered, or the sample would have all or none of them.
        order = np.argsort(row_hashes)
        ordered = row_hashes[order]
        row_hashes[order] += (np.arange(len(order)) - ordered.searchsorted(ordered)).view(np.uint64)
        return cls(rows, mix_bits(row_hashes), tallies)

    @classmethod
    def merged(cls, join: Callable[[list[Any]], Any], *sketches: "Sketch") -> "Sketch":
        """The sketch of all their rows. `join` puts tables one below another."""
        by_name: dict[Hashable, list[Tally]] = {}
        for sketch in sketches:
            for name, tally in sketch.tallies.items():
                by_name.setdefault(name, []).append(tally)
        size = int(SAMPLE_SIZE * np.clip(_SAMPLE_COLUMNS / (len(by_name) or 1), 0.1, 1))
        row_hashes = np.concatenate([sketch.row_hashes for sketch in sketches])
        lowest = _lowest(row_hashes, size)
        rows = join([sketch.rows for sketch in sketches]).take(lowest)
        tallies = {name: Tally.merged(parts, size) for name, parts in by_name.items()}
        return cls(rows, row_hashes[lowest], tallies)

    def judge(self, schema: Schema, sample: Frame, is_growing: bool = False) -> set[Hashable]:
        """Leave the identifiers out of the schema, and return all the new columns that were judged.

        `sample` has the columns of `rows`. A column with no value in it cannot be judged.
        With `is_growing`, the rows are only the start of a stream.
        """
        survey = TableSurvey(schema, sample)
        for name, profile in survey.profiles.items():
            profile.is_growing = is_growing
            cells = survey.cells[name]
            if profile.cells and cells.name in self.tallies and not profile.is_multivalued:
                with suppress(CellError):  # learning raises it again, and says where the cell is
                    values = _values_in(cells, survey.context(name))
                    _correct(profile, self.tallies[cells.name], values)
        found = survey.identifiers()
        schema.leave_out(found)
        # Sentences that stay because they are read as text must not be learned as categories.
        for name, profile in survey.profiles.items():
            if profile.counts and name not in found:
                with suppress(CellError):
                    if column := survey.read(name):
                        schema.expected[name] = column.kind
        return set(survey.profiles)


def _lowest(hashes: Hashes, size: int) -> Ints:
    """The places of so many of the lowest hashes, in ascending order of those."""
    places = np.argpartition(hashes, size)[:size] if size < len(hashes) else np.arange(len(hashes))
    return places[np.argsort(hashes[places])]


def _values_in(cells: Cells, context: ColumnContext) -> list[tuple[int, Hashable]]:
    """The hash and the cleaned value, which is None if missing, of each cell that is not null."""
    values = context.cleaned_values(cells)
    hashes, codes = _hashed(cells)
    pairs = zip(codes.tolist(), cells.coded.codes.tolist(), strict=True)
    return [(int(hashes[code]), values[place]) for code, place in pairs if code >= 0]


def _correct(profile: ColumnProfile, tally: Tally, sampled: list[tuple[int, Hashable]]) -> None:
    """Make the profile of a sample say how often values repeat in the whole table."""
    value_of = dict(sampled)
    counts: Counter[Hashable] = Counter()
    for key, count in zip(tally.hashes.tolist(), tally.counts.tolist(), strict=True):
        counts[value_of.get(key, key)] += count
    del counts[None]
    n_known = float(counts.total())
    counted_share = 1.0  # of the column's distinct values
    if tally.counts.sum() < tally.cells:
        n_known = tally.cells * profile.cells / len(sampled)
        counted_share = float(tally.hashes[-1]) / 2**64
    if profile.numbers is None:
        # This also fixes `commonest`, which needs the sample's own texts.
        verdict = verdict_on(profile)
        if not (verdict and verdict.is_personal):
            profile.counts = counts
            profile.cells = max(round(n_known * counted_share), len(counts))
    elif profile.span is not None:
        all_differ = counts.total() == len(counts)
        profile.span = profile.span * profile.cells / n_known if all_differ else None


def _hashed(cells: Cells) -> tuple[Hashes, Ints]:
    """Hashes of a column's values, and each cell's index among them, or -1 if it is null."""
    if cells.text is not None:
        coded = cells.text.dictionary_encode()
        return _text_hashes(coded.dictionary), coded.indices.fill_null(-1).to_numpy()
    numbers = cells.seconds if cells.numbers is None else cells.numbers
    if numbers is not None:
        coded = pa.array(numbers, from_pandas=True).dictionary_encode()
        bits = coded.dictionary.to_numpy().view(np.uint64)
        return mix_bits(bits), coded.indices.fill_null(-1).to_numpy()
    values, codes = cells.coded
    return _text_hashes(pa.array(map(str, values), pa.large_string())), codes


def _text_hashes(texts: pa.Array) -> Hashes:
    """A polynomial hash of each text's bytes (Karp and Rabin, 1987), from sums over all of them."""
    if not len(texts):
        return np.empty(0, np.uint64)
    _, offsets, data = texts.cast(pa.large_string()).buffers()
    starts = np.frombuffer(offsets, np.int64, len(texts) + 1)
    terms = np.full(starts[-1] + 1, _MULTIPLIER, np.uint64).cumprod()
    inverses = np.full(len(terms), pow(_MULTIPLIER, -1, 2**64), np.uint64).cumprod()
    terms[1:] *= np.frombuffer(data, np.uint8, starts[-1])
    return mix_bits(np.diff(terms.cumsum()[starts]) * inverses[starts[:-1]])
