"""The recipe in docs/code-map.md, followed in a copy of the schema package."""

import re
import shutil
from pathlib import Path

from support import run_python

ROOT = Path(__file__).parents[2]

# Only the schema comes from the copy. A kernel in another folder would be compiled again.
USE = """
import os, cobweb
cobweb.__path__.insert(0, os.path.abspath("changed"))

import copy, json, numpy as np, pandas as pd, pytest
from pathlib import Path
from cobweb import ConceptTree, export
from cobweb.cli import main
from cobweb.sklearn import CobwebImputer

rows = [
    {"paint": f"#{240 + n % 9:02x}1000" if n % 2 else f"#0010{240 + n % 7:02x}", "hot": n % 2 == 1}
    for n in range(40)
]
tree = copy.deepcopy(ConceptTree().fit(rows))
tree.check()
assert tree.columns == {"paint": "colour", "hot": "nominal"}
orange_and_navy = [{"paint": "#ff8800"}, {"paint": "#0000aa"}]
assert tree.predict_column(orange_and_navy, "hot").tolist() == [True, False]
assert tree.impute([{"hot": True}])[0]["paint"][:2] in ("#e", "#f")
assert tree.root.distribution("paint")["green"].mean == 16
assert sorted(f.column for f in tree.root.children[0].features) == ["hot", "paint"]
assert {g.typical_row["paint"][:2] for g in tree.cut(2).groups} == {"#0", "#f"}
cells = tree.surprise_by_cell(rows[0])
assert np.mean([cells["paint"], cells["hot"]]) == pytest.approx(tree.surprise(rows[:1])[0])
assert "paint red" in export.to_html(tree)
assert tree.absorb(tree).root.distribution("paint")["red"].count == 80

stream = ConceptTree(colour=["paint"])
leaves = ConceptTree(colour="paint").learn_many(pd.DataFrame(rows))
assert [stream.learn_one(row).leaf for row in rows] == leaves.tolist()
with pytest.warns(UserWarning, match="'pink' in row 0 is not a colour"):
    stream.learn_one({"paint": "pink"})
assert CobwebImputer(colour=["paint"]).get_params()["colour"] == ["paint"]

pd.DataFrame([*rows, {"paint": "?", "hot": False}]).to_csv("t.csv", index=False)
assert main("cluster t.csv -k 2 --carry paint".split()) == 0
assert main("impute t.csv --colour paint --out o.csv".split()) == 0
assert Path("o.csv").read_text().splitlines()[-1].startswith("#0")
"""


def test_one_file_and_one_line_make_a_kind_of_three_features(tmp_path):
    page = (ROOT / "docs" / "code-map.md").read_text(encoding="utf-8")
    kind, line = re.findall(r"^```py\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    schema = shutil.copytree(ROOT / "cobweb" / "schema", tmp_path / "changed" / "schema")
    (schema / "kinds" / "colour.py").write_text(kind)
    options = (schema / "options.py").read_text()
    (schema / "options.py").write_text(options.replace("    carry: ", f"{line}    carry: "))
    done = run_python(USE, cwd=tmp_path)
    assert "colours     paint" in done.stderr
    assert "by paint red: " in done.stdout
