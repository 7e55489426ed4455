"""The report: a workbook with a summary, and then the groups side by side."""

import io
import math
from collections.abc import Sequence
from itertools import groupby

import numpy as np
import xlsxwriter

from cobweb.clustering.crosstab import (
    ALPHA,
    MARKS,
    NO_FIGURE,
    Crosstab,
    Line,
    Notation,
    Role,
    essential,
)
from cobweb.clustering.group import Group
from cobweb.clustering.outcomes import is_sparse
from cobweb.clustering.outline import trimmed_columns
from cobweb.clustering.profile_table import MAX_VALUES
from cobweb.errors import LimitError
from cobweb.privacy.sharing import LEAST_ROWS, OTHER
from cobweb.schema.features import Feature
from cobweb.support.sheets import (
    BAND,
    CENTRED,
    FENCED,
    FONT,
    HEAD,
    INDENTED,
    LEFT,
    NAVY,
    PERCENT,
    QUIET,
    RIGHT,
    RULED,
    TITLE,
    WHOLE,
    WRAPPED,
    Sheet,
    Style,
)
from cobweb.support.text import counted, percent, printable, rounded_share
from cobweb.views.profile import Profile

MAX_GROUPS = 5000  # each takes three of a sheet's 16,384 columns
GROUPS_PER_PAGE = 7
MAX_OUTCOMES = 2  # carried columns in the summary
LARGE_EFFECT = 0.5  # in standard deviations
_PAGE_WIDTH = 128  # in characters

_FILLS = {1: ("#FEF1E4", "#FAD5B3"), -1: ("#ECF3FA", "#CBDFF3")}  # by mark: small, large
_ROLES = {
    Role.TARGET: "The target, at which the groups were aimed",
    Role.CARRIED: "Columns that had no say in the groups",
    Role.SHAPING: "Columns that made the groups, and so differ by construction",
    Role.UNASKED: "Other columns, which no group's conditions ask about",
}


def workbook_of(
    groups: Sequence[Group], title: str, caveats: Sequence[str], shows_rows: bool
) -> bytes:
    """An .xlsx file. Each of the `groups` is followed by those of its subgroups that are shown."""
    if len(groups) > MAX_GROUPS:
        raise LimitError(f"a report has room for {MAX_GROUPS:,} groups; use profile() instead")
    tops = Crosstab([group for group in groups if _level(group) == 0])
    n_subgroups = len(groups) - len(tops.groups)
    n_rows = _rows(tops.overall.rows, tops.overall)
    size = f"{counted(n_rows, 'row')} in {counted(len(tops.groups), 'group')}"
    if n_subgroups:
        size += f", with {counted(n_subgroups, 'subgroup')}"

    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True, "default_format_properties": FONT}) as book:
        summary = Sheet(book, "Summary")
        summary.sheet.fit_to_pages(1, 0)
        summary.sheet.set_row(0, 26)
        summary.write(0, 0, title, TITLE)
        summary.write(1, 0, size, QUIET)
        _write_overview(summary, tops, "Group")
        features = [feature for column in tops.overall.schema.columns for feature in column.stated]
        summary.notes("Before you use these groups", [*caveats, *trimmed_columns(groups, features)])
        summary.notes("How to read the sheets", _key(tops, shows_rows))
        _write_crosstab(Sheet(book, "Groups"), tops)
        if n_subgroups:
            whole = Crosstab(groups)
            summary.sheet.set_h_pagebreaks([summary.last_row + 2])
            summary.sheet.repeat_rows(summary.last_row + 2)
            _write_overview(summary, whole, "Subgroup")
            _write_crosstab(Sheet(book, "Subgroups"), whole)
    return file.getvalue()


