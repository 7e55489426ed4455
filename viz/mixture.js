// A row's group, by the sums of cobweb/kernel/groups.py, clustering/limits.py and sections.py.
// Change them together. A loss is minus the log of P(group, row).

const dot = (one, other) => sum(other.map((number, at) => number * one[at]));

/**
 * The groups with their probabilities, likeliest first. `filled` has the columns that the row has a
 * value for.
 */
function judge(row, filled) {
  if (!data.mixture) return [{ group: groups[0], chance: 1 }];
  const { base, terms, tie, precedence } = data.mixture;
  const counts = row.flatMap(({ column, value }) => [terms[column.index].losses?.[value]]);
  const numbers = row.flatMap(withinLimits);
  const basis = factorBasis(numbers);
  const losses = groups.map(
    (_, at) =>
      base[at] +
      sum(counts.map((byGroup) => byGroup?.[at] ?? 0)) +
      numberLoss(numbers, basis, at) +
      skippingLoss(filled, at),
  );
  const least = Math.min(...losses);
  const odds = losses.map((loss) => Math.exp(least - loss));
  const behind = (at) => (losses[at] - least > tie ? losses[at] - least : 0);
  return groups
    .map((group, at) => ({ group, chance: odds[at] / sum(odds), at }))
    .sort((a, b) => behind(a.at) - behind(b.at) || precedence[a.at] - precedence[b.at]);
}

/** A number far from the rest is drawn in or, in a column with wild values, left out. */
function withinLimits({ column, value }) {
  const term = data.mixture.terms[column.index];
  if (!term.means || Number.isNaN(value)) return [];
  const number = value - column.origin;
  const inside = clamp(number, ...term.ends);
  if (inside !== number && term.isFenced) return [];
  const beyond = term.give * Math.log1p(Math.abs(number - inside) / term.give);
  return { term, number: inside + Math.sign(number - inside) * beyond };
}

/** The directions of the correlations among these numbers, made orthonormal. */
function factorBasis(numbers) {
  const { factors } = data.mixture;
  const basis = [];
  for (let factor = 0; factor < factors; factor++) {
    const own = Array.from({ length: factors }, (_, other) => Number(other === factor));
    let vector = [...numbers.map(({ term }) => term.loadings[factor]), ...own];
    for (const earlier of basis) {
      const overlap = dot(earlier, vector);
      vector = vector.map((part, at) => part - overlap * earlier[at]);
    }
    const length = Math.hypot(...vector);
    basis.push(vector.map((part) => part / length));
  }
  return basis;
}

function numberLoss(numbers, basis, group) {
  const gaps = numbers.map(({ term, number }) => number - term.means[group]);
  const apart = numbers.map(
    ({ term }, at) => term.known[group] + term.steepness[group] * gaps[at] ** 2,
  );
  const scaled = numbers.map(({ term }, at) => gaps[at] * term.scales[group]);
  return sum(apart) - sum(basis.map((vector) => dot(vector, scaled) ** 2)) / 2;
}

/** A section that is skipped tells less in a row that has many other holes. */
function skippingLoss(filled, group) {
  const { sections, columns: all } = data.mixture;
  const isGiven = (section) => filled.some((column) => section.columns.includes(column.index));
  const due = all - sum(sections.map((section) => section.columns.length * !isGiven(section)));
  const stray = clamp(1 - filled.length / Math.max(due, 1), 0, 1);
  const chances = sections.map((section) => {
    const rate = section.rates[group];
    return isGiven(section) ? rate : 1 - (1 - stray ** section.columns.length) * rate;
  });
  return -sum(chances.map(Math.log));
}
