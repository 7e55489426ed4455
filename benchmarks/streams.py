"""Progressive accuracy and speed beside river's Hoeffding tree and nearest neighbours.

Each model predicts a row and then learns it.
"""

import argparse
import random
import statistics
import time
from collections.abc import Iterator

from report import print_table
from river import compose, datasets, neighbors, preprocessing, tree

import cobweb.datasets
from cobweb.river import CobwebClassifier

Stream = list[tuple[dict, object]]


def streams(rows: int) -> Iterator[tuple[str, Stream]]:
    """river's offline datasets in their own order, then cobweb's tables, shuffled."""
    for dataset in (datasets.Bananas, datasets.ImageSegments, datasets.Phishing, datasets.Shuttle):
        yield dataset.__name__, list(dataset().take(rows))
    for name in cobweb.datasets.NAMES:
        table = cobweb.datasets.load(name)
        random.Random(0).shuffle(table)
        # river's models take an absent key for a hole, but not None.
        known = [{k: cell for k, cell in row.items() if cell is not None} for row in table[:rows]]
        yield name, [(row, row.pop("class")) for row in known]


def models(stream: Stream) -> dict:
    text = sorted({name for x, _ in stream for name, cell in x.items() if isinstance(cell, str)})
    numbers = compose.Discard(*text) | preprocessing.StandardScaler()
    encoder = numbers + (compose.SelectType(str) | preprocessing.OneHotEncoder(drop_zeros=True))
    return {
        "cobweb": CobwebClassifier(),
        "Hoeffding tree": tree.HoeffdingTreeClassifier(nominal_attributes=text),
        "nearest neighbours": (encoder if text else numbers)
        | neighbors.KNNClassifier(engine=neighbors.LazySearch(window_size=1000)),
    }


def progressive(model, stream: Stream) -> tuple[float, float]:
    """Accuracy, with no answer counted as wrong, and rows a second."""
    right = 0
    start = time.perf_counter()
    for x, y in stream:
        right += model.predict_one(x) == y
        model.learn_one(x, y)
    return right / len(stream), len(stream) / (time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000, help="the most taken from any stream")
    accuracies = []
    speeds = []
    for name, stream in streams(parser.parse_args().rows):
        progressive(CobwebClassifier(), stream[:200])  # so that compiling is not timed
        results = {label: progressive(model, stream) for label, model in models(stream).items()}
        heading = {"stream": name, "rows": len(stream)}
        accuracies.append(heading | {label: result[0] for label, result in results.items()})
        speeds.append(heading | {label: result[1] for label, result in results.items()})
    means = {label: statistics.mean(row[label] for row in accuracies) for label in results}
    print_table("Progressive accuracy", [*accuracies, {"stream": "mean"} | means])
    print_table("Rows predicted and learned a second", speeds)


if __name__ == "__main__":
    main()
