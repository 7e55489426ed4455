"""The commands neither print a masked personal detail nor fill a cell with its mask."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from customers import WHO

from cobweb import CobwebWarning, ConceptTree


def test_no_hole_is_filled_with_a_mask(cobweb, rows_in):
    lines = [f"{'pq'[n % 2]},{'web' if n % 2 else 'shop'}" for n in range(200)]
    lines += [f"r,u{n}@example.org" for n in range(6)] + ["r,", "q,"]
    Path("t.csv").write_text("\n".join(["x,channel", *lines]))
    assert "keeps 1 hole: similar rows hold" in cobweb("impute t.csv --out o.csv").err
    assert [row["channel"] for row in rows_in("o.csv")[-2:]] == ["", "web"]
    with pytest.warns(CobwebWarning, match="masked"):
        tree = ConceptTree().fit(table := pd.read_csv("t.csv"))
    assert tree.impute(table[:-1])["channel"].isna().sum() == 1


@pytest.mark.parametrize("stray", ["jo@example.org", "415-555-0142"])
def test_a_masked_stray_is_not_printed_among_the_rows_to_check(cobweb, stray):
    channels = np.array(["Web", "Phone", "Post"])[WHO % 3].tolist()
    channels[300] = stray
    pd.DataFrame({"channel": channels, "x": WHO % 3, "y": WHO % 3 * 2}).to_csv("t.csv", index=False)
    assert "are masked" in cobweb("cluster t.csv --html t.html --rows").err
    page = Path("t.html").read_text()
    assert '"cells":["(' in page.partition('"place":302,')[2].partition("}")[0]
    assert stray not in page
