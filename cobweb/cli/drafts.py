"""Replacing several files, all or none."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from cobweb.cli.guards import writing
from cobweb.support.locks import uninterrupted


@contextmanager
def replacing_together(paths: Sequence[str]) -> Iterator[dict[str, str]]:
    """Yield a draft's name for each path. The drafts take their places if the block ends well.

    Standard output, a pipe or a device has no earlier contents to keep, and gets no draft.
    """
    drafts = {}
    with ExitStack() as folders:
        for path in paths:
            if path == "-" or (Path(path).exists() and not Path(path).is_file()):
                continue
            with writing(path):
                beside = Path(path).resolve().parent
                folder = folders.enter_context(tempfile.TemporaryDirectory(".tmp", ".", beside))
            drafts[path] = str(Path(folder, Path(path).name))  # whose ending picks the format
        yield drafts
        with uninterrupted(), ExitStack() as undo:
            for path, draft in drafts.items():
                with writing(path):
                    _replace(Path(path).resolve(), Path(draft), undo)
            undo.pop_all()


def _replace(target: Path, draft: Path, undo: ExitStack) -> None:
    """Put a draft in its place, and add to `undo` what would take that back."""
    if not target.exists():
        draft.replace(target)
        undo.callback(target.unlink)
        return
    earlier = draft.with_name("earlier" if draft.name != "earlier" else "earlier~")
    try:
        os.link(target, earlier)
    except OSError:  # some file systems have no links
        shutil.copy2(target, earlier)
    shutil.copymode(target, draft)
    draft.replace(target)
    undo.callback(earlier.replace, target)
