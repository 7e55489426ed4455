import copy
import datetime as dt
import functools
import hashlib
import json
import pickle
import struct
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import learned, run_python, shape_of

from cobweb import CobwebError, ConceptTree, ModelFileError, datasets
from cobweb.errors import InvariantError

ROWS = datasets.load("penguins")[::3]


@functools.cache
def a_file():
    return learned(ROWS[::9]).__getstate__()


def opened(data):
    tree = ConceptTree.__new__(ConceptTree)
    tree.__setstate__(bytes(data))
    return tree


def resealed(body):
    return bytes(body) + hashlib.sha256(body).digest()


def test_learning_goes_on_in_another_process(tmp_path):
    path = tmp_path / "model"
    learned(ROWS[:50]).save(path)
    run_python(
        "import sys, cobweb; tree = cobweb.ConceptTree.load(sys.argv[1]);"
        "tree.learn_many(cobweb.datasets.load('penguins')[::3][50:100]); tree.save(sys.argv[1])",
        path,
    )
    assert shape_of(ConceptTree.load(path)) == shape_of(learned(ROWS[:100]))


@pytest.mark.parametrize(
    "duplicate", [copy.deepcopy, lambda tree: pickle.loads(pickle.dumps(tree))]
)
def test_a_copy_answers_alike_and_learns_apart(duplicate):
    tree = learned(ROWS, carry=["class"], objective="information", weights={"sex": 2}, seed=4)
    tree.metadata["owner"] = ["me"]
    other = duplicate(tree)
    other.check()
    assert (other.options, other.metadata) == (tree.options, tree.metadata)
    assert all(other.classify(row) == tree.classify(row) for row in ROWS)
    assert str(other.cut(3)) == str(tree.cut(3))
    other.learn_one(ROWS[0])
    assert tree.root.count == len(ROWS)


def test_an_empty_tree_is_saved_too():
    assert copy.deepcopy(ConceptTree(seed=3)).learn_one({"a": 1}).path == (0, 1)


def test_values_and_names_keep_their_types():
    values = [1, True, "1", 1.5, dt.date(2020, 1, 1), dt.datetime(2020, 1, 1), "\udc80", 2**70]
    rows = [{0: value, "0": "x", ("a", 1): "y"} for value in [*values, 1.0]]
    tree = copy.deepcopy(learned(rows, nominal=[0]))
    shares = tree.root.distribution(0)
    assert {(type(value), value) for value in shares} == {(type(value), value) for value in values}
    assert (shares.count(1), shares.count(True)) == (2, 1)
    assert list(tree.columns) == [0, "0", ("a", 1)]


def test_a_model_of_format_1_still_opens():
    tree = ConceptTree.load(Path(__file__).parents[1] / "stored" / "format-1" / "penguins.cobweb")
    tree.check()
    assert (tree.root.count, tree.metadata) == (86, {"note": "every fourth penguin"})
    assert (tree.columns["class"], tree.columns["sex"]) == ("carried", "ordinal")
    assert tree.predict_column([{"flipper_length_mm": 220}], "class").tolist() == ["Gentoo"]


@given(st.data())
def test_a_truncated_or_altered_file_is_refused(data):
    saved = bytearray(a_file())
    place = data.draw(st.integers(0, len(saved) - 1))
    with pytest.raises(ModelFileError, match=r"damaged|not a cobweb model"):
        opened(saved[:place] or b"x")
    saved[place] ^= 0x10
    with pytest.raises(ModelFileError):
        opened(saved)


@given(st.data())
@settings(max_examples=400)
def test_a_forged_checksum_gets_nothing_unsafe_to_the_kernel(data):
    body = bytearray(a_file()[:-32])
    arrays_start = 20 + struct.unpack_from("<Q", body, 12)[0]
    place = data.draw(
        st.integers(12, len(body) - 1) | st.integers(arrays_start, arrays_start + 150)
    )
    body[place] = data.draw(st.integers(0, 255))
    try:
        tree = opened(resealed(body))
    except ModelFileError:
        return
    tree.check()
    tree.learn_one({})
    tree.check()


def test_foreign_and_newer_files(tmp_path):
    path = tmp_path / "model"
    for foreign in (b"", b"a,b\n1,2\n", pickle.dumps({})):
        path.write_bytes(foreign)
        with pytest.raises(ModelFileError, match="model is not a cobweb model"):
            ConceptTree.load(path)
    path.write_bytes(a_file()[:8] + struct.pack("<I", 4) + a_file()[12:])
    with pytest.raises(ModelFileError, match=r"version 4, newer.*upgrade"):
        ConceptTree.load(path)


