"""Text by its meaning, with the default sentence model, which the first run downloads."""

import json
import pickle
import sys
from itertools import permutations

import huggingface_hub
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score
from support import shape_of

from cobweb import CobwebError, ConceptTree, export
from cobweb.cli import main
from cobweb.parse import sentences
from cobweb.schema.kinds import meaning

SUBJECTS = [
    ["parcel", "package", "shipment", "delivery", "courier"],
    ["password", "login", "passcode", "username", "sign-in"],
    ["invoice", "bill", "payment", "receipt", "refund"],
]
TEXTS = [f"my {one} and {other}" for some in SUBJECTS for one, other in permutations(some, 2)]
LABELS = np.repeat(range(3), len(TEXTS) // 3)
ROWS = [{"note": text} for text in TEXTS]
# These share no word with the learned texts.
LATER = [{"note": text} for text in ["lost mail", "cannot authenticate", "charged twice"]]


@pytest.fixture
def embedded(monkeypatch):
    """The texts that reach the model's tokenizer, in a process that remembers none."""
    texts = []
    tokens_of = sentences.SentenceModel.tokens_of
    monkeypatch.setattr(meaning, "_RECENT", meaning._RecentVectors())
    monkeypatch.setattr(
        sentences.SentenceModel,
        "tokens_of",
        lambda self, some: texts.extend(some) or tokens_of(self, some),
    )
    return texts


@pytest.fixture
def folder(tmp_path):
    """A user's own folder, with the default model's files."""
    source = sentences._download(sentences.DEFAULT_MODEL)
    own = tmp_path / "own"
    own.mkdir()
    for file in ("config.json", "tokenizer.json", "onnx/model.onnx"):
        (own / (source / file).name).symlink_to((source / file).resolve())
    return own


def pool_by(folder, *steps, **flags):
    modules = [{"type": f"sentence_transformers.models.{s}", "path": "pooling"} for s in steps]
    (folder / "pooling").mkdir()
    (folder / "pooling" / "config.json").write_text(json.dumps(flags))
    (folder / "modules.json").write_text(json.dumps(modules))


def test_texts_group_by_meaning_and_a_saved_tree_reads_later_ones_alike(tmp_path):
    tree = ConceptTree(meaning="note").fit(ROWS)
    tree.check()
    tree.save(tmp_path / "m.cobweb")
    loaded = ConceptTree.load(tmp_path / "m.cobweb")
    assert shape_of(loaded) == shape_of(tree)
    groups = loaded.cut(3)
    labels = groups.predict(ROWS)
    assert adjusted_rand_score(LABELS, labels) == 1
    assert list(groups.predict(LATER)) == list(labels[:: len(ROWS) // 3])
    assert list(pickle.loads(pickle.dumps(groups)).predict(LATER)) == list(groups.predict(LATER))


def test_the_vectors_are_the_mean_states_of_a_padded_batch(folder):
    from onnxruntime import InferenceSession
    from tokenizers import Tokenizer

    vectors = sentences.embed(TEXTS[:8])
    tokenizer = Tokenizer.from_file(folder / "tokenizer.json")
    tokenizer.padding = None
    tokens = np.zeros((8, 20), np.int64)
    for row, text in zip(tokens, TEXTS, strict=False):
        ids = tokenizer.compile().encode(text).ids
        row[: len(ids)] = ids
    mask = (tokens > 0).astype(np.int64)
    inputs = {"input_ids": tokens, "attention_mask": mask, "token_type_ids": 0 * tokens}
    states = InferenceSession(folder / "model.onnx").run(None, inputs)[0]
    sums = (states * mask[:, :, None]).sum(axis=1)
    assert vectors == pytest.approx(sums / np.linalg.norm(sums, axis=1, keepdims=True), abs=1e-5)

    pool_by(folder, "Transformer", "Pooling", "Normalize", pooling_mode_cls_token=True)
    firsts = states[:, 0] / np.linalg.norm(states[:, 0], axis=1, keepdims=True)
    assert sentences.embed(TEXTS[:8], str(folder)) == pytest.approx(firsts, abs=1e-5)


def test_a_stream_is_the_same_in_any_chunks(monkeypatch):
    whole = ConceptTree(meaning="note")
    whole.learn_many(ROWS)
    monkeypatch.setattr(meaning, "_RECENT", meaning._RecentVectors())
    one_by_one = ConceptTree(meaning="note")
    for row in ROWS:
        one_by_one.learn_one(row)
    assert shape_of(one_by_one) == shape_of(whole)


def test_equal_texts_are_embedded_once(embedded):
    table = pd.DataFrame({"note": [*TEXTS * 3, None, " "]})
    ConceptTree(meaning="note").fit(table).cut(3).predict(table)
    assert sorted(embedded) == sorted(TEXTS)


@pytest.mark.parametrize("text", ["word " * 3000, "\ud800 broken", "包裹丢了", "\u200b", 42])
def test_any_cell_is_a_text(text):
    tree = ConceptTree(meaning="note").fit([*ROWS[:5], {"note": text}])
    assert pickle.loads(pickle.dumps(tree)).root.rows == 6


def test_only_a_new_text_needs_the_model(tmp_path, monkeypatch):
    ConceptTree(meaning="note").fit(ROWS).save(tmp_path / "m.cobweb")
    monkeypatch.setattr(meaning, "_RECENT", meaning._RecentVectors())
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    monkeypatch.setattr(sentences, "sentence_model", sentences.sentence_model.__wrapped__)
    tree = ConceptTree.load(tmp_path / "m.cobweb")
    tree.arrange(3)
    tree.forget(ROWS[:1])
    with pytest.raises(ImportError, match=r'pip install "\.\[embed\]"'):
        tree.learn_many(LATER)
    assert tree.root.rows == len(ROWS) - 1


def test_forgotten_texts_and_contacts_are_not_stored_and_no_text_is_shared(tmp_path):
    notes = ["write to jo@example.org or +44 20 7946 0958 on the bill", "my zebra is unwell"]
    rows = [*ROWS, *({"note": note} for note in notes)]
    tree = ConceptTree(meaning="note").fit(rows)
    tree.arrange(3).save(tmp_path / "groups.json")
    assert "zebra" not in export.to_html(tree)
    assert b"zebra" not in (tmp_path / "groups.json").read_bytes()

    def stored(tree):
        texts = pickle.loads(pickle.dumps(tree)).model.schema["note"].vectors.learned.texts
        return set(texts.values()) - set(TEXTS)

    masked = "write to (an e-mail address) or (a phone number) on the bill"
    assert stored(tree) == {masked, notes[1]}
    tree.forget(rows[-2:])
    assert stored(tree) == set()
    assert stored(ConceptTree(meaning="note", keep="note").fit(rows)) == set(notes)


def test_trees_join_only_if_their_models_are_the_same(folder):
    tree = ConceptTree(meaning="note").fit(ROWS[::2])
    with pytest.raises(CobwebError, match="own"):
        tree.absorb(ConceptTree(meaning="note", sentence_model=folder).fit(ROWS[1::2]))
    tree.absorb(ConceptTree(meaning="note").fit(ROWS[1::2]))
    joined = pickle.loads(pickle.dumps(tree))
    assert adjusted_rand_score(LABELS, joined.cut(3).predict(ROWS)) == 1


def test_the_command_line_keeps_a_folder_for_later_files(folder, monkeypatch):
    monkeypatch.setattr(huggingface_hub, "snapshot_download", None)
    monkeypatch.chdir(folder.parent)
    pd.DataFrame(ROWS).to_csv("a.csv", index=False)
    pd.DataFrame([*ROWS[:: len(ROWS) // 3], *LATER]).to_csv("b.csv", index=False)
    line = "cluster a.csv -k 3 --meaning note --sentence-model own --model m.cobweb"
    assert main(line.split()) == 0
    assert str(folder) not in export.to_html(ConceptTree.load("m.cobweb"))
    monkeypatch.chdir(folder)
    assert main(["classify", "../b.csv", "--model", "../m.cobweb", "--out", "c.csv"]) == 0
    groups = pd.read_csv("c.csv").iloc[:, 1].tolist()
    assert groups[:3] == groups[3:]
    assert len(set(groups)) == 3


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda folder: (folder / "model.onnx").unlink(), "export it to ONNX"),
        (lambda folder: (folder / "tokenizer.json").unlink(), "cannot be used"),
        (lambda folder: pool_by(folder, "Dense"), "Dense module is not supported"),
        (lambda folder: folder.rename(folder.with_name("moved")), "neither a folder nor"),
    ],
)
def test_an_unusable_model_is_a_clear_error(folder, spoil, message):
    tree = ConceptTree(meaning="note", sentence_model=folder)
    spoil(folder)
    with pytest.raises(CobwebError, match=message):
        tree.learn_many(ROWS)
    assert tree.root.rows == 0


def test_a_hub_that_cannot_be_reached_is_a_clear_error(monkeypatch):
    def unreachable(*arguments, **options):
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub, "snapshot_download", unreachable)
    with pytest.raises(CobwebError, match="could not be fetched"):
        ConceptTree(meaning="note", sentence_model="some/model").fit(ROWS)


def test_progress_shows_only_on_a_terminal(monkeypatch, capsys):
    texts = [f"note {n}" for n in range(100)]
    sentences.embed(texts)
    assert "embedding" not in capsys.readouterr().err
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    sentences.embed(texts)
    assert "embedding" in capsys.readouterr().err
