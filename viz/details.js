// The panel for the chosen concept or group: its description, and each column beside a reference.

const SHOWN_VALUES = 6;
const COMPARED_VALUES = 12;
const SHOWN_COLUMNS = 40;

/** From 0, for rows just like the reference in this column, to 1: the squared Hellinger distance. */
function distinctiveness(rows, reference, column) {
  if (isWithheld(rows, column)) return 0;
  const both = (share) => Math.sqrt(Math.max(0, share(rows) * share(reference)));
  let overlap = both((some) => blankShare(some, column));
  if (column.kind === "nominal") {
    // Rare values are pooled, or a column of names would seem to set any rows apart.
    const commonest = ranked([...countsOf(rows, column)], ([, count]) => count);
    const places = commonest.slice(0, COMPARED_VALUES).map(([place]) => place);
    if (column.isSeveral) {
      const has = (place) => both((some) => shareOf(some, column, place));
      const lacks = (place) => both((some) => 1 - shareOf(some, column, place));
      return 1 - places.reduce((product, place) => product * (has(place) + lacks(place)), 1);
    }
    overlap += sum(places.map((place) => both((some) => shareOf(some, column, place))));
    return 1 - overlap - both((some) => shareBeyond(some, column, places));
  }
  const [ours, theirs] = [rows, reference].map((some) => normalOf(some, asCompared(column)));
  // Without a floor, any number would be wholly distinctive of a single row.
  const std = Math.max(ours.std, theirs.std / 2);
  const variances = std ** 2 + theirs.std ** 2;
  const distance = (ours.mean - theirs.mean) ** 2 / (4 * variances);
  const alike = variances ? Math.sqrt((2 * std * theirs.std) / variances) * Math.exp(-distance) : 1;
  return 1 - overlap - alike * both((some) => 1 - blankShare(some, column));
}

function shareRow(label, rows, reference, share) {
  const [ours, theirs] = [share(rows), reference && share(reference)];
  if (!ours && !theirs) return null;
  return element(
    "div.bar-row",
    {},
    element("span", {}, label),
    element("span", {}, bar(ours), reference && bar(theirs, "other")),
    element("span.figure", {}, percent(ours)),
    reference && element("span.figure.note", {}, percent(theirs)),
  );
}

function valueRows(rows, reference, column) {
  const own = [...countsOf(rows, column).keys()];
  // Where some of the rows' values go unlisted, one that is absent here may be among them.
  const others =
    reference && !shareBeyond(rows, column, own) ? countsOf(reference, column).keys() : [];
  const weight = (place) =>
    shareOf(rows, column, place) + (reference ? shareOf(reference, column, place) / 2 : 0);
  const named = [...new Set([...own, ...others])].filter((place) => !isOther(column, place));
  const candidates = ranked(named, weight);
  const chosen = candidates.slice(0, column.ranks && !isHourly(column) ? Infinity : SHOWN_VALUES);
  const places = column.ranks
    ? inOrder(column, chosen)
    : ranked(chosen, (place) => shareOf(rows, column, place));
  return [
    places.map((place) =>
      shareRow(isolated(column.values[place]), rows, reference, (some) =>
        shareOf(some, column, place),
      ),
    ),
    shareRow(restLabel(column), rows, reference, (some) => shareBeyond(some, column, places)),
  ];
}

function rangeRows(rows, reference, column) {
  const normals = [rows, reference].filter(Boolean).map((some) => normalOf(some, column));
  const axis = axisFor(column, normals);
  return normals.map((normal, at) =>
    element(
      "div.range-row",
      {},
      element(at ? "span.note" : "span", {}, phrase(normal.words)),
      reference && rangeMarks(column, normal, axis, at ? REFERENCE : { colour: "var(--accent)" }),
    ),
  );
}

