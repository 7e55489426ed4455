"""Every example in the README, the docs and the docstrings runs."""

import doctest
import importlib
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from cobweb.cli import main

ROOT = Path(__file__).resolve().parent.parent
PAGES = [
    *(ROOT / name for name in ("README.md", "CHANGELOG.md", "datasets/README.md")),
    *sorted((ROOT / "docs").glob("*.md")),
]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text())], ids=lambda p: p.name
)
def test_examples(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "datasets", tmp_path / "datasets")
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for language, code in BLOCK.findall(page.read_text()):
        if language == "sh":
            for command in re.findall(r"(?:^|&& )cobweb (.*)", code, re.MULTILINE):
                run_command(command)
        elif code.startswith(">>>"):
            test = doctest.DocTestParser().get_doctest(code, names, page.name, str(page), 0)
            assert doctest.DocTestRunner(optionflags=FLAGS).run(test, clear_globs=False).failed == 0
            names = test.globs
        else:
            exec(compile(code, page.name, "exec"), names)


def run_command(command):
    """Run it in this process, unless a pipe or a redirection needs a shell."""
    if re.search(r"\.(svg|png|pdf)\b", command) and not shutil.which("dot"):
        pytest.skip("Graphviz's dot is not installed")
    if not re.search("[|<>]", command):
        assert main(shlex.split(command, comments=True)) == 0, f"cobweb {command}"
        return
    line = f"{shlex.quote(sys.executable)} -m cobweb {command}"
    done = subprocess.run(line, shell=True, capture_output=True, text=True, timeout=240)
    assert done.returncode == 0, f"cobweb {command}\n{done.stderr}"


def anchors_of(page):
    """The anchors that a repository's viewer gives to the page's headings."""
    prose = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_in_the_repository_and_in_the_site(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = (page.parent / (name or page.name)).resolve()
        assert target in PAGES or target in (ROOT / "docs" / "images").iterdir(), name
        assert not anchor or anchor in anchors_of(target), f"{name}#{anchor}"


def test_the_outlines_that_are_shown_are_what_is_printed(capsys):
    table = str(ROOT / "datasets" / "penguins.csv")
    for page, options in [("README.md", []), ("docs/tutorial.md", ["--label", "class"])]:
        assert main(["cluster", table, *options]) == 0
        printed = [line.split() for line in capsys.readouterr().out.splitlines()]
        shown = re.search(r"```text\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)[1]
        assert [line for line in shown.splitlines() if line.split() not in printed] == []


@pytest.mark.parametrize(
    "path",
    [path for path in sorted((ROOT / "cobweb").rglob("*.py")) if ">>> " in path.read_text()],
    ids=lambda path: path.name,
)
def test_docstrings(path):
    module = importlib.import_module(".".join(path.relative_to(ROOT).with_suffix("").parts))
    if module.__package__ in ("cobweb.sklearn", "cobweb.river"):  # as their classes name it
        module = importlib.import_module(module.__package__)
    result = doctest.testmod(module, optionflags=FLAGS)
    assert (result.failed, result.attempted > 0) == (0, True)
