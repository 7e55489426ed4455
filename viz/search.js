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

/** A question can be found by the words that its short name leaves out. */
const fullName = (column) => searchable(`${column.name} ${column.heading ?? ""}`);

function valueMatches(words, column) {
  const name = fullName(column);
  const unmet = words.filter((word) => !name.includes(word));
  // Times of day are counted by the hour.
  const hour = isHourly(column) ? Math.floor(readClock(unmet.join(" ")) / 3600) : NaN;
  return column.searchable.flatMap((value, place) =>
    (Number.isNaN(hour) ? unmet.every((word) => value.includes(word)) : parseInt(value) === hour)
      ? {
          draw: () => valueMatch(column, place),
          closeness: closeness(words, column.name, Number.isNaN(hour) ? value : unmet.join(" ")),
        }
      : [],
  );
}

const EXTREMES = { highest: 1, latest: 1, max: 1, lowest: -1, earliest: -1, min: -1 };

const COMPARISON = /^(.*?)(<=|>=|[<>≤≥]|\b(?:over|above|after|under|below|before)\s)\s*(.+)$/i;
const UPWARD = /[>≥]|over|above|after/i;

/** What a text names in a column: one value, or for a date also a whole year, month or day. */
function stretchOf(column, text) {
  const [, year, month] = (column.kind === "date" && /^(\d{4})(?:-(\d\d?))?$/.exec(text)) || [];
  if (year) {
    const next = month ? Date.UTC(year, Number(month)) : Date.UTC(Number(year) + 1, 0);
    const low = daySeconds(Number(year), Number(month ?? 1), 1) - column.offset;
    return { low, high: next / 1000 - column.offset - 1 };
  }
  const { value } = readMeasure(column, text);
  return { low: value, high: value };
}

/** A stretch is sought in the column that the other words name, or else in any that reaches it. */
function isMeant(column, otherWords, { low, high }) {
  if (Number.isNaN(low)) return false;
  if (otherWords.length) return otherWords.every((word) => fullName(column).includes(word));
  return low <= column.learned[1] && high >= column.learned[0];
}

/** Such as `mass > 5000`. */
function comparisonMatch(query, column) {
  const [, subject, sign, text] = COMPARISON.exec(query) ?? [];
  if (!sign) return null;
  const named = stretchOf(column, text);
  if (!isMeant(column, wordsOf(subject), named)) return null;
  const isStrict = !/[=≤≥]/.test(sign);
  const holds = UPWARD.test(sign)
    ? (number) => (isStrict ? number > named.high : number >= named.low)
    : (number) => (isStrict ? number < named.low : number <= named.high);
  const direction = UPWARD.test(sign) ? 1 : -1;
  return {
    draw: () =>
      withinMatch(column, `${sign.trim()} ${text}`, holds, ({ centre }) => direction * centre),
    closeness: closeness(wordsOf(subject), column.name),
  };
}

/** Such as `mass 4000` or `2024 signup`. */
function stretchMatch(query, column) {
  const words = wordsOf(query);
  const typed = query.split(/[\s=]+/).filter(Boolean);
  for (let length = typed.length; length > 0; length--) {
    for (const start of [typed.length - length, 0]) {
      const text = typed.slice(start, start + length).join(" ");
      const { low, high } = stretchOf(column, text);
      if (!isMeant(column, words.toSpliced(start, length), { low, high })) continue;
      const holds = (number) => low <= number && number <= high;
      const merit = nearness(column, (low + high) / 2);
      return {
        draw: () =>
          low < high
            ? withinMatch(column, `in ${text}`, holds, merit)
            : nearMatch(column, low, text),
        // A bare year is more likely a date's than any amount.
        closeness: closeness(words, column.name, text) + (low < high ? 0.5 : 0),
      };
    }
  }
  return null;
}

