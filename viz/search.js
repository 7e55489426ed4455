// Finding the concepts where a value is most common, or a number highest, lowest or nearest.

const SHOWN_MATCHES = 8;
const SHOWN_PLACES = 4;
const LEAST_LEAD = 0.7; // of the best large box's, for another to be listed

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
  // Times of day are counted by the hour.
  const hour = column.isClock ? Math.floor(readClock(unmet.join(" ")) / 3600) : NaN;
  return column.searchable.flatMap((value, place) =>
    (Number.isNaN(hour) ? unmet.every((word) => value.includes(word)) : parseInt(value) === hour)
      ? { draw: () => valueMatch(column, place), closeness: closeness(words, name, value) }
      : [],
  );
}

const EXTREMES = { highest: 1, latest: 1, max: 1, lowest: -1, earliest: -1, min: -1 };

/**
 * A column's name asks for its extremes, or for one of them. A number or a date asks for the rows
 * nearest it: in the column that is named, or else in any whose range has it.
 */
function numberMatches(query, column) {
  const [words, name] = [wordsOf(query), searchable(column.name)];
  const named = (some) => some.every((word) => name.includes(word));
  const typed = query.split(/[\s=]+/).filter(Boolean);
  for (let length = typed.length; length > 0 && closeness(words, name) < 3; length--) {
    for (const start of [typed.length - length, 0]) {
      const text = typed.slice(start, start + length).join(" ");
      const [{ value }, rest] = [readMeasure(column, text), words.toSpliced(start, length)];
      const fits = rest.length ? named(rest) : value === clamp(value, ...column.range);
      if (!Number.isNaN(value) && fits)
        return {
          draw: () => nearMatch(column, value, text),
          closeness: closeness(words, name, text),
        };
    }
  }
  const asked = words.filter((word) => Object.hasOwn(EXTREMES, word) && !name.includes(word));
  const rest = words.filter((word) => !asked.includes(word));
  const signs = asked.length ? [EXTREMES[asked[0]]] : [1, -1];
  const fits = (value) => rest.every((word) => name.includes(word) || value.includes(word));
  return named(rest) || column.searchable.some(fits)
    ? {
        draw: () => signs.map((sign) => extremeMatch(column, sign)),
        closeness: closeness(rest, name),
      }
    : [];
}

/** Whatever fits every word of the query, exact matches first. */
function matchesFor(query) {
  const words = wordsOf(query);
  const found = shownColumns.flatMap((column) => {
    column.searchable ??= (column.values ?? column.levels).map(searchable);
    return column.kind === "nominal" ? valueMatches(words, column) : numberMatches(query, column);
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
    note(weightText(weightOf(concept)), branch !== concept && [" within ", phrase(branch.name)]),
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

/** The box with the very best `merit`, however small, and then large boxes that do well. */
function numberMatch(column, heading, merit) {
  const lead = (concept) => merit(normalOf(concept, column)) - merit(normalOf(root, column));
  const better = concepts.filter((concept) => knownIn(concept, column) && lead(concept) > 0);
  const [best] = ranked(better, (concept) => Number(lead(concept).toPrecision(9)));
  const trusted = (concept) => lead(concept) * trust(knownIn(concept, column));
  const large = bestApart(better, trusted, SHOWN_PLACES - 1);
  const close = large.filter((concept) => lead(concept) >= LEAST_LEAD * lead(large[0]));
  const found = [...new Set([best, ...close])].filter(Boolean);
  const words = (concept) => {
    const blank = blankShare(concept, column);
    return normalOf(concept, column).words + (blank > 0.25 ? ` (${percent(blank)} blank)` : "");
  };
  return element(
    "section.match",
    {},
    element(
      "h4",
      {},
      heading,
      element("span.note", {}, " · overall ", phrase(normalOf(root, column).words)),
    ),
    ranked(found, lead).map((concept) =>
      element("div.bar-row.bare", {}, placeLabel(concept), phrase(words(concept))),
    ),
    !best && note("No box stands out from all rows."),
  );
}

/** By the root mean square distance, which counts both a far mean and a wide spread. */
const nearMatch = (column, target, typed) =>
  numberMatch(
    column,
    [isolated(column.name), " near ", isolated(typed)],
    ({ mean, std }) => -Math.hypot(mean - target, std),
  );

const extremeMatch = (column, sign) =>
  numberMatch(
    column,
    [sign > 0 ? "highest " : "lowest ", isolated(column.name)],
    ({ centre }) => sign * centre,
  );

function drawMatches() {
  if (byId("query").value !== state.query) byId("query").value = state.query;
  const query = state.query.trim();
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
  const example = shownColumns.find((column) => column.values?.length && !isOther(column, 0))
    ?.values[0];
  byId("query").placeholder = example
    ? `A column or a value, such as ${example}`
    : "A column's name";
  byId("query").oninput = (event) => update({ query: event.target.value }, Boolean(state.query));
  watch(["query"], drawMatches);
}
