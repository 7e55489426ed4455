import csv
import json
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from cobweb import model
from cobweb.cli import ingest, main
from cobweb.files import streams

ROOT = Path(__file__).parents[2]


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def json_lines(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Every test runs in a folder of its own, which holds penguins.csv."""
    shutil.copy(ROOT / "datasets" / "penguins.csv", tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    return tmp_path


@pytest.fixture
def cobweb(capsys):
    """Run a command in this process, and require this exit status."""

    def run(line, *more, status=0):
        result = Result(main([*line.split(), *more]), *capsys.readouterr())
        assert result.status == status, result.err
        return result

    return run


@pytest.fixture
def refusal(cobweb):
    """The one line with which a command fails."""

    def run(line, *more, status=1):
        result = cobweb(line, *more, status=status)
        assert result.out == ""
        (message,) = result.err.splitlines()
        assert message.startswith("error: ")
        return message

    return run


@pytest.fixture
def rows_in():
    def read(path, separator=","):
        with Path(path).open(newline="", encoding="utf-8") as file:
            return list(csv.DictReader(file, delimiter=separator))

    return read


@pytest.fixture
def people():
    """Text of a table sorted into four groups, which `kind` names, with two identifiers."""

    def text(rows, first=0, noise=0.1):
        rng = np.random.default_rng(first)
        lines = ["id,name,a,b,c,x,kind"]
        for row in range(rows):
            kind = row * 4 // rows
            a, b, c = np.where(rng.random(3) < noise, rng.integers(4, size=3), kind)
            x = kind * 10 + rng.normal()
            lines.append(f"{first + row},person{first + row},a{a},b{b},c{c},{x:.2f},k{kind}")
        return "\n".join(lines) + "\n"

    return text


@pytest.fixture
def streamed(monkeypatch):
    """Make a file of a thousand rows count as a large one."""
    monkeypatch.setattr(streams, "BLOCK_SIZE", 8000)
    monkeypatch.setattr(streams, "_PIECE_SIZE", 2000)
    monkeypatch.setattr(ingest, "WHOLE_ROWS", 300)
    monkeypatch.setattr(ingest, "MEMORY_BUDGET", 1)
    monkeypatch.setattr(model, "LEAST_CAP", 60)
