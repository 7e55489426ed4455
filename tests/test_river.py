import pickle
import random
import re

import numpy as np
import pytest
from river import checks, compose, evaluate, feature_extraction, metrics, preprocessing
from river.checks import common
from river.datasets import Phishing

from cobweb import CobwebError, CobwebWarning, datasets
from cobweb.clustering.cut import cut
from cobweb.prediction.cache import params_for
from cobweb.river import BAG, TARGET, CobwebClassifier, CobwebClusterer, CobwebRegressor


def stream_of(name):
    rows = datasets.load(name)
    random.Random(0).shuffle(rows)
    return [(row, row.pop("class")) for row in rows]


def blobs(labels):
    rng = np.random.default_rng(0)
    return [dict(enumerate((rng.normal(size=4) + 12 * np.eye(4)[y]).tolist())) for y in labels]


@pytest.mark.parametrize(
    "model", [CobwebClassifier(), CobwebClusterer(), CobwebRegressor()], ids=str
)
def test_rivers_checks(model):
    checks.check_estimator(model)


# river's own run of these gives a clusterer no rows, and a classifier neither text nor holes.
@pytest.mark.parametrize("model", [CobwebClassifier(), CobwebClusterer(3)], ids=str)
@pytest.mark.parametrize(
    "check",
    [
        common.check_learn_one,
        common.check_pickling,
        common.check_shuffle_features_no_impact,
        common.check_emerging_features,
        common.check_disappearing_features,
        common.check_radically_disappearing_features,
        common.check_no_state_aliasing_with_input,
        common.check_clone_is_independent,
        common.check_seeding_is_idempotent,
        common.check_bounded_memory_growth,
    ],
)
def test_rivers_checks_on_real_rows(model, check):
    check(model.clone(), stream_of("penguins")[:80])


def test_answers_before_any_row():
    assert CobwebClusterer().predict_one({"a": 1}) == 0
    assert CobwebClassifier().predict_proba_one({"a": 1}) == {}
    assert CobwebClassifier().predict_one({"a": 1}) is None


def test_a_stream_may_start_with_empty_or_unlabelled_rows():
    clusterer = CobwebClusterer(2)
    classifier = CobwebClassifier()
    for x in ({}, {"a": None}, {"a": 1}):
        clusterer.learn_one(x)
        classifier.learn_one(x, None)
        assert clusterer.predict_one(x) in clusterer.groups
        assert classifier.predict_one(x) is None
    classifier.learn_one({"a": 2}, "yes")
    assert classifier.predict_proba_one({"a": 1}) == pytest.approx({"yes": 1})


def test_progressive_validation_of_mixed_rows_and_of_pipelines():
    def score(stream, model, metric):
        return evaluate.progressive_val_score(stream, model, metric).get()

    penguins = stream_of("penguins")
    assert score(penguins, CobwebClassifier(), metrics.Accuracy()) > 0.93
    scaled = preprocessing.StandardScaler() | CobwebClassifier()
    assert score(Phishing().take(400), scaled, metrics.ROCAUC()) > 0.85
    grouped = compose.Discard("sex", "year") | CobwebClusterer(3)
    assert score(penguins, grouped, metrics.AdjustedRand()) > 0.5


def test_a_number_is_a_label_and_no_feature_is_mistaken_for_it():
    model = CobwebClassifier()
    for label in [10, 20, 30] * 5:
        model.learn_one({"target": f"t{label}"}, label)
    assert model.tree.columns == {"target": "nominal", TARGET: "carried"}
    assert model.predict_one({"target": "t30"}) == 30
    with pytest.raises(CobwebError, match="kept for the label"):
        model.learn_one({TARGET: 1}, 10)


def test_cuts_follow_a_geometric_schedule(monkeypatch):
    cuts = []
    monkeypatch.setattr(
        "cobweb.river.clusterer.cut",
        lambda model, *rest: cuts.append(model.hierarchy.rows) or cut(model, *rest),
    )
    model = CobwebClusterer(3, growth=2)
    for x in blobs([0, 1, 2] * 100):
        model.learn_one(x)
        model.predict_one(x)
    assert cuts == [2**power for power in range(9)]


@pytest.mark.parametrize("n_clusters", [3, None])
def test_numbers_stay_when_groups_overtake_each_other(n_clusters):
    model = CobwebClusterer(n_clusters)
    probes = blobs([0, 1, 2])
    for x in blobs([0, 0, 0, 1, 1, 2] * 30):
        model.learn_one(x)
    numbers = [model.predict_one(x) for x in probes]
    assert len(set(numbers)) == 3
    for x in blobs([2, 2, 1] * 130):
        model.learn_one(x)
        assert [model.predict_one(probe) for probe in probes] == numbers
    model.refresh()
    assert [model.groups[number].size for number in numbers] == [90, 190, 290]
    assert [round(model.centers[number][at]) for at, number in enumerate(numbers)] == [12] * 3


