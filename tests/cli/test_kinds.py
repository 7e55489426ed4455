"""The commands find each kind of column by themselves, in each format that can hold it."""

import json
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest
from support import kinds_of_column

from cobweb.parse.dates import parse_duration

LABELS, COLUMNS = kinds_of_column()
FLAT = ["hours", "clock", "scale", "listed", "lists", "text"]
CASES = [(name, "csv") for name in FLAT] + [(name, "jsonl") for name in ("lists", "bags", "parts")]
CASES += [(name, "parquet") for name in ("ordered", "lists", "parts")]


def save(table, extension):
    if extension == "jsonl":
        table.to_json("t.jsonl", orient="records", lines=True)
    else:
        getattr(table, f"to_{extension}")(f"t.{extension}", index=False)
    return f"t.{extension}"


@pytest.mark.parametrize(("name", "extension"), CASES)
def test_each_kind_is_clustered_written_classified_and_learned_on(cobweb, name, extension):
    file = save(pd.DataFrame({"v": COLUMNS[name].cells, "truth": LABELS}), extension)
    line = f"cluster {file} -k 3 --label truth --json --model m --html m.html --out o.{extension}"
    report = cobweb(line).json
    assert report["columns"]["v"] == COLUMNS[name].kind
    assert report["agreement"]["adjusted_rand_index"] > 0.85
    classified = cobweb(f"classify {file} --model m")
    groups = [json.loads(line)["group"] for line in classified.out.splitlines()]
    assert [groups.count(n) for n in range(3)] == [group["size"] for group in report["groups"]]
    assert "lacks" not in classified.err + cobweb(f"learn {file} --model m").err


def test_a_declared_bag_is_not_opened(cobweb):
    file = save(pd.DataFrame({"v": COLUMNS["amounts"].cells}), "jsonl")
    assert "v: a (much) 100%" in cobweb(f"cluster {file} -k 3 --sets v").out


@pytest.mark.parametrize("extension", ["jsonl", "parquet"])
def test_a_list_is_filled_with_a_list(cobweb, extension):
    rows = [{"k": "ab"[n % 2], "v": ["x", "y"][: n % 2 + 1]} for n in range(30)]
    file = save(pd.DataFrame([*rows, {"k": "b", "v": None}]), extension)
    cobweb(f"impute {file} --out o.{extension}")
    if extension == "jsonl":
        written = list(map(json.loads, Path("o.jsonl").read_text().splitlines()))
    else:
        written = pq.read_table("o.parquet").to_pylist()
    assert written == [*rows, rows[1]]


def test_the_account_names_what_was_done_and_what_lies_outside(cobweb):
    table = pd.DataFrame(
        {"spend": 1.05 ** (LABELS * 60 + pd.RangeIndex(450) % 31), "x": LABELS / 2}
    )
    assert "spend (skewed" in cobweb(f"cluster {save(table, 'csv')} --model m").err
    assert "skewed" not in cobweb("cluster t.csv --plain spend").err
    assert "outside" not in cobweb("classify t.csv --model m").err
    save(table.assign(x=table["x"] + 9), "csv")
    for line in ("classify t.csv --model m", "impute t.csv --model m --out o.csv"):
        assert "'x' has 450 values outside the learned range, 0.00 to 1.00" in cobweb(line).err


@pytest.mark.parametrize(
    ("name", "short", "long"),
    [
        ("v", "0 days 00:01:30", "1 days 02:00:00"),
        ("v", "PT0H1M30S", "PT26H0M0S"),
        ("Duration", "00:01:30", "02:00:00"),
        ("call", "1:30", "45:10"),
    ],
)
def test_durations_in_text_are_numbers(cobweb, name, short, long):
    Path("t.csv").write_text(f"k,{name}\n" + f"a,{short}\nb,{long}\n" * 200 + "b,\n")
    assert f"{name} (durations, in seconds)" in cobweb("impute t.csv --out o.csv").err
    filled = Path("o.csv").read_text().splitlines()[-1].removeprefix("b,")
    assert parse_duration(filled) == pytest.approx(parse_duration(long), rel=0.1)
    assert (filled[0] == "P", "days" in filled) == (long[0] == "P", "days" in long)
