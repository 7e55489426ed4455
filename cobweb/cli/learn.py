"""`cobweb learn`."""

import signal
import threading
import time
from pathlib import Path

from cobweb.cli import terminal
from cobweb.cli.guards import check_paths, locked
from cobweb.cli.ingest import cap, learn_chunk, learn_file
from cobweb.cli.inputs import open_for, tell_how_read, tell_notices
from cobweb.cli.model_files import load_tree, save_tree
from cobweb.cli.options import TreeOptions
from cobweb.errors import CobwebError
from cobweb.files.batch import BadRowError
from cobweb.files.chunks import Chunk, joined
from cobweb.files.options import ReadOptions
from cobweb.files.source import Source
from cobweb.learning.identifiers import IdentifierMonitor
from cobweb.learning.rebuild import rebuild
from cobweb.support.text import counted
from cobweb.tree import ConceptTree

OPENING_ROWS = 1000  # of a live stream, held back to find the identifiers in


def run(
    file: str, reading: ReadOptions, given: TreeOptions, model: str, save_every: float, force: bool
) -> None:
    check_paths({"the input": file}, {"--model": model})
    stop = threading.Event()
    with locked(model):
        tree = load_tree(model, given) if Path(model).exists() else ConceptTree(**given)
        before = tree.model.hierarchy.learned
        _remove_ignored(tree, given, model, force)
        with open_for(tree, file, reading, given, follow_until=stop) as source:
            if source.is_live:
                with terminal.handling([signal.SIGINT, signal.SIGTERM], stop.set):
                    _Follower(tree, source, model).follow(save_every)
            else:
                learn_file(tree, source)
                save_tree(tree, model)
                tell_how_read(tree, source, can_keep=not before)
    if not tree.root.count and not stop.is_set():
        raise CobwebError(f"{source.name} has no rows of data")
    rows = tree.model.hierarchy.learned - before if source.is_live else source.rows or 0
    size = f"{counted(tree.root.count, 'row')} in {counted(len(tree.graph), 'concept')}"
    outcome = f"{model} holds {size}" if tree.root.count else "nothing was saved"
    terminal.say(f"Learned {counted(rows, 'row')}; {outcome}.", whole=True)


def _remove_ignored(tree: ConceptTree, given: TreeOptions, path: str, force: bool) -> None:
    """A model cannot both hold a column and be said to leave it out."""
    model = tree.model
    names = model.schema.match(given.get("ignore", ())).values()
    for name in (name for name in names if name in model.schema.by_name):
        if not force:
            raise CobwebError(
                f"{path} holds column {name!r}; add --force to remove it from the model for good"
            )
        rebuild(model, [name])
        model.schema.ignore([name])
        terminal.notice(f"column {name!r} is removed from the model")


class _Follower:
    """Learns a stream that cannot be read again, so what is learned is saved come what may."""

    def __init__(self, tree: ConceptTree, source: Source, model: str) -> None:
        self._tree = tree
        self._source = source
        self._model = model
        self._watch = IdentifierMonitor(tree.model)
        self._waiting: list[Chunk] = []
        self._saved_rows = tree.model.hierarchy.learned
        self._last_learned = ""
        self._notices_told = 0
        self._told_left_out = set(tree.left_out)

    def follow(self, save_every: float) -> None:
        due = time.monotonic() + save_every
        try:
            try:
                for chunk in self._source.chunks():
                    self._waiting += [chunk] if len(chunk) else []
                    is_due = time.monotonic() >= due
                    if is_due or self._last_learned or sum(map(len, self._waiting)) >= OPENING_ROWS:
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

    def _learn_waiting(self) -> None:
        if not self._waiting:
            return
        chunk = joined(self._waiting)
        self._waiting = []
        source = self._source
        is_new = not self._tree.root.count
        is_opening = not self._last_learned
        self._learn_up_to_a_bad_row(chunk)
        if is_opening:
            tell_how_read(self._tree, source, can_keep=is_new)
            self._told_left_out = set(self._tree.left_out)
        else:
            tell_notices(source, self._notices_told)
        self._notices_told = len(source.notices)
        self._tell_left_out()

    def _tell_left_out(self) -> None:
        for name, reason in self._tree.left_out.items():
            if name not in self._told_left_out:
                terminal.notice(f"column {name!r} is left out from now on, because {reason}")
        self._told_left_out = set(self._tree.left_out)

    def _learn_up_to_a_bad_row(self, chunk: Chunk) -> None:
        try:
            cap(self._tree)
            learn_chunk(self._tree, chunk)
        except BadRowError as error:
            if error.row:
                self._learn_up_to_a_bad_row(chunk.head(error.row))
            raise
        self._last_learned = chunk.where(-1)

    def _save(self) -> None:
        if (learned := self._tree.model.hierarchy.learned) > self._saved_rows:
            self._watch.drop_identifiers()
            self._tell_left_out()
            save_tree(self._tree, self._model)
            self._saved_rows = learned
