// Finding the concepts where a value is most common, or a number highest and lowest.

const SHOWN_MATCHES = 8;
const SHOWN_PLACES = 4;

const searchable = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

/** Values, and columns of numbers, that every word of the query fits; exact values first. */
function matchesFor(query) {
  const words = searchable(query)
    .split(/[\s=]+/)
    .filter(Boolean);
  const found = [];
  for (const column of columns) {
    const name = searchable(column.name);
    const unmet = words.filter((word) => !name.includes(word));
    column.searchable ??= (column.values ?? column.levels).map(searchable);
    const fits = (value) => unmet.every((word) => value.includes(word));
    if (column.kind !== "nominal") {
      if (!unmet.length || column.searchable.some(fits)) found.push({ column, closeness: 0 });
      continue;
    }
    column.searchable.forEach((value, place) => {
      const exact = value === words.join(" ") || words.includes(value);
      if (fits(value)) found.push({ column, place, closeness: Number(exact) });
    });
  }
  return ranked(found, (match) => match.closeness);
}

/** The best concepts that share no rows. */
function bestApart(candidates, score, most) {
  const best = [];
  for (const concept of ranked(candidates, score)) {
    const nested = (other) => pathTo(concept).includes(other) || pathTo(other).includes(concept);
    if (!best.some(nested) && best.push(concept) === most) break;
  }
  return best;
}

/** Any single row has its values 100% of the time, so a concept's lead shrinks with its size. */
const trust = (rows) => rows / (rows + Math.sqrt(root.count));

function placeLabel(concept) {
  const [, branch] = pathTo(concept);
  return element(
    "span",
    {},
    conceptLink(concept),
    note(counted(concept.count, "row"), branch !== concept && [" within ", isolated(branch.name)]),
  );
}

function valueMatch({ column, place }) {
  const share = (concept) => shareOf(concept, column, place);
  const raised = concepts.filter((concept) => share(concept) > share(root));
  const best = bestApart(
    raised,
    (concept) => (share(concept) - share(root)) * trust(concept.count),
    SHOWN_PLACES,
  );
  return element(
    "section.match",
    {},
    element(
      "h4",
      {},
      isolated(column.name),
      " ",
      isolated(column.values[place]),
      element("span.note", {}, ` · ${percent(share(root))} of all rows`),
    ),
    ranked(best, share).map((concept) => barRow(placeLabel(concept), share(concept))),
    !best.length && note("It is equally common everywhere."),
  );
}

function numberMatch({ column }) {
  const overall = normalOf(root, column).mean;
  const mean = (concept) => normalOf(concept, column).mean;
  return [
    [1, "highest"],
    [-1, "lowest"],
  ].map(([sign, word]) => {
    const lead = (concept) => sign * (mean(concept) - overall) * trust(knownIn(concept, column));
    const best = bestApart(
      concepts.filter((concept) => lead(concept) > 0),
      lead,
      SHOWN_PLACES / 2,
    );
    return element(
      "section.match",
      {},
      element(
        "h4",
        {},
        `${word} `,
        isolated(column.name),
        element("span.note", {}, " · overall ", isolated(numberText(column, overall))),
      ),
      ranked(best, (concept) => sign * mean(concept)).map((concept) =>
        element(
          "div.bar-row.bare",
          {},
          placeLabel(concept),
          isolated(numberText(column, mean(concept))),
        ),
      ),
      !best.length && note("It is the same everywhere."),
    );
  });
}

function drawMatches() {
  const query = byId("query").value.trim();
  const matches = query ? matchesFor(query) : [];
  const unlisted = sum(columns.map((column) => column.unlisted ?? 0));
  fill(
    byId("matches"),
    matches
      .slice(0, SHOWN_MATCHES)
      .map((match) => ("place" in match ? valueMatch : numberMatch)(match)),
    matches.length > SHOWN_MATCHES &&
      note(`${counted(matches.length, "match", "matches")} in all. Type more to narrow them.`),
    query &&
      !matches.length &&
      note(
        "No column or value matches.",
        unlisted > 0 && ` This page leaves out the rarest ${counted(unlisted, "value")}.`,
      ),
  );
}

function startSearch() {
  const example = columns.find((column) => column.values?.length)?.values[0];
  byId("query").placeholder = example
    ? `A column or a value, such as ${example}`
    : "A column's name";
  byId("query").oninput = drawMatches;
}
