"""Store one of everything that users store, with the answers that each gives.

Run `python tests/stored/record.py FOLDER` once for each released format, with that release
installed. It uses public names only. tests/saving/test_stored.py asks the same questions today.
"""

import datetime as dt
import json
import pickle
import subprocess
import sys
from pathlib import Path

import joblib
import pandas as pd

import cobweb.river
import cobweb.sklearn
from cobweb import ConceptTree, datasets
from cobweb.files import open_table

ROWS = [
    row | {"seen": dt.date(2024, 1, 1) + dt.timedelta(at * at), "heavy": at > 25, "tag": f"t{at}"}
    for at, row in enumerate(datasets.load("penguins")[::8])
]
FEATURES = pd.DataFrame(ROWS).drop(columns=["class", "tag"])
LABELS = [row["class"] for row in ROWS]
OPTIONS = {"ordinal": {"sex": ["female", "male"]}, "weights": {"island": 2}, "nominal": ["year"]}

ORDERS = "order;zip;price;day;paid;land;colour;units;size;note;spare\n" + "".join(
    f"{n};{('02134', '90210')[n % 2]};{('1.200,5', '2,5')[n % 2]}{n % 7} €;{n % 28 + 1}/02/2024;"
    f"{('TRUE', 'False')[n % 2]};{('US', 'DE')[n % 2]};{('Red', 'Blue', 'RED', 'lost')[n % 4]};"
    f"{n % 5 or -999};{'SL'[n % 2]};n{n % 3};\n"
    for n in range(40)
)
ORDERS_OPTIONS = "-k 2 --missing lost,-999 --ordinal size=S,M,L --ignore note"
LATER_ORDERS = "zip;price;day;paid;land;Colour;units;size\n2;1,234 €;03/04/2024;true;;red;-999;s\n"


def of_tree(tree):
    return {
        "columns": tree.columns,
        "left_out": tree.left_out,
        "edges": sorted(tree.graph.edges),
        "leaves": tree.classify_many(ROWS).tolist(),
        "descriptions": [child.describe(9) for child in tree.root.children],
        "masses": tree.predict_column(ROWS, "body_mass_g").tolist(),
        "metadata": tree.metadata,
    }


def of_group(group):
    return {
        "facts": [group.number, group.size, group.share, group.name, group.description],
        "concepts": group.concepts,
        "typical": {name: str(value) for name, value in group.typical_row.items()},
        "islands": dict(group.distribution("island")),
        "mass": group.distribution("body_mass_g").mean,
    }


def of_clustering(clustering):
    return {
        "chances": clustering.predict_proba(ROWS).tolist(),
        "groups": [of_group(group) for group in clustering.groups],
        "explanation": clustering.explain_k(),
    }


def of_estimator(estimator):
    answer = getattr(estimator, "predict_proba", None) or estimator.transform
    return {
        "parameters": {key: estimator.get_params()[key] for key in (*OPTIONS, "random_state")},
        "answers": pd.DataFrame(answer(FEATURES)).map(_plain).to_numpy().tolist(),
    }


def of_river_model(model):
    return {
        "answers": [model.predict_one(row) for row in FEATURES.to_dict("records")],
        "groups": {number: of_group(g) for number, g in getattr(model, "groups", {}).items()},
    }


def of_parts(parts):
    return {
        "assignment": str(parts["assignment"]),
        "classification": str(parts["classification"]),
        "group": of_group(parts["group"]),
        "features": [[f.column, f.inside, f.overall, f.text] for f in parts["features"]],
        "shares": [dict(parts["shares"]), parts["shares"].count("Dream")],
        "normal": [parts["normal"].count, parts["normal"].mean, parts["normal"].std],
        "options": [parts["options"].carry, parts["options"].ordinal],
        "layout": parts["layout"].describe(),
    }


QUESTIONS = {
    "tree": of_tree,
    "clustering": of_clustering,
    "sklearn-clustering": of_estimator,
    "sklearn-classifier": of_estimator,
    "sklearn-imputer": of_estimator,
    "river-clusterer": of_river_model,
    "river-classifier": of_river_model,
    "parts": of_parts,
}


def _plain(cell):
    return cell if isinstance(cell, float) else str(cell)


def command(line, folder):
    program = [sys.executable, "-m", "cobweb", *line.split()]
    return subprocess.run(program, cwd=folder, check=True, capture_output=True, text=True).stdout


def made(folder):
    tree = ConceptTree(carry=["class"], **OPTIONS).fit(ROWS)
    tree.metadata["owner"] = ["a", 1]
    clusterer = cobweb.river.CobwebClusterer(3, **OPTIONS)
    classifier = cobweb.river.CobwebClassifier(**OPTIONS)
    for row, label in zip(FEATURES.to_dict("records"), LABELS, strict=True):
        clusterer.learn_one(row)
        classifier.learn_one(row, label)
    with open_table(folder / "orders.csv") as source:
        layout = source.layout
    return {
        "tree": tree,
        "clustering": tree.cut(),
        "sklearn-clustering": cobweb.sklearn.CobwebClustering(3, **OPTIONS).fit(FEATURES),
        "sklearn-classifier": cobweb.sklearn.CobwebClassifier(**OPTIONS).fit(FEATURES, LABELS),
        "sklearn-imputer": cobweb.sklearn.CobwebImputer(**OPTIONS).fit(FEATURES),
        "river-clusterer": clusterer,
        "river-classifier": classifier,
        "parts": {
            "assignment": tree.classify(ROWS[0]),
            "classification": tree.classify(ROWS[0]).classification,
            "group": tree.cut(3).groups[1],
            "features": tree.root.children[0].features,
            "shares": tree.root.distribution("island"),
            "normal": tree.root.distribution("seen"),
            "options": tree.options,
            "layout": layout,
        },
    }


def record(folder):
    (folder / "orders.csv").write_text(ORDERS, encoding="utf-8")
    (folder / "later.csv").write_text(LATER_ORDERS, encoding="utf-8")
    command(f"cluster orders.csv --model orders.cobweb --force {ORDERS_OPTIONS}", folder)
    things = made(folder)
    things["tree"].save(folder / "tree.cobweb")
    joblib.dump(things["sklearn-clustering"], folder / "sklearn-clustering.joblib", compress=3)
    answers = {name: question(things[name]) for name, question in QUESTIONS.items()}
    for name, thing in things.items():
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(thing))
    for name in ("orders", "later"):
        lines = command(f"classify {name}.csv --model orders.cobweb", folder).splitlines()
        answers[name] = [json.loads(line) for line in lines[:8]]
    (folder / "answers.json").write_text(json.dumps(answers) + "\n")
    (folder / ".orders.cobweb.lock").unlink(missing_ok=True)


if __name__ == "__main__":
    record(Path(sys.argv[1]))
