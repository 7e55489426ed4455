"""`cobweb learn`."""

import signal
import threading
import time
from pathlib import Path

from cobweb.cli import terminal
from cobweb.cli.guards import check_paths, locked
from cobweb.cli.learning import capped, joined, learn_chunk, learn_file, set_identifiers_aside
from cobweb.cli.models import cleaned, load_tree, new_tree, save_tree
from cobweb.cli.options import Reading, Shaping
from cobweb.cli.reading import open_for, tell_how_read, tell_notices
from cobweb.cli.translation import Translator
from cobweb.errors import CobwebError
from cobweb.files import Chunk, Source
from cobweb.schema.identifiers import LEAST_ROWS
from cobweb.text import counted
from cobweb.tree import ConceptTree

OPENING_ROWS = 1000  # of a live stream, held back to find the identifiers in


def run(file: str, reading: Reading, shaping: Shaping, model: str, save_every: float) -> None:
    check_paths({"the input": file}, {"--model": model})
    stop, keep = threading.Event(), cleaned(shaping.keep)
    with locked(model):
        tree = load_tree(model, shaping) if Path(model).exists() else new_tree(reading, shaping)
        before = tree.root.count
        with open_for(tree, file, reading, follow_until=stop) as source:
            if source.is_live:
                with terminal.handling([signal.SIGINT, signal.SIGTERM], stop.set):
                    tree = _Follower(tree, source, model, keep).follow(save_every)
            else:
                tree = learn_file(tree, source, keep)
                save_tree(tree, source, model)
                tell_how_read(tree, source, can_keep=not before)
    if not tree.root.count and not stop.is_set():
        raise CobwebError(f"{source.name} has no rows of data")
    size = f"{counted(tree.root.count, 'row')} in {counted(len(tree.graph), 'concept')}"
    outcome = f"{model} holds {size}" if tree.root.count else "nothing was saved"
    terminal.say(f"Learned {counted(tree.root.count - before, 'row')}; {outcome}.", whole=True)


class _Follower:
    """Learns a stream that cannot be read again, so what is learned is saved come what may."""

    def __init__(self, tree: ConceptTree, source: Source, model: str, keep: list[str]) -> None:
        self._tree, self._source, self._model, self._keep = tree, source, model, keep
        self._translator: Translator | None = None  # made once the opening rows are in
        self._waiting: list[Chunk] = []
        self._saved_rows = tree.root.count
        self._last_learned = ""
        self._notices_told = 0

    def follow(self, save_every: float) -> ConceptTree:
        due = time.monotonic() + save_every
        try:
            try:
                for chunk in self._source.chunks():
                    self._waiting += [chunk] if len(chunk) else []
                    is_due = time.monotonic() >= due
                    if is_due or self._translator or sum(map(len, self._waiting)) >= OPENING_ROWS:
                        self._learn_waiting()
                    if is_due:
                        self._save()
                        due = time.monotonic() + save_every
            finally:
                self._learn_waiting()
        except CobwebError as error:
            if not self._last_learned:
                raise
            raise CobwebError(f"{error} (the rows up to {self._last_learned} are saved)") from None
        finally:
            self._save()
        return self._tree

    def _learn_waiting(self) -> None:
        if not self._waiting:
            return
        chunk, self._waiting = joined(self._waiting), []
        source, is_new, is_opening = self._source, not self._tree.root.count, not self._translator
        if self._translator is None:
            self._tree = capped(set_identifiers_aside(self._tree, source, chunk, self._keep))
            self._translator = Translator(self._tree)
        learn_chunk(self._tree, self._translator, source.without_ignored(chunk))
        self._last_learned = chunk.where(-1)
        if is_opening:
            tell_how_read(self._tree, source, can_keep=is_new)
        else:
            tell_notices(source, self._notices_told)
        self._notices_told = len(source.notices)
        if is_new and len(chunk) < LEAST_ROWS:
            terminal.notice("too few rows came to tell identifiers by; --ignore leaves one out")

    def _save(self) -> None:
        if self._tree.root.count > self._saved_rows:
            save_tree(self._tree, self._source, self._model)
            self._saved_rows = self._tree.root.count