def test_a_pickled_clusterer_goes_on_as_the_original_does():
    model = CobwebClusterer(3)
    rows = [x for x, _ in stream_of("penguins")]
    for x in rows[:100]:
        model.learn_one(x)
    transformed = pickle.loads(pickle.dumps(model))
    for x in rows[100:200]:
        model.learn_one(x)
        transformed.learn_one(x)
        assert transformed.predict_one(x) == model.predict_one(x)


@pytest.mark.parametrize("kind", [CobwebClassifier, CobwebClusterer])
def test_options_reach_the_tree_of_a_clone(kind):
    options = kind(acuity=2.0, ignore=["name"]).clone().tree.options
    assert (options.acuity, options.ignore) == (2.0, ("name",))
    assert options.window == 2000
    assert kind(max_concepts=500).tree.options.window is None
    assert kind(window=None).tree.options.max_concepts == 20_000


@pytest.mark.parametrize("bad", [{"growth": 1}, {"growth": "fast"}, {"n_clusters": 0}])
def test_bad_parameters_are_refused_at_once(bad):
    with pytest.raises(CobwebError, match=next(iter(bad))):
        CobwebClusterer(**bad)


def test_the_regressor_learns_which_feature_matters():
    rng = np.random.default_rng(0)
    model = CobwebRegressor()
    errors = []
    assert model.predict_one({0: 1.0}) == 0
    for cells in rng.normal(size=(400, 6)).tolist():
        errors.append(model.predict_one(x := dict(enumerate(cells))) - (y := abs(cells[0])))
        model.learn_one(x, y)
    assert np.std(errors[300:]) < 0.15


def test_the_classifier_follows_a_swap_of_labels_by_default():
    labels = np.arange(5000) % 3
    model = CobwebClassifier()
    for turn, x in enumerate(rows := blobs(labels)):
        model.learn_one(x, labels[turn] if turn < 2600 else (labels[turn] + 1) % 3)
    assert [model.predict_one(x) for x in rows[:30]] == ((labels[:30] + 1) % 3).tolist()


@pytest.mark.parametrize(
    "options", [{}, {"effort": "thorough"}, {"window": 40}, {"max_concepts": 30}]
)
def test_one_rows_chances_are_those_of_a_table(options):
    model = CobwebClassifier(**options)
    for turn, (x, y) in enumerate(stream_of("penguins")[:150]):
        x = x | {"late": "yes"} if turn > 100 else x
        if turn:
            labels, chances = model.tree.predict_column_proba([x], TARGET)
            assert model.predict_proba_one(x) == pytest.approx(
                dict(zip(labels, chances[0], strict=True))
            )
            assert model.predict_one(x) == model.tree.predict_column([x])[0]
        model.learn_one(x, y if turn < 120 else "new")


@pytest.mark.parametrize("labels", ["ab", "ba", "cab"])
def test_a_tie_goes_to_the_same_label_as_in_a_table(labels):
    model = CobwebClassifier()
    for place, label in enumerate(labels):
        model.learn_one({"u": f"u{place}", "v": "same"}, label)
    x = {"u": "other", "v": "same"}
    assert model.predict_one(x) == model.tree.predict_column([x])[0] == "a"


def accuracy_after(model, stream, start):
    """Each item is a row, its label, and whether the model is told that."""
    right = []
    for x, y, is_told in stream:
        right.append(model.predict_one(x) == y)
        model.learn_one(x, y if is_told else None)
    return np.mean(right[start:])


@pytest.mark.parametrize("window", [2000, None])
@pytest.mark.parametrize("first_labels", [0, 1, 1000])
def test_labels_that_start_or_resume_late_are_soon_used(window, first_labels):
    cells = np.random.default_rng(0).normal(size=(4600, 4)).tolist()
    stream = [
        (dict(enumerate(x)), x[0] > 0, not first_labels <= turn < 4200)
        for turn, x in enumerate(cells)
    ]
    assert accuracy_after(CobwebClassifier(window=window), stream, 4300) > 0.9


@pytest.mark.parametrize("window", [2000, None])
@pytest.mark.parametrize("written", [str, float])
def test_a_telling_column_that_comes_late_is_soon_used(window, written):
    rng = random.Random(0)
    stream = []
    for turn in range(3000):
        y = rng.randrange(2)
        late = {"late": written(y)} if turn >= 2100 else {}
        stream.append(({name: rng.random() for name in "abcd"} | late, y, True))
    assert accuracy_after(model := CobwebClassifier(window=window), stream, 2600) > 0.95
    assert accuracy_after(pickle.loads(pickle.dumps(model)), stream[-100:], 0) > 0.95


