"""Opening a command's table, and saying how it was read."""

import threading
from collections import defaultdict
from collections.abc import Hashable, Iterator
from contextlib import contextmanager

from cobweb.cli import terminal
from cobweb.cli.options import TreeOptions
from cobweb.files.chunks import Chunk
from cobweb.files.options import ReadOptions
from cobweb.files.source import Source, open_table
from cobweb.schema.kinds import kinds
from cobweb.schema.options import Options
from cobweb.support.text import counted
from cobweb.tree import ConceptTree

_MOST_LISTED = 200


@contextmanager
def open_for(
    tree: ConceptTree,
    path: str,
    reading: ReadOptions,
    given: TreeOptions,
    follow_until: threading.Event | None = None,
) -> Iterator[Source]:
    """Open a table as this tree reads it, with what this run's options say of its columns."""
    schema = tree.model.schema
    options = Options(**given)
    with open_table(
        path, reading, schema, named=options.named(), bags=options.sets, follow_until=follow_until
    ) as source:
        schema.declare(options)
        source.origin.as_written = frozenset(schema.match(options.numeric).values())
        ignored = schema.match(options.ignore)
        held = {name for name in ignored.values() if name in schema.by_name}
        source.unread |= {column for column, name in ignored.items() if name in held}
        source.unread |= {column for column, name in source.names.items() if name in held}
        yield source


@contextmanager
def one_pass(source: Source, task: str, *, prints: bool = False) -> Iterator[Iterator[Chunk]]:
    """Yield the chunks, under a progress bar. `prints` is for a task with results as it goes."""
    with terminal.progress_bar(task, prints) as show:

        def chunks() -> Iterator[Chunk]:
            for chunk in source.chunks():
                yield chunk
                show(source.progress)

        yield chunks()


def roles(tree: ConceptTree, source: Source) -> dict[Hashable, str]:
    """How the tree uses each of the file's columns, in the words of `tree.columns`."""
    used = tree.columns
    return {
        column: "ignored" if column in source.unread else used.get(name, "ignored")
        for column, name in source.names.items()
    }


def tell_how_read(
    tree: ConceptTree, source: Source, *, learned: bool = True, can_keep: bool = False
) -> None:
    """State each column's kind, the columns left out and why, and the readers' notices."""
    schema = tree.model.schema
    names = source.names
    identifiers = []
    listed: defaultdict[str, list[str]] = defaultdict(list)
    for column, role in roles(tree, source).items():
        name = names[column]
        notes = source.origin.notes.get(name)
        if name in schema.left_out:
            identifiers.append(f"{column}, because {schema.left_out[name]}")
        elif role == "parts":
            fields = [each for each, parent in schema.parents.items() if parent == name]
            listed[role].append(f"{column} ({counted(len(fields), 'column')} sum them up)")
        elif role == "ignored":
            listed[
                "empty"
                if learned and not schema.knows(name) and column not in source.unread
                else role
            ].append(str(column))
        else:
            details = ", ".join(schema.details(name, notes.kind if notes else None))
            listed[role].append(f"{column} ({details})" if details else str(column))
    inner = (
        name
        for name in schema.left_out
        if str(name).partition(".")[0] in names and name not in names
    )
    identifiers += [f"{name}, because {schema.left_out[name]}" for name in inner]
    rows = "" if source.rows is None else f"{counted(source.rows, 'row')} and "
    size = f"{rows}{counted(len(source.columns), 'column')}"
    terminal.say(f"Read {size} from {source.name}.", aside=True, whole=True)
    headings = {name: kind.heading for name, kind in kinds().items()}
    headings |= {"parts": "parts", "carried": "carried", "empty": "empty", "ignored": "left out"}
    lines = [(heading, listed[role]) for role, heading in headings.items() if role in listed]
    lines += [(headings["ignored"], [text]) for text in identifiers]
    if identifiers and can_keep:
        lines.append(("", ["(--keep COLUMN brings one back)"]))
    for heading, items in lines:
        if len(items) > _MOST_LISTED:
            items = [*items[:_MOST_LISTED], f"and {len(items) - _MOST_LISTED:,} more"]
        terminal.list_aside(items, f"  {heading:12}")
    for name in schema.masked_columns() if learned else ():
        terminal.notice(
            f"the personal details in column {name!r} are masked in the model; --keep stores them"
        )
    tell_notices(source)


def tell_notices(source: Source, already_told: int = 0) -> None:
    for notice in source.notices[already_told:]:
        terminal.notice(notice)
