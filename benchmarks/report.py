"""Printing results as Markdown, ready for the docs."""

import math


def print_table(title: str, rows: list[dict]) -> None:
    names = list(rows[0])
    print(f"\n### {title}\n\n| " + " | ".join(names) + " |")
    print("|" + "|".join("---" if isinstance(rows[0][n], str) else "--:" for n in names) + "|")
    for row in rows:
        print("| " + " | ".join(_cell(row.get(name)) for name in names) + " |", flush=True)


def _cell(value: object) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.{1 if abs(value) >= 10 else 3}f}"
    return f"{value:,}" if isinstance(value, int) else str(value)
