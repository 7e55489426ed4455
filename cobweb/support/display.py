"""Small HTML tables for notebooks. All text is escaped here, and colours follow the theme."""

from collections.abc import Iterable, Sequence
from html import escape

from cobweb.support.text import percent, printable

_CELL = "text-align:left;padding:2px 10px 2px 0;vertical-align:top"


class Bar(float):
    """A share, shown as a bar and a percentage."""


def html_table(
    title: str, header: Sequence[str], rows: Iterable[Sequence[object]], note: str = ""
) -> str:
    head = "".join(f'<th style="{_CELL}">{_text(name)}</th>' for name in header)
    body = "".join("<tr>" + "".join(map(_cell, row)) + "</tr>" for row in rows)
    table = f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>" if body else ""
    footer = f'<p style="opacity:.7">{_text(note)}</p>' if note else ""
    # These classes stop notebooks from reading text between dollar signs as mathematics.
    classes = "tex2jax_ignore mathjax_ignore"
    return f'<div class="{classes}"><p><b>{_text(title)}</b></p>{table}{footer}</div>'


def _cell(value: object) -> str:
    if not isinstance(value, Bar):
        return f'<td style="{_CELL}">{_text(value)}</td>'
    bar = f"display:inline-block;height:.7em;width:{5 * value:.2f}em;background:#3b82c4"
    content = f'<span style="{bar}"></span> {_text(percent(value))}'
    return f'<td style="{_CELL};white-space:nowrap">{content}</td>'


def _text(value: object) -> str:
    return f"<bdi>{escape(printable(value))}</bdi>"