/** Failing those, a column's name asks for its extremes, or for one of them. */
function numberMatches(query, column) {
  const [words, name] = [wordsOf(query), fullName(column)];
  const named = (some) => some.every((word) => name.includes(word));
  const isName = closeness(words, column.name) === 3;
  const match = !isName && (comparisonMatch(query, column) ?? stretchMatch(query, column));
  if (match) return match;
  const asked = words.filter((word) => Object.hasOwn(EXTREMES, word) && !name.includes(word));
  const rest = words.filter((word) => !asked.includes(word));
  const signs = asked.length ? [EXTREMES[asked[0]]] : [1, -1];
  const fits = (value) => rest.every((word) => name.includes(word) || value.includes(word));
  return named(rest) || column.searchable.some(fits)
    ? {
        draw: () => signs.map((sign) => extremeMatch(column, sign)),
        closeness: closeness(rest, column.name),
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
  const described = describedBy(words);
  const inWords = described.length ? [{ draw: () => describedMatch(described) }] : [];
  return [...ranked(found, (match) => match.closeness), ...inWords];
}

/** The groups and subgroups whose own words have these. A topic's phrases are in no column. */
function describedBy(words) {
  return concepts.filter(({ group, name, facts }) => {
    const text = group && searchable([name, ...facts].join(" "));
    return group && words.every((word) => text.includes(word));
  });
}

function describedMatch(described) {
  return element(
    "section.match",
    {},
    element("h4", {}, "Groups described so"),
    bestApart(described, weightOf, SHOWN_PLACES).map((concept) =>
      element("div.bar-row.bare", {}, placeLabel(concept)),
    ),
  );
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
  const [, branch = root] = pathTo(concept);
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

function numberSection(column, heading, found, remark) {
  const words = (concept) => [phrase(normalOf(concept, column).words), blanksNote(concept, column)];
  return element(
    "section.match",
    {},
    element(
      "h4",
      {},
      heading,
      element("span.note", {}, " · overall ", phrase(normalOf(root, column).words)),
    ),
    remark && note(remark),
    found.map((concept) =>
      element("div.bar-row.bare", {}, placeLabel(concept), element("span", {}, words(concept))),
    ),
  );
}

const withNumbers = (column) => concepts.filter((concept) => normalOf(concept, column).hasNumbers);

/** The box with the very best `merit`, however small, and then large boxes that do well and `fit`. */
function bestBoxes(column, merit, fits = () => true) {
  const lead = (concept) => merit(normalOf(concept, column)) - merit(normalOf(root, column));
  const better = withNumbers(column).filter((concept) => lead(concept) > 0);
  const [best] = ranked(better, (concept) => Number(lead(concept).toPrecision(9)));
  const trusted = (concept) => lead(concept) * trust(knownIn(concept, column));
  const fitting = better.filter((concept) => fits(normalOf(concept, column)));
  const large = bestApart(fitting, trusted, SHOWN_PLACES - 1);
  const close = large.filter((concept) => lead(concept) >= LEAST_LEAD * lead(large[0]));
  return ranked([...new Set([best, ...close])].filter(Boolean), lead);
}

function numberMatch(column, heading, merit, fits) {
  const found = bestBoxes(column, merit, fits);
  return numberSection(column, heading, found, !found.length && "No box stands out from all rows.");
}

/** How far some rows' centre lies from a number, and their usual values from that, on the column's scale. */
function distances(column, target, { low, centre, high }) {
  const period = periodOf(column);
  const gap = onScale(column, centre) - onScale(column, target);
  return {
    gap: Math.abs(period ? modulo(gap + period / 2, period) - period / 2 : gap),
    spread: (onScale(column, high) - onScale(column, low)) / 2,
  };
}

/** Both a far centre and a wide spread count against a box. */
const nearness = (column, target) => (normal) => {
  const { gap, spread } = distances(column, target, normal);
  return -Math.hypot(gap, spread);
};

function nearMatch(column, target, typed) {
  function reaches(normal) {
    const { gap, spread } = distances(column, target, normal);
    return gap <= 2 * spread;
  }
  const heading = [isolated(column.name), " near ", isolated(typed)];
  return numberMatch(column, heading, nearness(column, target), reaches);
}

/** The largest boxes whose usual values all meet a condition, or else the one of most `merit`. */
function withinMatch(column, words, holds, merit) {
  const within = withNumbers(column).filter((concept) => {
    const { low, high } = normalOf(concept, column);
    return holds(low) && holds(high);
  });
  const heading = [isolated(column.name), " ", isolated(words)];
  if (within.length)
    return numberSection(column, heading, bestApart(within, weightOf, SHOWN_PLACES));
  const nearest = bestBoxes(column, merit).slice(0, 1);
  const remark = `No box has its usual values there.${nearest.length ? " This comes nearest:" : ""}`;
  return numberSection(column, heading, nearest, remark);
}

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
    !matches.length && searchHint(),
  );
}

/** What can be typed, with this table's own columns. */
function searchHint() {
  const category = shownColumns.find((column) => column.values && namedPlaces(root, column).length);
  const number = shownColumns.find((column) => column.ramp && column.isTyped && !column.isFlag);
  const figure = number && exampleNumber(root, number).text;
  const examples = [
    category && category.values[namedPlaces(root, category)[0]],
    number && [`highest ${number.name}`, `${number.name} ${figure}`, `${number.name} > ${figure}`],
  ];
  const links = examples
    .flat()
    .filter(Boolean)
    .map((query) =>
      element(
        "li",
        {},
        element("button.link", { onclick: () => update({ query }) }, phrase(query)),
      ),
    );
  return (
    links.length > 0 && element("div.hint", {}, note("For example:"), element("ul", {}, links))
  );
}

function startSearch() {
  byId("query").oninput = (event) => update({ query: event.target.value }, Boolean(state.query));
  watch(["query"], drawMatches);
}
