from datetime import datetime

import pytest

from cobweb.errors import CobwebError
from cobweb.files import open_table


@pytest.fixture
def column(read):
    def column(cells, **options):
        return read("x\tother\n" + "".join(f"{cell}\tword\n" for cell in cells), **options)["x"]

    return column


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234.5", "12", "1,000"], [1234.5, 12, 1000]),
        (["1.234,5", "12", "1.000"], [1234.5, 12, 1000]),
        (["1\u00a0234,5", "0,125"], [1234.5, 0.125]),
        (["1'234.5", "12,34,567"], [1234.5, 1234567]),
        (["$1,200.50", "-$3", "($4.00)", "$-5"], [1200.5, -3, -4, -5]),
        (["12,5 €", "3 €"], [12.5, 3]),
        (["12%", "7.5 %"], [12, 7.5]),
        (["12 kg", "7.5 kg"], [12, 7.5]),
        (["\u22122", "3-", "+4", "1e3", ".5"], [-2, -3, 4, 1000, 0.5]),
        (["1.234", "2.345"], [1.234, 2.345]),
        (["1", "", "?", "NA", "N/A", "NaN", "null"], [1, *[None] * 6]),
        (["None", "NA", "some"], ["None", None, "some"]),
        (["US", "NA", "DE", ""], ["US", "NA", "DE", None]),
        (["02134", "90210"], ["02134", "90210"]),
        (["12345678901234567", "12345678901234568"], ["12345678901234567", "12345678901234568"]),
        (["red", "Red", "Red", "blue"], ["Red", "Red", "Red", "blue"]),
        (["AA", "Aa", "aa"], ["AA", "Aa", "aa"]),
        (["New\u00a0York", "Rome"], ["New York", "Rome"]),
        (["TRUE", "False"], ["true", "false"]),
    ],
)
def test_cells_are_typed(column, cells, expected):
    assert column(cells) == expected


@pytest.mark.parametrize(
    "spelling",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%m/%d/%y", "%d %b %Y"),
        *("%d-%b-%y", "%B %d, %Y", "%a, %d %b %Y", "%Y-%m-%dT%H:%M:%SZ", "%m/%d/%Y %I:%M %p"),
    ],
)
def test_dates_in_the_usual_spellings(column, spelling):
    days = [datetime(2024, 1, 31), datetime(1999, 2, 3)]
    assert column([day.strftime(spelling) for day in days]) == days


def test_a_time_zone_becomes_utc(column):
    assert column(["2024-01-01T01:30:15.25+02:00"]) == [datetime(2023, 12, 31, 23, 30, 15, 250000)]


@pytest.mark.parametrize(
    ("cells", "message", "options", "expected"),
    [
        (["1,234", "5"], "line 2.*--decimal", {"decimal": ","}, [1.234, 5]),
        (["5", "1,234"], "line 3.*--decimal", {"decimal": "."}, [5, 1234]),
        (["01/02/2024"], "--day-first", {"day_first": True}, [datetime(2024, 2, 1)]),
    ],
)
def test_an_ambiguity_names_the_option_that_settles_it(column, cells, message, options, expected):
    with pytest.raises(CobwebError, match=message):
        column(cells)
    assert column(cells, **options) == expected


@pytest.mark.parametrize(
    ("usual", "late", "message"),
    [
        ("1.5", "2024-01-31", "not a number.*--missing.*--nominal"),
        ("1.5", "1e999", "not a finite number"),
        ("1.5", "2,5", "--decimal"),
        ("12", "007", "leading zero"),
        ("$5", "€5", r"not in \$"),
        ("2024-01-01", "45322", "not a date"),
        ("31/01/2024", "01/31/2024", "--day-first"),
        ("NA", "US", "--missing"),
    ],
)
def test_a_later_conflict_names_its_line(column, small_chunks, usual, late, message):
    with pytest.raises(CobwebError, match=f"line 102, column 'x'.*{message}"):
        column([usual] * 100 + [late] * 100)


def test_options_replace_the_defaults(column):
    assert column(["-999.0", "3"], missing=["-999"]) == [None, 3]
    assert column(["?", "x"], missing=["x"]) == ["?", None]
    assert column(["a", "A", "b"], keep_case=True) == ["a", "A", "b"]
    assert column(["007", "1"], numeric=["x"]) == [7, 1]
    assert column(["20240131"], date=["x"]) == [datetime(2024, 1, 31)]


def test_one_column_shows_the_others_the_decimal_mark(read):
    assert read("a;b\n1,234;2,5\n") == {"a": [1.234], "b": [2.5]}
    with pytest.raises(CobwebError, match="--decimal"):
        read("a;b\n1.234;x\n")


def test_a_column_that_starts_empty_is_settled_by_its_first_values(column, small_chunks):
    assert column([""] * 100 + ["1,5"]) == [None] * 100 + [1.5]


def test_case_is_joined_across_chunks(column, small_chunks):
    values = column(["Red", "Blue"] * 50 + ["RED", "Pink", "PINK"])
    assert values[-3:] == ["Red", "Pink", "Pink"]


def test_joining_case_gives_a_notice(save):
    with open_table(save("x\nred\nred\nRED\nblue\n")) as source:
        assert source.layout.describe() == {"x": "nominal"}
        assert ["'RED' is read as 'red'" in notice for notice in source.notices] == [True]


def test_full_width_letters_and_digits_are_the_plain_ones(read):
    table = read("name,kg\nAB,1\n\uff21\uff22,\uff13\uff0e\uff15\nm²,2\n")
    assert table == {"name": ["AB", "AB", "m²"], "kg": [1, 3.5, 2]}
