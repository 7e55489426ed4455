"""The command line on large files and on penguins: memory, time and agreement.

python benchmarks/command_line.py [--rows 5000000]
"""

import argparse
import json
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from report import print_table

GROUPS = 20
CAP = 20_000
PENGUINS = Path(__file__).parents[1] / "datasets" / "penguins.csv"
SCRIPT = f"""
import sys
import pandas as pd
from sklearn.cluster import KMeans
table = pd.read_csv(sys.argv[1]).drop(columns="class")
numbers = table.select_dtypes("number")
table[numbers.columns] = (numbers - numbers.mean()) / numbers.std()
groups = KMeans({GROUPS}, random_state=0).fit_predict(pd.get_dummies(table, dtype=float))
print(pd.Series(groups).value_counts())
"""


def write_planted(rows: int, shuffled: Path, ordered: Path) -> None:
    from tables import LABEL, planted

    table, labels = planted(rows, groups=GROUPS)
    table = table.round(3).assign(**{LABEL: labels})
    table.to_csv(shuffled, index=False)
    table.sort_values(LABEL, kind="stable").to_csv(ordered, index=False)


def run(*arguments: object, **environment: str) -> tuple[str, float, float]:
    return run_python("-m", "cobweb", *arguments, **environment)


def run_python(*arguments: object, **environment: str) -> tuple[str, float, float]:
    """A command's output, its seconds, and its peak memory in MB."""
    command = [sys.executable, *map(str, arguments)]
    start = time.perf_counter()
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        process = subprocess.Popen(command, stdout=out, stderr=errors, env=os.environ | environment)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = status
        out.seek(0)
        errors.seek(0)
        if status:
            sys.exit(errors.read())
        return (
            out.read(),
            seconds,
            usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6,
        )


def penguins(folder: Path) -> list[dict]:
    cache = {"NUMBA_CACHE_DIR": str(folder / "cache")}
    first, *later = (run("cluster", PENGUINS, **cache)[1] for _ in range(6))
    return [
        {"run": "first, compiling", "seconds": first},
        {"run": "later, median of 5", "seconds": statistics.median(later)},
    ]


def clustered(path: Path, *options: object) -> dict:
    always = "-k", GROUPS, "--label", "class", "--max-concepts", CAP, "--json"
    out, seconds, peak = run("cluster", path, *always, *options)
    return {
        "file": path.stem + (", with --out" if options else ""),
        "seconds": seconds,
        "peak MB": peak,
        "adjusted Rand index": json.loads(out)["agreement"]["adjusted_rand_index"],
    }


def beside_k_means(path: Path) -> list[dict]:
    """The best of two runs each, with default settings."""
    commands = {
        "cobweb cluster": ("-m", "cobweb", "cluster", path, "-k", GROUPS, "--ignore", "class"),
        "pandas and k-means": ("-c", SCRIPT, path),
    }
    rows = []
    for name, arguments in commands.items():
        seconds, peak = min(run_python(*arguments)[1:] for _ in range(2))
        rows.append({"program": name, "seconds": seconds, "peak MB": peak})
    return rows


def reading_and_learning(path: Path) -> dict:
    """One pass that only reads and encodes, and one that learns as well, as the commands do."""
    from cobweb import ConceptTree
    from cobweb.cli.ingest import learn_chunk
    from cobweb.files import open_table

    tree = ConceptTree(carry="class", max_concepts=CAP)
    start = time.perf_counter()
    with open_table(path) as source:
        for chunk in source.chunks():
            assert len(chunk.values) == len(chunk)
    reading = time.perf_counter() - start
    with open_table(path) as source:
        for chunk in source.chunks():
            learn_chunk(tree, chunk)
    learning = time.perf_counter() - start - 2 * reading
    return {"reading, s": reading, "learning, s": learning, "ratio": reading / learning}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=5_000_000)
    rows = parser.parse_args().rows
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shuffled = folder / "shuffled.csv"
        ordered = folder / "sorted.csv"
        print_table("cobweb cluster datasets/penguins.csv", penguins(folder))
        # A child's peak starts from its parent's, so this process must stay small.
        with multiprocessing.Pool(1) as pool:
            pool.apply(write_planted, (1_000_000, shuffled, ordered))
            print_table("A million rows", beside_k_means(shuffled))
            pool.apply(write_planted, (rows, shuffled, ordered))
        run("cluster", PENGUINS, "--max-concepts", 50, "--out", folder / "out.csv")  # compiles
        runs = [(shuffled,), (ordered,), (shuffled, "--out", folder / "out.csv")]
        print_table(f"{rows:,} rows in {GROUPS} planted groups", [clustered(*r) for r in runs])
        print_table("Reading beside learning", [reading_and_learning(shuffled)])


if __name__ == "__main__":
    main()