def _key(table: Crosstab, shows_rows: bool) -> list[str]:
    sharing = (
        f"Values that few rows share are left out or counted as {OTHER}, and medians are rounded. "
        f"A group of under {LEAST_ROWS} rows has {NO_FIGURE} for every figure, as has a column "
        f"where it has under {LEAST_ROWS} numbers. In any other group, a small share of a value "
        f"or of blanks may stand for under {LEAST_ROWS} rows."
    )
    if shows_rows:
        sharing = "This copy shows rare values and groups of few rows. It is not made for sharing."
    key = [
        "The index is a group's figure where that of all rows is 100, so 200 is twice as much. "
        "Dates have none, nor have numbers with a negative mean in some group.",
        f"{MARKS[1]} and {MARKS[-1]} mark a figure that is above or below that of the other rows "
        "by more than chance. The tests allow for all the comparisons on a sheet (Bonferroni's "
        f"correction), so the chance of any false mark there is about {ALPHA:.0%}, if the rows are "
        "independent. A darker cell lies half a standard deviation or more from all rows.",
        "Columns that made the groups differ by construction, as does a target. Their marks "
        "describe a group; only a mark in a column that had no say is a finding.",
        "A category's shares are of all the group's rows, blanks included, unless it is the target "
        "or is carried. Other shares, means and medians leave out blanks. Of words, and of a "
        "date's days and hours, the most telling are listed; of a category's values, the "
        f"{MAX_VALUES} commonest.",
        "Stability is how well a group is found again when the rows are resampled, 1 at best.",
        sharing,
    ]
    if table.overall.is_survey:
        key.append("Shares and means are weighted, but the numbers of rows are not.")
    if left_out := table.overall.schema.left_out:
        key.append(f"Columns that were left out: {', '.join(map(str, left_out))}.")
    return key


def _level(group: Group) -> int:
    return group.label.count(".")


def _write_figure(
    out: Sheet, row: int, column: int, notation: Notation, figure: float, style: Style
) -> None:
    if math.isnan(figure) or notation.in_words:
        out.write(row, column, notation.text(figure), style | RIGHT | {"shrink": True})
    else:
        style = style | {"num_format": _number_format(notation), "shrink": True}
        out.write(row, column, notation.rounded(figure), style)


def _write_comparison(
    out: Sheet, row: int, column: int, table: Crosstab, line: Line, place: int, style: Style
) -> None:
    """Three cells for the group at this place: its figure, its mark and its index."""
    mark = table.mark(line, place)
    if mark:
        is_large = abs(line.effects[place]) >= LARGE_EFFECT
        style = style | {"bg_color": _FILLS[mark][int(is_large)]}
    _write_figure(out, row, column, line.notation, line.figures[place], style | FENCED)
    out.write(row, column + 1, MARKS[mark], style | CENTRED | {"font_size": 8})
    index = line.indexes[place]
    shown = round(index) if math.isfinite(index) else ""
    out.write(row, column + 2, shown, style | QUIET | WHOLE)


def _number_format(notation: Notation) -> str:
    digits = "#,##0" if notation.has_thousands else "0"
    digits += f".{'0' * notation.decimals}" if notation.decimals else ""
    if notation.is_share:
        return digits + "%"
    # Within quotes, a unit is only text.
    units = (printable(unit, 20).replace('"', "''") for unit in (notation.prefix, notation.suffix))
    prefix, suffix = (f'"{unit}"' if unit else "" for unit in units)
    return prefix + digits + suffix


