// A row's group and subgroups, by the sums of cobweb/clustering/predictor.py and cobweb/mixture/.
// Change them together. The components of a predictor's mixtures are its nodes, numbered in one run.
// A loss is minus the log of P(node, row).

const HUGE_LOSS = 1e290;

const dot = (one, other) => sum(other.map((number, at) => number * one[at]));

/** The loss of lying in any of several nodes. */
function pooledLoss(losses) {
  const least = Math.min(...losses);
  return least - Math.log(sum(losses.map((loss) => Math.exp(least - loss))));
}

/**
 * By node: the row's `loss`, and whether it `isReached`. `filled` has the columns that the row has a
 * value for.
 */
function routeOf(predictor, row, filled) {
  const numbers = row.flatMap((cell) => withinBounds(predictor, cell));
  const nodes = [];
  for (const mixture of predictor.mixtures) {
    const losses = mixtureLosses(mixture, row, numbers)
      .map((loss, at) => loss + skippingLoss(predictor, mixture, filled, at))
      .map((loss, at) => Math.min(loss + wallLoss(predictor, mixture, row, at), HUGE_LOSS));
    const parent = nodes[mixture.divides];
    const candidates = parent ? [...losses.keys()] : predictor.used;
    const least = Math.min(...candidates.map((at) => losses[at]));
    const best = candidates.find((at) => losses[at] <= least + predictor.tie);
    // A division shares out its parent's probability.
    const total = pooledLoss(losses.map((loss) => loss - least));
    losses.forEach((loss, at) =>
      nodes.push({
        loss: parent ? parent.loss + (loss - least - total) : loss,
        isReached: at === best && (!parent || parent.isReached),
      }),
    );
  }
  return nodes;
}

/** Level by level, the groups or subgroups with their probabilities. The row's own comes first. */
function judge(route) {
  const levels = [];
  for (let siblings = groups; siblings.length; siblings = levels.at(-1)[0].group.subgroups) {
    const own = siblings.find(({ nodes }) => nodes.some((node) => route[node].isReached));
    const losses = siblings.map(({ nodes }) => pooledLoss(nodes.map((node) => route[node].loss)));
    const least = Math.min(...losses);
    // Where splitting or merging has put another group ahead, the row's own draws level.
    const odds = siblings.map((group, at) => (group === own ? 1 : Math.exp(least - losses[at])));
    const level = siblings.map((group, at) => ({ group, chance: odds[at] / sum(odds) }));
    levels.push(ranked(level, ({ group, chance }) => (group === own ? Infinity : chance)));
  }
  return levels;
}

function mixtureLosses({ base, terms, factors }, row, bounded) {
  const counts = row.map(({ column, value }) => terms[column.index].losses?.[value]);
  const numbers = bounded.map(({ column, number }) => ({ term: terms[column.index], number }));
  const { basis, halfLogDet } = factorBasis(numbers, factors);
  return base.map((loss, at) => {
    const countLoss = sum(counts.map((byNode) => byNode?.[at] ?? 0));
    return loss + countLoss + halfLogDet + numberLoss(numbers, basis, at);
  });
}

const PLACE_IN_CYCLE = {
  hour: (seconds) => modulo(Math.floor(seconds / 3600), 24),
  weekday: (seconds) => modulo(Math.floor(seconds / 86400) + 3, 7), // 1970 began on a Thursday
};

/** The row's answer to a question of aimed groups: 1 for yes, -1 for no, or 0 for none. */
function answerTo({ column, cycle, places, limit, blank }, row) {
  const values = cycle
    ? row
        .filter((cell) => cell.column.source === column && cell.column.wave)
        .map(({ local }) => PLACE_IN_CYCLE[cycle](local))
    : row.filter((cell) => cell.column.index === column).map(({ value }) => value);
  const known = values.filter((value) => !places || value !== UNSEEN);
  if (!known.length) return blank;
  return known.some((value) => (places ? places.includes(value) : value >= limit)) ? 1 : -1;
}

const wallLoss = ({ wall }, { walls }, row, component) =>
  wall * walls.filter((each) => answerTo(each, row) * each.answers[component] < 0).length;

/** A number far from the rest is drawn in or, on a side that has outliers, left out. */
function withinBounds(predictor, { column, value }) {
  const bounds = predictor.bounds[column.index];
  if (!bounds || Number.isNaN(value)) return [];
  const number = value - column.origin;
  const inside = clamp(number, ...bounds.ends);
  const [isFencedBelow, isFencedAbove] = bounds.isFenced;
  if ((number < inside && isFencedBelow) || (number > inside && isFencedAbove)) return [];
  const beyond = bounds.give * Math.log1p(Math.abs(number - inside) / bounds.give);
  return { column, number: inside + Math.sign(number - inside) * beyond };
}

/** The directions of the correlations among these numbers, made orthonormal, and what they cost. */
function factorBasis(numbers, factors) {
  const basis = [];
  let halfLogDet = 0;
  for (let factor = 0; factor < factors; factor++) {
    const own = Array.from({ length: factors }, (_, other) => Number(other === factor));
    let vector = [...numbers.map(({ term }) => term.loadings[factor]), ...own];
    for (const earlier of basis) {
      const overlap = dot(earlier, vector);
      vector = vector.map((part, at) => part - overlap * earlier[at]);
    }
    const length = Math.hypot(...vector);
    basis.push(vector.map((part) => part / length));
    halfLogDet += Math.log(length);
  }
  return { basis, halfLogDet };
}

function numberLoss(numbers, basis, component) {
  const gaps = numbers.map(({ term, number }) => number - term.means[component]);
  const independent = numbers.map(
    ({ term }, at) => term.known[component] + term.halfPrecision[component] * gaps[at] ** 2,
  );
  if (!basis.length) return sum(independent);
  const scaled = numbers.map(({ term }, at) => gaps[at] * term.scales[component]);
  return sum(independent) - sum(basis.map((vector) => dot(vector, scaled) ** 2)) / 2;
}

/** A section that is skipped tells less in a row that has many other missing values, ticks aside. */
function skippingLoss({ sections, ticks, columns: all }, { rates }, filled, component) {
  const isGiven = (section) => filled.some((column) => section.includes(column.index));
  const due = all - sum(sections.map((section) => (isGiven(section) ? 0 : section.length)));
  const cells = filled.filter((column) => !ticks.includes(column.index));
  const stray = clamp(1 - cells.length / Math.max(due, 1), 0, 1);
  const chances = sections.map((section, at) => {
    const rate = rates[at][component];
    return isGiven(section) ? rate : 1 - (1 - stray ** section.length) * rate;
  });
  return -sum(chances.map(Math.log));
}
