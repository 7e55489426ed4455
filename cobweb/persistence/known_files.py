"""Reading and writing model files so that no writer loses what another has saved."""

import os
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from cobweb.errors import CobwebError, warn
from cobweb.model import Model
from cobweb.persistence.model_file import read_model, write_model
from cobweb.support.files import checksum_of, replacing, sole_writer


def turn_to_write(path: str | os.PathLike[str]) -> AbstractContextManager[None]:
    """Wait for any command that is writing this file."""
    return sole_writer(path, warn) if Path(path).is_file() else nullcontext()


class KnownFiles:
    """The files that one tree has read or written, as they were then."""

    def __init__(self) -> None:
        self._checksums: dict[Path, bytes] = {}

    def read(self, path: str | os.PathLike[str]) -> Model:
        with Path(path).open("rb") as file:
            model = read_model(file, os.fspath(path))
            if file.seekable():
                self._checksums[Path(path).resolve()] = checksum_of(file)
        return model

    def write(self, model: Model, path: str | os.PathLike[str]) -> None:
        """Refuse if something else has changed a known file."""
        target = Path(path).resolve()
        if self._has_changed(target):
            raise CobwebError(
                f"{os.fspath(path)} has changed since this tree last read or wrote it, so saving "
                "would lose that change; load it again and repeat yours, save under another name, "
                "or delete the file first"
            )
        with replacing(path, may_be_model=True) as file:
            checksum = write_model(model, file)
        self._checksums[target] = checksum

    def _has_changed(self, target: Path) -> bool:
        if target not in self._checksums or not target.is_file():
            return False
        with target.open("rb") as file:
            return checksum_of(file) != self._checksums[target]
