"""The explorer page of a large tree: its size, and how long Chromium takes to open it."""

import argparse
import shutil
import statistics
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright
from report import print_table
from tables import planted

from cobweb import ConceptTree, export

OPENINGS = 5
NEXT_PAINT = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"


def open_page(path: Path, chromium: str) -> tuple[float, int]:
    """The median seconds from a blank tab to the painted page, and the concepts in it."""
    times = []
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium)
        for _ in range(OPENINGS):
            page = browser.new_page()
            start = time.perf_counter()
            page.goto(path.as_uri())
            page.wait_for_selector(".box")
            page.evaluate(NEXT_PAINT)
            times.append(time.perf_counter() - start)
        return statistics.median(times), page.evaluate("concepts.length")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    rows = parser.parse_args().rows
    if not (chromium := shutil.which("chromium")):
        parser.error("chromium is not on PATH")

    tree = ConceptTree().fit(planted(rows)[0])
    clustering = tree.cut()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "tree.html"
        start = time.perf_counter()
        export.to_html(tree, path, clustering=clustering)
        writing = time.perf_counter() - start
        opening, shown = open_page(path, chromium)
        result = {
            "rows": rows,
            "concepts": len(tree.graph),
            "in the page": shown,
            "MB": round(path.stat().st_size / 1e6, 1),
            "seconds to write": writing,
            "seconds to open": opening,
        }
    print_table("The explorer page", [result])


if __name__ == "__main__":
    main()
