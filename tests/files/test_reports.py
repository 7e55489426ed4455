"""Tables as reports have them: totals, footnotes, percentages and accounting formats."""

import pytest

from cobweb.errors import CobwebError
from cobweb.files import open_table

TABLE = "region,units,sales\n" + "north,1,10\nsouth,3,30\n" * 20


@pytest.fixture(autouse=True, params=["whole", "in chunks"])
def chunking(request):
    if request.param == "in chunks":
        request.getfixturevalue("small_chunks")


@pytest.mark.parametrize(
    ("ending", "message"),
    [
        ("Total,80,800\nSource: ERP,,\n", "line 42 adds up"),
        ("Total,80,800\nAverage,2,20\n", "line 42 adds up"),
        ("Max,3,30\nTotal,80,800\n", "line 43 adds up"),
        ("Average,2,20\n", "line 42 averages"),
        (TABLE, "line 42 repeats the header"),
    ],
)
def test_a_row_that_is_no_record_is_refused(read, ending, message):
    with pytest.raises(CobwebError, match=message):
        read(TABLE + ending)


@pytest.mark.parametrize(
    "ending", ["Quelle: SAP,,\n", "* estimated,,\n2024,,\n", "\nFigures are rounded,,\n"]
)
def test_a_footnote_is_skipped_with_a_notice(save, ending):
    with open_table(save(TABLE + ending)) as source:
        assert [sum(map(len, source.chunks())) for _ in range(2)] == [40, 40]
        assert sum("footnote" in notice for notice in source.notices) == 1


@pytest.mark.parametrize(
    "ending", ["west,,\n", "\nfar west,,\n", "Total,2,20\n", "Average,3,20\n", "Re: x,,\nup,1,1\n"]
)
def test_a_real_last_record_is_kept(read, ending):
    assert len(read(TABLE + ending)["region"]) == 40 + len(ending.strip().splitlines())


def test_percentages_and_fractions_are_not_mixed(save, read):
    with open_table(save("a,off\nx,20.1%\ny,8%\n")) as source:
        percentages = source.layout
    with open_table(save("a,off\nx,0.2\ny,0.08\n")) as source:
        fractions = source.layout
    with pytest.raises(CobwebError, match="may be a fraction"):
        read("a,off\nx,0.20\ny,1\n", layout=percentages)
    assert read("a,off\nx,0.2\n", layout=percentages, numeric=["off"])["off"] == [0.2]
    assert read("a,off\nx,0.2\ny,15\n", layout=percentages)["off"] == [0.2, 15]
    with pytest.raises(CobwebError, match=r"10% as 0\.10 if it learned fractions"):
        read("a,off\nx,10%\n", layout=fractions)


def test_an_accounting_dash_is_zero(read):
    values = read("usd;eur\n$5.50;- €\n $ -   ;2,5 €\n$-;3 €\n")
    assert values == {"usd": [5.5, 0, 0], "eur": [0, 2.5, 3]}
