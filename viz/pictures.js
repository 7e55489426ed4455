// A picture for each kind of column. Given the column and the chart's lines, each of which has `rows`
// and a `paint`, it gives `draw(line)`, which is that line's marks and words, and perhaps a `key`.

const OWN_MEMBERS = 3;
const TELLING_GAP = 0.2; // between two lines' shares of special values, for their chart to come early
const WELL_FILLED = 0.75; // as in descriptions, a lower share of filled cells is mentioned

const chartWords = (...words) => element("span.words", {}, words);
const valueWords = (label, share) => [
  element("bdi.value", { title: label }, label),
  `${/\d$/.test(label) ? ":" : ""} ${percent(share)}`,
];

function blanksNote(rows, column) {
  const blank = blankShare(rows, column);
  return blank > 1 - WELL_FILLED && ` (${percent(blank)} blank)`;
}

function segment({ paint, label, share }, style) {
  const made = painted("span", paint, style);
  made.title = `${plainPhrase(label)}: ${percent(share)}`;
  return made;
}

/** One bar, divided among some bands. Blanks are its empty end. */
function stackOf(bands) {
  const filled = bands.filter((band) => band.paint !== BLANK && band.share > 0);
  return element(
    "span.stack",
    {},
    filled.map((band) => segment(band, { width: cssPercent(band.share) })),
  );
}

function commonestWords(rows, column) {
  const words = (place) => valueWords(column.values[place], shareOf(rows, column, place));
  // A card gives the rate of one of a target's two classes, which may be the rarer.
  if (column.isTarget && column.values.length === 2) return chartWords(words(0), ", ", words(1));
  const [place] = namedPlaces(rows, column);
  return chartWords(place === undefined ? "only rare values" : words(place));
}

function stackPicture(column, lines) {
  const bands = lines.flatMap(({ rows }) => valueBands(rows, column));
  const visible = bands.filter((band) => column.ranks || band.share >= LEAST_BAND);
  const byPlace = new Map(visible.map((band) => [band.place, band]));
  const places = [...byPlace.keys()].filter((place) => place !== undefined);
  const others = bands.find((band) => band.paint === OTHER);
  return {
    name: column.ranks ? "steps" : "stack",
    draw: ({ rows }) => [stackOf(valueBands(rows, column)), commonestWords(rows, column)],
    key: [...inOrder(column, places).map((place) => byPlace.get(place)), others]
      .filter(Boolean)
      .map(legendEntry),
  };
}

/** Hours or weekdays in their order, each as tall as it is common. */
function stripPicture(column, lines) {
  const shares = (rows) =>
    column.cycle.map((_, rank) => shareOf(rows, column, column.ranks.indexOf(rank)));
  const most = Math.max(...lines.flatMap(({ rows }) => shares(rows)));
  const draw = ({ rows, paint }) => [
    element(
      "span.strip",
      {},
      shares(rows).map((share, rank) =>
        segment({ paint, label: column.cycle[rank], share }, { height: cssPercent(share / most) }),
      ),
    ),
    commonestWords(rows, column),
  ];
  return { name: "strip", draw, key: `From ${column.cycle[0]} to ${column.cycle.at(-1)}` };
}

/** Each line's own members or words: those that it has most beyond the rows that it is part of. */
function membersPicture(column) {
  function draw({ rows, paint, whole }) {
    const share = (some, place) => (some ? shareOf(some, column, place) : 0);
    const lead = (place) => share(rows, place) - share(whole, place);
    const own = ranked(namedPlaces(rows, column), lead).slice(0, OWN_MEMBERS);
    const bars = own.map((place) =>
      element(
        "span.member",
        {},
        chartWords(valueWords(column.values[place], share(rows, place))),
        element(
          "span.track",
          {},
          painted("span.bar", paint, { width: cssPercent(share(rows, place)) }),
          whole && element("span.mean", { style: { left: cssPercent(share(whole, place)) } }),
        ),
      ),
    );
    const blanks = blanksNote(rows, column);
    return element(
      "span.members",
      {},
      own.length ? bars : chartWords("only rare values"),
      blanks && element("span.blanks", {}, blanks),
    );
  }
  return {
    name: "members",
    draw,
    key: "A tick is the share in the rows that the line is part of.",
  };
}

