"""Predictions, filled cells and odd rows, beside the usual peers.

python benchmarks/prediction.py FOLDER [JOB ...]. The job `numbers` needs CSV files with a `target`
column, `large` and `large-speed` take either, and the others need a `class` column.
"""

from collections.abc import Callable
from pathlib import Path
from time import process_time
from timeit import repeat

import numpy as np
import pandas as pd
from report import Scores, run_jobs
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    IsolationForest,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.impute import KNNImputer
from sklearn.metrics import r2_score, roc_auc_score
from tables import LABEL, blocks, is_numeric, matrix, read

from cobweb import ConceptTree

FOLDS = 4
CLASSIFIERS = {"forest": RandomForestClassifier, "boosting": HistGradientBoostingClassifier}
REGRESSORS = {"forest": RandomForestRegressor, "boosting": HistGradientBoostingRegressor}


def classes(path: Path, seed: int, rows: int | None = 1500, folds: int = FOLDS) -> Scores:
    """With fewer `folds`, the other quarters are never held out."""
    table, labels = read(path, rows, seed)
    known = np.unique(labels)
    quarters = np.arange(len(table)) % FOLDS
    chances = {name: np.zeros((len(table), len(known))) for name in ("cobweb", *CLASSIFIERS)}
    for fold in range(folds):
        held = quarters == fold
        train = table[~held]
        test = table[held]
        tree = ConceptTree(target=LABEL, nominal=[LABEL], seed=seed)
        tree.fit(train.assign(**{LABEL: labels[~held]}))
        answers = {"cobweb": tree.predict_column_proba(test)}
        for name, kind in CLASSIFIERS.items():
            peer = kind(random_state=seed).fit(matrix(train, train), labels[~held])
            answers[name] = (peer.classes_, peer.predict_proba(matrix(test, train)))
        for name, (values, part) in answers.items():
            chances[name][np.ix_(held, np.searchsorted(known, values))] = part
    scored = quarters < folds
    truth = np.searchsorted(known, labels)
    measures = {"accuracy": accuracy, "log loss": log_loss, "calibration": calibration_error}
    return {
        f"{name} {what}": measure(part[scored], truth[scored])
        for what, measure in measures.items()
        for name, part in chances.items()
    }


def accuracy(chances: np.ndarray, truth: np.ndarray) -> float:
    return np.mean(chances.argmax(axis=1) == truth)


def log_loss(chances: np.ndarray, truth: np.ndarray) -> float:
    return -np.log(chances[np.arange(len(chances)), truth].clip(1e-15)).mean()


def calibration_error(chances: np.ndarray, truth: np.ndarray) -> float:
    """The gap between the stated chance and the share that is right, over ten bins of chance."""
    stated = chances.max(axis=1)
    gaps = np.bincount((stated * 9.999).astype(int), stated - (chances.argmax(axis=1) == truth))
    return np.abs(gaps).sum() / len(truth)


def numbers(path: Path, seed: int, folds: int = FOLDS) -> Scores:
    table = pd.read_csv(path).sample(frac=1, random_state=seed, ignore_index=True)
    truth = table["target"].to_numpy(float)
    rest = table.drop(columns="target")
    quarters = np.arange(len(table)) % FOLDS
    guesses = {name: np.zeros(len(table)) for name in ("cobweb", *REGRESSORS)}
    low, high = np.zeros((2, len(table)))
    for fold in range(folds):
        held = quarters == fold
        tree = ConceptTree(target="target", seed=seed).fit(table[~held])
        guesses["cobweb"][held] = tree.predict_column(rest[held])
        low[held], high[held] = tree.predict_interval(rest[held])
        for name, kind in REGRESSORS.items():
            peer = kind(random_state=seed).fit(matrix(rest[~held], rest[~held]), truth[~held])
            guesses[name][held] = peer.predict(matrix(rest[held], rest[~held]))
    scored = quarters < folds
    scores = {f"{name} R²": r2_score(truth[scored], each[scored]) for name, each in guesses.items()}
    return scores | {"within the 90% interval": np.mean(((low <= truth) & (truth <= high))[scored])}


def large(path: Path, seed: int) -> Scores:
    """Accuracy or R² on a quarter of all the rows. `large_tables.py` writes a folder for this."""
    if LABEL in pd.read_csv(path, nrows=0):
        scores = classes(path, seed, rows=None, folds=1)
        return {name: scores[f"{name} accuracy"] for name in ("cobweb", *CLASSIFIERS)}
    return {name.removesuffix(" R²"): score for name, score in numbers(path, seed, 1).items()}