function distribution(rows, reference, column) {
  return element(
    "section.distribution",
    {},
    element(
      "h4",
      { title: column.heading ?? "" },
      isolated(column.name),
      column.isCarried && element("span.note", {}, ` · ${roleText(column)}`),
    ),
    isWithheld(rows, column)
      ? note("Not shown, as it would give a few rows away.")
      : [
          (column.kind === "nominal" ? valueRows : rangeRows)(rows, reference, column),
          shareRow("(blank)", rows, reference, (some) => blankShare(some, column)),
        ],
  );
}

function colourKey(reference) {
  const mark = (colour) => swatch({ colour: `var(--${colour})` });
  const hasNumbers = shownColumns.some((column) => column.kind !== "nominal");
  return element(
    "p.note.key",
    {},
    reference && [
      mark("accent"),
      "these rows",
      mark("reference"),
      reference === root ? "all rows" : "its parent",
    ],
    hasNumbers && [
      reference && element("br"),
      "Numbers show the average ± the standard deviation, or the median and the middle half.",
    ],
  );
}

function drawDistributions(most = SHOWN_COLUMNS) {
  const rows = state.chosen;
  const reference = rows === root ? null : (state.compareWith === "parent" && rows.parent) || root;
  const order = outcomesFirst(shownColumns, (column) =>
    reference ? distinctiveness(rows, reference, column) : 0,
  );
  byId("comparing").hidden = !reference;
  const hasChoice = Boolean(rows.parent) && rows.parent !== root;
  byId("compare-with").disabled = !hasChoice;
  byId("compare-with").value = hasChoice ? state.compareWith : "all";
  fill(
    byId("distributions"),
    colourKey(reference),
    order.slice(0, most).map((column) => distribution(rows, reference, column)),
  );
  const [more, isCut] = [byId("more-columns"), order.length > most];
  more.hidden = order.length <= SHOWN_COLUMNS;
  more.textContent = isCut ? `Show all ${counted(order.length, "column")}` : "Show fewer";
  more.onclick = () => {
    drawDistributions(isCut ? Infinity : SHOWN_COLUMNS);
    more.scrollIntoView({ block: "nearest" });
  };
}

/** What lies inside a concept. As a list it also reaches boxes too thin to click. */
function parts(concept) {
  if (concept.folded && concept.isPartial)
    return note("It divides further, but its parts would give a few rows away.");
  if (concept.folded)
    return note("It divides further, but those parts are folded away to keep this page small.");
  return (
    concept.children.length > 0 &&
    element(
      "details",
      { open: Boolean(concept.children[0].group) && concept !== root },
      element("summary", {}, `Divides into ${counted(concept.children.length, "part")}`),
      concept.children.map((child) =>
        barRow(conceptLink(child), weightOf(child) / weightOf(concept)),
      ),
      concept.isPartial && note("Its other parts would give a few rows away."),
    )
  );
}

function drawSubject() {
  const rows = state.chosen;
  const isBox = !groups.includes(rows);
  const group = isBox ? rows.group : rows;
  const isTop = groups.includes(group);
  // The subgroups of a merged group were described as groups, beside all rows.
  const isSubgroup = group && rows.parent?.group?.nodes.length === 1 && rows.facts.length > 0;
  const kinds = [
    isTop && [swatch(paintOf(group.number)), groupLabel(group), " · "],
    isBox && rows.id >= 0 && `Box ${rows.id} · `,
  ];
  fill(
    byId("subject"),
    element("h2", {}, phrase(rows.name)),
    note(kinds, sizeText(rows)),
    rows === root && note("Choose a group or a box to see what sets it apart."),
    isSubgroup && note("Compared with ", isolated(shortName(rows.parent.group)), ":"),
    element(
      "ul.facts",
      {},
      rows.facts.map((fact) => element("li", {}, phrase(fact))),
    ),
    isTop && stabilityNote(group),
    isBox && [rows !== root && !isTop && groupShares(rows), parts(rows)],
  );
  byId("details").scrollTop = 0;
}

function startDetails() {
  byId("compare-with").onchange = (event) => update({ compareWith: event.target.value });
  watch(["chosen"], drawSubject);
  watch(["chosen", "compareWith"], drawDistributions);
}
