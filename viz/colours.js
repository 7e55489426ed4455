// Colouring concepts by group or by a column. A colouring gives `legend()`, and `bands(rows)`, a list
// of { paint, label, share }. A band whose size is not its share also has a `size`.

const LEAST_BAND = 1 / 20; // of the rows, for a value that has no paint of its own
const RING_STOPS = 24;

const blankBand = (share) => ({ paint: BLANK, label: "(blank)", share });

/** How the rows divide among a column's values. The rest are others, and then blanks. */
function valueBands(rows, column) {
  const share = (place) => shareOf(rows, column, place);
  const isNamed = (place) => column.ranks || place < PAINTS || share(place) >= LEAST_BAND;
  const places = inOrder(column, namedPlaces(rows, column).filter(isNamed));
  const named = places.map((place) => ({
    place,
    paint: paintOfValue(column, place),
    label: column.values[place],
    share: share(place),
  }));
  const blank = blankShare(rows, column);
  if (column.isSeveral) {
    // A row may have several members, so they share out the filled cells.
    const total = sum(places.map(share));
    for (const band of named) band.size = ((1 - blank) * band.share) / total;
  }
  const others = {
    paint: OTHER,
    label: restLabel(column),
    share: shareBeyond(rows, column, places),
  };
  return [...named, others, blankBand(blank)].filter((band) => band.share > 1e-9);
}

/** The key to a circle of colours, with a label at each quarter that has one. */
function ring(labels) {
  const stops = Array.from(
    { length: RING_STOPS + 1 },
    (_, at) => cyclePaint(at / RING_STOPS).colour,
  );
  return element(
    "span.ring",
    {},
    element("span.wheel", { style: { background: `conic-gradient(${stops})` } }),
    labels.map((label) => element("span", {}, phrase(label))),
  );
}

function valueColouring(column) {
  const bands = (rows) => valueBands(rows, column);
  function legend() {
    if (!isHourly(column)) return bands(root).map(legendEntry);
    return ring([0, 6, 12, 18].map((hour) => column.cycle[hour]));
  }
  return { bands, legend };
}

function numberColouring(column) {
  const [[low, lowText], [high, highText]] = column.ramp ?? Array(2).fill([0, ""]);
  const axis = axisOf(column, [low, high]);
  const period = periodOf(column);
  function bands(rows) {
    const { hasNumbers, centre, words } = normalOf(rows, column);
    if (!knownIn(rows, column)) return [blankBand(1)];
    const paint = hasNumbers ? (period ? cyclePaint : rampPaint)(axis(centre)) : OTHER;
    return [{ paint, label: words, share: 1 }];
  }
  function scale() {
    if (period) return ring([0, 1, 2, 3].map((quarter) => String(low + (quarter * period) / 4)));
    const middle = normalOf(root, column).isUneven ? "Median" : "Average";
    const title = isSkewed(column) ? `${middle}, by ratios: ` : `${middle}: `;
    return element("span", {}, title, phrase(lowText), element("span.ramp"), phrase(highText));
  }
  const isBlank = (concept) => !knownIn(concept, column) && !isWithheld(concept, column);
  return { bands, legend: () => [scale(), concepts.some(isBlank) && legendEntry(blankBand(1))] };
}

function groupColouring() {
  const bands = (concept) =>
    concept.groups.map(([number, rows]) => ({
      paint: paintOf(number),
      label: shortName(groups[number]),
      share: rows / concept.count,
    }));
  return { bands, legend: () => bands(state.zoom).map(legendEntry) };
}

function colouringBy(column) {
  if (!column) return groupColouring();
  const { bands, legend } = (column.kind === "nominal" ? valueColouring : numberColouring)(column);
  const hidden = [{ paint: BLANK, label: "too few to show", share: 1 }];
  return { bands: (rows) => (isWithheld(rows, column) ? hidden : bands(rows)), legend };
}

/** The groups that a concept's rows lie in. */
function groupShares(concept) {
  const entries = ranked(groupColouring().bands(concept), ({ share }) => share).map(
    ({ paint, label, share }) =>
      legendEntry({ paint, label: share < 1 ? `${label}: ${percent(share)}` : `All in ${label}` }),
  );
  return element("p.shares", {}, entries);
}

const markedGroup = () => (state.trial ? null : state.group);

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
  watch(["colourBy", "group", "typed", "zoom"], () => {
    const group = markedGroup();
    fill(
      byId("legend"),
      group && legendEntry({ paint: MARK, label: `Right edge: share in ${shortName(group)}` }),
      colouringBy(state.colourBy).legend(),
    );
  });
}
