import json
import re
import shutil

import pytest

from cobweb import ConceptTree, datasets, export

AWKWARD = [
    "</script><script>alert(1)</script>",
    "<!--<script>",
    "<img src=x onerror=alert(1)>",
    "\"double\" 'single'",
    "\\N\\l\\\\ end\\",
    "&amp; &lt; ]]> $data {a|b}",
    "שלום עולם",
    "مرحبا",
]


@pytest.fixture(scope="session")
def penguins():
    return ConceptTree(carry=["class"]).fit(datasets.load("penguins"))


@pytest.fixture(params=AWKWARD)
def awkward_text(request):
    return request.param


@pytest.fixture
def awkward_tree(awkward_text):
    """Two concepts, one of them told by a column and a value that are both the awkward text."""
    tree = ConceptTree()
    tree.learn_many([{awkward_text: awkward_text}, {awkward_text: "\x00\u202e\ud800"}] * 2)
    return tree


@pytest.fixture
def data_in():
    return lambda page: json.loads(re.search(r'"application/json">(.*?)</script>', page)[1])


@pytest.fixture
def needs_dot():
    if not shutil.which("dot"):
        pytest.skip("Graphviz's dot is not on PATH")


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module")
def browser_tab(browser):
    """One tab, and a list of everything it logs, throws, pops up or requests."""
    page, events = browser.new_page(), []
    page.set_default_timeout(10_000)
    page.on("console", lambda message: events.append(message.text))
    page.on("pageerror", lambda error: events.append(str(error)))
    page.on("dialog", lambda dialog: (events.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: events.append(request.url))
    return page, events


@pytest.fixture
def explore(browser_tab, tmp_path):
    """Open a tree's page. The test fails if the page does anything but load itself."""
    page, events = browser_tab
    path = tmp_path / "tree.html"
    events.clear()

    def explore(tree, width=1300, **options):
        export.to_html(tree, path, **options)
        page.set_viewport_size({"width": width, "height": 850})
        page.goto(path.as_uri())
        return page

    yield explore
    assert set(events) == {path.as_uri()}
