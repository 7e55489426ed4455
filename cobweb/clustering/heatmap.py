"""The groups side by side as a heat map, drawn by Matplotlib."""

import textwrap
from typing import Any

import numpy as np

from cobweb.clustering.crosstab import MARKS, Crosstab, Line, essential
from cobweb.clustering.group import Group
from cobweb.support.text import percent, printable
from cobweb.support.validation import importing

with importing("plot"):
    from matplotlib import pyplot as plt

_FULL_COLOUR = 2.5  # standard deviations
_PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False, "fontsize": 9}  # text stays text


def draw(table: Crosstab, max_lines: int, ax: Any = None) -> Any:
    """Draw the lines that tell most on these axes or on new ones, and return those."""
    lines = _most_telling(table, max_lines)
    groups = table.groups
    if ax is None:
        size = max(4.5 + 1.25 * len(groups), 7), 1.8 + 0.28 * len(lines)
        _, ax = plt.subplots(figsize=size, layout="constrained")

    effects = np.zeros((max(len(lines), 1), 1 + len(groups)))
    for row, line in enumerate(lines):
        ax.text(
            0,
            row,
            line.notation.text(line.overall),
            ha="center",
            va="center",
            color="0.35",
            **_PLAIN,
        )
        for place, figure in enumerate(line.figures):
            mark = table.mark(line, place)
            effect = line.effects[place] if mark else 0
            effects[row, 1 + place] = effect
            text = f"{line.notation.text(figure)} {MARKS[mark]}"
            colour = "white" if abs(effect) > 0.6 * _FULL_COLOUR else "black"
            ax.text(1 + place, row, text.strip(), ha="center", va="center", color=colour, **_PLAIN)
        if row and table.role(line.feature) != table.role(lines[row - 1].feature):
            ax.axhline(row - 0.5, color="0.2", linewidth=1)
    ax.imshow(effects, cmap="RdBu_r", vmin=-_FULL_COLOUR, vmax=_FULL_COLOUR, aspect="auto")

    labels = [f"{printable(line.feature.name, 36)}: {printable(line.label, 24)}" for line in lines]
    ax.set_xticks(range(1 + len(groups)), ["All rows", *map(_heading, groups)], **_PLAIN)
    ax.set_yticks(range(len(lines)), labels, **_PLAIN)
    ax.xaxis.tick_top()
    ax.tick_params(length=0)
    ax.grid(False)
    ax.spines[:].set_visible(False)
    key = (
        f"{MARKS[1]} {MARKS[-1]} above or below the other rows beyond chance; darker is further.\n"
        "Columns that made the groups differ by construction."
    )
    ax.set_xlabel(key, color="0.35", **_PLAIN)
    return ax


def _heading(group: Group) -> str:
    name = printable(group.name, 70).replace("/", "/ ")  # so that a list of words may wrap
    wrapped = textwrap.fill(f"{group.label}: {name}", 17).replace("/ ", "/")
    return f"{wrapped}\n({percent(group.share)})"


def _most_telling(table: Crosstab, max_lines: int) -> list[Line]:
    """Each group's highest lines, in turn, under the target and the carried columns."""
    distinct: dict[bytes, Line] = {}  # several columns may all say "no internet"
    for lines in table.by_feature:
        for line in essential(lines):
            distinct.setdefault(line.figures.tobytes(), line)
    candidates = list(distinct.values())
    if not candidates:
        return []
    z_scores = np.array([line.z_scores for line in candidates])
    # That a group lacks a value says less than what it has, but a low number says as much.
    is_lack = np.array([[line.notation.is_share] for line in candidates]) & (z_scores < 0)
    strengths = np.where(is_lack, abs(z_scores) / 2, abs(z_scores))
    by_turn = np.argsort(-strengths, axis=0, kind="stable").ravel().tolist()
    roles = [table.role(line.feature) for line in candidates]
    leading = [place for place in dict.fromkeys(by_turn) if roles[place].is_outcome]
    leading.sort(key=roles.__getitem__)
    chosen = list(dict.fromkeys([*leading[: max(max_lines // 4, 1)], *by_turn]))[:max_lines]
    return [candidates[place] for place in sorted(chosen)]
