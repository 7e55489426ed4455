import os
import pickle
import signal

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster, WorkerPlugin
from sklearn.metrics import adjusted_rand_score
from support import planted

import cobweb.dask
from cobweb import CellError, CobwebError, CobwebWarning

ROWS = 4000
GROUPS = 4


@pytest.fixture(scope="module")
def table():
    """Sorted by group, so that partitions hold different groups."""
    rng = np.random.default_rng(0)
    group = np.repeat(np.arange(GROUPS), ROWS // GROUPS)
    noisy = np.where(rng.random(ROWS) < 0.1, rng.integers(GROUPS, size=ROWS), group)
    numbers = rng.normal(size=(ROWS, GROUPS)) + 8 * np.eye(GROUPS)[group]
    frame = pd.DataFrame(numbers, columns=list("wxyz"))
    return frame.assign(colour=np.array(list("rgbk"))[noisy], group=group.astype(str))


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    with Client(cluster) as client:
        client.wait_for_workers(2)
        yield client


def frame_of(*partitions):
    """A Dask frame whose partitions keep their own types."""
    with dask.config.set({"dataframe.convert-string": False}):
        parts = [dask.delayed(partition) for partition in partitions]
        return dd.from_delayed(parts, meta=partitions[0][:0], verify_meta=False)


def learn(frame):
    return cobweb.dask.fit(frame, max_concepts=200, carry=["group"])


def assert_counts_each_row_once(tree, table):
    tree.check()
    assert tree.root.count == len(table)
    for name in ("colour", "group"):
        shares = tree.root.distribution(name)
        assert {value: shares.count(value) for value in shares} == dict(table[name].value_counts())
    normal = tree.root.distribution("x")
    assert (normal.mean, normal.std) == pytest.approx((table.x.mean(), table.x.std(ddof=0)))


@pytest.mark.parametrize("partitions", [1, 4, 7])
def test_the_groups_are_found_though_partitions_hold_different_ones(table, partitions):
    tree = learn(dd.from_pandas(table, npartitions=partitions))
    assert_counts_each_row_once(tree, table)
    assert len(tree.graph) <= 200
    assert adjusted_rand_score(table.group, tree.cut(GROUPS).predict(table)) > 0.99


def test_there_is_a_cap_by_default(table):
    frame = dd.from_pandas(table, npartitions=2)
    uncapped = cobweb.dask.fit(frame, max_concepts=None)
    assert len(cobweb.dask.fit(frame).graph) <= cobweb.dask.DEFAULT_CAP < len(uncapped.graph)


def test_empty_partitions(table):
    none = table[:0]
    assert_counts_each_row_once(learn(frame_of(none, none, table[:9], none, table[9:])), table)
    with pytest.raises(CobwebError, match="no rows"):
        learn(frame_of(none, none))


def test_kinds_are_settled_once():
    holes = pd.DataFrame({"size": [1.0, 2.0], "code": np.nan, "day": None, "never": None})
    text = holes.assign(code=["a", "b"], day=pd.to_datetime(["2020-01-01", "2021-01-01"]))
    digits = holes.assign(code=[1, 2], size=None)
    tree = cobweb.dask.fit(frame_of(holes, text, digits))
    assert tree.columns == {"size": "numeric", "code": "nominal", "day": "date"}
    assert set(tree.root.distribution("code")) == {"a", "b", 1, 2}
    assert tree.root.distribution("size").count == 4


def test_identifiers_are_settled_once(monkeypatch):
    monkeypatch.setattr(cobweb.dask, "SAMPLE_ROWS", 100)
    frame = pd.DataFrame({"row": range(400), "town": [f"t{row % 20}" for row in range(400)]})
    frame["late"] = [None if row < 300 else f"code {row}" for row in range(400)]
    # In any one partition, the towns all differ.
    parts = dd.from_pandas(frame, npartitions=20)
    with pytest.warns(CobwebWarning) as caught:
        tree = cobweb.dask.fit(parts)
    assert [str(warning.message).split("'")[1] for warning in caught] == ["row", "late"]
    assert tree.columns == {"town": "nominal", "row": "ignored", "late": "ignored"}
    assert sum(tree.root.distribution("town").values()) == pytest.approx(1)
    assert cobweb.dask.fit(parts, keep=["row"], ignore=["late"]).columns["row"] == "numeric"


@pytest.mark.parametrize("sample_rows", [2, 100])
def test_a_bad_cell_is_located(sample_rows, monkeypatch):
    monkeypatch.setattr(cobweb.dask, "SAMPLE_ROWS", sample_rows)
    frame = frame_of(pd.DataFrame({"x": [1.5, 2]}), pd.DataFrame({"x": [None, 3, np.inf]}))
    with pytest.raises(CellError, match=r"'x', row 2: inf .* \(in partition 1\)"):
        cobweb.dask.fit(frame)


def test_bad_arguments(table):
    with pytest.raises(CobwebError, match="takes a Dask DataFrame"):
        cobweb.dask.fit(table)
    with pytest.raises(CobwebError, match="the nearest is 'colour'"):
        cobweb.dask.fit(dd.from_pandas(table), ignore=["color"])


@pytest.mark.parametrize("cap", [None, 50, 1500])
def test_many_sorted_partitions_with_a_late_wild_cell(table, cap, monkeypatch):
    monkeypatch.setattr(cobweb.dask, "FAN_IN", 3)
    monkeypatch.setattr("cobweb.learning.distributed.TOP_ROWS", 500)
    table = table.assign(t=1.7e9 + np.random.default_rng(0).normal(0, 0.01, ROWS))
    table.loc[3333, "w"] = 1e9
    tree = cobweb.dask.fit(dd.from_pandas(table, npartitions=11), max_concepts=cap, carry="group")
    assert_counts_each_row_once(tree, table)
    assert tree.root.distribution("t").std == pytest.approx(table.t.std(ddof=0), rel=1e-4)
    assert adjusted_rand_score(table.group, tree.cut(GROUPS).predict(table)) > 0.99


def test_the_tree_can_be_arranged():
    table, labels = planted(3000, 4)
    tree = cobweb.dask.fit(dd.from_pandas(table, npartitions=3), max_concepts=600)
    clustering = tree.arrange()
    tree.check()
    assert adjusted_rand_score(labels, clustering.predict(table)) == 1
    assert [tree[group.concept].count for group in clustering] == [g.size for g in clustering]


def test_every_scheduler_gives_the_same_tree(table, client):
    frame = dd.from_pandas(table, npartitions=7)
    on_workers = pickle.dumps(learn(frame))
    for scheduler in ("synchronous", "threads"):
        with dask.config.set(scheduler=scheduler):
            assert pickle.dumps(learn(frame)) == on_workers


def test_the_cluster_is_of_processes_on_loopback(client):
    def hosts(server):
        sockets = server.http_server._sockets.values()
        return {server.ip, *(socket.getsockname()[0] for socket in sockets)}

    assert hosts(client.cluster.scheduler) == {"127.0.0.1"}
    assert list(client.run(lambda dask_worker: hosts(dask_worker)).values()) == [{"127.0.0.1"}] * 2
    assert len({os.getpid(), *client.run(os.getpid).values()}) == 3


def test_parquet_files_are_learned_and_labelled_on_the_workers(table, client, tmp_path):
    dd.from_pandas(table, npartitions=4).to_parquet(tmp_path / "in")
    frame = dd.read_parquet(tmp_path / "in")
    groups = learn(frame).cut(GROUPS)
    frame.map_partitions(
        lambda part: part.assign(found=groups.predict(part)), meta={**frame.dtypes, "found": int}
    ).to_parquet(tmp_path / "out")
    labelled = pd.read_parquet(tmp_path / "out")
    assert len(labelled) == ROWS
    assert adjusted_rand_score(labelled.group, labelled.found) > 0.99


def test_a_worker_killed_midway_changes_nothing(table, client, tmp_path):
    victim = tmp_path / "victim"

    class DieAfterDividing(WorkerPlugin):
        """The first worker to divide a partition dies, and takes what it holds with it."""

        def transition(self, key, start, finish, **kwargs):
            if "divide" in str(key) and (start, finish) == ("executing", "memory"):
                try:
                    with victim.open("x") as file:
                        file.write(str(os.getpid()))
                except FileExistsError:
                    return
                os.kill(os.getpid(), signal.SIGKILL)

    frame = dd.from_pandas(table, npartitions=8)
    undisturbed = learn(frame)
    workers = client.run(os.getpid).values()
    client.register_plugin(DieAfterDividing())
    tree = learn(frame)
    client.wait_for_workers(2)
    assert set(workers) - set(client.run(os.getpid).values()) == {int(victim.read_text())}
    assert_counts_each_row_once(tree, table)
    assert pickle.dumps(tree) == pickle.dumps(undisturbed)


def test_objects_that_dask_turns_into_text_are_read_as_fit_reads_them():
    rng = np.random.default_rng(0)
    group = np.arange(300) % 3
    numbers = (1000 * group + rng.integers(200, size=300)).tolist()
    objects = {
        "whole": [None, *numbers[1:]],
        "nested": [{"kg": np.float64(n), "cm": np.nan, "fruit": "banana"} for n in numbers],
        "code": [f"{n % 40:03}" for n in numbers],
    }
    table = pd.DataFrame(objects, dtype=object)
    table["zip"] = pd.array([str(90_000 + n % 40) for n in numbers], "string")
    tree = cobweb.dask.fit(dd.from_pandas(table, npartitions=2))
    assert tree.columns == cobweb.ConceptTree().fit(table).columns
    assert set(tree.root.distribution("nested.fruit")) == {"banana"}
    assert adjusted_rand_score(group, tree.cut(3).predict(table)) == 1
