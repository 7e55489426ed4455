"""Opening a command's table, and saying how it was read."""

import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import asdict

from cobweb.cli import terminal
from cobweb.cli.models import cleaned, layout_of, left_out
from cobweb.cli.options import Reading
from cobweb.cli.translation import Translator
from cobweb.files import Chunk, Layout, ReadOptions, Source, open_table
from cobweb.text import counted
from cobweb.tree import ConceptTree

_HEADINGS = {
    "numeric": "numbers",
    "nominal": "categories",
    "ordinal": "levels",
    "date": "dates",
    "carried": "carried",
    "empty": "empty",
    "ignored": "left out",
}


def open_for(
    tree: ConceptTree,
    path: str,
    reading: Reading,
    *,
    learning: bool = True,
    follow_until: threading.Event | None = None,
) -> AbstractContextManager[Source]:
    """Open a table as this tree reads it. Unless it is learning, new columns go untyped."""
    is_new, given = not tree.root.count, asdict(reading)
    given |= {kind: cleaned(given[kind]) for kind in ("nominal", "numeric", "date", "ignore")}
    if reading.missing:
        given["missing"] = [mark for marks in reading.missing for mark in marks.split(",")]
    if is_new:
        given["nominal"] += map(str, tree.options.ordinal)
    layout = Layout() if is_new else layout_of(tree, headless=reading.header is False)
    options = ReadOptions(**given)
    return open_table(path, options, layout, new_columns=learning, follow_until=follow_until)


@contextmanager
def one_pass(source: Source, task: str, *, prints: bool = False) -> Iterator[Iterator[Chunk]]:
    """Yield the chunks, under a progress bar. `prints` is for a task with results as it goes."""
    with terminal.progress_bar(task, prints) as show:

        def chunks() -> Iterator[Chunk]:
            for chunk in source.chunks():
                yield chunk
                show(source.progress)

        yield chunks()


def roles(tree: ConceptTree, source: Source) -> dict[str, str]:
    """How the tree uses each of the file's columns, in the words of `tree.columns`."""
    translator, used = Translator(tree), tree.columns
    return {
        column: used.get(translator.name(name), "ignored")
        if source.column_layout(column)
        else "ignored"
        for column, name in source.names.items()
    }


def tell_how_read(tree: ConceptTree, source: Source, *, can_keep: bool = False) -> None:
    """State each column's kind, the columns left out and why, and the readers' notices."""
    reasons, listed, identifiers = left_out(tree), defaultdict(list), []
    for column, role in roles(tree, source).items():
        layout = source.column_layout(column)
        if role == "ignored" and source.names[column] in reasons:
            identifiers.append(f"{column}, because {reasons[source.names[column]]}")
        elif layout is None:
            listed[role].append(column)
        else:
            details = layout.describe().partition(", ")[2]
            heading = role if layout.seen and role != "ignored" else "empty"
            listed[heading].append(f"{column} ({details})" if details else column)
    rows = "" if source.rows is None else f"{counted(source.rows, 'row')} and "
    size = f"{rows}{counted(len(source.columns), 'column')}"
    terminal.say(f"Read {size} from {source.name}.", aside=True, whole=True)
    lines = [(_HEADINGS[role], listed[role]) for role in _HEADINGS if role in listed]
    lines += [(_HEADINGS["ignored"], [text]) for text in identifiers]
    if identifiers and can_keep:
        lines.append(("", ["(--keep COLUMN brings one back)"]))
    for heading, items in lines:
        terminal.list_aside(items, f"  {heading:12}")
    tell_notices(source)


def tell_notices(source: Source, already_told: int = 0) -> None:
    for notice in source.notices[already_told:]:
        terminal.notice(notice)
