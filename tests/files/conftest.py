import pytest

from cobweb.files import ReadOptions, open_table, streams
from cobweb.schema.options import DEFAULTS, Options
from cobweb.schema.schema import Schema


@pytest.fixture
def save(tmp_path):
    def save(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def read(save):
    """The typed values of a file, or of text saved as one, by column."""

    def read(content, name="table.csv", layout=None, **options):
        path = save(content, name) if isinstance(content, str | bytes) else content
        declared = Options(**{name: options.pop(name) for name in DEFAULTS if name in options})
        layout = (layout or Schema(declared)).copy()
        with open_table(path, ReadOptions(**options), layout, named=declared.named()) as source:
            layout.declare(declared)
            source.read_context.as_written = frozenset(declared.numeric)
            rows = [row for chunk in source.chunks() for row in chunk.values.to_pylist()]
        return {column: [row.get(column) for row in rows] for column in rows[-1]}

    return read


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(streams, "BLOCK_SIZE", 200)
    monkeypatch.setattr(streams, "_PIECE_SIZE", 64)
