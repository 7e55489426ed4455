from html.parser import HTMLParser

import pytest
from support import learned

from cobweb import ConceptTree

HOSTILE = "</td><script>alert(1)</script>"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags = set()
        self.text = ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize(
    "part", [lambda t: t, lambda t: t.root, lambda t: t[1], lambda t: t.cut(2)]
)
def test_notebooks_show_descriptions_as_text(part):
    page = Page(part(learned([{"a": HOSTILE}] * 15 + [{"a": "b"}] * 5))._repr_html_())
    assert f"a {HOSTILE} 100%, overall 75%" in page.text
    assert "script" not in page.tags


def test_notebooks_show_an_assignment():
    page = Page(learned([{"a": "x"}, {"a": "y"}]).learn_one({"a": "x"})._repr_html_())
    assert "2 (14%)" in page.text
    assert "Operators: insert" in page.text


def test_notebooks_show_an_empty_tree():
    assert Page(ConceptTree()._repr_html_()).text == "ConceptTree of 0 rows in 1 concept"
