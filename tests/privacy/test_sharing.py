"""What few rows share is in nothing that is made to be passed on."""

import base64
import contextlib
import csv
import html
import json
import random
import re
import sqlite3
from collections import Counter
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from openpyxl import load_workbook

from cobweb import Clustering, ConceptTree, datasets, export
from cobweb.cli import main
from cobweb.privacy.sharing import OTHER, TOO_FEW, are_common, rounded_outward, shown_parts
from cobweb.support.files import unsealed

pytestmark = pytest.mark.filterwarnings("ignore::cobweb.CobwebWarning")

SCRIPTS = [
    "bcdfgklmnprstvz",
    "бвгджзклмнпрстф",
    "βγδζθκλμνξπρτφχ",
    "山田中村佐藤鈴木高橋伊渡辺林",
    "אבגדהוזחטיכלמנס",
]
PLANS = ["basic", "family", "premium"]
OPTIONS = {"keep": ["c1", "c2", "c3", "note"], "sets": ["c2"], "text": ["note"], "carry": ["c3"]}


def planted_table(seed, n_rows=1200):
    """Three groups, with rare and thinly spread names. Also give those, and the unique numbers."""
    rng = random.Random(seed)
    names = ["".join(rng.choices(SCRIPTS[n % len(SCRIPTS)], k=9)) for n in range(170)]
    thin = names[:150]  # eight rows each
    rows = []
    for n in range(n_rows):
        group = n % 3
        name = thin[n // 8 % len(thin)]
        rows.append(
            {
                "plan": PLANS[group],
                "c1": name if group else rng.choice([name, "nobody"]),
                "c2": f"{['tent', 'rope', 'map'][group]};{name}",
                "c3": name,
                "note": f"{['late parcel', 'wrong size', 'broken lid'][group]} {name}",
                "kg": round(rng.gauss(20 + 10 * group, 1.5), 6),
                "spend": round(10 * rng.lognormvariate(group, 0.8), 6),
                "bonus": None,
            }
        )
    for row, name in zip(rng.sample(rows, 20), names[150:], strict=True):
        row.update(c1=name, c2=f"tent;{name}", c3=name)
    for row in rows[:3]:
        row["bonus"] = round(rng.uniform(1000, 9000), 6)
    numbers = [row[name] for row in rows for name in ("kg", "spend", "bonus") if row[name]]
    # A round number, such as a limit in a rule, may be a row's by chance.
    return rows, names, [number for number in numbers if number != round(number, 4)]


def names_in(text, names):
    forms = (str, html.escape, lambda name: json.dumps(name)[1:-1])
    return [name for name in names if any(form(name) in text for form in forms)]


def found_among(numbers, shown):
    shown = np.sort([-np.inf, *shown, np.inf])
    places = np.searchsorted(shown, np.array(numbers) - 1e-10)
    return [n for n, near in zip(numbers, shown[places], strict=True) if near < n + 1e-10]


def written_numbers(text):
    return [float(number) for number in re.findall(r"\d+\.\d+(?:e[-+]?\d+)?", text)]


def data_in(page):
    return json.loads(re.search(r'"application/json">(.*?)</script>', page)[1])


def page_numbers(page):
    """Those that are written, and those that are measured from an origin or a transform's edge."""
    data = data_in(page)
    numbers = written_numbers(json.dumps(data))
    for index, column in enumerate(data["columns"]):
        if transform := column.get("transform"):
            numbers.append(transform["edge"] + transform["unit"])
        if "origin" in column:
            offsets = [box["cells"][index][1] for box in data["concepts"]]
            for predictor in data["trial"]["predictors"]:
                if bounds := predictor["bounds"][index]:
                    offsets += bounds["ends"]
                    offsets += [
                        n for m in predictor["mixtures"] for n in m["terms"][index]["means"]
                    ]
            numbers += [column["origin"] + offset for offset in offsets]
    return numbers


def file_contents(path):
    """A file of groups as text, and the numbers of all its arrays, with and without the origins."""
    with path.open("rb") as file, unsealed(file, str(path)) as (_, header, _):
        text = json.dumps(header)

    def decoded(packed):
        raw = base64.b64decode(packed)
        return np.frombuffer(raw, "<f8") if len(raw) % 8 == 0 else np.zeros(0)

    arrays = [decoded(packed) for packed in re.findall(r'\], "([A-Za-z0-9+/=]{12,})"\]', text)]
    stored = np.concatenate(arrays)
    stored = stored[np.isfinite(stored)]
    origins = decoded(header["groups"]["origins"][1])
    return text, [*written_numbers(text), *np.add.outer(stored, [0, *origins]).ravel()]


@pytest.fixture
def cobweb(capsys):
    def run(*arguments):
        status = main(list(map(str, arguments)))
        printed = "".join(capsys.readouterr())
        assert status == 0, printed
        return printed

    return run


def write_csv(path, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


@pytest.mark.parametrize(("seed", "find"), [(0, "arrange"), (1, "arrange"), (2, "cut")])
def test_no_shared_output_has_a_rare_value_or_a_rows_number(seed, find, tmp_path):
    rows, names, numbers = planted_table(seed)
    tree = ConceptTree(**OPTIONS).fit(rows)
    clustering = getattr(tree, find)(3)
    later, new_names, _ = planted_table(seed + 10)
    page = export.to_html(tree, clustering=clustering, table=rows)
    clustering.save(tmp_path / "groups")
    file_text, file_numbers = file_contents(tmp_path / "groups")
    path = tree.classify(rows[0])
    clustering.report(tmp_path / "report.xlsx")
    outputs = {
        "page": page,
        "report": str([list(each.values) for each in load_workbook(tmp_path / "report.xlsx")]),
        "picture": export.to_dot(tree, clustering=clustering, max_depth=None, max_concepts=300),
        "path": export.to_dot(tree, assignment=path),
        "profile": str(clustering.profile()),
        "rules": str(clustering.rules()),
        "sql": clustering.to_sql(),
        "outline": clustering.outline(9) + clustering._repr_html_() + tree._repr_html_(),
        "comparison": repr(clustering.compare(later)),
        "file": file_text,
    }
    for output, text in outputs.items():
        assert not names_in(text, names + new_names), output
        assert not found_among(numbers, written_numbers(text)), output
    assert not found_among(numbers, page_numbers(page))
    assert not found_among(numbers, file_numbers)
    for output in ("page", "report", "profile", "file"):
        assert names_in(outputs[output], PLANS) == PLANS, output
    for output in ("picture", "outline"):
        assert names_in(outputs[output], [*PLANS, "tent", "rope", "parcel", "broken"]), output


def test_with_rows_they_are_all_there(tmp_path):
    rows, names, numbers = planted_table(0)
    tree = ConceptTree(**OPTIONS).fit(rows)
    clustering = tree.arrange(3)
    later, new_names, _ = planted_table(10)
    page = export.to_html(tree, rows=True)
    clustering.save(tmp_path / "groups", rows=True)
    file_text, file_numbers = file_contents(tmp_path / "groups")
    assert names_in(page, names) == names_in(file_text, names) == names
    assert len(found_among(numbers, page_numbers(page))) > 100
    assert found_among(numbers, file_numbers)
    assert names_in(str(clustering.profile(rows=True)), names)
    assert names_in(repr(clustering.compare(later, rows=True)), new_names)
    picture = export.to_dot(tree, assignment=tree.classify(rows[0]), rows=True)
    assert names_in(picture, names)


def test_the_commands_print_and_write_none_of_them(tmp_path, cobweb):
    rows, names, numbers = planted_table(3)
    later, new_names, _ = planted_table(13)
    table = write_csv(tmp_path / "now.csv", rows)
    kinds = ["--keep", "c1", "--sets", "c2", "--text", "note"]
    files = {"--html": "page.html", "--profile": "profile.csv", "--sql": "groups.sql"}
    paths = [part for flag, name in files.items() for part in (flag, tmp_path / name)]
    model = tmp_path / "model"
    plain = tmp_path / "plain"
    cobweb("learn", table, *kinds, "--model", plain)
    commands = [
        ["cluster", table, *kinds, "-k", 3, "--label", "c3", "--model", model, "--force", *paths],
        ["cluster", table, *kinds, "-k", 3, "--carry", "c3", "--keep", "c3", "--json"],
        ["show", model, "--depth", 9],
        ["show", plain, "--depth", 9],
        ["compare", write_csv(tmp_path / "later.csv", later), "--model", model, "--json"],
    ]
    printed = [cobweb(*command) for command in commands]
    written = [(tmp_path / name).read_text(encoding="utf-8") for name in files.values()]
    for text in printed + written:
        assert not names_in(text, names + new_names)
        assert not found_among(numbers, written_numbers(text))
    assert f"by c3: {OTHER} 100%" in printed[0]
    for command in (commands[0], *commands[3:]):
        assert names_in(cobweb(*command, "--rows"), names + new_names)
    assert "describes single rows" in cobweb("export", model, tmp_path / "g.json", "--depth", 1)
    assert "shows single rows" in cobweb("replay", table, tmp_path / "r.html", "--rows", 3)


@pytest.mark.parametrize("find", ["arrange", "cut"])
def test_no_box_of_few_rows_can_be_read_or_had_by_subtraction(find):
    rng = random.Random(0)
    rows = [
        row | {"tag_g": rng.uniform(1, 9) if rng.random() < 0.4 else None}
        for row in datasets.load("penguins")
    ]
    tree = ConceptTree().fit(rows)
    data = data_in(export.to_html(tree, clustering=getattr(tree, find)(3)))
    boxes = data["concepts"]
    assert len(boxes) > 25
    measured = [index for index, column in enumerate(data["columns"]) if "origin" in column]
    for box in boxes:
        children = [child for child in boxes if child["parent"] == box["id"]]
        rest = box["count"] - sum(child["count"] for child in children)
        assert box["count"] >= 5
        assert not 0 < rest < 5
        for index in measured:
            known = box["cells"][index][0]
            rest = known - sum(child["cells"][index][0] for child in children)
            assert not 0 < known < 5
            assert not 0 < rest < 5


def test_one_number_among_zeros_is_in_no_mean():
    rng = random.Random(0)
    debts = [0] * 199 + [4321.987] + [rng.lognormvariate(7, 1) for _ in range(200)]
    rows = [
        {"plan": PLANS[n // 200], "tier": "xy"[n // 200], "debt": debt}
        for n, debt in enumerate(debts)
    ]
    clustering = ConceptTree(weights={"debt": 0.1}).fit(rows).cut(2)
    assert [group.size for group in clustering] == [200, 200]
    means = [row for row in clustering.profile() if row["statistic"] == "mean"]
    by_words = {row["in_words"]: row["figure"] for row in means}
    expected = {"nearly always 0": None, "overall is trimmed": np.mean(debts[200:])}
    assert by_words == pytest.approx(expected)
    assert means[0]["overall"] == pytest.approx(sum(debts[200:]) / 399)


@pytest.mark.parametrize("others", [0, 8])
@pytest.mark.parametrize("options", [{"weights": {"bonus": 0.01}}, {"carry": ["bonus"]}])
def test_nor_is_one_in_a_column_too_sparse_for_a_transform(tmp_path, options, others):
    bonuses = [73519] + [0] * (399 - others) + [60000 + 997 * n for n in range(others)]
    rows = [
        {"plan": PLANS[n // 200], "tier": "xy"[n // 200], "bonus": bonus}
        for n, bonus in enumerate(bonuses)
    ]
    clustering = ConceptTree(**options).fit(rows).cut(2)
    assert [group.size for group in clustering] == [200, 200]
    clustering.save(tmp_path / "groups")
    shared = [group.distribution("bonus") for group in Clustering.load(tmp_path / "groups")]
    assert sorted(each.mean for each in shared) == pytest.approx([0, np.mean(bonuses[200:])])
    assert sorted(each.withheld for each in shared) == [0, 1]
    assert [each.known for each in shared] == [200, 200]
    assert ["withheld=1" in repr(each) for each in shared] == [e.withheld > 0 for e in shared]


def sparse_table(seed, usual, n_others):
    """Two groups that nearly always have a usual bonus. The first has only a few others."""
    rng = random.Random(seed)
    secrets = [round(rng.uniform(2e4, 9e4), 3) * sign for sign in (1, -1, 1)[: 1 + seed % 3]]
    others = [round(rng.uniform(2e4, 9e4), 3) * (-1) ** n for n in range(n_others)]
    rows = []
    for group, numbers in enumerate([secrets, others]):
        bonuses = numbers + [usual[group]] * (300 - 40 * group - len(numbers))
        rng.shuffle(bonuses)
        for bonus in bonuses:
            kg = round(rng.gauss(20 + 30 * group, 2), 6)
            rows.append({"plan": PLANS[group], "tier": "xy"[group], "kg": kg, "bonus": bonus})
    return rows


def totals_in_each_output(tree, clustering, tmp_path):
    """For each box or group: its parent, its count of bonuses, and their total."""
    clustering.save(tmp_path / "groups")
    loaded = Clustering.load(tmp_path / "groups")
    groups = [group for group, _ in loaded._with_nodes()]
    data = data_in(export.to_html(tree, clustering=clustering))
    index = [column["name"] for column in data["columns"]].index("bonus")
    origin = data["columns"][index]["origin"]
    page = {box["id"]: (box["parent"], *box["cells"][index][:2]) for box in data["concepts"]}
    file = {"": (None, loaded[0]._overall.distributions()["bonus"])}
    file |= {g.label: (g.label.rpartition(".")[0], g.distribution("bonus")) for g in groups}
    return {
        "page": {box: (up, n, n * (mean + origin)) for box, (up, n, mean) in page.items()},
        "file": {box: (up, s.count, s.count and s.count * s.mean) for box, (up, s) in file.items()},
    }


SPARSE_OPTIONS = [{}, {"plain": ["bonus"]}, {"weights": {"bonus": 0.01}}, {"carry": ["bonus"]}]


@pytest.mark.parametrize("find", ["arrange", "cut"])
@pytest.mark.parametrize("options", SPARSE_OPTIONS, ids=str)
@pytest.mark.parametrize(
    ("seed", "usual", "n_others"),
    [(0, (0, 0), 8), (1, (0, 0), 0), (2, (250, 250), 12), (3, (0, 0), 90), (4, (19.5, 99.5), 8)],
)
def test_no_total_gives_away_a_few_numbers_among_usual_ones(
    seed, usual, n_others, options, find, tmp_path
):
    rows = sparse_table(seed, usual, n_others)
    tree = ConceptTree(**options).fit(rows)
    clustering = getattr(tree, find)(2)
    unusual = [row["bonus"] for row in rows if row["bonus"] not in usual]
    few = [some for size in range(1, 4) for some in combinations(unusual[:15], size)]
    few = [*few, *((number,) for number in unusual)]
    for output, boxes in totals_in_each_output(tree, clustering, tmp_path).items():
        figures = [(cells, total) for _, cells, total in boxes.values()]
        for box, (_, cells, total) in boxes.items():
            parts = [part for up, *part in boxes.values() if up == box]
            if parts:
                figures.append(np.subtract((cells, total), np.sum(parts, axis=0)))
        for value in set(usual):
            excesses = [abs(total - cells * value) for cells, total in figures]
            sums = [abs(sum(some) - len(some) * value) for some in few]
            assert not np.isclose(np.c_[excesses], sums, rtol=0, atol=1e-6).any(), output


@pytest.mark.parametrize("options", SPARSE_OPTIONS[1:], ids=str)
@pytest.mark.parametrize("seed", range(3))
def test_no_output_tells_what_a_few_numbers_among_usual_ones_are(seed, options, tmp_path, cobweb):
    """They are changed by too little to move a group or the ends of a rounded range."""
    rng = random.Random(seed)
    usual = [0, 250, -7.5][seed]
    secrets = [41000, -43000, 45000][: seed + 1]
    others = [(-1) ** n * rng.uniform(6e4, 9e4) for n in range(8)]
    found = []
    for change in (0, 900):
        bonuses = [secret + change for secret in secrets] + [usual] * (60 - len(secrets))
        bonuses += others + [usual] * 192
        rows = [
            {"plan": PLANS[n < 60], "tier": "xy"[n < 60], "bonus": bonus}
            for n, bonus in enumerate(bonuses)
        ]
        tree = ConceptTree(**options).fit(rows)
        clustering = tree.arrange(2)
        tree.save(tmp_path / f"model{change}")
        clustering.save(tmp_path / "groups")
        boxes = data_in(export.to_html(tree, max_depth=1))["concepts"]
        found.append(
            {
                "page": [
                    f"{part:.7g}" if isinstance(part, float) else part
                    for box in boxes
                    for cell in (*box["cells"], *box["specials"].values())
                    for part in cell
                ],
                "picture": export.to_dot(tree),
                "profile": clustering.profile(),
                "outline": cobweb("show", tmp_path / f"model{change}").partition("\n")[2],
                "descriptions": [group.description for group in clustering],
                "concepts": [tree[group.concept].describe() for group in clustering],
                "file": Clustering.load(tmp_path / "groups").profile(),
            }
        )
        means = [row["figure"] for row in clustering.profile() if row["statistic"] == "mean"]
        assert usual == 0 or 0 not in means  # no mean is a wrong guess at the usual value
    for output in found[0]:
        # The last digits of a figure, and the ids of concepts, may differ.
        texts = [re.sub(r"(?<=\.\d{6})\d+|\bc\d+", "", str(each[output])) for each in found]
        assert texts[0] == texts[1], output


@pytest.mark.parametrize("options", SPARSE_OPTIONS[:2], ids=str)
def test_a_description_gives_a_groups_usual_number_without_its_one_other(options):
    rng = random.Random(0)
    rows = [{"plan": "basic", "bonus": rng.uniform(10, 30)} for _ in range(100)]
    rows += [{"plan": "family", "bonus": bonus} for bonus in [80] * 39 + [91.73]]
    tree = ConceptTree(**options).fit(rows)
    group = tree.arrange(2).groups[1]
    assert group.size == 40
    for text in (group.description, tree[group.concept].describe(), export.to_dot(tree)):
        assert re.search("bonus (usually 80|80 in 98%), overall", text)


@pytest.mark.parametrize("n_others", [0, 40])
def test_what_is_left_of_a_column_does_not_pass_for_its_mean(n_others, tmp_path, cobweb):
    table = write_csv(tmp_path / "t.csv", sparse_table(0, (0, 0), n_others))
    outputs = ["--report", tmp_path / "r.xlsx", "--html", tmp_path / "p.html"]
    printed = cobweb("cluster", table, "-k", 2, "--carry", "bonus", "--depth", 1, *outputs)
    assert "by bonus: nearly always 0" in printed
    assert "bonus mean 0" not in printed
    assert "nearly always 0" in (tmp_path / "p.html").read_text(encoding="utf-8")
    book = load_workbook(tmp_path / "r.xlsx")
    lines = [(line[1], line[3]) for line in book["Groups"].values if line[0] == "bonus"]
    assert lines == ([("trimmed mean", "\N{EN DASH}")] if n_others else [])
    note = "Means of bonus are trimmed" if n_others else "bonus is nearly always 0"
    assert note in printed
    assert note in str(list(book["Summary"].values))


def test_cells_that_are_left_out_are_not_called_blank(tmp_path):
    rows = sparse_table(0, (0, 0), 8)
    for n, row in enumerate(rows):
        row["fee"] = n % 7 if n < 3 or n >= 400 else None
    rows.append({"plan": "secretive", "tier": "z", "kg": 987.6, "bonus": 0, "fee": None})
    clustering = ConceptTree(carry=["bonus", "fee"], plain=["kg"]).fit(rows).cut(3)
    assert [group.size for group in clustering] == [300, 260, 1]
    clustering.save(tmp_path / "groups")
    for each in (clustering, Clustering.load(tmp_path / "groups")):
        blanks = [row for row in each.profile() if row["statistic"] == "blank"]
        assert [(row["group"], row["column"]) for row in blanks] == [(1, "fee")]
        assert blanks[0]["overall"] == pytest.approx(398 / 561)


def with_a_loner():
    rng = random.Random(0)
    rows = [{"plan": PLANS[n % 2], "kg": rng.gauss(20 + n % 2 * 9, 1)} for n in range(80)]
    tree = ConceptTree(plain=["kg"]).fit([*rows, {"plan": "secretive", "kg": 987.654321}])
    clustering = tree.arrange(3)
    assert [group.size for group in clustering] == [40, 40, 1]
    return rows, tree, clustering


def test_a_group_of_one_row_has_only_its_size(tmp_path):
    rows, tree, clustering = with_a_loner()
    clustering.save(tmp_path / "groups")
    file_text, file_numbers = file_contents(tmp_path / "groups")
    page = export.to_html(tree)
    texts = [page, file_text, export.to_dot(tree), str(clustering), clustering.to_sql()]
    for text in (*texts, str(clustering.profile()), str(clustering.rules())):
        assert "secretive" not in text
        assert "987.6" not in text
    assert not found_among([987.654321], page_numbers(page) + file_numbers)
    assert clustering.groups[2].name == TOO_FEW
    assert clustering.groups[2].typical_row["plan"] == "secretive"
    assert "secretive" in export.to_dot(tree, rows=True)

    # All rows' figures leave it out too, or subtracting the other groups would give it.
    loaded = Clustering.load(tmp_path / "groups")
    means = {row["overall"] for row in loaded.profile() if row["statistic"] == "mean"}
    assert list(means) == pytest.approx([np.mean([row["kg"] for row in rows])])
    assert loaded.predict(rows).tolist() == clustering.predict(rows).tolist()


def test_sql_states_its_true_agreement_without_the_rare_values():
    rows, _, _ = planted_table(0)
    clustering = ConceptTree(**OPTIONS).fit(rows).cut(6)
    sql = clustering.to_sql()
    with contextlib.closing(sqlite3.connect(":memory:")) as database:
        pd.DataFrame(rows).to_sql("shop", database)
        given = [group for (group,) in database.execute(f"SELECT {sql} FROM shop")]
    assert np.mean(given == clustering.predict(rows)) == pytest.approx(sql.agreement, abs=0.04)


def test_a_file_of_groups_places_rows_nearly_as_the_groups_did(tmp_path):
    rows, _, _ = planted_table(0)
    clustering = ConceptTree(**OPTIONS).fit(rows).arrange(3)
    clustering.save(tmp_path / "groups")
    loaded = Clustering.load(tmp_path / "groups")
    assert np.mean(loaded.predict(rows) == clustering.predict(rows)) >= 0.99


def test_a_value_that_is_rare_overall_but_common_in_a_group_is_shown():
    sizes = {"Current": 600, "Paid off": 380, "In Grace Period": 20}
    rng = random.Random(0)
    rows = [
        {"status": status, "days_late": rng.gauss(30 * place, 2)}
        for place, status in enumerate(sizes)
        for _ in range(sizes[status])
    ]
    clustering = ConceptTree().fit(rows).cut(3)
    assert "In Grace Period" in clustering.groups[2].description
    assert Counter(row["value"] for row in clustering.profile())["In Grace Period"] == 3


def test_a_new_value_is_named_only_if_it_is_common():
    rows = [{"plan": PLANS[n % 2], "kg": n % 2 * 9 + n % 5} for n in range(100)]
    later = rows + [{"plan": plan, "kg": 1} for plan in ["student"] * 9 + ["typo", "tpyo"]]
    comparison = ConceptTree().fit(rows).cut(2).compare(later)
    assert comparison.new_values == {"plan": {"student": 9, OTHER: 2}}


def test_a_leaf_that_is_asked_about_is_described_but_its_page_is_empty():
    tree = ConceptTree().fit([{"colour": "crimson"}, {"colour": "cerulean"}])
    assert "crimson" in tree[tree.classify({"colour": "crimson"}).leaf].describe()
    assert "crimson" not in export.to_html(tree) + export.to_dot(tree)


def test_a_value_needs_five_rows_and_a_twentieth():
    assert are_common([4, 5, 5, 10], [4, 100, 101, 200]).tolist() == [False, True, False, True]


@pytest.mark.parametrize(
    ("sizes", "shown"),
    [([9, 5], [9, 5]), ([9, 6, 1], [9]), ([9, 6, 3, 2], [9, 6]), ([90, 1], []), ([9, 0], [9, 0])],
)
def test_the_parts_that_are_left_out_have_five_rows_together(sizes, shown):
    assert np.array(sizes)[shown_parts(sizes)].tolist() == shown


def test_ranges_are_rounded_outward():
    ranges = np.array([[172, 0.0123, 7, -3.3], [231, 0.0871, 7, 9e5]])
    assert rounded_outward(ranges).tolist() == [[170, 0.01, 7, -1e5], [240, 0.09, 7, 9e5]]


def test_a_median_in_words_is_rounded_as_the_profiles_is():
    rng = np.random.default_rng(0)
    tiers = np.arange(603) % 3
    spend = rng.lognormal(3 + 3 * tiers, 0.3).round()
    table = pd.DataFrame({"plan": np.array(PLANS)[tiers], "spend": spend})
    tree = ConceptTree().fit(table)
    clustering = tree.arrange(3)
    (group,) = [group for group in clustering if "premium" in group.description]
    low, median, high = np.quantile(spend[tiers == 2], [0.25, 0.5, 0.75])
    assert median % 10
    words = "median {:.0f}, usually {:.0f} to {:.0f}".format(*np.round([median, low, high], -1))
    for text in (group.description, tree[group.concept].describe(), export.to_html(tree)):
        assert words in text
        assert f"usually {low:.0f} to {high:.0f}" not in text
    medians = [row["figure"] for row in clustering.profile() if row["statistic"] == "median"]
    assert round(median, -1) in medians


def test_the_reports_note_says_which_figures_have_few_rows_behind_them(tmp_path):
    rows = [{"plan": PLANS[n % 2], "tier": "xy"[n % 2], "treated": int(n < 7)} for n in range(200)]
    for n, row in enumerate(rows):
        row["bonus"] = 10.5 + n if n % 2 or n < 6 else None
    table = write_csv(tmp_path / "t.csv", rows)
    carried = ["--carry", "treated", "--carry", "bonus"]
    main(["cluster", str(table), "-k", "2", *carried, "--report", str(tmp_path / "r.xlsx")])
    book = load_workbook(tmp_path / "r.xlsx")
    lines = {line[0]: {line[3], line[6]} for line in book["Groups"].values}
    assert lines["treated"] == {0.03, 0.04}
    assert "\N{EN DASH}" in lines["bonus"]
    assert "may stand for under 5 rows" in str([list(sheet.values) for sheet in book])
