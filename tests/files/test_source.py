import os
import pickle
import sys
import threading
from datetime import datetime

import pytest

from cobweb.errors import CobwebError
from cobweb.files import open_table
from cobweb.schema.options import Options
from cobweb.schema.schema import Schema

TODAY = "zip;price;day;land;colour\n02134;1.200,5;31/01/2024;US;Red\n90210;2,5;01/02/2024;DE;Blue\n"


@pytest.fixture
def layout(save):
    with open_table(save(TODAY, "today.csv")) as source:
        return pickle.loads(pickle.dumps(source.layout))


@pytest.fixture
def pipe(monkeypatch):
    """The writing end of standard input."""
    reading, writing = os.pipe()
    with os.fdopen(reading) as stdin, os.fdopen(writing, "wb", buffering=0) as writer:
        monkeypatch.setattr(sys, "stdin", stdin)
        yield writer


def test_a_layout_describes_each_column(layout):
    assert layout.describe() == {
        "zip": "nominal",
        "price": "numeric, decimal comma, '.' between thousands",
        "day": "date, day first",
        "land": "nominal, NA is a value",
        "colour": "nominal",
    }


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.csv", "colour;land;day;price;zip\nRED;NA;03/04/2024;1,234;10001\n"),
        ("t.csv", "Zip,Price,Day,Land,Colour\n10001,1.234,03/04/2024,NA,red\n"),
        ("t.jsonl", '{"zip":10001,"price":1.234,"day":"2024-04-03","land":"NA","colour":"red"}'),
    ],
)
def test_one_row_tomorrow_is_read_the_same_way(read, layout, name, text):
    assert read(text, name, layout) == {
        "zip": ["10001"],
        "price": [1.234],
        "day": [datetime(2024, 4, 3)],
        "land": ["NA"],
        "colour": ["Red"],
    }


def test_new_columns_are_inferred_and_known_ones_keep_their_kind(read, layout):
    assert read("zip,age\n1,2\n", layout=layout) == {"zip": ["1"], "age": [2]}
    with pytest.raises(CobwebError, match="line 2, column 'price'"):
        read("price,age\n" + "cheap,2\ndear,3\n" * 3, layout=layout)
    with pytest.raises(CobwebError, match="does not fit the model"):
        read("zip,age\n1,2\n", layout=layout, numeric=["zip"])
    with pytest.raises(CobwebError, match="shares no column"):
        read("a,b\n1,2\n", layout=layout)


def test_an_ignored_column_is_never_typed_or_remembered(save):
    path = save("a,name,n\n1,Ann,1\n2,Bob,2\noops,Cy,3\n")
    with open_table(path, layout=Schema(Options(ignore=["a", "name"]))) as source:
        (chunk,) = source.chunks()
        assert (chunk.raw.column_names, chunk.values.column_names) == (["a", "name", "n"], ["n"])
        assert b"Ann" not in pickle.dumps(source.layout)


def test_an_unknown_column_in_an_option_gets_the_nearest(read):
    with pytest.raises(CobwebError, match="nearest is 'colour'"):
        read(TODAY, nominal=["color"])


def test_standard_input_can_be_read_twice(pipe, small_chunks):
    pipe.write(b"a,b\n" + b"x,1\n" * 300)
    pipe.close()
    with open_table("-") as source:
        next(source.chunks())
        assert [sum(map(len, source.chunks())) for _ in range(2)] == [300, 300]
        assert source.progress == 1


@pytest.mark.parametrize(
    ("opening", "ending"), [(b"a,b\nx,1\ny,", b"2\n"), (b'{"a":"x","b":1}\n{"a":"y",', b'"b":2}\n')]
)
def test_a_live_stream_gives_rows_while_the_pipe_stays_open(pipe, opening, ending):
    with open_table("-", follow_until=threading.Event()) as source:
        chunks = source.chunks()
        assert len(next(chunks)) == 0
        pipe.write(opening)
        assert next(filter(len, chunks)).values.to_pylist() == [{"a": "x", "b": 1}]
        assert len(next(chunks)) == 0
        pipe.write(ending)
        pipe.close()
        assert [c.values.to_pylist() for c in chunks if len(c)] == [[{"a": "y", "b": 2}]]


def test_an_option_may_name_a_json_key_that_comes_late(read, small_chunks):
    values = read('{"a": 1}\n' * 60 + '{"a": 2, "b": 3}\n', "t.jsonl", nominal=["b"])
    assert values["b"] == [None] * 60 + ["3"]


def test_stopping_a_live_stream_keeps_its_whole_rows_and_not_a_half_one(pipe):
    stop = threading.Event()
    with open_table("-", follow_until=stop) as source:
        pipe.write(b"a,b\nx,1\ny,20\nz,3")
        pipe.close()
        stop.set()
        numbers = [n for c in source.chunks() if len(c) for n in c.values["b"].to_pylist()]
    assert numbers == [1, 20]
