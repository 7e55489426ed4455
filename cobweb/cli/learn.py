"""`cobweb learn`: add a file's rows, or a live stream's, to a model."""

import signal
import threading
import time
from contextlib import suppress
from pathlib import Path

from cobweb.cli import terminal
from cobweb.cli.guards import check_paths, locked
from cobweb.cli.ingest import learn_chunk, learn_file, set_default_cap, survey
from cobweb.cli.inputs import open_for, tell_how_read, tell_notices
from cobweb.cli.model_files import load_tree, rearrange, save_tree
from cobweb.cli.options import TreeOptions
from cobweb.errors import CobwebError
from cobweb.files.batch import BadRowError
from cobweb.files.chunks import Chunk, joined
from cobweb.files.options import ReadOptions
from cobweb.files.source import Source
from cobweb.learning.identifiers import judge_ended_stream, judged_columns, warn_of_idle_weights
from cobweb.learning.rebuild import rebuild
from cobweb.model import Model
from cobweb.support.text import counted
from cobweb.tree import ConceptTree

OPENING_ROWS = 1000  # of a live stream, held back to find the kinds and the plainest identifiers in


def run(
    file: str,
    read_options: ReadOptions,
    options: TreeOptions,
    model_path: str,
    save_every: float,
    force: bool,
) -> None:
    check_paths({"the input": file}, {"--model": model_path})
    stop = threading.Event()
    with locked(model_path):
        exists = Path(model_path).exists()
        tree = load_tree(model_path, options) if exists else ConceptTree(**options)
        model = tree.model
        learned_before = model.hierarchy.learned
        _remove_ignored(model, options, model_path, force)
        with open_for(model, file, read_options, options, follow_until=stop) as source:
            if source.is_live:
                with terminal.handling([signal.SIGINT, signal.SIGTERM], stop.set):
                    _Follower(tree, source, model_path).follow(save_every)
            else:
                learn_file(tree, source)
                rearrange(tree)
                save_tree(tree, model_path)
                tell_how_read(model, source, can_keep=not learned_before)
    if not tree.root.count and not stop.is_set():
        raise CobwebError(f"{source.name} has no rows of data")
    n_rows = model.hierarchy.learned - learned_before if source.is_live else (source.rows or 0)
    size = f"{counted(tree.root.rows, 'row')} in {counted(len(tree.graph), 'concept')}"
    outcome = f"{model_path} holds {size}" if tree.root.count else "nothing was saved"
    terminal.say(f"Learned {counted(n_rows, 'row')}; {outcome}.", one_line=True)


def _remove_ignored(model: Model, options: TreeOptions, path: str, force: bool) -> None:
    """Remove the columns that --ignore names, since a model cannot both hold and ignore one."""
    for name in model.schema.match(options.get("ignore", ())).values():
        if name not in model.schema.by_name:
            continue
        if not force:
            raise CobwebError(
                f"{path} holds column {name!r}; add --force to remove it from the model for good"
            )
        rebuild(model, [name])
        model.schema.ignore([name])
        terminal.notice(f"column {name!r} is removed from the model")


class _Follower:
    """Learns a stream that cannot be read again, so what is learned is saved come what may."""

    def __init__(self, tree: ConceptTree, source: Source, model_path: str) -> None:
        self._tree = tree
        self._source = source
        self._model_path = model_path
        self._judged = judged_columns(tree.model)  # by an earlier run
        self._has_ended = False
        self._waiting: list[Chunk] = []
        self._saved_rows = tree.model.hierarchy.learned
        self._last_learned = ""  # where the latest learned row is, as in "line 12"
        self._notices_told = 0
        self._told_left_out = set(tree.left_out)

    def follow(self, save_every: float) -> None:
        """Learn until the stream ends or is stopped, and save every so many seconds."""
        due = time.monotonic() + save_every
        try:
            try:
                for chunk in self._source.chunks():
                    if len(chunk):
                        self._waiting.append(chunk)
                    is_due = time.monotonic() >= due
                    if is_due or not self._is_holding_back():
                        self._learn_waiting()
                    if is_due:
                        self._save()
                        due = time.monotonic() + save_every
            finally:
                self._has_ended = True
                self._learn_waiting()
        except CobwebError as error:
            if not self._last_learned:
                raise
            raise CobwebError(f"{error} (the rows up to {self._last_learned} are saved)") from None
        finally:
            self._save()

    def _is_holding_back(self) -> bool:
        """Whether the opening rows are still being gathered."""
        return not self._last_learned and sum(map(len, self._waiting)) < OPENING_ROWS

    def _learn_waiting(self) -> None:
        if not self._waiting:
            return
        chunk = joined(self._waiting)
        self._waiting = []
        source = self._source
        is_new = not self._tree.root.count
        is_opening = not self._last_learned
        if is_opening:
            with suppress(BadRowError):  # learning raises it again, after the rows before it
                survey(self._tree.model, iter([chunk]), is_growing=not self._has_ended)
        self._learn_up_to_a_bad_row(chunk)
        if is_opening:
            tell_how_read(self._tree.model, source, can_keep=is_new)
            self._told_left_out = set(self._tree.left_out)
        else:
            tell_notices(source, self._notices_told)
        self._notices_told = len(source.notices)
        self._tell_left_out()

    def _tell_left_out(self) -> None:
        for name, reason in self._tree.left_out.items():
            if name not in self._told_left_out:
                terminal.notice(f"column {name!r} is left out from now on, because {reason}")
                warn_of_idle_weights(self._tree.options, [name])
        self._told_left_out = set(self._tree.left_out)

    def _learn_up_to_a_bad_row(self, chunk: Chunk) -> None:
        try:
            set_default_cap(self._tree)
            learn_chunk(self._tree, chunk, judged=(), is_stream=True)
        except BadRowError as error:
            if error.row:
                self._learn_up_to_a_bad_row(chunk.head(error.row))
            raise
        self._last_learned = chunk.where(-1)

    def _save(self) -> None:
        model = self._tree.model
        learned = model.hierarchy.learned
        has_lost_columns = False
        if self._has_ended and self._last_learned:
            has_lost_columns = judge_ended_stream(model, self._judged)
        if learned > self._saved_rows or has_lost_columns:
            self._tell_left_out()
            try:
                rearrange(self._tree)  # cheap, since saving would update the groups anyway
            finally:
                save_tree(self._tree, self._model_path)
                self._saved_rows = learned