def large_speed(path: Path, seed: int) -> Scores:
    """Rates over a random forest's, by processor time, with a quarter of the rows held out."""
    table = pd.read_csv(path).sample(frac=1, random_state=seed, ignore_index=True)
    name = LABEL if LABEL in table else "target"
    train = table[len(table) // 4 :]
    test = table[: len(table) // 4].drop(columns=name)
    tree = ConceptTree(target=name, nominal=[LABEL] if name == LABEL else [], seed=seed)
    tree.fit(train[:2000]).predict_column(test)  # so that compiling is not timed
    forest = (CLASSIFIERS if name == LABEL else REGRESSORS)["forest"](random_state=seed)
    train_matrix = matrix(train.drop(columns=name), train)
    test_matrix = matrix(test, train)

    def rate(ours: Callable[[], object], theirs: Callable[[], object], runs: int) -> float:
        times = [
            min(repeat(work, number=1, repeat=runs, timer=process_time)) for work in (ours, theirs)
        ]
        return times[1] / times[0]

    first = rate(
        lambda: tree.fit(train).predict_column(test),
        lambda: forest.fit(train_matrix, train[name]).predict(test_matrix),
        runs=1,
    )
    later = rate(lambda: tree.predict_column(test), lambda: forest.predict(test_matrix), runs=3)
    return {"fit and first call": first, "later calls": later}


def filled_by_forests(columns: list[np.ndarray], seed: int) -> list[np.ndarray]:
    """As missForest does: two rounds of a forest for each column, from a start at the means."""
    filled = [np.where(np.isnan(c), np.nan_to_num(np.nanmean(c, axis=0)), c) for c in columns]
    for place in [*range(len(columns))] * 2:
        if (holes := np.isnan(columns[place]).any(axis=1)).any():
            others = np.hstack(filled[:place] + filled[place + 1 :])
            forest = RandomForestRegressor(30, max_features=0.33, random_state=seed)
            guesses = forest.fit(others[~holes], columns[place][~holes].squeeze()).predict(
                others[holes]
            )
            filled[place][holes] = guesses.reshape(holes.sum(), -1)
    return filled


def rounded_like(column: pd.Series, standardised: np.ndarray) -> np.ndarray:
    """Fills made whole if the column is, as `impute` makes its own."""
    if (column.dropna() % 1).any():
        return standardised
    std = column.std(ddof=0) or 1
    return ((standardised * std + column.mean()).round() - column.mean()) / std


def filling(path: Path, seed: int) -> Scores:
    """Numeric error is the root mean square, in standard deviations of each column."""
    table, _ = read(path, 1000, seed)
    table = table.astype({name: float if is_numeric(table[name]) else object for name in table})
    hidden = (np.random.default_rng(seed).random(table.shape) < 0.1) & table.notna().to_numpy()
    holed = table.mask(hidden)
    truths = blocks(table, table)
    filled = KNNImputer(keep_empty_features=True).fit_transform(np.hstack(blocks(holed, table)))
    guesses = {
        "cobweb": blocks(ConceptTree(seed=seed).fit(holed).impute(holed), table),
        "KNNImputer": np.split(filled, np.cumsum([b.shape[1] for b in truths])[:-1], axis=1),
        "forests": filled_by_forests(blocks(holed, table), seed),
    }
    hits = {name: [] for name in guesses}
    errors = {name: [] for name in guesses}
    for name, predicted in guesses.items():
        for column, holes, truth, guess in zip(table, hidden.T, truths, predicted, strict=True):
            if is_numeric(table[column]):
                errors[name] += list((rounded_like(table[column], guess) - truth)[holes, 0] ** 2)
            else:
                hits[name] += list((guess.argmax(axis=1) == truth.argmax(axis=1))[holes])
    accuracies = {f"{name} accuracy": np.mean(found) for name, found in hits.items() if found}
    return accuracies | {
        f"{n} error": np.mean(found) ** 0.5 for n, found in errors.items() if found
    }


def swapped_cells(path: Path, seed: int) -> Scores:
    table, _ = read(path, 3000, seed)
    rng = np.random.default_rng(seed)
    train = table[: len(table) // 2]
    test = table[len(table) // 2 :].copy()
    is_odd = np.arange(len(test)) < max(1, round(0.02 * len(test)))
    for row in np.flatnonzero(is_odd):
        for column in rng.choice(table.shape[1], max(1, round(table.shape[1] / 3)), replace=False):
            test.iat[row, column] = table.iat[rng.integers(len(table)), column]
    forest = IsolationForest(random_state=seed).fit(matrix(train, train))
    return {
        "cobweb": roc_auc_score(is_odd, ConceptTree(seed=seed).fit(train).surprise(test)),
        "IsolationForest": roc_auc_score(is_odd, -forest.score_samples(matrix(test, train))),
    }


def spoiled_rows(path: Path, seed: int) -> Scores:
    """In each of 20 rows, one number goes to the 2nd or 98th percentile, whichever is farther."""
    table, _ = read(path, 1000, seed)
    names = [name for name in table if is_numeric(table[name]) and table[name].nunique() > 8]
    if not names:
        return {}
    rng = np.random.default_rng(seed)
    table = table.astype(dict.fromkeys(names, float))
    spoiled = rng.choice(len(table), 20, replace=False)
    for row, name in zip(spoiled, rng.choice(names, 20), strict=True):
        is_low = table.loc[row, name] < table[name].median()
        table.loc[row, name] = table[name].quantile(0.98 if is_low else 0.02)
    tree = ConceptTree(seed=seed).fit(table)
    return {
        "odd_rows": np.isin([odd.row for odd in tree.odd_rows(table)], spoiled).mean(),
        "surprise": np.isin(np.argsort(-tree.surprise(table))[:20], spoiled).mean(),
    }


JOBS = {
    "classes": (classes, 3),
    "filling": (filling, 6),
    "swapped-cells": (swapped_cells, 10),
    "spoiled-rows": (spoiled_rows, 3),
    "numbers": (numbers, 3),
    "large": (large, 2),
    "large-speed": (large_speed, 1),
}

if __name__ == "__main__":
    run_jobs(JOBS, __doc__)
