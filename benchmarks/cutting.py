"""The time to cut a learned tree into groups, beside scikit-learn's GaussianMixture.

python benchmarks/cutting.py FOLDER, where FOLDER has CSV files with a `class` column.
"""

import argparse
import warnings
from pathlib import Path

import pandas as pd
from measure import seconds
from quality import matrix
from report import print_table
from sklearn.mixture import GaussianMixture
from tables import planted, read

from cobweb import ConceptTree

TABLES = ("penguins", "credit-g", "digits", "mushroom", "adult")
K = 5


def timings(name: str, table: pd.DataFrame) -> dict:
    tree = ConceptTree().fit(table)
    prepared = matrix(table, table)
    jobs = {
        f"`cut({K})`": lambda: tree.cut(K),
        "`cut()`": tree.cut,
        "`arrange()`": tree.arrange,
        "with stability": lambda: tree.cut(K).groups[0].stability,
        "GaussianMixture": lambda: GaussianMixture(K, reg_covar=1e-3, random_state=0).fit(prepared),
    }
    times = {job: seconds(run, repeats=3) for job, run in jobs.items()}
    ratio = times["GaussianMixture"] / times[f"`cut({K})`"]
    return {"table": name, "rows": len(table)} | times | {f"peer over `cut({K})`": ratio}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    warnings.simplefilter("ignore")
    tables = {name: read(folder / f"{name}.csv")[0] for name in TABLES}
    tables["planted"] = planted(100_000)[0]
    print_table("seconds", [timings(name, table) for name, table in tables.items()])
    tree = ConceptTree().fit(tables["adult"])
    growth = seconds(lambda: tree.cut(1000)) / seconds(lambda: tree.cut(100))
    print(f"\nOn adult, cut(1000) takes {growth:.1f} times as long as cut(100).")


if __name__ == "__main__":
    main()
