// A row's path, by the sums of cobweb/kernel/likelihood.py and classify.py. In an arranged tree the
// mixtures lead it as far as its deepest subgroup, as in clustering/paths.py. Change them together.
//
// A row is a list of { column, value }. A nominal value is its place in `column.values`, or -1
// if it was never seen; any other is a number. A belief is one column's smoothed distribution.

/**
 * Level by level, the children with their probabilities, likeliest first. One of them `isTaken`.
 * `route` is the row's way through the mixtures of an arranged tree.
 */
function classify(cells, route) {
  const row = cells.filter(({ column }) => column.weight || column.absence);
  const home = data.trial.homes.find(({ node }) => route[node].isReached);
  const joints = jointsInTop(route);
  const levels = [];
  let parent = believe(root, row, row.map(priorBelief));
  while (parent.concept.treeChildren.length) {
    const { concept, beliefs } = parent;
    const given = home?.path[levels.length];
    if (given === undefined && !canChoose(concept, row)) break;
    const level = concept.treeChildren.map((child) => believe(child, row, beliefs));
    if (given === undefined) equaliseTies(level);
    else for (const entry of level) entry.joint = joints.get(entry.concept.id);
    rankByJoint(level);
    levels.push(level);
    parent = level.find((entry) => entry.concept.id === given) ?? level[0];
    parent.isTaken = true;
  }
  return levels;
}

/** Whether the page has all of a concept's children, and their figures for this row's columns. */
function canChoose({ isPartial, treeChildren }, row) {
  const lacks = (child) => row.some(({ column }) => isWithheld(child, column));
  return !isPartial && !treeChildren.some(lacks);
}

/** By id: log2 P(concept, row), which is the sum over the deepest subgroups in the concept. */
function jointsInTop(route) {
  const losses = new Map();
  for (const { node, path } of data.trial.homes)
    for (const id of path)
      losses.set(id, pooledLoss([losses.get(id) ?? Infinity, route[node].loss]));
  const least = Math.min(0, ...losses.values()); // a density may pass 1
  return new Map([...losses].map(([id, loss]) => [id, (least - loss) / Math.LN2]));
}

function priorBelief({ column }) {
  if (column.kind === "nominal") return { chance: column.base };
  const [known, centre, squares] = root.cells[column.index];
  return {
    centre,
    spread: (squares * column.unit * column.unit) / Math.max(known, 1),
    presence: 1,
  };
}

/** A concept's beliefs, smoothed toward its parent's, and log2 P(concept, row | parent). */
function believe(concept, row, inherited) {
  const beliefs = row.map((cell, at) =>
    (cell.column.kind === "nominal" ? valueBelief : numberBelief)(concept, cell, inherited[at]),
  );
  const bits = sum(
    beliefs.map((belief, at) => row[at].column.weight * belief.bits - (belief.lacking ?? 0)),
  );
  const share = weightOf(concept) / weightOf(concept.treeParent ?? concept);
  return { concept, beliefs, joint: Math.log2(share) + Math.min(bits, 0) };
}

function valueBelief(concept, { column, value }, above) {
  const { priorRows, leastChance } = data.smoothing;
  const rows = countOf(concept, column, value) + priorRows * above.chance;
  const chance = Math.max(rows / (concept.count + priorRows), leastChance);
  return { chance, bits: Math.log2(chance) };
}

function numberBelief(concept, { column, value }, above) {
  const { priorRows, maxDeviation, leastPointMass } = data.smoothing;
  const [known, mean, squares] = concept.cells[column.index];
  const centre = known ? mean : above.centre;
  const spread =
    (squares * column.unit * column.unit + priorRows * above.spread) / (known + priorRows);
  const presence = Math.max(
    (known + priorRows * above.presence) / (concept.count + priorRows),
    1e-50,
  );

  if (Number.isNaN(value)) {
    const bits = Math.log2(Math.max(1 - presence, leastPointMass));
    return { centre, spread, presence, bits };
  }
  const gap = (clamp(value, ...column.range) - column.origin - centre) * column.unit;
  const deviation = Math.min((gap * gap) / (spread + 1), maxDeviation);
  const peak = (presence * presence) / (spread + 1) / (2 * Math.PI);
  const lacking = (column.absence * (centre + column.origin) * presence) / Math.LN2;
  return {
    centre,
    spread,
    presence,
    lacking,
    bits: 0.5 * (Math.log2(peak) - deviation / Math.LN2),
  };
}

/** Rounding must not decide between siblings. */
function equaliseTies(level) {
  level.forEach((entry, at) => {
    const tolerance = -data.smoothing.tied * entry.joint;
    const tied = level
      .slice(0, at)
      .find((other) => Math.abs(other.joint - entry.joint) <= tolerance);
    entry.joint = (tied ?? entry).joint;
  });
}

/** Sorts siblings, with ties going to the lower id, and gives each its `chance`. */
function rankByJoint(level) {
  level.sort((a, b) => b.joint - a.joint || a.concept.id - b.concept.id);
  const odds = level.map((entry) => 2 ** (entry.joint - level[0].joint));
  level.forEach((entry, at) => (entry.chance = odds[at] / sum(odds)));
}
