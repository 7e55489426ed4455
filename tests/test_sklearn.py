import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils import estimator_checks

from cobweb import CobwebError, CobwebWarning, ConceptTree, datasets
from cobweb.schema.options import DEFAULTS
from cobweb.sklearn import CobwebClassifier, CobwebClustering, CobwebImputer, CobwebRegressor

ESTIMATORS = [CobwebClustering(), CobwebClassifier(), CobwebImputer(), CobwebRegressor()]
TABLES = {
    "pandas": lambda frame: frame,
    "polars": pl.from_pandas,
    "pyarrow": lambda frame: pa.Table.from_pandas(frame, preserve_index=False),
    "array": lambda frame: frame.to_numpy(object),
    "lists": lambda frame: frame.to_numpy(object).tolist(),
}


@pytest.fixture
def penguins():
    frame = pd.DataFrame(datasets.load("penguins")).sample(frac=1, random_state=0)
    assert frame.isna().any(axis=None)
    return frame.drop(columns="class"), frame["class"]


@pytest.fixture
def blobs():
    labels = np.arange(300) % 3
    return np.random.default_rng(0).normal(size=(300, 4)) + 12 * np.eye(4)[labels], labels


def unfit_checks(estimator):
    checks = ["check_estimator_sparse_array", "check_estimator_sparse_matrix"]
    reason = "the check takes anything with predict_proba for a classifier"
    unfit = dict.fromkeys(checks, reason) if isinstance(estimator, CobwebClustering) else {}
    if isinstance(estimator, CobwebImputer):
        return unfit
    checks = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]
    return unfit | dict.fromkeys(checks, "whole weights on measurements are a survey's, not copies")


@estimator_checks.parametrize_with_checks(ESTIMATORS, expected_failed_checks=unfit_checks)
@pytest.mark.filterwarnings("ignore::cobweb.CobwebWarning")
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", [CobwebClustering(2), *ESTIMATORS[1:]], ids=str)
def test_a_weight_of_zero_is_as_if_the_row_were_not_there(estimator, blobs):
    X, y = blobs
    is_kept = np.random.default_rng(0).random(len(X)) < 0.6
    weighted = clone(estimator).fit(X, y, sample_weight=is_kept)
    without = clone(estimator).fit(X[is_kept], y[is_kept])
    method = next(m for m in ("predict_proba", "predict", "transform") if hasattr(estimator, m))
    asked = np.where(np.eye(4)[y], np.nan, X)
    assert getattr(weighted, method)(asked) == pytest.approx(getattr(without, method)(asked))


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=str)
def test_the_module_that_pickles_name_stays(estimator):
    assert b"ccobweb.sklearn\n" in pickle.dumps(estimator, protocol=2)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=str)
def test_column_names_are_checked(estimator):
    estimator_checks.check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_set_output_transform,
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_set_output_transform_polars,
        estimator_checks.check_global_output_transform_pandas,
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
    ],
)
@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
def test_output_checks(check):
    check("CobwebImputer", CobwebImputer())


def test_every_option_is_a_parameter_with_the_same_default():
    parameters = CobwebImputer().get_params()
    parameters["seed"] = parameters.pop("random_state")
    assert parameters | {"target": None} == DEFAULTS | {"n_jobs": None}


@pytest.mark.parametrize("kind", TABLES)
def test_every_kind_of_mixed_table_with_holes(kind, penguins):
    frame, y = penguins
    X = TABLES[kind](frame)
    classifier = CobwebClassifier().fit(X[:250], y[:250])
    assert classifier.score(X[250:], y[250:]) > 0.93
    assert list(classifier.tree_.columns.values()).count("numeric") >= 4
    expected = ConceptTree().fit(frame).cut(3).predict(frame)
    assert adjusted_rand_score(CobwebClustering(3).fit_predict(X), expected) == 1
    assert not pd.isna(np.asarray(CobwebImputer().fit_transform(X), object)).any()