def test_labels_that_come_in_long_runs_are_still_told_apart():
    labels = np.arange(6000) // 1000 % 3
    stream = [(x, y, True) for x, y in zip(blobs(labels), labels, strict=True)]
    assert accuracy_after(CobwebClassifier(), stream, 2000) > 0.95


def test_a_steady_stream_makes_one_lens_for_each_window_of_rows():
    model = CobwebClassifier(window=200)
    lenses = {}
    for turn, (x, y) in enumerate(stream_of("penguins") * 3):
        model.learn_one(x, y)
        if turn >= 200:
            params = params_for(model.tree.model, model.tree.model.schema[TARGET])
            lenses.setdefault(id(params), (turn, params))
    assert [turn for turn, _ in lenses.values()] == [200, 400, 600, 800, 1000]


def test_a_label_of_the_wrong_kind_is_called_a_label():
    with pytest.raises(CobwebError, match="the label 'tall' is not a number"):
        CobwebRegressor().learn_one({"a": 1}, "tall")


@pytest.mark.parametrize("options", [{}, {"window": 40}, {"max_concepts": 30}])
@pytest.mark.parametrize(
    "shaped",
    [float, lambda mass: 1.003**mass, lambda mass: max(mass - 4000, 0) ** 2],
    ids=["plain", "skewed", "mostly zero"],
)
def test_one_rows_number_is_that_of_a_table(options, shaped):
    model = CobwebRegressor(**options)
    for x, _ in stream_of("penguins")[:130]:
        x = dict(x)
        mass = x.pop("body_mass_g", None)
        if model.tree.root.count:
            expected = model.tree.predict_column([x])[0]
            assert model.predict_one(x) == pytest.approx(expected, rel=1e-6, abs=1e-6)
        model.learn_one(x, mass and shaped(mass))


@pytest.mark.parametrize(
    ("kind", "label", "blank"), [(CobwebClassifier, "a", None), (CobwebRegressor, 2.5, 0.0)]
)
def test_a_window_that_has_lost_every_label_guesses_as_a_new_model_does(kind, label, blank):
    model = kind(window=40)
    guesses = []
    for turn in range(200):
        x = {"u": turn % 7, "v": "pq"[turn % 2]}
        guesses.append(model.predict_one(x))
        model.learn_one(x, label if turn < 30 or turn >= 180 else None)
    assert guesses == [blank] + [label] * 69 + [blank] * 111 + [label] * 19


def test_a_window_that_has_only_zeros_left_guesses_zero():
    model = CobwebRegressor(window=200)
    rng = np.random.default_rng(0)
    for turn in range(600):
        x = {"a": rng.random()}
        guess = model.predict_one(x)
        assert guess == 0 or turn <= 330
        model.learn_one(x, 0.0 if turn >= 130 or rng.random() < 0.6 else rng.lognormal(3, 2))


@pytest.mark.parametrize("kind", [CobwebClassifier, CobwebRegressor])
@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        ({"a": 1}, (1, 2), r"the label \(1, 2\) is a tuple, not text, a number"),
        ({"a": 1}, b"x", "the label b'x' is a bytes"),
        (None, 1, "a row is a mapping"),
    ],
)
def test_a_label_that_would_not_come_back_as_itself_is_refused(kind, x, y, message):
    model = kind()
    with pytest.raises(CobwebError, match=message):
        model.learn_one(x, y)
    assert model.tree.root.count == 0


def test_learning_never_cuts(monkeypatch):
    monkeypatch.setattr("cobweb.river.clusterer.cut", None)
    model = CobwebClusterer(3)
    for x, _ in stream_of("penguins"):
        model.learn_one(x)
    monkeypatch.undo()
    assert sum(group.size for group in model.groups.values()) == 344


@pytest.mark.parametrize("kind", [CobwebClassifier, CobwebClusterer, CobwebRegressor])
def test_no_seed_and_an_empty_tuple_survive_cloning(kind):
    options = kind(seed=None, ignore=()).clone().tree.options
    assert (options.seed, options.ignore) == (0, ())


def test_the_first_rows_are_kept_without_what_the_tree_would_not_hold():
    model = CobwebClusterer(ignore=["name"])
    with pytest.warns(CobwebWarning, match="masked"):
        model.learn_one({"name": "Zebedee", "reach": "zed@example.org", "kg": 70})
    assert not re.search(b"Zebedee|zed@", pickle.dumps(model))

    model = CobwebClusterer(window=10)
    for n in range(60):
        model.learn_one({"word": "first" if n == 0 else "later"})
    assert model._first_rows is None


