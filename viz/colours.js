// Colouring concepts by group or by a column. A colouring gives `bands(concept)`, a list of
// { paint, share, label }, and `legend()`.

/** `countsIn(concept)` gives the rows for each place in `labels`, and `knownRows` all that have any. */
function categoryColouring(labels, paintFor, countsIn, knownRows) {
  function bands(concept) {
    const counts = ranked([...countsIn(concept)], ([place]) => -place);
    const named = counts.filter(([place, rows]) => place < PAINTS || rows >= concept.count / 20);
    const known = knownRows(concept);
    return [
      ...named.map(([place, rows]) => [paintFor(place), labels[place], rows]),
      [OTHER, "others", known - sum(named.map(([, rows]) => rows))],
      [BLANK, "(blank)", concept.count - known],
    ]
      .filter(([, , rows]) => rows > 1e-9)
      .map(([paint, label, rows]) => ({ paint, label, share: rows / concept.count }));
  }
  return { bands, legend: () => bands(root).map(legendEntry) };
}

function numberColouring(column) {
  const [[low, lowText], [high, highText]] = column.ramp;
  const blank = { paint: BLANK, label: "(blank)", share: 1 };
  function bands(concept) {
    const { known, centre, words } = normalOf(concept, column);
    const along = high > low ? clamp((centre - low) / (high - low), 0, 1) : 0.5;
    return [known ? { paint: rampPaint(along), label: words, share: 1 } : blank];
  }
  const middle = normalOf(root, column).isUneven ? "Median: " : "Average: ";
  const legend = () => [
    element("span", {}, middle, phrase(lowText), element("span.ramp"), phrase(highText)),
    concepts.some((concept) => !knownIn(concept, column)) && legendEntry(blank),
  ];
  return { bands, legend };
}

function colouringBy(column) {
  if (!column) {
    const [rowsByGroup, allRows] = [(concept) => concept.groups, (concept) => concept.count];
    return categoryColouring(groups.map(groupLabel), paintOf, rowsByGroup, allRows);
  }
  if (column.kind !== "nominal") return numberColouring(column);
  const known = (concept) => knownIn(concept, column);
  function counts(concept) {
    const entries = [...countsOf(concept, column)];
    const each = column.isSeveral ? known(concept) / (sum(entries.map(([, n]) => n)) || 1) : 1;
    return entries.map(([place, rows]) => [place, rows * each]);
  }
  return categoryColouring(column.values, valuePaint, counts, known);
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
  watch(["colourBy", "group", "trial"], () => {
    const group = markedGroup();
    fill(
      byId("legend"),
      group && legendEntry({ paint: MARK, label: `Right edge: share in ${groupLabel(group)}` }),
      colouringBy(state.colourBy).legend(),
    );
  });
}
