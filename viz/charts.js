// A small chart for each column. It has a line for each part of the group that is open, one for that
// group, and one for its parent.

const FIRST_CHARTS = 6;
const REFERENCE = { colour: "var(--reference)" };

/** The group at or above whatever is chosen, or null for all rows. */
function openGroup() {
  if (state.group && !state.group.box) return state.group;
  return pathTo(state.chosen).findLast((box) => box.group)?.group ?? null;
}

const rowsOf = (group) => (group ? subjectOf(group) : root);

/** Only those that the page has figures for. */
function partsOf(group) {
  const parts = group?.subgroups ?? (groups.length > 1 ? groups : groups[0].subgroups);
  return parts.filter((part) => subjectOf(part).cells);
}

/** A line's `whole` is the rows that it is part of. */
function chartLines(open) {
  const line = (group, paint) => ({
    group,
    paint,
    rows: rowsOf(group),
    whole: group && rowsOf(group.above),
  });
  const lines = partsOf(open).map((part) => line(part, paintOf(part.top.number)));
  if (open) lines.push({ ...line(open, paintOf(open.top.number)), isOpen: true });
  return [...lines, line(open?.above ?? null, REFERENCE)];
}

function chartLine(line, picture, column) {
  const { group, rows, paint } = line;
  const name = group?.isRenamed ? group.name : (group?.label ?? "All");
  let body;
  if (column && isWithheld(rows, column)) body = [element("span"), chartWords("too few to show")];
  else if (column && blankShare(rows, column) === 1)
    body = [stackOf([]), chartWords("always blank")];
  const made = element(
    "div.chart-line",
    { title: group ? plainPhrase(groupTitle(group)) : "All rows" },
    element("span.who", { onclick: () => choose(group) }, swatch(paint), isolated(name)),
    body ?? picture.draw(line),
  );
  made.classList.toggle("picked", Boolean(line.isOpen));
  return made;
}

function chartOf({ column, picture, title = column.name, remark }, lines) {
  return element(
    `figure.chart.${picture.name}-chart`,
    {},
    element(
      "figcaption",
      { title: column?.heading ?? "" },
      isolated(title),
      remark && element("span.note", {}, ` · ${remark}`),
    ),
    lines.map((line) => chartLine(line, picture, column)),
    picture.key && element("p.note.chart-key", {}, picture.key),
  );
}

/** A target or a carried column first, and then those in which the lines differ most. */
function chartsFor(open, lines) {
  const parts = partsOf(open).map(subjectOf);
  const difference = (column) =>
    parts.length
      ? sum(parts.map((part) => sizeOf(part) * distinctiveness(part, rowsOf(open), column)))
      : distinctiveness(rowsOf(open), rowsOf(open?.above), column);
  const charted = shownColumns.filter((column) => !("inFigures" in column));
  const charts = [];
  const last = [];
  for (const column of outcomesFirst(charted, difference)) {
    charts.push({ column, picture: pictureFor(column, lines), remark: roleText(column) });
    const picture = specialsPicture(column, lines);
    if (picture)
      (picture.differs ? charts : last).push({ column, picture, remark: "special values" });
  }
  const leading = charts.filter(({ column }) => leadingColumns.includes(column)).length;
  if (columns.some(isShapingVector) && lines.length > 1)
    charts.splice(leading, 0, { picture: factsPicture(), title: "What sets each apart" });
  if (root.weight !== undefined && lines.length > 1) {
    const weights = { picture: weightsPicture(), title: "Share of all rows", remark: "weights" };
    charts.splice(leading, 0, weights);
  }
  return [...charts, ...last];
}

function drawChartsHeading(open) {
  const parts = partsOf(open);
  const above = open?.above ? shortName(open.above) : "all rows";
  const title = open
    ? [phrase(groupTitle(open)), element("span.note", {}, " · beside ", isolated(above))]
    : parts.length
      ? "How the groups differ"
      : "What the columns hold";
  const link = (group, ...words) => element("button.link", { onclick: () => choose(group) }, words);
  fill(byId("charts-title"), title);
  fill(
    byId("charts-links"),
    open && [
      link(open.above, "‹ Back to ", isolated(above)),
      parts.map((part) => link(part, phrase(groupTitle(part)))),
    ],
  );
}

let showsAllCharts = false;

function drawCharts() {
  const open = openGroup();
  const lines = chartLines(open);
  const charts = chartsFor(open, lines);
  const maps = mapsOf(open);
  const room = showsAllCharts ? Infinity : FIRST_CHARTS - maps.length;
  const drawn = charts.slice(0, room).map((each) => chartOf(each, lines));
  const leading = charts.filter(({ column }) => leadingColumns.includes(column)).length;
  drawChartsHeading(open);
  fill(byId("chart-list"), drawn.toSpliced(leading, 0, maps));
  const all = charts.length + maps.length;
  const more = byId("more-charts");
  more.hidden = all <= FIRST_CHARTS;
  more.textContent = showsAllCharts ? "Show fewer" : `Show all ${all} charts`;
}

function startCharts() {
  byId("more-charts").onclick = () => {
    showsAllCharts = !showsAllCharts;
    drawCharts();
    if (!showsAllCharts) byId("more-charts").scrollIntoView({ block: "nearest" });
  };
  let drawn;
  watch(["group", "chosen"], () => {
    if (drawn === openGroup()) return;
    drawn = openGroup();
    // The charts lie above the tree, which must not jump while it is in use.
    const isInUse = document.querySelector(":is(#overview, #side, #odd):is(:hover, :focus-within)");
    const top = () => byId("overview").getBoundingClientRect().top;
    const before = top();
    drawCharts();
    if (isInUse) scrollBy(0, top() - before);
  });
}
