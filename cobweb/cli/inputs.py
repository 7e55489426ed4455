"""Opening a command's table, and saying how it was read."""

import sys
import threading
from collections import defaultdict
from collections.abc import Hashable, Iterator
from contextlib import contextmanager

from cobweb.cli import terminal
from cobweb.cli.options import TreeOptions
from cobweb.files.chunks import Chunk
from cobweb.files.options import ReadOptions
from cobweb.files.source import Source, open_table
from cobweb.learning.identifiers import warn_of_idle_weights
from cobweb.model import Model
from cobweb.prediction.leakage import leaking_columns
from cobweb.schema.kinds import kinds
from cobweb.schema.options import Options
from cobweb.schema.schema import Schema
from cobweb.support.progress import progress_bar
from cobweb.support.text import counted
from cobweb.tables.nested import parts_column_of

_MAX_LISTED = 200  # columns under one heading


@contextmanager
def open_for(
    model: Model,
    path: str,
    read_options: ReadOptions,
    options: TreeOptions,
    follow_until: threading.Event | None = None,
) -> Iterator[Source]:
    """Open a table as this model reads it, with what this run's options say of its columns."""
    schema = model.schema
    checked = Options(**options)
    with open_table(
        path,
        read_options,
        schema,
        named=checked.named(),
        bags=checked.sets,
        follow_until=follow_until,
    ) as source:
        schema.declare(checked)
        source.read_context.as_written = frozenset(schema.match(checked.numeric).values())
        # A column that the model holds cannot be ignored, so this run leaves it unread instead.
        ignored = schema.match(checked.ignore)
        held = {name for name in ignored.values() if name in schema.by_name}
        source.unread |= {column for column, name in ignored.items() if name in held}
        source.unread |= {column for column, name in source.names.items() if name in held}
        yield source


@contextmanager
def one_pass(source: Source, task: str, *, prints: bool = False) -> Iterator[Iterator[Chunk]]:
    """Yield the chunks, under a progress bar. `prints` is for a task with results as it goes."""
    with progress_bar(task, is_wanted=not (prints and sys.stdout.isatty())) as show:

        def chunks() -> Iterator[Chunk]:
            for chunk in source.chunks():
                yield chunk
                show(source.progress)

        yield chunks()


def roles(model: Model, source: Source) -> dict[Hashable, str]:
    """How the model uses each of the file's columns, in the words of `ConceptTree.columns`."""
    used = model.schema.roles()
    for name in source.names.values():
        used.setdefault(name, used.get(parts_column_of(name), "ignored"))
    return {
        column: "ignored" if column in source.unread else used[name]
        for column, name in source.names.items()
    }


def tell_how_read(
    model: Model, source: Source, *, learned: bool = True, can_keep: bool = False
) -> None:
    """State each column's kind, the columns left out and why, and the readers' notices.

    `learned` says that the model learned this file, and `can_keep` that --keep would have applied.
    """
    size = counted(len(source.columns), "column")
    if source.rows is not None:
        size = f"{counted(source.rows, 'row')} and {size}"
    terminal.say(f"Read {size} from {source.name}.", stderr=True, one_line=True)

    by_role = _columns_by_role(model, source, learned)
    headings = {name: kind.heading for name, kind in kinds().items()}
    headings |= {
        "parts": "parts",
        "carried": "carried",
        "row weight": "row weight",
        "empty": "empty",
        "ignored": "left out",
    }
    lines = [(heading, by_role[role]) for role, heading in headings.items() if role in by_role]
    identifiers = _identifiers(model.schema, source)
    lines += [(headings["ignored"], [text]) for text in identifiers]
    if identifiers and can_keep:
        lines.append(("", ["(--keep COLUMN brings one back)"]))
    for heading, items in lines:
        if len(items) > _MAX_LISTED:
            items = [*items[:_MAX_LISTED], f"and {len(items) - _MAX_LISTED:,} more"]
        terminal.say_list(items, f"  {heading:12}")

    if learned:
        warn_of_idle_weights(model.schema.options, model.schema.left_out)
        for name in model.schema.masked_columns():
            terminal.notice(
                f"the personal details in column {name!r} are masked in the model; "
                "--keep stores them"
            )
    tell_notices(source)


def _columns_by_role(model: Model, source: Source, learned: bool) -> dict[str, list[str]]:
    """A few words for each of the file's columns, except its identifiers."""
    schema = model.schema
    names = source.names
    by_role: defaultdict[str, list[str]] = defaultdict(list)
    for column, role in roles(model, source).items():
        name = names[column]
        if name in schema.left_out:
            continue
        if role == "parts":
            n_parts = list(schema.parents.values()).count(parts_column_of(name))
            by_role[role].append(f"{column} ({counted(n_parts, 'column')} sum them up)")
        elif role == "ignored":
            is_empty = learned and not schema.knows(name) and column not in source.unread
            by_role["empty" if is_empty else role].append(str(column))
        else:
            notes = source.read_context.notes.get(name)
            details = ", ".join(schema.details(name, notes.kind if notes else None))
            by_role[role].append(f"{column} ({details})" if details else str(column))
    return by_role


def _identifiers(schema: Schema, source: Source) -> list[str]:
    """The file's identifiers, each with its reason: whole columns first, and then nested fields."""
    names = source.names
    reasons = schema.left_out
    listed = [
        f"{column}, because {reasons[name]}" for column, name in names.items() if name in reasons
    ]
    for name, reason in reasons.items():
        outer, _, _ = str(name).partition(".")
        if outer in names and name not in names:
            listed.append(f"{name}, because {reason}")
    return listed


def tell_notices(source: Source, already_told: int = 0) -> None:
    for notice in source.notices[already_told:]:
        terminal.notice(notice)


def tell_of_leakage(model: Model, target: Hashable) -> None:
    """Name the columns from which the target follows, if there is a target."""
    column = model.schema.by_name.get(target)
    for name in leaking_columns(model, column) if column else ():
        terminal.notice(
            f"column {name!r} alone settles {target!r}; if it records the outcome, or is known "
            "only afterwards, leave it out with --ignore"
        )
