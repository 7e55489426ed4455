"""Turning values into short text, and small HTML tables, that are safe to show."""

import math
import re
from collections.abc import Iterable, Sequence
from html import escape

# Control characters, line separators, bidirectional overrides, and what no encoding or XML takes.
_UNSAFE = re.compile(
    "[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]",
)
_TIME_UNITS = ((86_400, "days"), (3600, "hours"), (60, "minutes"), (1, "seconds"))
_CELL_STYLE = "text-align:left;padding:2px 10px 2px 0;vertical-align:top"


def printable(value: object, limit: int | None = None) -> str:
    """A value as one line of at most `limit` characters that cannot control a terminal."""
    text = _UNSAFE.sub(lambda found: ascii(found.group())[1:-1], str(value))
    return text if limit is None or len(text) <= limit else text[: limit - 1] + "…"


def percent(share: float) -> str:
    """A share in whole per cent, where 0% means none and 100% means all."""
    if 0 < share < 0.005:
        return "<1%"
    if share < 1:
        share = min(share, 0.99)
    return f"{rounded_share(share):.0%}"


def rounded_share(share: float, decimals: int = 0) -> float:
    """To so many decimals of a per cent. A tie goes one way, whatever error its sums had."""
    per_cent = 100 * round(float(share), 12)
    return round(round(per_cent, decimals) / 100, decimals + 2)


def rounded(number: float, resolution: float) -> str:
    """A number with enough digits to show differences the size of `resolution`."""
    if resolution <= 0:
        return f"{number:.12g}"
    decimals = max(0, 1 - math.floor(math.log10(resolution)))
    if decimals > 8 or resolution >= 1e10:
        digits = 2 + math.log10(max(abs(number), resolution) / resolution)
        return f"{number:.{math.ceil(digits)}g}"
    return f"{number:z.{decimals}f}"


def as_count(weight: float) -> float:
    """A sum of weights without the error of adding them up, and as an int if it is whole."""
    if weight % 1:
        weight = float(f"{weight:.12g}")
    return weight if weight % 1 else int(weight)


def count_text(count: float) -> str:
    """A count, or a sum of weights, which has decimals only if it is small."""
    return f"{count:,.0f}" if count >= 100 else f"{count:.3g}"


def counted(count: float, noun: str) -> str:
    """A count with its noun, as in "1 row" or "1,200 rows"."""
    return f"1 {noun}" if count == 1 else f"{count_text(count)} {noun}s"


def size_text(rows: float, weight: float, is_survey: bool) -> str:
    """Some rows' size. A frequency table's counts are rows; a survey's weights are not."""
    if is_survey:
        return f"{counted(rows, 'row')} of weight {count_text(weight)}"
    return counted(weight, "row")


def span_text(seconds: float) -> str:
    """A duration in the largest unit of which it has at least two."""
    fitting = ((size, unit) for size, unit in _TIME_UNITS if abs(seconds) >= 2 * size)
    size, unit = next(fitting, _TIME_UNITS[-1])
    if abs(seconds) < 1000 * size:
        return f"{seconds / size:.3g} {unit}"
    return f"{seconds / size:.0f} {unit}"


class Bar(float):
    """A share, shown as a bar and a percentage."""


def html_table(
    title: str, header: Sequence[str], rows: Iterable[Sequence[object]], note: str = ""
) -> str:
    """A table for notebooks. All text is escaped, and colours follow the theme."""
    head = "".join(f'<th style="{_CELL_STYLE}">{_escaped(name)}</th>' for name in header)
    body = "".join("<tr>" + "".join(map(_html_cell, row)) + "</tr>" for row in rows)
    table = f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>" if body else ""
    footer = f'<p style="opacity:.7">{_escaped(note)}</p>' if note else ""
    # These classes stop notebooks from reading text between dollar signs as mathematics.
    classes = "tex2jax_ignore mathjax_ignore"
    return f'<div class="{classes}"><p><b>{_escaped(title)}</b></p>{table}{footer}</div>'


def _html_cell(value: object) -> str:
    if not isinstance(value, Bar):
        return f'<td style="{_CELL_STYLE}">{_escaped(value)}</td>'
    bar = f"display:inline-block;height:.7em;width:{5 * value:.2f}em;background:#3b82c4"
    content = f'<span style="{bar}"></span> {_escaped(percent(value))}'
    return f'<td style="{_CELL_STYLE};white-space:nowrap">{content}</td>'


def _escaped(value: object) -> str:
    return f"<bdi>{escape(printable(value))}</bdi>"
