"""Turning values into short text that is safe to show."""

import math
import re
from collections.abc import Iterable, Sequence
from html import escape

# Control characters, line separators, bidirectional overrides, and what no encoding or XML takes.
_UNSAFE = re.compile(
    "[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]",
)


def printable(value: object, limit: int | None = None) -> str:
    """A value as one line of at most `limit` characters that cannot control a terminal."""
    text = _UNSAFE.sub(lambda found: ascii(found.group())[1:-1], str(value))
    return text if limit is None or len(text) <= limit else text[: limit - 1] + "…"


def percent(share: float) -> str:
    """A share in whole per cent, where 0% means none and 100% means all."""
    if 0 < share < 0.005:
        return "<1%"
    return f"{min(share, 0.99) if share < 1 else share:.0%}"


def rounded(number: float, resolution: float) -> str:
    """A number with enough digits to show differences the size of `resolution`."""
    if resolution <= 0:
        return f"{number:.12g}"
    decimals = max(0, 1 - math.floor(math.log10(resolution)))
    if decimals > 8 or resolution >= 1e10:
        digits = 2 + math.log10(max(abs(number), resolution) / resolution)
        return f"{number:.{math.ceil(digits)}g}"
    return f"{number:z.{decimals}f}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def span_text(seconds: float) -> str:
    """In the largest unit of which it has two."""
    units = ((86_400, "days"), (3600, "hours"), (60, "minutes"), (1, "seconds"))
    size, unit = next((pair for pair in units if abs(seconds) >= 2 * pair[0]), units[-1])
    return (
        f"{seconds / size:.3g} {unit}"
        if abs(seconds) < 1000 * size
        else f"{seconds / size:.0f} {unit}"
    )


# Small HTML tables for notebooks. All text is escaped here, and colours follow the theme.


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