/** Noughts and ones. */
function flagPicture(column) {
  const yes = { paint: valuePaint(0), label: "yes" };
  const no = { paint: { colour: "var(--reference)" }, label: "no" };
  function draw({ rows }) {
    const { mean, words } = normalOf(rows, column);
    const filled = 1 - blankShare(rows, column);
    const ones = clamp(Number(mean.toFixed(9)), 0, 1);
    return [
      stackOf([
        { ...yes, share: filled * ones },
        { ...no, share: filled * (1 - ones) },
      ]),
      chartWords(words.includes("%") && "yes ", phrase(words), blanksNote(rows, column)),
    ];
  }
  return { name: "flag", draw, key: [yes, no].map(legendEntry) };
}

function rangePicture(column, lines) {
  const axis = axisFor(
    column,
    lines.map(({ rows }) => normalOf(rows, column)),
  );
  function draw({ rows, paint }) {
    const normal = normalOf(rows, column);
    return [
      rangeMarks(column, normal, axis, paint),
      chartWords(phrase(normal.words), blanksNote(rows, column)),
    ];
  }
  const ends = column.ramp?.map(([, text]) => text).join(" to ");
  const key = periodOf(column) ? `Round from ${ends}` : isSkewed(column) && "On a scale of ratios";
  return { name: "range", draw, key };
}

function pictureFor(column, lines) {
  if (column.kind !== "nominal") return (column.isFlag ? flagPicture : rangePicture)(column, lines);
  if (column.isSeveral) return membersPicture(column);
  return (column.cycle ? stripPicture : stackPicture)(column, lines);
}

const specialsIn = (rows, column) => rows.specials?.[column.index] ?? [];

/** The cells of a column of numbers that stand apart, such as 0, the code 99 or the word T. */
function specialsPicture(column, lines) {
  const labels = [
    ...new Set(lines.flatMap(({ rows }) => specialsIn(rows, column).map(([l]) => l))),
  ];
  const entry = (label) => ({ paint: valuePaint(labels.indexOf(label)), label });
  function draw({ rows }) {
    const bands = specialsIn(rows, column).map(([label, share]) => ({ ...entry(label), share }));
    const words = bands.map(({ label, share }) => `${label} in ${percent(share)}`).join(", ");
    return [stackOf(bands), chartWords(phrase(words || "none"))];
  }
  const totals = lines.map(({ rows }) => sum(specialsIn(rows, column).map(([, share]) => share)));
  const differs = Math.max(...totals) - Math.min(...totals) >= TELLING_GAP;
  return (
    labels.length > 0 && {
      name: "specials",
      draw,
      differs,
      key: labels.map(entry).map(legendEntry),
    }
  );
}

/** Vectors have no values to chart, so each line gives the words that were found for it. */
function factsPicture() {
  const draw = ({ rows }) => element("span.words.fact", {}, phrase(rows.facts[0] ?? "–"));
  return { name: "facts", draw };
}

/** How far the weights move each line's share of all rows. */
function weightsPicture() {
  function draw({ rows, paint }) {
    const byWeight = sizeOf(rows) / sizeOf(root);
    const byRows = rows.count / root.count;
    return [
      element(
        "span.track",
        {},
        painted("span.bar", paint, { width: cssPercent(byWeight) }),
        element("span.mean", { style: { left: cssPercent(byRows) } }),
      ),
      chartWords(`${percent(byWeight)}, unweighted ${percent(byRows)}`),
    ];
  }
  return {
    name: "weights",
    draw,
    key: "The bar is the share by weight, and the tick that without.",
  };
}