def test_the_number_of_clusters_is_chosen_by_default(blobs):
    X, labels = blobs
    model = CobwebClustering().fit(X)
    assert model.n_clusters_ == 3
    assert set(model.labels_) == {0, 1, 2}
    assert adjusted_rand_score(model.labels_, labels) == 1
    assert (model.predict_proba(X).argmax(axis=1) == model.labels_).all()


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=str)
def test_partial_fit_goes_on_and_fit_starts_afresh(estimator, penguins):
    X = penguins[0]
    y = penguins[1].factorize()[0]
    model = clone(estimator).partial_fit(X[:200], y[:200]).partial_fit(X[200:], y[200:])
    assert model.tree_.root.count == len(X)
    assert model.fit(X[:50], y[:50]).tree_.root.count == 50


def test_classes_may_be_listed_early_or_arrive_late(blobs):
    X, y = blobs
    model = CobwebClassifier().partial_fit(X[y == 2], y[y == 2], classes=[1, 2])
    assert model.predict_proba(X[:1]) == pytest.approx(np.array([[0, 1]]))
    model.partial_fit(X[y < 2], y[y < 2])
    assert model.classes_.tolist() == [0, 1, 2]
    assert model.score(X, y) == 1


@pytest.mark.parametrize("wrap", [np.asarray, pd.DataFrame])
@pytest.mark.parametrize(
    "classes", [[7, -1, 3], [2.0, 1.0, 0.0], [True, False, True], ["b", "10", "9"], [2**60, 1, 0]]
)
def test_any_target_is_a_carried_nominal_column(classes, wrap, blobs):
    X = wrap(blobs[0])
    y = np.array(classes)[blobs[1]]
    model = CobwebClassifier().fit(X, y)
    assert model.tree_.columns[model.target_] == "carried"
    assert set(model.tree_.root.distribution(model.target_)) == set(classes)
    assert model.predict(X).dtype == y.dtype
    assert (model.predict(X) == y).all()


@pytest.mark.parametrize("kind", TABLES)
def test_dates_as_labels(kind, blobs):
    X = TABLES[kind](pd.DataFrame(blobs[0], columns=list("abcd")))
    y = blobs[1].astype("datetime64[D]").astype("datetime64[ns]")
    assert (CobwebClassifier().fit(X, y).predict(X) == y).all()


def test_the_target_takes_no_features_name(blobs):
    X = pd.DataFrame(blobs[0], columns=["target", "target_", "a", "b"])
    before = X.copy()
    model = CobwebClassifier().fit(X, pd.Series(blobs[1], name="target"))
    assert model.tree_.columns == dict.fromkeys(X, "numeric") | {"target__": "carried"}
    pd.testing.assert_frame_equal(X, before)


def test_an_option_cannot_reach_the_target(penguins):
    with pytest.raises(CobwebError, match="no column 'class'"):
        CobwebClassifier(ignore=["class"]).fit(*penguins)


def test_identifiers_are_left_out_unless_kept(penguins):
    X, y = penguins
    X = X.assign(ring=[f"r{number}" for number in range(len(X))])
    with pytest.warns(CobwebWarning, match="left out column 'ring'"):
        model = CobwebClassifier().fit(X, y)
    assert model.partial_fit(X, y).tree_.columns["ring"] == "ignored"
    assert CobwebClassifier(keep=["ring"]).fit(X, y).tree_.columns["ring"] == "nominal"


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
def test_columns_go_by_position_between_frames_and_arrays(penguins):
    frame, y = penguins
    array = frame.to_numpy(object)
    numbered = pd.DataFrame(array)
    for first, second in ((frame, array), (array, frame), (numbered, array), (array, numbered)):
        model = CobwebClassifier().fit(first, y).partial_fit(second, y)
        assert len(model.tree_.columns) == frame.shape[1] + 1
        assert model.predict_proba(second) == pytest.approx(model.predict_proba(first))
        imputer = CobwebImputer().fit(first)
        assert (np.asarray(imputer.transform(second)) == np.asarray(imputer.transform(first))).all()


def test_imputing_keeps_the_index_types_and_known_cells(penguins):
    X = penguins[0].astype({"sex": "category"})
    imputer = CobwebImputer().set_output(transform="pandas")
    filled = imputer.fit_transform(X)
    assert filled.notna().all(axis=None)
    pd.testing.assert_frame_equal(filled.mask(X.isna()), X)
    assert imputer.get_feature_names_out().tolist() == list(X)
    assert imputer.set_output(transform="polars").transform(X).columns == list(X)


