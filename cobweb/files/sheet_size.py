"""Measuring a workbook before it is loaded, since a small file can take vast memory."""

import re
import zipfile
from collections.abc import Iterator
from typing import BinaryIO

from cobweb.files import limits

_PIECE = 1 << 22
_REFERENCE = re.compile(rb'<(?:\w+:)?c [^<>]*?\br="([A-Z]{1,3})(\d{1,9})"[^<>]*(?<!/)>')
_SHARED_USE = re.compile(rb'\bt="s"[^<>]*>\s*<(?:\w+:)?v>(\d{1,9})<')
_SHARED_START = re.compile(rb"<(?:\w+:)?si[ >/]")


def check_size(file: BinaryIO) -> None:
    """A sheet takes memory for every cell in its bounds, and for each use of a shared text.

    The bounds are those of the cells themselves: the stated <dimension> is often wrong.
    """
    if not zipfile.is_zipfile(file):
        return
    with zipfile.ZipFile(file) as archive:
        size = sum(member.file_size for member in archive.infolist())
        limits.check_limit(size, limits.MAX_WORKBOOK, "the workbook", "bytes unpacked")
        names = archive.namelist()
        shared = [
            n
            for name in names
            if name.endswith("sharedStrings.xml")
            for n in _lengths(archive, name)
        ]
        for name in names:
            if "worksheets/" in name and name.endswith(".xml"):
                _check_sheet(_pieces(archive, name), shared)


def _check_sheet(pieces: Iterator[bytes], shared: list[int]) -> None:
    columns: set[int] = set()
    rows: set[int] = set()
    text = 0
    for piece in pieces:
        if cells := _REFERENCE.findall(piece):
            letters, numbers = map(set, zip(*cells, strict=True))
            columns |= set(map(_column_number, letters))
            rows |= {min(map(int, numbers)), max(map(int, numbers))}
            area = (max(columns) - min(columns) + 1) * (max(rows) - min(rows) + 1)
            limits.check_limit(area, limits.MAX_CELLS, "a sheet", "cells")
        text += sum(shared[at] for at in map(int, _SHARED_USE.findall(piece)) if at < len(shared))
        limits.check_limit(text, limits.MAX_SHEET_TEXT, "a sheet", "bytes of text")


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("@")) * 26**at for at, letter in enumerate(reversed(letters)))


def _lengths(archive: zipfile.ZipFile, name: str) -> list[int]:
    """Of each shared text, with a little of its markup."""
    lengths = [0]
    for piece in _pieces(archive, name):
        rest, *begun = map(len, _SHARED_START.split(piece))
        lengths[-1] += rest
        lengths += begun
    return [max(length - len("<t></t></si>"), 0) for length in lengths[1:]]


def _pieces(archive: zipfile.ZipFile, name: str) -> Iterator[bytes]:
    """A cell that lies across two pieces goes uncounted, which makes little difference."""
    with archive.open(name) as member:
        held = b""
        while piece := member.read(_PIECE):
            piece, bracket, after = (held + piece).rpartition(b"<")
            held = bracket + after if len(after) < 100 else b""
            yield piece if held else piece + bracket + after
        yield held