def _write_overview(out: Sheet, table: Crosstab, heading: str) -> None:
    """A row for each group, with its target or carried columns, and one for all rows."""
    outcomes = [lines for lines in table.by_feature if _is_outcome(table, lines[0].feature)]
    outcomes = [essential(lines) for lines in outcomes[:MAX_OUTCOMES]]
    widths = []
    for lines in outcomes:
        widths += [13, 3, 7] if len(lines) == 1 else [22]
        if _needs_bases(table, lines[0].feature):
            widths.append(10)
    out.set_widths([10, 38, 10, 12, *widths, 9, 68])
    last = len(out.widths) - 1
    top = out.last_row + 2
    bottom = top + 1 + len(table.groups)

    out.write(top, 0, heading, HEAD | LEFT)
    out.write(top, 1, "Name", HEAD | LEFT)
    is_survey = table.overall.is_survey
    out.write(top, 2, "Rows", HEAD | RIGHT)
    out.write(top, 3, "Weighted share" if is_survey else "Share", HEAD | RIGHT)
    out.write(top, last - 1, "Stability", HEAD | RIGHT)
    out.write(top, last, "What sets it apart", HEAD | INDENTED)
    for row, group in enumerate(table.groups, top + 1):
        naming = RULED | WRAPPED | {"bold": not _level(group), "indent": _level(group)}
        out.write(row, 0, group.label, naming)
        out.write(row, 1, group.name, naming)
        out.write(row, 2, _rows(group.rows, group._profile), RULED | WHOLE)
        out.write(row, 3, rounded_share(group.share, 1), RULED | PERCENT)
        stability = "" if group.stability is None else round(group.stability, 2)
        out.write(row, last - 1, stability, RULED | {"num_format": "0.00"})
        facts = "; ".join([*group._unsaid, group.description]).split("; ")
        out.write(row, last, facts, RULED | WRAPPED | INDENTED)
    for column in range(last + 1):
        out.write(bottom, column, "All rows" if column == 1 else "", BAND)
    out.write(bottom, 2, _rows(table.overall.rows, table.overall), BAND | WHOLE)
    out.write(bottom, 3, 1, BAND | PERCENT)
    bar = {"type": "data_bar", "bar_color": "#C5D5E8"}
    ends = {"min_type": "num", "min_value": 0, "max_type": "num", "max_value": 1}
    out.sheet.conditional_format(top + 1, 3, bottom - 1, 3, bar | ends)

    column = 4
    for lines in outcomes:
        column = _write_outcome(out, top, column, table, lines)
        if _needs_bases(table, lines[0].feature):
            _write_bases(out, top, column, table, lines[0].feature)
            column += 1


def _needs_bases(table: Crosstab, feature: Feature) -> bool:
    return any(is_sparse(group._profile, feature) for group in table.groups)


def _write_bases(out: Sheet, top: int, column: int, table: Crosstab, feature: Feature) -> None:
    """The rows on which each figure of an outcome rests."""
    out.write(top, column, "Rests on rows", HEAD | RIGHT)
    for row, group in enumerate(table.groups, top + 1):
        base = NO_FIGURE if group._profile.is_withheld(feature) else group._profile.base(feature)
        out.write(row, column, base, RULED | WHOLE | RIGHT)
    out.write(top + 1 + len(table.groups), column, table.overall.base(feature), BAND | WHOLE)


def _write_outcome(out: Sheet, top: int, column: int, table: Crosstab, lines: list[Line]) -> int:
    """One line's figures, or each group's commonest of several. Return the next free column."""
    line = lines[0]
    n_groups = len(table.groups)
    if len(lines) == 1:
        out.write(top, column, f"{line.feature.name}: {line.label}", HEAD | RIGHT, across=2)
        out.write(top, column + 2, "Index", HEAD | RIGHT)
        for place in range(n_groups):
            _write_comparison(out, top + 1 + place, column, table, line, place, RULED)
        _write_figure(out, top + 1 + n_groups, column, line.notation, line.overall, BAND)
        return column + 3
    out.write(top, column, f"{line.feature.name}: commonest", HEAD | INDENTED)
    shares = np.array([[*line.figures, line.overall] for line in lines])
    for place, style in enumerate([*[RULED] * n_groups, BAND]):
        share = shares[:, place].max()
        commonest = lines[shares[:, place].argmax()]
        text = NO_FIGURE if math.isnan(share) else f"{commonest.label} ({percent(share)})"
        out.write(top + 1 + place, column, text, style | WRAPPED | INDENTED)
    return column + 1


def _rows(rows: float, profile: Profile) -> float:
    """The base that readers expect: a survey's respondents, or a frequency table's total count."""
    return profile.weight if profile.weighted and profile.weighted.are_counts else rows