def test_the_file_is_as_documented():
    saved = a_file()
    magic, version, length = struct.unpack_from("<8sIQ", saved)
    arrays = json.loads(saved[20 : 20 + length])["arrays"].values()
    sizes = [np.dtype(array["type"]).itemsize * np.prod(array["shape"]) for array in arrays]
    assert (magic, version, len(saved)) == (b"\x89COBWEB\n", 3, 20 + length + sum(sizes) + 32)


def test_a_failed_save_leaves_the_earlier_file(tmp_path):
    tree = learned(ROWS)
    path = tmp_path / "model"
    tree.save(path)
    earlier = path.read_bytes()
    tree.metadata["bad"] = object()
    with pytest.raises(CobwebError, match="plain JSON"):
        tree.save(path)
    assert path.read_bytes() == earlier
    assert {file.name for file in tmp_path.iterdir()} == {"model", ".model.lock"}


@pytest.mark.parametrize(
    "field", ["count", "sum_sq_counts", "cells", "score", "height", "dense", "mean"]
)
def test_check_notices_damage(field):
    tree = learned(ROWS)
    store = tree.model.hierarchy.store
    if field == "dense":
        store.dense[0, 1] += 1
    elif field == "mean":
        store.moments[0, 1, 0] += 1
    else:
        store.concepts[field][0] += 1
    with pytest.raises(InvariantError):
        tree.check()


@pytest.mark.parametrize("bad", [[3.5], "\0", {"x": 1}, -1])
def test_damage_to_any_setting_of_a_kind_is_refused(bad):
    row = {"word": "a", "price": "1,50 €", "day": "31/01/2024", "size": "S"}
    saved = ConceptTree(ordinal={"size": ["S", "L"]}).fit([row]).__getstate__()
    end = 20 + struct.unpack_from("<Q", saved, 12)[0]
    header = json.loads(saved[20:end])

    def reopened():
        text = json.dumps(header).encode()
        return opened(resealed(saved[:12] + struct.pack("<Q", len(text)) + text + saved[end:-32]))

    for _, kind in header["schema"]["columns"]:
        for setting, sound in kind.items():
            kind[setting] = bad
            with pytest.raises(ModelFileError):
                reopened()
            kind[setting] = sound
    assert reopened().impute([{"price": "?"}])[0]["size"] == "S"


def places_in(data):
    if not isinstance(data, dict | list):
        return
    keys = data if isinstance(data, dict) else range(len(data))
    for key in list(keys)[:12]:
        yield data, key
        yield from places_in(data[key])


@pytest.mark.parametrize("name", ["orders.cobweb", "tree.cobweb"])
@pytest.mark.parametrize("is_old", [True, False])
@given(data=st.data())
@settings(max_examples=150)
def test_an_edited_header_is_refused_on_loading_or_else_works(name, is_old, data):
    saved = (Path(__file__).parents[1] / "stored" / "format-1" / name).read_bytes()
    saved = saved if is_old else opened(saved).__getstate__()
    end = 20 + struct.unpack_from("<Q", saved, 12)[0]
    header = json.loads(saved[20:end])
    holder, key = data.draw(st.sampled_from(list(places_in(header))))
    holder[key] = data.draw(st.sampled_from([None, [], [[]], {}, "", "x", -1, 1e999, True, [None]]))
    text = json.dumps(header).encode()
    try:
        tree = opened(resealed(saved[:12] + struct.pack("<Q", len(text)) + text + saved[end:-32]))
    except ModelFileError:
        return
    filled = copy.deepcopy(tree).impute([{}])
    tree.learn_many(filled)
    tree.check()
    assert tree.root.children[0].describe()


@pytest.mark.parametrize(
    ("sound", "damaged"),
    [(b'"row_weight":null', b'"row_weight":"xy"'), (b'"ignore":["abc"]', b'"ignore":[1e999]')],
)
def test_an_option_that_would_fail_later_is_refused(sound, damaged):
    saved = ConceptTree(ignore=["abc"]).fit([{"size": 1, "abc": 1}, {"size": 2}]).__getstate__()
    assert sound in saved
    with pytest.raises(ModelFileError):
        opened(resealed(saved[:-32].replace(sound, damaged)))


def test_metadata_that_could_not_be_saved_again_is_refused():
    tree = ConceptTree().fit([{"size": 1}, {"size": 2}])
    tree.metadata["limit"] = 12345
    edited = tree.__getstate__()[:-32].replace(b'"limit":12345', b'"limit":1e999')
    with pytest.raises(ModelFileError):
        opened(resealed(edited))
