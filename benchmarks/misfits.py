"""How many rows of unseen classes `Clustering.fits` catches, and how many ordinary rows it flags.

python benchmarks/misfits.py FILE...

Each file is a CSV table with a column `class`. Three times, a third of its classes are set aside.
Groups are cut from two thirds of up to 1,500 other rows, and the last third are the ordinary rows.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from cobweb import ConceptTree


def trial(table, seed):
    rng = np.random.default_rng(seed)
    table = table.sample(frac=1, random_state=seed)
    classes = table.pop("class")
    names = sorted(set(classes.dropna()))
    is_unseen = classes.isin(rng.choice(names, max(len(names) // 3, 1), replace=False))
    seen = table[~is_unseen][:1500]
    n_learned = 2 * len(seen) // 3
    clustering = ConceptTree().fit(seen[:n_learned]).cut()
    ordinary = seen[n_learned:]
    tables = {
        "unseen": table[is_unseen][:1000],
        "ordinary": ordinary,
        "half blank": ordinary.mask(rng.random(ordinary.shape) < 0.5),
    }
    return {name: 1 - clustering.fits(rows).mean() for name, rows in tables.items()}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    flagged = {
        Path(path).stem: pd.DataFrame(trial(pd.read_csv(path), seed) for seed in range(3)).mean()
        for path in sys.argv[1:]
    }
    results = pd.DataFrame(flagged).T
    results.loc["mean"] = results.mean()
    print(results.round(3).to_string())
