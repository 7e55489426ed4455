// A small chart for each column, with a line for each group. cobweb/export/page_charts.py has
// worked out the figures and the words. A picture gives the `marks` of a line, and a `key`.

const FIRST_CHARTS = 6;

function segment(paint, label, share, style) {
  const made = painted("span", paint, style);
  made.title = `${plainPhrase(label)}: ${percent(share)}`;
  return made;
}

function stacked(labels, paintFor, hasOthers) {
  const entries = labels.map((label, at) => ({ paint: paintFor(at), label }));
  if (hasOthers) entries.push({ paint: OTHER, label: "others" });
  const marks = ({ shares, other }) =>
    element(
      "span.stack",
      {},
      entries.map(({ paint, label }, at) => {
        const share = shares[at] ?? other;
        return share > 0 && segment(paint, label, share, { width: cssPercent(share) });
      }),
    );
  return { marks, key: entries.map(legendEntry) };
}

const PICTURES = {
  stack: ({ labels, lines }) =>
    stacked(
      labels,
      valuePaint,
      lines.some((line) => line.other > 0),
    ),

  steps: ({ labels }) => stacked(labels, (at) => rampPaint(at / Math.max(labels.length - 1, 1))),

  /** Hours or weekdays in their order, each as tall as it is common. */
  strip({ labels, lines }) {
    const most = Math.max(...lines.flatMap((line) => line.shares));
    const marks = ({ shares }, paint) =>
      element(
        "span.strip",
        {},
        shares.map((share, at) =>
          segment(paint, labels[at], share, { height: cssPercent(share / most) }),
        ),
      );
    return { marks, key: `From ${labels[0]} to ${labels.at(-1)}` };
  },

  /** Values that a row may have together, so each has a bar of its own. */
  bars({ labels }) {
    const marks = ({ shares }) =>
      element(
        "span.bars",
        {},
        shares.map((share, at) =>
          element(
            "span.stack",
            {},
            segment(valuePaint(at), labels[at], share, { width: cssPercent(share) }),
          ),
        ),
      );
    return { marks, key: labels.map((label, at) => legendEntry({ paint: valuePaint(at), label })) };
  },

  range() {
    function marks({ span }, paint) {
      const [low, centre, high] = (span ?? []).map(cssPercent);
      return element(
        "span.track",
        {},
        span && painted("span.bar", paint, { left: low, width: `calc(${high} - ${low})` }),
        span && element("span.mean", { style: { left: centre } }),
      );
    }
    return { marks };
  },
};

function chartOf(chart) {
  const { marks, key } = PICTURES[chart.picture](chart);
  const lines = chart.lines.map((line, at) => {
    const group = at < chart.lines.length - 1 && groups[at];
    const paint = group ? paintOf(at) : { colour: "var(--reference)" };
    const made = element(
      "div.chart-line",
      { title: group ? plainPhrase(group.name) : "All rows" },
      element("span", {}, swatch(paint), group ? String(at) : "All"),
      marks(line, paint),
      element("span.words", { title: plainPhrase(line.words) }, phrase(line.words)),
    );
    made.classList.toggle("picked", group === state.group);
    return made;
  });
  const remark = chart.part ?? (chart.isCarried && "not used for grouping");
  return element(
    `figure.chart.${chart.picture}-chart`,
    {},
    element(
      "figcaption",
      {},
      isolated(chart.name),
      remark && element("span.note", {}, ` · ${remark}`),
    ),
    groups.length > 1 ? lines : lines.at(-1),
    key && element("p.note.chart-key", {}, key),
  );
}

function startCharts() {
  const [more, { charts }] = [byId("more-charts"), data];
  let showsAll = false;
  function draw() {
    fill(byId("chart-list"), (showsAll ? charts : charts.slice(0, FIRST_CHARTS)).map(chartOf));
    more.textContent = showsAll ? "Show fewer" : `Show all ${charts.length} charts`;
  }
  more.hidden = charts.length <= FIRST_CHARTS;
  more.onclick = () => {
    showsAll = !showsAll;
    draw();
    if (!showsAll) more.scrollIntoView({ block: "nearest" });
  };
  if (groups.length === 1) byId("charts-title").textContent = "What the columns hold";
  watch(["group"], draw);
}
