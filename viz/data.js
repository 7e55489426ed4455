// What cobweb/export/page_data.py wrote, linked into a tree. Concepts and groups are both "rows":
// they have a count, a name, facts, and statistics for each column.
//
// `parent` and `children` link the boxes as they are drawn: groups, subgroups, and then concepts.
// `treeParent` and `treeChildren` link the tree itself, in which other concepts pair up the groups.

const data = JSON.parse(byId("data").textContent);
const { columns, groups, concepts } = data;
const root = concepts[0];
const shownColumns = columns.filter((column) => column.isShown);

const MOST_LEADING = 3;

/** The target, and the first carried columns. */
const leadingColumns = ranked(
  shownColumns.filter((column) => column.isCarried && !columns[column.source]?.isShown),
  (column) => (column.isTarget ? 1 : 0),
).slice(0, MOST_LEADING);

/** Those first, and then the others by a score. */
const outcomesFirst = (some, score) => [
  ...leadingColumns,
  ...ranked(
    some.filter((column) => !leadingColumns.includes(column)),
    score,
  ),
];

function roleText(column) {
  if (column.isTarget) return "the target";
  return column.isCarried && "not used for grouping";
}

const conceptWithId = new Map(concepts.map((concept) => [concept.id, concept]));

/** The items in descending order of a score; ties keep their order. */
function ranked(items, score) {
  return items
    .map((item) => [score(item), item])
    .sort((a, b) => b[0] - a[0])
    .map(([, item]) => item);
}

function linkData() {
  columns.forEach((column, index) => (column.index = index));
  knowNames(columns.map((column) => column.name));
  linkTree();
  for (const concept of concepts) {
    concept.children = [];
    concept.parent = conceptWithId.get(concept.parent);
    concept.parent?.children.push(concept);
  }
  for (const concept of concepts) concept.folded = !concept.leaf && !concept.children.length;
  for (const group of groups) linkGroup(group, group, null);
}

function linkTree() {
  const undrawn = data.trial?.undrawn ?? [];
  const all = new Map([...concepts, ...undrawn].map((concept) => [concept.id, concept]));
  for (const concept of all.values()) concept.treeChildren = [];
  for (const concept of all.values()) {
    concept.treeParent = all.get("treeParent" in concept ? concept.treeParent : concept.parent);
    concept.treeParent?.treeChildren.push(concept);
  }
  for (const concept of undrawn) concept.folded = !concept.leaf && !concept.treeChildren.length;
}

/** A group and its box know each other. It also knows its `top` group, and any that is `above` it. */
function linkGroup(group, top, above) {
  Object.assign(group, { top, above, box: conceptWithId.get(group.boxId) });
  if (group.box && group.box !== root)
    Object.assign(group.box, { group, name: groupTitle(group), size: group.size });
  for (const part of group.subgroups) linkGroup(part, top, group.box === root ? null : group);
}

function pathTo(concept) {
  const path = [];
  for (; concept; concept = concept.parent) path.unshift(concept);
  return path;
}

/** The rows or, if they have weights, the sum of those. Cells always add up to the `count`. */
const weightOf = (concept) => concept.weight ?? concept.count;
const sizeOf = (rows) => rows.size ?? weightOf(rows);

/** A frequency table's counts are rows; a survey's weights are not. */
const weightText = (weight) =>
  data.isSurvey ? `weight ${countText(weight)}` : counted(weight, "row");

/** "124 rows (36%)", for a concept or a group. */
function sizeText(rows) {
  const size = sizeOf(rows);
  return weightText(size) + (rows === root ? "" : ` (${percent(size / sizeOf(root))})`);
}

const groupLabel = ({ label }) => `${label.includes(".") ? "Subgroup" : "Group"} ${label}`;
/** The name that a user gave it, or else its label. */
const shortName = (group) => (group.isRenamed ? group.name : groupLabel(group));
const groupTitle = ({ label, name }) => `${label}: ${name}`;

/** What the details show for a group: its box, if it is one. */
const subjectOf = (group) => group.box ?? group;

const shareInGroup = (concept, group) =>
  (concept.groups.find(([number]) => number === group.number)?.[1] ?? 0) / concept.count;

/** Whether the rows' figures in this column are left out, as they would give a few rows away. */
const isWithheld = (rows, column) => rows.withheld.includes(column.index);

/** How many of the rows have a value in this column. */
const knownIn = (rows, column) => rows.cells[column.index][0];

/** Whether a value stands for all those that are too rare to be shown. */
const isOther = (column, place) => !data.showsRows && place === column.pooled;

/** A nominal column's counts, by each value's place in `column.values`. */
function countsOf(rows, column) {
  rows.counts ??= [];
  if (!rows.counts[column.index]) {
    const steps = rows.cells[column.index];
    const counts = (rows.counts[column.index] = new Map());
    for (let at = 1, place = 0; at < steps.length; at += 2)
      counts.set((place += steps[at]), steps[at + 1]);
  }
  return rows.counts[column.index];
}

const countOf = (rows, column, place) => countsOf(rows, column).get(place) ?? 0;

/** The places of the rows' values, the commonest first, without the one that pools the rare. */
const namedPlaces = (rows, column) =>
  ranked([...countsOf(rows, column)], ([, count]) => count)
    .map(([place]) => place)
    .filter((place) => !isOther(column, place));

/** The rows that the counts are of, which are all but those of any tiny group. */
const shownRows = (rows) => (rows.shown ?? rows.count) || 1;

/** As in descriptions, a share of sets or texts is of the cells that are filled in. */
const shareOf = (rows, column, place) =>
  countOf(rows, column, place) / (column.isSeveral ? knownIn(rows, column) || 1 : shownRows(rows));

/** The share of rows with a value other than those at these places. */
function shareBeyond(rows, column, places) {
  if (column.isSeveral || isWithheld(rows, column)) return 0;
  const rest = knownIn(rows, column) - sum(places.map((place) => countOf(rows, column, place)));
  return rest > 1e-9 * rows.count ? rest / shownRows(rows) : 0;
}

/** A coded label has no other values, but a leaf that mixes many does not say which it has. */
const restLabel = (column) => (column.isCoded ? "(not told apart)" : "(other values)");

const isShapingVector = (column) => column.kind === "key" && !column.isCarried;
const isHourly = (column) => column.cycle?.length === 24;

/** A cell that is left out, as it would give a few rows away, is not blank. */
const blankShare = (rows, column) =>
  Math.max(1 - (rows.filled?.[column.index] ?? knownIn(rows, column) / rows.count), 0);

/** Lest a wide spread suggest that a count can be negative. On a circle, it goes round instead. */
const withinLearned = (column, number) =>
  periodOf(column) ? number : clamp(number, ...column.learned);

/** `centre`, `low` and `high` are the quartiles of an uneven column, and else the mean ± std. */
function normalOf(rows, column) {
  const [known, mean, squares, words, ...quartiles] = rows.cells[column.index];
  const std = Math.sqrt(squares / Math.max(known, 1));
  const [low, centre, high] = quartiles.length
    ? quartiles
    : [-std, 0, std].map((step) => withinLearned(column, mean + column.origin + step));
  return {
    known,
    hasNumbers: known > 0 && words !== "only codes",
    mean: mean + column.origin,
    std,
    low,
    centre,
    high,
    isUneven: quartiles.length > 0,
    words: known ? words : "always blank",
  };
}

/** The column as the tree compares it: for a skewed number, its transform. */
const asCompared = (column) =>
  columns.find((other) => other.transform && other.source === column.index) ?? column;
