"""cobweb takes no more threads than it is allowed."""

import threading

import numba
import pytest
from joblib import Parallel, delayed, parallel_config
from support import planted
from threadpoolctl import threadpool_limits

from cobweb import CobwebError
from cobweb.engine import parallel
from cobweb.sklearn import CobwebClassifier, CobwebClustering, CobwebImputer


@pytest.fixture(autouse=True)
def four_cores(monkeypatch):
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 4)
    with threadpool_limits(4):
        yield


def threads_used():
    return set(parallel.each(lambda _: threading.current_thread(), range(20)))


def test_threadpool_limits_are_kept():
    assert threading.current_thread() not in threads_used()
    with threadpool_limits(1):
        assert threads_used() == {threading.current_thread()}


def test_numbas_limit_is_kept(monkeypatch):
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 3)
    assert parallel.core_count() == 3


def test_a_joblib_worker_keeps_to_its_share():
    with parallel_config("loky", inner_max_num_threads=1):
        assert Parallel(2)([delayed(parallel.core_count)()]) == [1]


def test_a_task_starts_no_threads_of_its_own():
    assert set(parallel.each(lambda _: parallel.core_count(), range(5))) == {1}


@pytest.mark.parametrize(("n_jobs", "threads"), [(None, 4), (1, 1), (2, 2), (9, 4), (-2, 3)])
@pytest.mark.parametrize("estimator", [CobwebClassifier, CobwebClustering, CobwebImputer])
def test_an_estimator_keeps_to_n_jobs(estimator, n_jobs, threads):
    allowed = []

    class Watched(estimator):
        def _validated(self, X, reset):
            allowed.append(parallel.core_count())
            return super()._validated(X, reset)

    table, labels = planted(60, 2)
    model = Watched(n_jobs=n_jobs).fit(table, labels).partial_fit(table, labels)
    model.transform(table) if hasattr(model, "transform") else model.predict(table)
    assert allowed == [threads] * 3
    assert parallel.core_count() == 4


@pytest.mark.parametrize("n_jobs", [0, 1.5, "all"])
def test_n_jobs_must_be_a_whole_number(n_jobs):
    with pytest.raises(CobwebError, match="n_jobs must be a whole number"):
        CobwebClustering(n_jobs=n_jobs).fit([[1], [2]])