def messages(length):
    rng = random.Random(0)
    for _ in range(length):
        topic = rng.choice(["sport", "money"])
        words = [f"{rng.choice([topic, topic, 'any'])}{rng.randrange(20)}" for _ in range(8)]
        yield " ".join(words), topic


@pytest.mark.parametrize("words", [feature_extraction.BagOfWords, feature_extraction.TFIDF])
def test_an_absent_word_is_zero(words):
    model = words() | CobwebClassifier()
    assert evaluate.progressive_val_score(messages(200), model, metrics.Accuracy()).get() > 0.9


def test_a_clusterer_finds_topics_in_counts_and_survives_pickling():
    count = feature_extraction.BagOfWords().transform_one
    model = CobwebClusterer(2)
    agreement = metrics.AdjustedRand()
    for turn, (text, topic) in enumerate(messages(150)):
        model.learn_one(count(text))
        if turn in (20, 70):
            model = pickle.loads(pickle.dumps(model))
        if turn > 100:
            agreement.update(topic, model.predict_one(count(text)))
    assert (agreement.get(), model.tree.root.count) == (pytest.approx(1), 150)


def test_dropped_zeros_go_in_a_bag_and_other_features_stay():
    rng = random.Random(0)
    encode = preprocessing.OneHotEncoder(drop_zeros=True).transform_one
    stream = []
    for _ in range(200):
        x = {"colour": rng.choice("rgb"), "size": rng.choice("sml")}
        stream.append((encode(x) | {"kg": rng.random(), "note": "n"}, x["colour"], True))
    assert accuracy_after(model := CobwebClassifier(), stream, 50) > 0.95
    assert set(model.tree.columns) == {BAG, "kg", "note", TARGET}


@pytest.mark.parametrize(
    ("share", "draw"),
    [
        (0.8, lambda rng: rng.random()),
        (0.8, lambda rng: rng.choice([1, 1, 2])),
        (0.3, lambda rng: rng.gauss(50, 10)),
        (0.3, lambda rng: rng.gauss(0, 1)),
    ],
)
def test_features_that_are_merely_missing_stay_columns(share, draw):
    rng = random.Random(0)
    model = CobwebClusterer()
    for _ in range(70):
        model.learn_one({name: draw(rng) for name in "abcdefgh" if rng.random() < share})
    assert model.tree.columns == dict.fromkeys("abcdefgh", "numeric")


def rows_kept(model, stream):
    """The fewest rows that the tree held, once it had had 1,000."""
    kept = []
    for x, *y in stream:
        model.predict_one(x)
        model.learn_one(x, *y)
        kept.append(model.tree.root.rows)
    return min(kept[1000:])


def reversing(labels, at, seed=0):
    rng = random.Random(seed)
    for turn in range(1800):
        size = rng.random()
        yield {"size": size, "noise": rng.random()}, labels[(size > 0.5) != (turn >= at)]


@pytest.mark.parametrize(
    ("kind", "labels"), [(CobwebClassifier, (1, 2)), (CobwebRegressor, (0.001, 0.002))]
)
def test_the_default_window_drops_the_rows_before_a_change(kind, labels):
    model = kind()
    assert rows_kept(model, reversing(labels, at=1500)) < 200
    assert model.predict_one({"size": 0.9, "noise": 0.5}) == pytest.approx(labels[0], abs=3e-4)
    assert pickle.loads(pickle.dumps(model)).tree.root.rows == model.tree.root.rows
    assert rows_kept(kind(), reversing(labels, at=9999)) > 1000
    assert rows_kept(kind(window=2000), reversing(labels, at=1500)) > 1000


def test_a_change_is_noticed_though_no_one_asks_for_predictions():
    model = CobwebClassifier()
    for x, y in reversing("ab", at=1500):
        model.learn_one(x, y)
    assert model.tree.root.rows < 500


def around(centres, seed=0):
    rng = random.Random(seed)
    for centre in centres:
        yield ({name: rng.gauss(centre, 1) for name in "xyz"},)


def test_the_clusterer_shortens_its_window_only_if_its_groups_move():
    moving = [10 * (turn % 3) + max(turn - 1000, 0) / 100 for turn in range(1800)]
    assert rows_kept(CobwebClusterer(3), around(moving)) < 500
    assert rows_kept(CobwebClusterer(3), around(10 * (turn % 3) for turn in range(1800))) > 1000
    assert rows_kept(CobwebClusterer(3), around(10 * (turn // 600) for turn in range(1800))) > 1000
