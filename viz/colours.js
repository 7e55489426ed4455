// Colouring concepts by group or by a column. A colouring gives `bands(concept)`, a list of
// { paint, share, label }, and `legend()`.

const HUES = 7;
const OTHER = { colour: "var(--hue-other)" };
const BLANK = { colour: "var(--hue-blank)" };
const MARK = { colour: "var(--ink)" };

/** More hues could not be told apart, so a second round is striped, and the rest are grey. */
function paintOf(place) {
  return place < 2 * HUES
    ? { colour: `var(--hue-${place % HUES})`, striped: place >= HUES }
    : OTHER;
}

function painted(kind, paint, style = {}) {
  return element(`${kind}.paint${paint.striped ? ".striped" : ""}`, {
    style: { "--paint": paint.colour, ...style },
  });
}

const swatch = (paint) => painted("span.swatch", paint);
const legendEntry = ({ paint, label }) => element("span", {}, swatch(paint), isolated(label));

/** `countsIn(concept)` gives the rows for each place in `labels`, and `knownRows` all that have any. */
function categoryColouring(labels, otherLabel, countsIn, knownRows) {
  function bands(concept) {
    const named = [...countsIn(concept)].filter(([place]) => paintOf(place) !== OTHER);
    const known = knownRows(concept);
    return [
      ...named.map(([place, rows]) => [paintOf(place), labels[place], rows]),
      [OTHER, otherLabel, known - sum(named.map(([, rows]) => rows))],
      [BLANK, "(blank)", concept.count - known],
    ]
      .filter(([, , rows]) => rows > 0)
      .map(([paint, label, rows]) => ({ paint, label, share: rows / concept.count }));
  }
  return { bands, legend: () => bands(root).map(legendEntry) };
}

function numberColouring(column) {
  const { centre, low: lower, high: upper } = normalOf(root, column);
  const means = concepts
    .map((concept) => normalOf(concept, column))
    .filter((normal) => normal.known);
  const centres = means.map((normal) => normal.centre);
  const low = Math.max(centre - 1.5 * (centre - lower), Math.min(...centres));
  const high = Math.min(centre + 1.5 * (upper - centre), Math.max(...centres));
  const middle = normalOf(root, column).isUneven ? "median" : "average";
  const blank = { paint: BLANK, label: "(blank)", share: 1 };
  function bands(concept) {
    const normal = normalOf(concept, column);
    if (!normal.known) return [blank];
    const along = high > low ? clamp((normal.centre - low) / (high - low), 0, 1) : 0.5;
    const colour = `color-mix(in oklch, var(--high) ${cssPercent(along)}, var(--low))`;
    return [
      { paint: { colour }, label: `${middle} ${numberText(column, normal.centre)}`, share: 1 },
    ];
  }
  const end = (number) => isolated(numberText(column, number));
  const legend = () => [
    element(
      "span",
      {},
      middle === "median" ? "Median: " : "Average: ",
      end(low),
      element("span.ramp"),
      end(high),
    ),
    means.length < concepts.length && legendEntry(blank),
  ];
  return { bands, legend };
}

const groupLabel = (group) => `Group ${group.number}`;

function colouringBy(column) {
  if (!column) {
    return categoryColouring(
      groups.map(groupLabel),
      "other groups",
      (c) => c.groups,
      (c) => c.count,
    );
  }
  if (column.kind !== "nominal") return numberColouring(column);
  if (column.isSeveral) {
    const entries = (c) => sum([...countsOf(c, column).values()]) || 1;
    const scaled = (c) =>
      [...countsOf(c, column)].map(([at, n]) => [at, (n * knownIn(c, column)) / entries(c)]);
    return categoryColouring(column.values, "other values", scaled, (c) => knownIn(c, column));
  }
  return categoryColouring(
    column.values,
    "other values",
    (c) => countsOf(c, column),
    (c) => knownIn(c, column),
  );
}

/** The groups that a concept's rows lie in. */
function groupShares(concept) {
  const entries = ranked(concept.groups, ([, rows]) => rows).map(([number, rows]) => {
    const [name, share] = [groupLabel(groups[number]), rows / concept.count];
    const label = share < 1 ? `${name}: ${percent(share)}` : `All in ${name}`;
    return legendEntry({ paint: paintOf(number), label });
  });
  return element("p.shares", {}, entries);
}

/** The chosen group, if the colours are taken by a column and so cannot show where it is. */
const markedGroup = () =>
  state.colourBy && !state.levels && groups.includes(state.chosen) ? state.chosen : null;

function startColours() {
  const select = byId("colour-by");
  fill(
    select,
    new Option("Group"),
    shownColumns.map((column) => new Option(column.name)),
  );
  select.onchange = () => update({ colourBy: shownColumns[select.selectedIndex - 1] ?? null });
  watch(["colourBy"], () => {
    select.selectedIndex = shownColumns.indexOf(state.colourBy) + 1;
    const subject = state.colourBy ? isolated(state.colourBy.name) : "the groups in each box";
    fill(byId("colour-meaning"), "Colour shows ", subject, ".");
  });
  watch(["colourBy", "chosen", "levels"], () => {
    const group = markedGroup();
    fill(
      byId("legend"),
      group && legendEntry({ paint: MARK, label: `Right edge: share in ${groupLabel(group)}` }),
      colouringBy(state.colourBy).legend(),
    );
  });
}
