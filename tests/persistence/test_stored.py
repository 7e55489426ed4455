"""What users stored with each release opens, and gives the answers that it gave then."""

import json
import pickle
import pickletools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from stored import record

import cobweb
from cobweb import ConceptTree, ModelFileError
from cobweb.cli import main
from cobweb.files import open_table
from cobweb.migrations import pickles
from cobweb.support import versions

FOLDER = Path(record.__file__).parent / "format-1"
ANSWERS = json.loads((FOLDER / "answers.json").read_text())
del ANSWERS["parts"]["layout"]["spare"]  # a column with no value has no kind, so is not listed
FOLDER_2 = FOLDER.with_name("format-2")
ANSWERS_2 = json.loads((FOLDER_2 / "answers.json").read_text())


def assert_alike(found, expected):
    if isinstance(expected, dict):
        found = {str(key): value for key, value in found.items()}
        assert sorted(found) == sorted(expected)
        # The sentence on the choice of k is worded afresh, from the scores that were stored.
        keys = [key for key in expected if key != "explanation"]
        assert found.get("explanation", "")[:14] == expected.get("explanation", "")[:14]
        found = [found[key] for key in keys]
        expected = [expected[key] for key in keys]
    if isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            assert_alike(*pair)
    else:
        assert found == (pytest.approx(expected) if isinstance(expected, float) else expected)


def assert_answers(name, thing, answers=ANSWERS):
    """Predictions come from today's method, so they need only be much the same."""
    found = record.QUESTIONS[name](thing)
    expected = dict(answers[name])
    if name == "tree":
        assert found.pop("masses") == pytest.approx(expected.pop("masses"), rel=0.15)
    if name == "sklearn-classifier":
        then = np.argmax(expected.pop("answers"), axis=1)
        now = np.argmax(found.pop("answers"), axis=1)
        assert now.tolist() == then.tolist()
    assert_alike(found, expected)


def stored(name):
    return cobweb.load_pickle(FOLDER / f"{name}.pickle")


@pytest.mark.parametrize("has_joblib", [True, False])
@pytest.mark.parametrize("name", record.QUESTIONS)
def test_an_old_pickle_opens_and_can_be_pickled_again(name, has_joblib, monkeypatch):
    if not has_joblib:
        monkeypatch.setattr(pickles, "find_spec", lambda name: None)
    thing = stored(name)
    assert_answers(name, thing)
    assert_answers(name, pickle.loads(pickle.dumps(thing)))


@pytest.mark.parametrize("name", record.QUESTIONS)
def test_a_pickle_of_format_2_opens_with_pickle_itself(name):
    assert_answers(name, pickle.loads((FOLDER_2 / f"{name}.pickle").read_bytes()), ANSWERS_2)


def test_model_files_of_format_2_open(capsys):
    assert_answers("tree", ConceptTree.load(FOLDER_2 / "tree.cobweb"), ANSWERS_2)
    file = FOLDER_2 / "orders.csv"
    model = FOLDER_2 / "orders.cobweb"
    assert main(["classify", str(file), "--model", str(model)]) == 0
    lines = capsys.readouterr().out.splitlines()[:8]
    assert_alike(
        list(map(json.loads, lines)), [row | {"fits": True} for row in ANSWERS_2["orders"]]
    )


@pytest.mark.parametrize(("folder", "answers"), [(FOLDER, ANSWERS), (FOLDER_2, ANSWERS_2)])
def test_a_compressed_joblib_file_opens(folder, answers):
    estimator = cobweb.load_pickle(folder / "sklearn-clustering.joblib")
    assert_answers("sklearn-clustering", estimator, answers)


@pytest.mark.parametrize(
    "name", ["tree", "sklearn-classifier", "sklearn-imputer", "river-classifier"]
)
def test_what_holds_only_a_tree_needs_no_migration(name):
    assert_answers(name, pickle.loads((FOLDER / f"{name}.pickle").read_bytes()))


