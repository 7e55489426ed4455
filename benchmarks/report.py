"""Printing results as Markdown, ready for the docs."""

import argparse
import math
import warnings
from collections.abc import Callable
from pathlib import Path

import pandas as pd

Scores = dict[str, float]


def run_jobs(jobs: dict[str, tuple[Callable[[Path, int], Scores], int]], about: str) -> None:
    """Run each job on every table of a folder, as many times as it asks."""
    parser = argparse.ArgumentParser(description=about)
    parser.add_argument("folder", type=Path)
    parser.add_argument("jobs", nargs="*", default=list(jobs), help=", ".join(jobs))
    parser.add_argument("--shuffles", type=int, help="in place of each job's own number")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in arguments.jobs:
        job, shuffles = jobs[name]
        runs = pd.DataFrame(
            {"table": path.stem, "seed": seed} | job(path, seed)
            for path in sorted(arguments.folder.glob("*.csv"))
            for seed in range(arguments.shuffles or shuffles)
        ).set_index(["table", "seed"])
        scores = runs.groupby("table").mean()
        means = runs.groupby("seed").mean()
        scores.loc["**mean**"] = means.mean()
        if len(means) > 1:
            scores.loc["standard error"] = means.sem()
        print_table(name, scores.reset_index().to_dict("records"))


def print_table(title: str, rows: list[dict]) -> None:
    names = list(rows[0])
    print(f"\n### {title}\n\n| " + " | ".join(names) + " |")
    print("|" + "|".join("---" if isinstance(rows[0][n], str) else "--:" for n in names) + "|")
    for row in rows:
        print("| " + " | ".join(_cell(row.get(name)) for name in names) + " |", flush=True)


def _cell(value: object) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, float):
        return f"{value:,.{3 if abs(value) < 1 else 1 if abs(value) < 100 else 0}f}"
    return f"{value:,}" if isinstance(value, int) else str(value)
