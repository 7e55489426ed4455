// Finding the concepts where a value is most common, or a number highest, lowest or nearest.

const SHOWN_MATCHES = 8;
const SHOWN_PLACES = 4;

const searchable = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

const wordsOf = (text) =>
  searchable(text)
    .split(/[\s=]+/)
    .filter(Boolean);

/** 3 if the words are the name, the value or both; 2 if they are one whole and more; else 1 or 0. */
function closeness(words, name, value = "") {
  const [query, column, cell] = [words, wordsOf(name), wordsOf(value)].map((all) => all.join(" "));
  if ([column, cell, `${column} ${cell}`, `${cell} ${column}`].includes(query)) return 3;
  const holds = (phrase) => ` ${query} `.includes(` ${phrase} `);
  return holds(column) ? 2 : Number(holds(cell));
}

function valueMatches(words, column) {
  const name = searchable(column.name);
  const unmet = words.filter((word) => !name.includes(word));
  return column.searchable.flatMap((value, place) =>
    unmet.every((word) => value.includes(word))
      ? { draw: () => valueMatch(column, place), closeness: closeness(words, name, value) }
      : [],
  );
}

/** A column's name alone asks for its extremes; with a number or date, for the rows near that. */
function numberMatches(words, column) {
  const name = searchable(column.name);
  const named = (some) => some.every((word) => name.includes(word));
  const level = (word) => column.searchable.indexOf(word);
  const parse = { numeric: parseNumber, date: parseDate }[column.kind];
  const read = (word) => (parse ? parse(word.toUpperCase()) : level(word) < 0 ? NaN : level(word));
  if (words.length > 1 && closeness(words, name) < 3) {
    for (const [at, word] of [...words.entries()].reverse()) {
      if (Number.isNaN(read(word)) || !named(words.toSpliced(at, 1))) continue;
      const draw = () => nearMatch(column, read(word), word);
      return { draw, closeness: closeness(words, name, word) };
    }
  }
  const fits = (value) => words.every((word) => name.includes(word) || value.includes(word));
  return named(words) || column.searchable.some(fits)
    ? { draw: () => extremesMatch(column), closeness: closeness(words, name) }
    : [];
}

/** Whatever fits every word of the query, exact matches first. */
function matchesFor(query) {
  const words = wordsOf(query);
  const found = shownColumns.flatMap((column) => {
    column.searchable ??= (column.values ?? column.levels).map(searchable);
    return (column.kind === "nominal" ? valueMatches : numberMatches)(words, column);
  });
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

function valueMatch(column, place) {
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

function nearMatch(column, target, typed) {
  // The root mean square distance from the target, which counts both a far mean and a wide spread.
  function distance(concept) {
    const { mean, std } = normalOf(concept, column);
    return Math.hypot(mean - target, std);
  }
  const lead = (concept) => (distance(root) - distance(concept)) * trust(knownIn(concept, column));
  const nearer = concepts.filter((concept) => lead(concept) > 0);
  return element(
    "section.match",
    {},
    element("h4", {}, isolated(column.name), " near ", isolated(typed)),
    bestApart(nearer, lead, SHOWN_PLACES).map((concept) =>
      element(
        "div.bar-row.bare",
        {},
        placeLabel(concept),
        isolated(spreadText(column, normalOf(concept, column))),
      ),
    ),
    !nearer.length && note("No box is nearer than all rows are."),
  );
}

function extremesMatch(column) {
  const overall = normalOf(root, column).centre;
  const mean = (concept) => normalOf(concept, column).centre;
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
    matches.slice(0, SHOWN_MATCHES).map((match) => match.draw()),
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
  const example = shownColumns.find((column) => column.values?.length)?.values[0];
  byId("query").placeholder = example
    ? `A column or a value, such as ${example}`
    : "A column's name";
  byId("query").oninput = drawMatches;
}
