"""SQL, run on a raw file as SQLite and DuckDB load it."""

import csv
import sqlite3
import unicodedata
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd
import pytest

from cobweb import ConceptTree
from cobweb.clustering.plain_cells import NumberCells, _as_ticks
from cobweb.clustering.sql_cells import _is_number
from cobweb.files import open_table

ROWS = 240
GROUP = np.arange(ROWS) % 2


def in_sqlite(path, sql):
    """Every cell is text, as after `.import`."""
    with path.open(encoding="utf-8", newline="") as file:
        names, *rows = csv.reader(file)
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE t ({})".format(", ".join(f'"{n}" TEXT' for n in names)))
        database.executemany(f"INSERT INTO t VALUES ({','.join('?' * len(names))})", rows)
        return [group for (group,) in database.execute(f"SELECT {sql} FROM t")]


def in_sqlite_by_pandas(path, sql):
    with closing(sqlite3.connect(":memory:")) as database:
        pd.read_csv(path).to_sql("t", database)
        return [group for (group,) in database.execute(f"SELECT {sql} FROM t")]


def in_duckdb(path, sql):
    query = f"SELECT {sql} FROM read_csv(?, header = true, comment = '')"
    return [group for (group,) in duckdb.execute(query, [str(path)]).fetchall()]


def words(*spellings):
    """Each group's cells take its spellings in turn."""
    return [spellings[g][row // 2 % len(spellings[g])] for row, g in enumerate(GROUP)]


def amounts(spell):
    numbers = np.random.default_rng(0).normal(2000 + 3000 * GROUP, 100)
    return [spell(number) for number in numbers]


def days(spelling):
    return amounts(lambda n: np.datetime64(int(n), "D").item().strftime(spelling))


def with_some(cells, text):
    """With this text in a tenth of the first group's rows."""
    return [text if row % 20 == 0 else cell for row, cell in enumerate(cells)]


def checked_sql(tmp_path, columns, **options):
    """The SQL for a file, whose stated agreement every database must bear out."""
    path = tmp_path / "table.csv"
    pd.DataFrame(columns).to_csv(path, index=False)
    with open_table(path) as source:
        (chunk,) = source.chunks()
        clustering = ConceptTree(**options).fit(chunk.frame).cut(2)
        clustering._surrogates.fit_sql_to_file(source._sample(1000), source._headings())
        groups = clustering.predict(chunk.frame)
    sql = clustering.to_sql()
    margin = 0 if sql.agreement == 1 else 0.12  # a quarter of the rows are held out
    for run in (in_sqlite, in_sqlite_by_pandas, in_duckdb):
        assert np.mean(run(path, sql) == groups) == pytest.approx(sql.agreement, abs=margin), run
    return sql


READABLE = {
    "accents": words(["Évry", "ÉVRY", " évry", unicodedata.normalize("NFD", "Évry")], ["Lyon"]),
    "case beside an accent": words(["Paris", "PARIS ", "Sète"], ["Lyon", " lyon", "LYON"]),
    "booleans": words(["true", "TRUE"], ["false", "False"]),
    "yes and no": words(["Yes"], ["No"]),
    "no-break spaces": words(["New York", "New\u00a0York\u00a0"], ["Los\u00a0Angeles", "Reno\t"]),
    "full width": words(["\uff21\uff22", "AB"], ["\uff23\uff24"]),
    "codes": words(["007"], ["012"]),
    "money": amounts("${:,.2f}".format),
    "decimal commas": amounts(lambda n: f"{n:,.2f}\u00a0€".translate({44: 46, 46: 44})),
    "exponents": amounts(lambda n: f"{-n / 1e9:.3e}"),
    "narrow spaces": amounts(lambda n: f"{n:,.0f}".replace(",", "\u202f")),
    "accounting": amounts(lambda n: f"(${n:.1f})"),
    "minus signs": amounts(lambda n: f"\u2212{n:.1f}"),
    "dates": days("%Y-%m-%d"),
    "day first": days("%d/%m/%Y"),
    "month first": days("%m/%d/%Y"),
}


@pytest.mark.parametrize("cells", READABLE.values(), ids=READABLE)
def test_cells_are_matched_as_they_were_written(tmp_path, cells):
    assert checked_sql(tmp_path, {"a": cells, "b": cells}).agreement == 1

    path = tmp_path / "table.csv"
    table = pd.read_csv(path)
    clustering = ConceptTree().fit(table).cut(2)
    assert np.mean(in_sqlite(path, clustering.to_sql()) == clustering.predict(table)) > 0.99


def test_a_padded_heading_names_its_column(tmp_path):
    columns = {" town ": words(["Leeds"], ["York"]), " kg": amounts(round)}
    assert checked_sql(tmp_path, columns).agreement == 1


def test_categories_that_are_floats(tmp_path):
    columns = {"a": words(["1.0", "1.50"], ["2.0", "3.0"]), "b": words(["4.0"], ["5.0"])}
    assert checked_sql(tmp_path, columns, nominal=["a", "b"]).agreement == 1

    table = pd.read_csv(tmp_path / "table.csv")[["a"]]
    clustering = ConceptTree(nominal=["a"]).fit(table).cut(4)
    groups = clustering.predict(table).tolist()
    assert in_sqlite(tmp_path / "table.csv", clustering.to_sql()) == groups


@pytest.mark.parametrize("mark", ["NaN", "", "?", "#DIV/0!"])
def test_a_mark_among_numbers_is_missing(tmp_path, mark):
    high_first = amounts(lambda n: round(9000 - n))
    columns = {
        "a": with_some(amounts(round), mark),
        "b": with_some(high_first, mark),
        "c": words(["p"], ["q"]),
    }
    assert checked_sql(tmp_path, columns).agreement == 1


@pytest.mark.parametrize("fields", ["{0}:{1:02}", "{0}:{1:02}:00"])
def test_durations_are_read_in_a_file(tmp_path, fields):
    short = amounts(lambda n: fields.format(*divmod(int(n / 5), 60)))
    long = amounts(lambda n: fields.format(*divmod(int(n), 60)))
    for cells in (short, long):
        assert checked_sql(tmp_path, {"wait": cells, "duration": cells}).agreement == 1


@pytest.mark.parametrize(
    "spell",
    [
        lambda n: f"{n / 4:.0f}K" if n < 4000 else f"{n / 4000:.2f}M",
        lambda n: f"{n / 4:.0f} g" if n < 4000 else f"{n / 4000:.2f} kg",
    ],
    ids=["multiples", "units"],
)
def test_endings_are_read_in_a_file_and_allowed_for_in_python(tmp_path, spell):
    columns = {"a": amounts(spell), "b": amounts(spell)}
    assert checked_sql(tmp_path, columns).agreement == 1
    assert ConceptTree().fit(pd.DataFrame(columns)).cut(2).to_sql().agreement < 0.7


def test_words_and_bounds_among_numbers_are_read(tmp_path):
    rain = [cell if group else "T" for cell, group in zip(amounts(round), GROUP, strict=True)]
    lead = [cell if group else "<0.5" for cell, group in zip(amounts(round), GROUP, strict=True)]
    for cells in (rain, lead):
        columns = {"a": cells, "b": cells}
        assert checked_sql(tmp_path, columns, numeric=["a", "b"]).agreement == 1


def test_sql_does_without_a_column_that_it_cannot_read(tmp_path):
    columns = {"a": days("%d %b %Y"), "b": days("%d %b %Y")}
    assert checked_sql(tmp_path, columns).agreement < 0.7
    assert checked_sql(tmp_path, columns | {"c": words(["p"], ["q"])}).agreement == 1


def test_a_box_that_is_1_or_blank_is_tested():
    ticks = np.where(GROUP, 1, np.nan)
    cells = _as_ticks(NumberCells("box", ticks, is_date=False))
    assert (cells.values, cells.one_hot[:, 0].tolist()) == ([1], GROUP.tolist())


def test_a_rare_spelling_is_not_shared(tmp_path):
    cells = words(["AB", "\uff21\uff22"], ["CD"])
    cells[1] = "\uff23D"
    sql = checked_sql(tmp_path, {"a": cells, "b": words(["p"], ["q"])})
    assert "\uff21\uff22" in sql
    assert "\uff23" not in sql


@pytest.mark.parametrize("connect", [sqlite3.connect, duckdb.connect])
def test_only_a_number_is_cast(connect):
    numbers = ["0", "-12", "+3.5", ".5", "7.", "1e+3", "-1.5E-07"]
    others = ["", "T", "<0.5", "34.1K", "-", ".", "1-2", "1.2.3", "E5", "3E", "nan", "1 2"]
    with closing(connect(":memory:")) as database:
        query = f"SELECT CASE WHEN {_is_number('t')} THEN CAST(t AS DOUBLE) END FROM (SELECT ? t)"
        read = [database.execute(query, [text]).fetchone()[0] for text in numbers + others]
    assert read == [*map(float, numbers), *[None] * len(others)]


@pytest.mark.parametrize(("later", "needs_text"), [("3.10", True), ("3.2b", False)])
def test_it_says_when_a_database_must_not_take_codes_for_numbers(later, needs_text):
    table = pd.DataFrame({"v": words(["3.1"], [later])})
    sql = ConceptTree(nominal=["v"]).fit(table).cut(2).to_sql()
    assert ("loaded as text" in sql.splitlines()[0]) == needs_text


def test_the_agreement_allows_for_times_of_day():
    table = pd.DataFrame({"at": amounts(lambda n: f"{int(n // 300):02}:{int(n % 60):02}")})
    clustering = ConceptTree().fit(table).cut(2)
    sql = clustering.to_sql()
    given = duckdb.from_df(table).query("t", f"SELECT {sql} FROM t").fetchall()
    agreement = np.mean(np.ravel(given) == clustering.predict(table))
    assert agreement == pytest.approx(sql.agreement, abs=0.12)
