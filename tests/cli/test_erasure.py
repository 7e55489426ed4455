"""What a model keeps of its rows, what it lets go, and what two programs may do to its file."""

import base64
import json
import os
import pickle
import stat
import struct
import sys
import threading
import warnings
import zipfile
import zlib
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from support import learned, planted

from cobweb import CobwebError, CobwebWarning, ConceptTree, model
from cobweb.cli import ingest
from cobweb.errors import NotLearnedError
from cobweb.prediction.one_row import predict_value_one
from cobweb.support.files import sole_writer

WORDS = ["late", "parcel", "broken", "refund", "quick", "lovely", "driver", "box"]


def contents(path):
    """The text of a model's header, and every number in the file, however it is packed."""
    data = Path(path).read_bytes()
    (length,) = struct.unpack_from("<Q", data, 12)
    text = data[20 : 20 + length].decode()
    header = json.loads(text)
    numbers = []

    def collect(item):
        match item:
            case [list(shape), str(packed)] if all(type(n) is int for n in shape):
                raw = base64.b64decode(packed)
                numbers.extend(np.frombuffer(raw[: len(raw) // 8 * 8]))
            case list():
                for each in item:
                    collect(each)
            case dict():
                collect(list(item.values()))
            case int() | float():
                numbers.append(item)

    collect(header)
    arrays = {}
    offset = 20 + length
    for name, listed in header["arrays"].items():
        array = np.frombuffer(data, listed["type"], int(np.prod(listed["shape"])), offset)
        arrays[name] = array.reshape(listed["shape"])
        numbers.extend(array)
        offset += array.nbytes
    numbers.extend((arrays["moments"][:, 1] + arrays["origins"]).ravel())
    return text, np.array(numbers, float), arrays


def two_kinds_of_rows(rng):
    """Rows to lose, which hold every extreme and have values of their own; and rows to keep."""

    def row(group):
        return {
            "town": f"town {group}",
            "height": round(1500 + 100 * group + rng.normal() * 20, 3),
            "spend": round(1000 + rng.lognormal(5, 1.5), 3),
            "paid": round(5000 + 900 * group + rng.normal() * 100, 3),
            "at": pd.Timestamp(1.7e9 + int(rng.integers(10**7)), unit="s", tz="UTC"),
            "fee": 40 + rng.normal() * 5,
            "tags": [f"tag {group}", f"tag {rng.integers(3, 6)}"],
            "said": " ".join(rng.choice(WORDS, 5)),
        }

    kept = [row(n % 3) for n in range(150)]
    lost = [row(n % 3) for n in range(60)]
    lost[0] |= {"height": 1300.0625, "paid": 9876.54321, "said": "quick qqword", "qqkey": 4321.125}
    lost[0]["at"] = pd.Timestamp("2020-02-03 04:05:06+05:45")
    lost[1] |= {"height": 1300.0625 + 2**-17, "spend": 7654321.5}
    for each in lost[2:20]:
        each |= {"town": "qqtown", "tags": ["qqtag"], "said": "qqcommon box", "spend": -98765.0}
    # These differ from a row that stays only in a carried number, and so may share its leaf.
    lost[20:30] = [each | {"fee": rng.uniform(100, 900)} for each in kept[:10]]
    return lost, kept


@pytest.mark.filterwarnings("ignore::cobweb.CobwebWarning")
@pytest.mark.parametrize("is_arranged", [False, True])
@pytest.mark.parametrize("target", [None, "paid"])
@pytest.mark.parametrize("window", [None, 150])
@pytest.mark.parametrize("seed", range(2))
def test_nothing_that_only_lost_rows_held_is_saved(seed, window, target, is_arranged):
    lost, kept = two_kinds_of_rows(np.random.default_rng(seed))
    kinds = {"text": ["said"], "sets": ["tags"], "keep": ["town"], "carry": ["fee"]}
    tree = ConceptTree(window=window, target=target, **kinds)
    learn = tree.fit if seed % 2 else tree.learn_many
    learn(lost + kept[:80])
    if is_arranged:
        tree.arrange(3)
    tree.save("before")
    tree.learn_many(kept[80:])
    if not window:
        tree.forget(lost[:1]).forget(lost[1:])
    tree.save("after")

    def numbers_in(rows):
        plain = {cell for row in rows for cell in row.values() if isinstance(cell, float)}
        return plain | {row["at"].timestamp() for row in rows}

    crc = zlib.crc32(b"qqword")
    own = np.array([*numbers_in(lost) - numbers_in(kept), 2**-17, crc, 5.75 * 3600])

    def traces(path):
        text, numbers, _ = contents(path)
        words = [word for word in ("qqtown", "qqtag", "qqcommon", "qqkey") if word in text]
        return words + own[np.isclose(own[:, None], numbers, 1e-13, 0).any(axis=1)].tolist()

    assert len(traces("before")) > 200
    assert traces("after") == []
    loaded = ConceptTree.load("after")
    loaded.check()
    for each in (tree, loaded):
        each.save("again")
        assert json.loads(contents("again")[0]) == json.loads(contents("after")[0])
        np.testing.assert_equal(contents("again")[2], contents("after")[2])
    assert loaded.forget(kept[:100]).root.count == 50


@pytest.mark.filterwarnings("ignore::cobweb.CobwebWarning")
@pytest.mark.parametrize("sizes", [(2, 20, -90), (1e6, -1e8, 1e12)])
@pytest.mark.parametrize("seed", range(4))
def test_a_file_does_not_tell_the_size_of_a_forgotten_carried_number(seed, sizes):
    rng = np.random.default_rng(seed)
    kept = [{"a": "pqr"[n % 3], "y": rng.normal()} for n in range(12)]
    kept += [{"a": "s", "y": y} for y in (5.0, -5.0)]
    saved = []
    for size in sizes:
        lost = [{"a": "t", "y": float(size)}]
        tree = learned([*kept, {"a": "t", "y": 0.0}, *lost], carry=["y"]).forget(lost)
        tree.save("m")
        saved.append(contents("m")[1])
        for row in rng.permutation(kept):
            tree = pickle.loads(pickle.dumps(tree.forget([row])))
    for other in saved[1:]:
        np.testing.assert_allclose(other, saved[0], rtol=1e-6)


@pytest.mark.filterwarnings("ignore::cobweb.CobwebWarning")
@pytest.mark.parametrize("seed", range(4))
def test_carried_numbers_of_any_size_can_all_be_forgotten_the_largest_first(seed):
    ys = np.sort(np.random.default_rng(seed).lognormal(0, 1 + seed, 100))[::-1]
    rows = [{"a": "p", "y": y} for y in ys.tolist()]
    tree = learned(rows, carry=["y"])
    for row in rows:
        tree.forget([row])
    assert tree.root.count == 0


def test_a_carried_number_is_still_checked_after_one_has_left_its_leaf():
    rows = [{"a": "pq"[n % 2], "y": float(n)} for n in range(4)]
    tree = learned(rows, carry=["y"]).forget(rows[:1])
    with pytest.raises(NotLearnedError):
        tree.forget([{"a": "p", "y": 2.01}])


def test_a_column_that_forgetting_empties_is_told_as_it_was_read(cobweb):
    Path("t.csv").write_text("x,note\n1,\n2,\n3,late\n")
    Path("gone.csv").write_text("x,note\n3,late\n")
    cobweb("learn t.csv --model m")
    told = cobweb("forget gone.csv --model m").err
    assert "note" in told
    assert "left out" not in told
    assert list(ConceptTree.load("m").kinds) == ["x"]


def test_a_saved_window_and_its_loaded_copy_go_on_alike():
    rows = [{"spend": spend} for spend in np.random.default_rng(0).lognormal(3, 1.5, 900)]
    tree = learned(rows[:500], window=200)
    copy = pickle.loads(pickle.dumps(tree))
    assert tree.learn_many(rows[500:]).tolist() == copy.learn_many(rows[500:]).tolist()


def test_the_places_that_only_a_forgotten_row_needed_are_not_kept(cobweb):
    Path("t.csv").write_text("x,y\n1.5,a\n2.25,b\n3.14159,a\n")
    Path("gone.csv").write_text("x,y\n3.14159,a\n")
    cobweb("learn t.csv --model m")
    cobweb("forget gone.csv --model m")
    assert ConceptTree.load("m").model.schema["x"].kind.places == 2


@pytest.mark.filterwarnings("ignore::cobweb.CobwebWarning")
def test_a_forgotten_extreme_does_not_bound_a_leaf_of_several_numbers():
    rows = [{"a": "p", "y": y} for y in (0.0, 8.0, 8.0, 9.0, 9.125)]
    learned(rows, carry=["y"]).forget(rows[-1:]).save("m")
    _, numbers, arrays = contents("m")
    assert 9.125 not in numbers
    assert arrays["ranges"][1, 0] >= 9


@pytest.mark.parametrize("options", [{}, {"carry": ["tags"]}])
def test_a_member_that_was_never_learned_makes_another_row(options):
    tree = learned([{"x": 5, "tags": ["p"]}, {"x": 6, "tags": ["q"]}], **options)
    with pytest.raises(NotLearnedError):
        tree.forget([{"x": 5, "tags": ["p", "never"]}])
    assert tree.forget(iter([{"x": 5, "tags": ["p"]}])).root.count == 1


@pytest.mark.filterwarnings("ignore::cobweb.CobwebWarning")
@pytest.mark.parametrize("ys", [(1, 0, 0), (1e5, 10.1, 20.3), (1e9, 0, 1), (1e5, 1, 0, 0, 0.1)])
def test_equal_rows_are_forgotten_one_at_a_time_whatever_they_carry(ys):
    rows = [{"a": "p", "y": float(y)} for y in ys]
    tree = learned(rows, carry=["y"])
    for row in rows:
        tree = pickle.loads(pickle.dumps(tree.forget([row])))
    assert tree.root.count == 0


def test_choosing_among_equal_rows_is_told(cobweb):
    rows = [{"a": "p", "y": "m"}, {"a": "p", "y": "m"}, {"a": "p", "y": "n"}]
    with pytest.warns(CobwebWarning, match="alike"):
        learned(rows, carry=["y"]).forget(rows[:1])
    with warnings.catch_warnings(action="error"):
        learned(rows, carry=["y"]).forget(rows[:2]).forget(rows[2:])
    learned(rows).save("m")
    Path("gone.csv").write_text("a,y\np,m\n")
    assert "alike" in cobweb("forget gone.csv --model m").err
    assert "alike" not in cobweb("forget gone.csv --model m").err


def test_every_row_can_be_forgotten_after_cluster_and_learn(cobweb):
    table, _ = planted(20_000, 3)
    table[:5000].to_csv("first.csv", index=False)
    table[5000:].to_csv("more.csv", index=False)
    table[1:].to_csv("gone.csv", index=False)
    cobweb("cluster first.csv -k 3 --model m")
    assert "pooled" not in cobweb("learn more.csv --model m").err
    assert ConceptTree.load("m").options.max_concepts > 2_000_000
    assert "holds 1 row" in cobweb("forget gone.csv --model m").out


def test_the_default_cap_follows_the_width_and_pooling_is_told(cobweb, monkeypatch):
    monkeypatch.setattr(ingest, "MEMORY_BUDGET", 1_000_000)
    monkeypatch.setattr(model, "LEAST_CAP", 100)
    narrow, _ = planted(300, 3)
    narrow.to_csv("narrow.csv", index=False)
    planted(300, 3, numeric=100)[0].to_csv("wide.csv", index=False)
    assert "pooled" not in cobweb("learn narrow.csv --model m").err
    assert cobweb("learn wide.csv --model m").err.count("are now pooled") == 1
    ConceptTree.load("m").check()


def test_a_cap_that_came_from_no_budget_is_kept(cobweb):
    ConceptTree(max_concepts=200).save("m")
    assert "cap of 200 concepts" in cobweb("learn penguins.csv --model m").err
    assert ConceptTree.load("m").options.max_concepts == 200


def test_one_row_is_never_predicted_to_be_a_rare_value(monkeypatch):
    monkeypatch.setattr("cobweb.learning.prune.MAX_VALUES", 40)
    rows = [{"x": n % 2, "y": f"v{n}" if n % 5 else "usual"} for n in range(600)]
    with pytest.warns(CobwebWarning, match="rarest"):
        tree = learned(rows, max_concepts=10, target="y", keep=["y"])
    assert predict_value_one(tree.model, {"x": 1}, "y") == "usual"
    assert tree.predict_column([{"x": 1}]).tolist() == ["usual"]


def test_saving_does_not_lose_what_a_command_has_learned(cobweb):
    cobweb("learn penguins.csv --model m")
    tree = ConceptTree.load("m")
    tree.learn_one({"island": "Dream"})
    tree.save("m")
    tree.save("./m")
    cobweb("learn penguins.csv --model m")
    with pytest.raises(CobwebError, match=r"m has changed .* load it again"):
        tree.save("m")
    assert ConceptTree.load("m").root.count == 2 * 344 + 1
    learned([{"a": 1}]).save("m")
    Path("m").unlink()
    tree.save("m")


def test_saving_waits_for_a_running_command():
    tree = learned([{"a": 1}])
    tree.save("m")
    has_lock = threading.Event()
    is_waited_for = threading.Event()

    def command():
        with sole_writer("m", print):
            has_lock.set()
            is_waited_for.wait(10)
            learned([{"a": 2}]).save("m")

    thread = threading.Thread(target=command)
    thread.start()
    has_lock.wait()
    with warnings.catch_warnings(action="always"), pytest.raises(CobwebError, match="has changed"):  # noqa: PT012
        warnings.showwarning = lambda *_: is_waited_for.set()
        tree.save("m")
    thread.join()
    assert is_waited_for.is_set()


@pytest.mark.skipif(sys.platform == "win32", reason="it has no such permissions")
def test_anyone_can_open_the_lock_file(cobweb):
    earlier = os.umask(0o077)
    try:
        cobweb("learn penguins.csv --model m")
    finally:
        os.umask(earlier)
    assert stat.S_IMODE(Path(".m.lock").stat().st_mode) == 0o666


@pytest.mark.skipif(sys.platform == "win32", reason="it has no such permissions")
def test_a_lock_file_that_can_only_be_read_still_locks(monkeypatch):
    import fcntl

    def refuse(*_, **__):
        raise PermissionError

    Path(".m.lock").touch()
    monkeypatch.setattr("filelock.FileLock.acquire", refuse)
    with sole_writer("m", print), Path(".m.lock").open() as other, pytest.raises(BlockingIOError):
        fcntl.flock(other, fcntl.LOCK_EX | fcntl.LOCK_NB)


@pytest.fixture
def workbook():
    """The table starts at B2 of the second sheet, and hides two columns and one row."""
    book = openpyxl.Workbook()
    book.active.sheet_state = "hidden"
    book.active.append(["other", "table"])
    book.active.column_dimensions["B"].hidden = True
    sheet = book.create_sheet("Staff")
    book.active = sheet
    sheet.append([])
    sheet.append([None, "team", "salary", "bonus", "site"])
    for n in range(40):
        sheet.append([None, "ab"[n % 2], 100 + n % 7, n % 3, "xy"[n % 2]])
    sheet.column_dimensions.group("C", "D", hidden=True)
    sheet.row_dimensions[5].hidden = True
    book.save("t.xlsx")


def test_a_hidden_column_is_not_learned_and_stays_hidden(cobweb, workbook):
    told = cobweb("cluster t.xlsx -k 2 --model m --out out.xlsx").err
    assert "give --keep 'salary'" in told
    assert "filters out 1 row" in told
    assert "visible" not in told
    tree = ConceptTree.load("m")
    assert (list(tree.kinds), tree.root.count) == (["team", "site"], 40)
    sheet = openpyxl.load_workbook("out.xlsx").active
    hidden = [(each.min, each.max) for each in sheet.column_dimensions.values() if each.hidden]
    assert hidden == [(2, 3)]
    assert [number for number, each in sheet.row_dimensions.items() if each.hidden] == [4]
    assert sheet["B4"].value == 102


def test_a_hidden_column_can_be_kept_and_other_formats_show_it(cobweb, workbook):
    told = cobweb("cluster t.xlsx -k 2 --keep salary --model m --out out.csv").err
    assert "visible in the output: column 'salary', column 'bonus', 1 row" in told
    assert list(ConceptTree.load("m").kinds) == ["team", "salary", "site"]
    assert "'salary' is hidden" not in cobweb("learn t.xlsx --model m").err


def write_opendocument(path):
    """The same table as `workbook` has."""

    def row(cells, attributes=""):
        texts = (
            f'<table:table-cell office:value-type="string"><text:p>{c}</text:p></table:table-cell>'
            for c in cells
        )
        return (
            f"<table:table-row {attributes}><table:table-cell/>{''.join(texts)}</table:table-row>"
        )

    hidden = 'table:visibility="collapse"'
    rows = [
        row(["ab"[n % 2], 100 + n % 7, n % 3, "xy"[n % 2]], hidden if n == 2 else "")
        for n in range(40)
    ]
    spaces = (
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    content = f"""<office:document-content {" ".join(spaces)}><office:body><office:spreadsheet>
        <table:table table:name="Cover"><table:table-column {hidden}/>{row([])}</table:table>
        <table:table table:name="Staff"><table:table-column table:number-columns-repeated="2"/>
        <table:table-column table:number-columns-repeated="2" {hidden}/><table:table-column/>
        {row([])}{row(["team", "salary", "bonus", "site"])}{"".join(rows)}
        {row([], f'{hidden} table:number-rows-repeated="1000000"')}
        </table:table></office:spreadsheet></office:body></office:document-content>"""
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", content)


@pytest.mark.parametrize("name", ["t.xlsm", "t.ods"])
def test_other_workbooks_hide_columns_too(cobweb, workbook, name):
    Path("t.xlsx").rename("t.xlsm")
    write_opendocument("t.ods")
    told = cobweb(f"cluster {name} -k 2 --model m --out out.xlsx").err
    assert "save it as .xlsx" not in told
    assert list(ConceptTree.load("m").kinds) == ["team", "site"]
    sheet = openpyxl.load_workbook("out.xlsx").active
    hidden = [(each.min, each.max) for each in sheet.column_dimensions.values() if each.hidden]
    assert hidden == [(2, 3)]
    assert [number for number, each in sheet.row_dimensions.items() if each.hidden] == [4]


def test_a_workbook_that_cannot_be_searched_for_hidden_columns_says_so(
    cobweb, workbook, monkeypatch
):
    monkeypatch.setattr("cobweb.files.excel_read.sheet_members", lambda archive: {})  # as in .xlsb
    assert "save it as .xlsx" in cobweb("learn t.xlsx --model m").err
