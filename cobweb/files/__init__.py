"""Reading tables as people save them, and writing them back with columns added."""

from cobweb.files.filling import fill_holes
from cobweb.files.layout import ColumnLayout, Layout
from cobweb.files.options import FORMATS, ReadOptions
from cobweb.files.source import Chunk, Source, open_table
from cobweb.files.writing import TableWriter, check_output, write_table

__all__ = [
    "FORMATS",
    "Chunk",
    "ColumnLayout",
    "Layout",
    "ReadOptions",
    "Source",
    "TableWriter",
    "check_output",
    "fill_holes",
    "open_table",
    "write_table",
]
