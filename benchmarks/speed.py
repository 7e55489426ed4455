"""Rows per second beside the peers in one run, then the large and awkward streams.

python benchmarks/speed.py FOLDER, where FOLDER has mushroom.csv, adult.csv and digits.csv.
"""

import argparse
import multiprocessing
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import peers
import scale
from measure import seconds
from report import print_table
from tables import as_rows, read

from cobweb import ConceptTree

PEER_ROWS = 1000
TURNS = 40
TARGETS = {"mushroom": 1000, "adult": 1000, "digits": 5000}


def rates(table: pd.DataFrame) -> dict[str, float | None]:
    """Each learner's rows per second. They take turns, so that a busy spell slows all alike."""
    head, tree = table[:PEER_ROWS], ConceptTree()
    peer = peers.concept_formation(head)
    times = dict.fromkeys(["learn_many", "information", "learn_one", "concept_formation"], 0.0)

    def one_by_one(learn: Callable[[dict], object], part: pd.DataFrame) -> float:
        rows = as_rows(part)
        return seconds(lambda: [learn(row) for row in rows])

    def turn_of(whole: pd.DataFrame, turn: int) -> pd.DataFrame:
        return whole[len(whole) * turn // TURNS : len(whole) * (turn + 1) // TURNS]

    for turn in range(TURNS):
        times["concept_formation"] += one_by_one(peer.ifit, turn_of(head, turn)) / len(head)
        times["learn_one"] += one_by_one(tree.learn_one, turn_of(table, turn)) / len(table)
        for name, objective in (("learn_many", "guesses"), ("information", "information")):
            learn = partial(ConceptTree(objective=objective).learn_many, table)
            times[name] += seconds(learn) / len(table) / TURNS
    weka, birch = peers.weka(head), peers.birch(table)
    others = {"Weka": weka and len(head) / weka, "Birch": birch and len(table) / birch}
    return {name: 1 / time for name, time in times.items()} | others


def plot(results: dict[str, dict], path: Path) -> None:
    names = ["learn_many", "learn_one", "Birch", "Weka", "concept_formation"]
    figure, panels = plt.subplots(
        1, len(results), figsize=(10, 2.6), sharey=True, layout="constrained"
    )
    for panel, (table, found) in zip(panels, results.items(), strict=True):
        labels = [f"cobweb {name}" if name.startswith("learn") else name for name in names]
        values = [found[name] or np.nan for name in names]
        bars = panel.barh(labels, values, color=["#0072b2"] * 2 + ["#9aa5b1"] * 3, log=True)
        panel.bar_label(bars, [f"{v:,.0f}" if v > 0 else "" for v in values], padding=3)
        panel.set(
            title=table, xlim=(5, 2e7), ylim=(len(names) - 0.4, -0.6), xlabel="rows per second"
        )
        panel.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=100)


def run_case(case: object, folder: Path) -> scale.Figures:
    scale.warm_up()
    return case(folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--plot", type=Path, help="where to draw the rates")
    parser.add_argument("--only", nargs="+", help="peers, or the names of cases in scale.py")
    arguments = parser.parse_args()
    scale.warm_up()
    if "peers" in (arguments.only or ["peers"]):
        results = {name: rates(read(arguments.folder / f"{name}.csv")[0]) for name in TARGETS}
        print_table("Rows per second", [{"table": name} | found for name, found in results.items()])
        ratios = [
            {
                "table": name,
                "`learn_many` over concept_formation": r["learn_many"] / r["concept_formation"],
                "target": TARGETS[name],
                "`learn_one` over concept_formation": r["learn_one"] / r["concept_formation"],
                "information's time over the default's": r["learn_many"] / r["information"],
            }
            for name, r in results.items()
        ]
        print_table("Ratios", ratios)
        if arguments.plot:
            plot(results, arguments.plot)

    figures = []
    for case in scale.CASES:
        if case.__name__ in (arguments.only or [case.__name__]):
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                figures += process.submit(run_case, case, arguments.folder).result()
    if figures:
        print_table(
            "Scale", [dict(zip(("", "measured", "target"), f, strict=True)) for f in figures]
        )


if __name__ == "__main__":
    main()
