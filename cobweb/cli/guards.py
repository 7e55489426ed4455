"""Keeping a command from destroying a file, or another run's work."""

import io
import os
import stat
import sys
from collections.abc import Hashable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import TextIO

from cobweb.cli import terminal
from cobweb.errors import CobwebError
from cobweb.files.source import Source
from cobweb.files.write import TableWriter, write_table
from cobweb.support.files import sole_writer, spare_model

Paths = Mapping[str, str | None]  # by the role that each has, such as "--out"


def check_paths(inputs: Paths, outputs: Paths) -> None:
    """Refuse an output that cannot be written, or that is an input or another output.

    `-` is standard input or output, which may be redirected to a file.
    """
    role_of = {
        _identity(path, sys.stdin): role for role, path in inputs.items() if path is not None
    }
    folders = [Path(path).resolve() for path in inputs.values() if path and Path(path).is_dir()]

    def claim(role: str, path: str) -> None:
        identity = _identity(path, sys.stdout)
        if identity is not None and identity in role_of:
            named = role if path == "-" else f"{role} {path}"
            other = role_of[identity]
            raise CobwebError(f"{named} is the same file as {other}; choose another name")
        role_of[identity] = role

    claim("standard output", "-")
    for role, path in outputs.items():
        if path is None or (path == "-" and role == "--out"):
            continue
        _check_writable(role, path)
        if any(Path(path).resolve().is_relative_to(folder) for folder in folders):
            raise CobwebError(f"{role} {path} is within the input; choose another folder")
        claim(role, path)
        if role != "--model":
            spare_model(path)


def _check_writable(role: str, path: str) -> None:
    if path in ("", "-"):
        raise CobwebError(f"{role} takes the name of a file, not {path!r}")
    if Path(path).is_dir():
        raise CobwebError(f"cannot write {path}: it is a folder")
    if not Path(path).parent.is_dir():
        raise CobwebError(f"cannot write {path}: there is no folder {Path(path).parent}")


def _identity(path: str, standard: TextIO) -> Hashable:
    """A key that all names of one file share. None for a pipe or a device, which holds nothing."""
    if path != "-" and not Path(path).exists():
        return os.path.normcase(os.path.realpath(path))
    with suppress(io.UnsupportedOperation):
        status = os.fstat(standard.fileno()) if path == "-" else Path(path).stat()
        if stat.S_ISREG(status.st_mode):
            return status.st_dev, status.st_ino
    return None


def locked(model_path: str) -> AbstractContextManager[None]:
    """Be the only run that may write this model, waiting for any other to end."""
    return sole_writer(model_path, terminal.notice)


@contextmanager
def writing_rows(path: str, source: Source, guard_formulas: bool) -> Iterator[TableWriter]:
    """Open a file for the source's rows and any columns that are added to them."""
    with writing(path), write_table(path, source, guard_formulas) as writer:
        yield writer


@contextmanager
def writing(path: str) -> Iterator[None]:
    """Name the file in an error such as a full disk."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise CobwebError(f"cannot write {path}: {error.strerror or error}") from error
