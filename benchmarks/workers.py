"""cobweb.dask.fit on planted rows: speed-up, quality, and an estimate for a billion rows.

It needs Linux, for the workers' peak memory.
"""

import argparse
import math
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster
from measure import megabytes
from report import print_table
from sklearn.metrics import adjusted_rand_score
from tables import planted

import cobweb.dask
from cobweb import ConceptTree

GROUPS = 20
PARTITIONS = 16
BILLION = 10**9


class Run(NamedTuple):
    tree: ConceptTree
    seconds: float
    peak_megabytes: float  # of the largest worker process


def write_partitions(table: pd.DataFrame, order: np.ndarray, folder: Path) -> Path:
    folder.mkdir()
    for number, rows in enumerate(np.array_split(order, PARTITIONS)):
        table.iloc[rows].to_parquet(folder / f"{number:02}.parquet", index=False)
    return folder


def warm_up() -> None:
    """Load the compiled kernel, so that it is not timed."""
    tree = ConceptTree(max_concepts=100).fit(planted(2000)[0])
    tree.absorb(tree)
    ConceptTree().fit(planted(110_000)[0])


def on_workers(folder: Path, workers: int) -> Run:
    cluster = LocalCluster(
        n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with cluster, Client(cluster) as client:
        client.run(warm_up)
        start = time.perf_counter()
        tree = cobweb.dask.fit(dd.read_parquet(folder))
        return Run(tree, time.perf_counter() - start, max(client.run(megabytes, "VmHWM").values()))


def in_memory(table: pd.DataFrame) -> Run:
    start = time.perf_counter()
    tree = ConceptTree(max_concepts=cobweb.dask.DEFAULT_CAP).fit(table)
    return Run(tree, time.perf_counter() - start, math.nan)


def print_estimate(rows: int, one: Run, two: Run) -> None:
    efficiency = min(one.seconds / two.seconds / 2, 1)
    minutes = one.seconds * BILLION / rows / efficiency / 60
    estimates = [
        {"workers": workers, "minutes": round(minutes / workers)} for workers in (2, 16, 64)
    ]
    print_table("A billion rows: an estimate, not a measurement", estimates)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=4_000_000)
    rows = parser.parse_args().rows
    table, labels = planted(rows, groups=GROUPS)
    warm_up()
    with tempfile.TemporaryDirectory() as scratch:
        mixed = write_partitions(table, np.arange(rows), Path(scratch, "mixed"))
        apart = write_partitions(table, np.argsort(labels, kind="stable"), Path(scratch, "apart"))
        one = on_workers(mixed, 1)
        two = on_workers(mixed, 2)
        runs = {
            "`fit`, in memory": in_memory(table),
            "1 worker": one,
            "2 workers": two,
            "2 workers, different groups in each partition": on_workers(apart, 2),
        }
    unseen, truth = planted(100_000, seed=1, groups=GROUPS)
    results = [
        {
            "learned by": name,
            "rows counted": run.tree.root.count,
            "adjusted Rand index": adjusted_rand_score(truth, run.tree.cut(GROUPS).predict(unseen)),
            "seconds": run.seconds,
            "rows a second": rows / run.seconds,
            "worker's peak, MB": run.peak_megabytes,
        }
        for name, run in runs.items()
    ]
    print_table(f"{rows:,} planted rows in {PARTITIONS} Parquet files", results)
    print(f"\nTwo workers are {one.seconds / two.seconds:.2f} times as fast as one.")
    print_estimate(rows, one, two)


if __name__ == "__main__":
    main()
