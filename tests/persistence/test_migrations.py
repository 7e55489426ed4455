"""The chain of migrations, and the kinds that only the oldest models have."""

import base64
import copy
import hashlib
import json
import pickle
import struct
from pathlib import Path

import pandas as pd
import pytest
from stored import record

import cobweb
from cobweb import Clustering, ConceptTree, ModelFileError, migrations
from cobweb.clustering.kept import keep_groups
from cobweb.migrations import format_1
from cobweb.river import CobwebClusterer
from cobweb.schema.kinds import kind_from_json
from cobweb.schema.kinds.date import Date
from cobweb.schema.kinds.ordinal import Ordinal
from cobweb.schema.kinds.reduced import Instant, Rank
from cobweb.support.versions import FORMAT, VersionedAttributes

STORED = Path(record.__file__).parent


def old_tree():
    """Its date `seen` and its ordinal `sex` have one feature each."""
    return ConceptTree.load(STORED / "format-1" / "tree.cobweb")


def new_tree():
    return ConceptTree(carry=["class"], ignore=["tag"], **record.OPTIONS).fit(record.ROWS)


def test_a_column_that_any_option_kept_in_format_2_is_still_kept():
    options = {"carry": ["owner", "absent"], "weights": [["id", 2.0]], "keep": ["name"]}
    columns = [[name, {"kind": "nominal"}] for name in ("name", "owner", "id", "other")]
    stored = {"options": options, "columns": columns, "expected": [], "shapes": []}
    assert migrations.upgrade("Schema", 2, stored)["options"]["keep"] == ["name", "owner", "id"]


TREES = {"old": (old_tree, [Instant, Rank]), "new": (new_tree, [Date, Ordinal])}


def kinds_in(schema):
    return [type(schema[name].kind) for name in ("seen", "sex")]


def header_of(saved):
    (length,) = struct.unpack_from("<Q", saved, 12)
    return json.loads(saved[20 : 20 + length]), saved[20 + length : -32]


def schema_in_format_2(schema):
    flagged = {
        "date": {"has_cycles": True},
        "instant": {"kind": "date", "has_cycles": False},
        "ordinal": {"counts_levels": True},
        "rank": {"kind": "ordinal", "counts_levels": False},
    }
    return schema | {
        key: [[name, kind | flagged.get(kind["kind"], {})] for name, kind in schema[key]]
        for key in ("columns", "expected")
    }


def rewrite_in_format_2(path):
    saved = path.read_bytes()
    header, arrays = header_of(saved)
    for holder in (header, header["groups"]):
        if holder is not None and "schema" in holder:
            holder["schema"] = schema_in_format_2(holder["schema"])
    order = [node for (node,) in header["groups"].pop("members")]
    packed = base64.b64encode(struct.pack(f"<{len(order)}q", *order)).decode()
    header["groups"]["order"] = [[len(order)], packed]
    mixture = header["groups"]["mixture"]
    (_, width), both_sides = mixture["is_fenced"]
    mixture["is_fenced"] = [
        [width],
        base64.b64encode(base64.b64decode(both_sides)[:width]).decode(),
    ]
    text = json.dumps(header).encode()
    body = saved[:8] + struct.pack("<IQ", 2, len(text)) + text + arrays
    path.write_bytes(body + hashlib.sha256(body).digest())


def test_every_earlier_format_has_its_steps():
    assert list(migrations._CHAIN) == list(range(1, FORMAT))


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("name", ["tree.cobweb", "orders.cobweb"])
def test_a_migration_leaves_its_input_alone_and_no_flag_behind(version, name):
    header, _ = header_of((STORED / f"format-{version}" / name).read_bytes())
    before = copy.deepcopy(header)
    upgraded = migrations.upgrade("header", version, header)
    assert header == before
    assert "has_cycles" not in json.dumps(upgraded)
    assert "counts_levels" not in json.dumps(upgraded)
    assert migrations.upgrade("header", FORMAT, upgraded) is upgraded


@pytest.mark.parametrize(("make", "kinds"), TREES.values(), ids=TREES)
def test_either_flag_of_format_2_is_read_wherever_a_schema_is_stored(make, kinds, tmp_path):
    tree = make()
    clustering = tree.cut(2)
    expected = clustering.predict_proba(record.ROWS)
    keep_groups(tree.model, clustering)
    tree.save(tmp_path / "model")
    clustering.save(tmp_path / "groups")
    for path in (tmp_path / "model", tmp_path / "groups"):
        rewrite_in_format_2(path)
        loaded = Clustering.load(path)
        assert kinds_in(loaded._predictor.schema) == kinds
        assert loaded.predict_proba(record.ROWS) == pytest.approx(expected)
    assert kinds_in(ConceptTree.load(tmp_path / "model").model.schema) == kinds
    state = schema_in_format_2(tree.model.schema._state())
    assert kinds_in(cobweb._unpickled("Schema", 2, state)) == kinds


def test_a_damaged_flag_is_refused():
    schema = {"columns": [["d", {"kind": "date", "has_cycles": "no"}]], "expected": []}
    with pytest.raises(ValueError, match="'has_cycles' of a date column"):
        migrations.upgrade("Schema", 2, schema)
    with pytest.raises(ValueError, match="levels are not valid"):
        kind_from_json({"kind": "rank", "levels": ["S"], "is_open": True})


def test_the_oldest_kinds_have_one_feature_and_keep_their_public_names():
    tree = pickle.loads(pickle.dumps(old_tree()))
    schema = tree.model.schema
    assert kinds_in(schema) == [Instant, Rank]
    assert [len(schema[name].features) for name in ("seen", "sex")] == [1, 1]
    assert (tree.kinds["seen"], tree.kinds["sex"]) == ("date", "ordinal")
    assert isinstance(schema["seen"].kind, Date)
    assert isinstance(schema["sex"].kind, Ordinal)

    (filled,) = tree.impute([record.ROWS[0] | {"seen": None, "sex": None}])
    assert (filled["seen"].year >= 2024, filled["sex"] in ("female", "male")) == (True, True)
    tree.learn_one(record.ROWS[0])
    tree.learn_many(pd.DataFrame(record.ROWS))
    tree.check()
    assert kinds_in(tree.model.schema) == [Instant, Rank]


@pytest.mark.parametrize(("ours", "theirs"), [("old", "new"), ("new", "old")])
def test_old_and_new_trees_absorb_each_other(ours, theirs):
    make, kinds = TREES[ours]
    make_other, _ = TREES[theirs]
    tree = make()
    before = [tree.root.distribution(name) for name in ("seen", "sex")]
    tree.absorb(make_other())
    tree.check()
    assert kinds_in(tree.model.schema) == kinds
    for name, earlier in zip(("seen", "sex"), before, strict=True):
        now = tree.root.distribution(name)
        assert (now.count, now.mean) == (2 * earlier.count, pytest.approx(earlier.mean))


def test_a_river_clusterer_of_format_1_is_upgraded_even_as_a_subclass():
    class Extended(CobwebClusterer):
        pass

    clusterer = Extended.__new__(Extended)
    VersionedAttributes.__setstate__(clusterer, {"groups": {}, "_recent": [{"a": 1}], "growth": 2})
    assert vars(clusterer) == {"_groups": {}, "growth": 2}


def test_the_number_of_groups_in_format_1():
    assert format_1.group_count(ConceptTree.load(STORED / "format-1/orders.cobweb").metadata) == 2
    assert format_1.group_count({}) is None
    with pytest.raises(ModelFileError, match="number of groups is damaged"):
        format_1.group_count({"cobweb.groups": {"k": "two"}})
