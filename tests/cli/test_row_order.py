"""A table that is too large to hold loses the columns that `fit` leaves out, in any order."""

import sys
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from support import shape_of

import cobweb.dask as on_dask
from cobweb import CobwebWarning, ConceptTree
from cobweb.files.formats import Input
from cobweb.sklearn import CobwebClustering

ROWS = 6000
GONE = {"row", "key", "serial", "reach"}


def made():
    """The first rows mislead about every column but `size`."""
    rng = np.random.default_rng(0)
    row = np.arange(ROWS)
    is_early = row < 900
    return pd.DataFrame(
        {
            "size": row // 1500 + rng.normal(0, 0.1, ROWS).round(2),
            "c1": np.where(is_early, row, row**2 // 900 + row),  # begins as a run
            "c2": rng.permutation(np.arange(1500) ** 2)[row % 1500],  # repeats only later
            "code": [f"c{n % 1500}x" for n in row],
            "via": np.where(is_early, [f"u{n % 300}@example.org" for n in row], "web"),
            "row": np.r_[0:ROWS:6, np.flatnonzero(row % 6)],  # is a run only as a whole
            "key": pd.Series(rng.choice(10**9, ROWS, replace=False), dtype="Int64").mask(
                row % 9 < 1
            ),
            "serial": np.where(is_early, "none yet", [f"s{n}x" for n in row]),
            "reach": np.where(is_early, "web", [f"u{n % 50}@example.org" for n in row]),
        }
    )


TABLE = made()
ORDERS = {
    "misleading": TABLE,
    "reversed": TABLE[::-1],
    "shuffled": TABLE.sample(frac=1, random_state=0),
}

pytestmark = pytest.mark.filterwarnings("ignore::cobweb.CobwebWarning")


@pytest.fixture(autouse=True)
def small_samples(monkeypatch):
    monkeypatch.setattr(on_dask, "SAMPLE_ROWS", 500)
    monkeypatch.setattr("cobweb.learning.sketch.SAMPLE_SIZE", 400)


def by_command(cobweb, table, name="t.csv", options=""):
    if name.endswith("jsonl"):
        table.to_json(name, orient="records", lines=True)
    else:
        table.to_csv(name, index=False)
    Path("m").unlink(missing_ok=True)
    cobweb(f"learn {name} --model m {options}")
    return ConceptTree.load("m")


def by_dask(table, partitions=7):
    frame = dd.from_pandas(table.reset_index(drop=True), npartitions=partitions)
    return on_dask.fit(frame, max_concepts=100)


def test_what_fit_leaves_out():
    assert set(ConceptTree(max_concepts=100).fit(TABLE).left_out) == GONE


@pytest.mark.parametrize("name", ["t.csv", "t.jsonl"])
def test_a_large_file_is_judged_alike_in_any_order(cobweb, streamed, name):
    first, *others = (by_command(cobweb, table, name).left_out for table in ORDERS.values())
    assert set(first) == GONE
    assert others == [first, first]


def test_a_dask_frame_is_judged_alike_in_any_order_and_partitions():
    first, *others = (
        by_dask(*pair).left_out for pair in zip(ORDERS.values(), [7, 1, 20], strict=True)
    )
    assert set(first) == GONE
    assert others == [first, first]


def test_a_column_that_goes_has_no_say_in_the_tree(cobweb, streamed):
    ignored = by_command(cobweb, TABLE, options=" ".join(f"--ignore {name}" for name in GONE))
    assert shape_of(by_command(cobweb, TABLE)) == shape_of(ignored)
    assert shape_of(by_dask(TABLE)) == shape_of(by_dask(TABLE.drop(columns=list(GONE))))


def test_the_new_columns_of_a_later_file_are_judged_on_all_its_rows(cobweb, streamed):
    by_command(cobweb, TABLE[["size"]][:50])
    TABLE.to_csv("t.csv", index=False)
    cobweb("learn t.csv --model m")
    assert set(ConceptTree.load("m").left_out) == GONE


def test_a_bulky_file_that_fits_without_its_identifiers_is_learned_whole(
    cobweb, streamed, monkeypatch
):
    monkeypatch.setattr("cobweb.cli.ingest.SMALL_SHARE", 1)
    monkeypatch.setattr("cobweb.cli.ingest.WHOLE_ROWS", ROWS)
    monkeypatch.setattr("cobweb.cli.ingest.WHOLE_BYTES", 50_000)
    table = TABLE.assign(serial=TABLE.serial + "x" * 200)
    tree = by_command(cobweb, table, options="--max-concepts 100")
    assert set(tree.left_out) == GONE
    assert shape_of(tree) == shape_of(ConceptTree(max_concepts=100).fit(table))


def test_only_a_large_file_with_new_columns_is_read_twice(cobweb, streamed, monkeypatch):
    passes = []
    batches = Input.batches
    monkeypatch.setattr(Input, "batches", lambda *args: passes.append(1) or batches(*args))
    by_command(cobweb, TABLE[:200])
    assert len(passes) == 1
    by_command(cobweb, TABLE)
    assert len(passes) == 3
    cobweb("learn t.csv --model m")
    assert len(passes) == 4


def test_standard_input_is_judged_as_a_stream(cobweb, streamed, monkeypatch):
    """Most of the first codes are unique, which says little at the start of a stream."""
    rng = np.random.default_rng(0)
    table = TABLE[["size"]].assign(code=[f"c{n}x" for n in rng.integers(1800, size=ROWS)])
    table = table.assign(tag=[f"t{n}x" for n in range(ROWS)])
    table.to_csv("t.csv", index=False)
    with Path("t.csv").open() as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        assert "keep=" not in cobweb("learn - --model m").err
    stream = ConceptTree()
    stream.learn_many(iter(table.to_dict("records")))
    assert list(ConceptTree.load("m").left_out) == list(stream.left_out) == ["tag"]


@pytest.mark.parametrize("file", ["later.csv", "-"])
def test_people_go_from_a_column_that_had_long_settled(cobweb, streamed, monkeypatch, file):
    monkeypatch.setattr("cobweb.learning.identifiers.SETTLED_CELLS", 100)
    table = TABLE[["size"]][:1500]
    by_command(cobweb, table.assign(patient="Walk-in"))
    table.assign(patient=[f"Secret{n % 30}" for n in range(1500)]).to_csv("later.csv", index=False)
    with Path("later.csv").open() as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        cobweb(f"learn {file} --model m")
    assert list(ConceptTree.load("m").left_out) == ["patient"]


def test_the_first_rows_of_a_later_file_take_no_column_from_a_model(cobweb, streamed):
    table = TABLE[["size"]].assign(code=[f"c{n % 3000}x" for n in range(ROWS)])
    by_command(cobweb, table.sort_values("code")[:50])
    table.to_csv("t.csv", index=False)
    cobweb("learn t.csv --model m")
    assert ConceptTree.load("m").left_out == {}


def test_late_sentences_are_not_stored_as_categories(cobweb, streamed):
    notes = [f"the parcel number {n} came late again" if n > 900 else "ok" for n in range(ROWS)]
    table = TABLE[["size"]].assign(note=notes, blank="")
    assert by_command(cobweb, table).columns["note"] == by_dask(table).columns["note"] == "text"


def test_partial_fit_is_judged_at_the_checkpoints_of_a_stream():
    table = TABLE[["size"]][:200].assign(n=range(200))
    model = CobwebClustering(2).partial_fit(table[:8]).partial_fit(table[8:90])
    assert model.tree_.left_out == {}
    with pytest.warns(CobwebWarning, match="'n' because it counts the rows"):
        model.partial_fit(table[90:])