def test_pipelines_grid_search_and_pickling(penguins):
    X, y = penguins
    encoder = make_column_transformer(
        (StandardScaler(), make_column_selector(dtype_include="number")), remainder=OneHotEncoder()
    )
    assert (
        make_pipeline(CobwebImputer(), encoder, LogisticRegression()).fit(X, y).score(X, y) > 0.95
    )
    grid = {"cobwebclassifier__acuity": [0.5, 2.0]}
    search = GridSearchCV(make_pipeline(CobwebImputer(), CobwebClassifier()), grid, cv=3).fit(X, y)
    assert search.best_score_ > 0.95
    assert search.best_estimator_[-1].tree_.options.acuity in (0.5, 2.0)
    assert (pickle.loads(pickle.dumps(search)).predict(X) == search.predict(X)).all()


def test_the_regressor_learns_a_mixed_frame_in_parts_and_gives_intervals(penguins):
    table = penguins[0].dropna(subset="body_mass_g")
    X = table.drop(columns="body_mass_g")
    y = table["body_mass_g"]
    model = CobwebRegressor().fit(X[:100], y[:100]).partial_fit(X[100:250], y[100:250])
    low, high = model.predict_interval(X[250:])
    assert model.score(X[250:], y[250:]) > 0.8
    assert 0.8 < np.mean((low <= y[250:]) & (y[250:] <= high)) < 1


def test_clusters_have_centres_and_keep_their_numbers_through_partial_fit():
    draw = np.random.default_rng(0)
    centres = 10 * np.eye(3)
    first, later = (centres.repeat(n, axis=0) for n in ([90, 60, 30], [0, 100, 200]))
    model = CobwebClustering(n_clusters=3).partial_fit(draw.normal(first))
    assert model.cluster_centers_ == pytest.approx(centres, abs=0.5)
    model.partial_fit(draw.normal(later))
    assert model.cluster_centers_ == pytest.approx(centres, abs=0.5)
    assert model.predict(centres).tolist() == [0, 1, 2]


def test_partial_fit_in_a_window_drops_the_values_that_have_passed_through():
    model = CobwebImputer(window=50, keep=["key"])
    for batch in range(12):
        model.partial_fit([{"key": f"k{batch}-{n}", "x": n % 7} for n in range(500)])
    assert len(model.tree_.model.schema.slot_value) < 2500


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=str)
@pytest.mark.parametrize("form", [np.ma.copy, list, lambda X: X.astype(int)])
def test_what_a_mask_hides_is_missing(estimator, form, blobs):
    X = blobs[0].round()
    y = blobs[1]
    mask = np.random.default_rng(0).random(X.shape) < 0.1
    masked = form(np.ma.array(np.where(mask, 1e6, X), mask=mask))
    answers = []
    for table in (masked, np.where(mask, np.nan, X)):
        model = clone(estimator).fit(table, y).partial_fit(table, y)
        assert model.tree_.root.distribution(0).mean < 12
        answers.append(
            model.predict(table) if hasattr(model, "predict") else model.transform(table)
        )
    np.testing.assert_array_equal(*answers)


@pytest.mark.parametrize("estimator", [CobwebClassifier(), CobwebRegressor()], ids=str)
def test_a_masked_target_is_refused_as_nan_is(estimator, blobs):
    X, y = blobs
    with pytest.raises(ValueError, match="NaN"):
        clone(estimator).fit(X, np.ma.masked_equal(y, 2))


def test_the_groups_are_features_for_the_next_step():
    table = pd.DataFrame(datasets.load("penguins"))
    X = table.drop(columns=["class", "year", "sex"])
    steps = make_pipeline(CobwebClustering(3), LogisticRegression()).set_output(transform="pandas")
    assert steps.fit(X, table["class"]).score(X, table["class"]) > 0.9
    features = steps[0].transform(X[5:9])
    assert list(features) == [f"cobwebclustering{group}" for group in range(3)]
    assert features.index.tolist() == [5, 6, 7, 8]
    assert np.array_equal(features, steps[0].predict_proba(X[5:9]))
