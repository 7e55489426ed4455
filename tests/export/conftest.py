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


@pytest.fixture(scope="session")
def arranged():
    """The penguins in an arranged tree, and its groups. One concept only pairs up two of them."""
    tree = ConceptTree(carry=["class"]).fit(datasets.load("penguins"))
    clustering = tree.arrange(3)
    assert len(tree.root.children) == 2
    return tree, clustering


EDITS = {
    "own": lambda clustering: clustering,
    "renamed": lambda clustering: clustering.rename({0: "Small", "1.2": "Large males"}),
    "split": lambda clustering: clustering.split(1),
    "merged": lambda clustering: clustering.merge([1, 2]),
    "both": lambda clustering: clustering.split(0).merge([1, 3]),
    "all merged": lambda clustering: clustering.merge([0, 1, 2]),
}


@pytest.fixture(params=EDITS)
def edited(request, arranged):
    """The same tree, and its groups as a user may have changed them."""
    tree, clustering = arranged
    return tree, EDITS[request.param](clustering)


@pytest.fixture(params=AWKWARD)
def awkward_text(request):
    return request.param


@pytest.fixture
def awkward_tree(awkward_text):
    """Two concepts, one of them told by a column and a value that are both the awkward text."""
    tree = ConceptTree()
    tree.learn_many([{awkward_text: awkward_text}, {awkward_text: "\x00\u202e\ud800"}] * 5)
    return tree


@pytest.fixture
def data_in():
    return lambda page: json.loads(re.search(r'"application/json">(.*?)</script>', page)[1])


@pytest.fixture
def needs_dot():
    if not shutil.which("dot"):
        pytest.skip("Graphviz's dot is not on PATH")


@pytest.fixture(scope="module")
def browser(request):
    name = request.config.getoption("--page-browser")
    playwright = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which(name)):
        pytest.skip(f"{name} is not on PATH")
    with playwright.sync_playwright() as driver:
        if name == "chromium":
            yield driver.chromium.launch(executable_path=program)
        else:
            yield driver.firefox.launch(channel="moz-firefox", executable_path=program)


@pytest.fixture(scope="module")
def browser_tab(browser):
    """One tab, and a list of everything it logs, throws, pops up or requests."""
    page = browser.new_page()
    events = []
    page.set_default_timeout(10_000)
    page.on("console", lambda message: events.append(message.text))
    page.on("pageerror", lambda error: events.append(str(error)))
    page.on("dialog", lambda dialog: (events.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: events.append(request.url))
    return page, events


@pytest.fixture
def visit(browser_tab, tmp_path):
    """Open a page. The test fails if the page does anything but load itself."""
    (page, events) = browser_tab
    paths = []
    events.clear()

    def visit(html, width=1300, address=""):
        paths.append(tmp_path / f"{len(paths)}.html")
        paths[-1].write_text(html, encoding="utf-8")
        page.set_viewport_size({"width": width, "height": 850})
        page.goto(paths[-1].as_uri() + address)
        return page

    yield visit
    assert {event.partition("#")[0] for event in events} <= {"data:,", *(p.as_uri() for p in paths)}


@pytest.fixture
def explore(visit):
    return lambda tree, width=1300, **options: visit(export.to_html(tree, **options), width)