@pytest.mark.parametrize("name", ["clustering", "sklearn-clustering", "river-clusterer", "parts"])
def test_any_other_is_never_half_opened_by_pickle_itself(name):
    with pytest.raises((ModuleNotFoundError, ModelFileError)):
        pickle.loads((FOLDER / f"{name}.pickle").read_bytes())


def test_an_old_model_file_opens_and_goes_on_learning():
    tree = ConceptTree.load(FOLDER / "tree.cobweb")
    assert_answers("tree", tree)
    tree.learn_many(record.ROWS)
    tree.check()
    assert (tree.root.count, tree.columns) == (86, ANSWERS["tree"]["columns"])


def test_old_estimators_go_on_learning():
    assert stored("sklearn-clustering").partial_fit(record.FEATURES).tree_.root.count == 86
    clusterer = stored("river-clusterer")
    for row in record.FEATURES.to_dict("records"):
        clusterer.learn_one(row)
    assert (clusterer.tree.root.count, list(clusterer.groups)) == (86, [0, 1, 2])


@pytest.mark.parametrize("name", ["orders", "later"])
def test_an_old_model_reads_files_as_it_did_and_frames_alike(name, capsys):
    file = FOLDER / f"{name}.csv"
    model = FOLDER / "orders.cobweb"
    assert main(["classify", str(file), "--model", str(model)]) == 0
    printed = capsys.readouterr()
    assert "found afresh" in " ".join(printed.err.split())
    lines = list(map(json.loads, printed.out.splitlines()[:8]))
    # The later row lies outside the learned range, and so now has other probabilities.
    keys = ["leaf", "path"] if name == "later" else ["leaf", "path", "levels"]
    for line, expected in zip(lines, ANSWERS[name], strict=True):
        assert_alike([line[key] for key in keys], [expected[key] for key in keys])
    tree = ConceptTree.load(model)
    leaves = tree.classify_many(pd.read_csv(file, sep=";"))[:8]
    assert leaves.tolist() == [line["leaf"] for line in ANSWERS[name]]
    assert (tree.left_out, tree.columns["note"]) == ({"order": "it counts the rows"}, "ignored")


def test_an_old_layout_reads_tomorrows_file():
    with open_table(FOLDER / "later.csv", layout=stored("parts")["layout"]) as source:
        (row,) = next(source.chunks()).values.to_pylist()
    assert (row["price"], row["day"].month, row["colour"]) == (1.234, 4, "Red")


@pytest.mark.parametrize("name", record.QUESTIONS)
def test_a_pickle_names_no_inner_module(name):
    texts = {text for _, text, _ in pickletools.genops(pickle.dumps(stored(name)))}
    modules = {text for text in texts if isinstance(text, str) and text.startswith("cobweb.")}
    assert modules <= {"cobweb.tree", "cobweb.joint", "cobweb.sklearn", "cobweb.river"}


@pytest.mark.parametrize("name", ["clustering", "sklearn-imputer", "river-classifier"])
def test_a_pickle_from_a_later_release_is_refused(name, monkeypatch):
    thing = stored(name)
    with monkeypatch.context() as patch:
        patch.setattr(versions, "FORMAT", 99)
        data = pickle.dumps(thing)
    with pytest.raises(ModelFileError, match=r"version 99.*upgrade cobweb"):
        pickle.loads(data)


def test_the_wrong_loader_names_the_right_one(tmp_path):
    with pytest.raises(ModelFileError, match=r"ConceptTree\.load"):
        cobweb.load_pickle(FOLDER / "tree.cobweb")
    with pytest.raises(ModelFileError, match="load_pickle"):
        ConceptTree.load(FOLDER / "tree.pickle")
    for content in (b"", b"a,b\n1,2\n", (FOLDER / "clustering.pickle").read_bytes()[:900]):
        (tmp_path / "file").write_bytes(content)
        with pytest.raises(ModelFileError, match="not a pickle, or is damaged"):
            cobweb.load_pickle(tmp_path / "file")