def _is_outcome(table: Crosstab, feature: Feature) -> bool:
    return table.role(feature).is_outcome and not feature.kind.is_multivalued


def _write_crosstab(out: Sheet, table: Crosstab) -> None:
    groups = table.groups
    lines = [line for own in table.by_feature for line in own]
    names = [str(line.feature.name) for line in lines]
    figure_width = _width([line.notation.text(line.overall) for line in lines], 10, 20)
    left = [_width(names, 14, 32), _width([line.label for line in lines], 10, 28), figure_width]
    out.set_widths([*left, *[figure_width, 3, 6] * len(groups)])
    starts = range(3, len(out.widths), 3)

    legend = f"{MARKS[1]} {MARKS[-1]} beyond chance. Index: all rows = 100. See Summary."
    out.write(0, 0, legend, HEAD | {"bold": False, "font_size": 9}, 2)
    out.write(0, 2, "All rows", HEAD | RIGHT)
    is_survey = table.overall.is_survey
    out.write(1, 0, "Rows, unweighted" if is_survey else "Rows", BAND, 2)
    out.write(1, 2, _rows(table.overall.rows, table.overall), BAND | WHOLE)
    out.write(2, 0, "Weighted share" if is_survey else "Share of all rows", BAND, 2)
    out.write(2, 2, 1, BAND | PERCENT)
    headings = [f"{group.label}: {group.name}" for group in groups]
    band = BAND | FENCED
    for group, heading, column in zip(groups, headings, starts, strict=True):
        shade = {"bg_color": "#5B7494", "bold": False} if _level(group) else {}
        out.write(0, column, heading, HEAD | CENTRED | FENCED | shade, 3)
        out.write(1, column, _rows(group.rows, group._profile), band | WHOLE)
        out.write(1, column + 1, "", BAND, 2)
        out.write(2, column, rounded_share(group.share, 1), band | PERCENT)
        out.write(2, column + 1, "Index", BAND | QUIET | RIGHT | {"bold": False}, 2)

    row = 3
    for role, features in groupby(table.by_feature, lambda own: table.role(own[0].feature)):
        out.write(row, 0, _ROLES[role], {"italic": True, "font_color": NAVY, "valign": "bottom"})
        out.sheet.set_row(row, 24)
        row += 1
        for own in features:
            row = _write_feature(out, row, table, own)

    out.sheet.freeze_panes(3, 3)
    out.sheet.repeat_rows(0, 2)
    out.sheet.repeat_columns(0, 2)
    if len(groups) <= GROUPS_PER_PAGE:
        out.sheet.fit_to_pages(1, 0)
        return
    out.sheet.set_v_pagebreaks(list(starts[GROUPS_PER_PAGE::GROUPS_PER_PAGE]))
    page_width = sum(out.widths[: 3 + 3 * GROUPS_PER_PAGE])
    out.sheet.set_print_scale(int(100 * _PAGE_WIDTH / page_width))


def _write_feature(out: Sheet, row: int, table: Crosstab, lines: list[Line]) -> int:
    """Write its lines from this row on, and return the next free row."""
    name = str(lines[0].feature.name)
    style: Style = RULED
    if len(name) > out.widths[0]:  # a survey's question has a row to itself
        out.write(row, 0, name, style | WRAPPED | {"bold": True}, 3)
        for column in range(3, len(out.widths)):
            out.write(row, column, "", style)
        name = ""
        style = {}
        row += 1
    for at, line in enumerate(lines, row):
        out.write(at, 0, name, style | WRAPPED | {"bold": True})
        out.write(at, 1, line.label, style | WRAPPED)
        _write_figure(out, at, 2, line.notation, line.overall, style)
        for place in range(len(table.groups)):
            _write_comparison(out, at, 3 + 3 * place, table, line, place, style)
        name = ""
        style = {}
    return row + len(lines)


def _width(texts: Sequence[str], least: int, most: int) -> int:
    return min(max([least, *(len(text) + 2 for text in texts)]), most)
