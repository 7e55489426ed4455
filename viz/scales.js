// How a column's values are ordered, placed and painted: one way in the charts, the tree and the details.

const MIDNIGHT_HUE = 265;

/** Round a circle, from dark blue through light yellow and back, as a day goes. */
function cyclePaint(along) {
  const lightness = 0.67 - 0.2 * Math.cos(2 * Math.PI * along);
  return { colour: `oklch(${lightness} 0.13 ${MIDNIGHT_HUE + 360 * along})` };
}

/** From 0 to 1: where a rank lies on its column's scale or cycle. */
function alongRanks(column, rank) {
  if (column.cycle) return rank / column.cycle.length;
  const known = column.ranks.filter((each) => each !== null);
  const low = Math.min(...known);
  return (rank - low) / (Math.max(...known) - low || 1);
}

/** Levels go along a ramp, hours and weekdays round a circle, and other values have their own hues. */
function paintOfValue(column, place) {
  if (!column.ranks) return valuePaint(place);
  if (column.ranks[place] === null) return { colour: `var(--grey-${place % 3})` };
  return (column.cycle ? cyclePaint : rampPaint)(alongRanks(column, column.ranks[place]));
}

/** Places in `column.values`: the lowest level first, or else the commonest in all rows. */
function inOrder(column, places) {
  const rank = (place) => (column.ranks ? (column.ranks[place] ?? Number.MAX_VALUE) : place);
  return ranked(places, (place) => -rank(place));
}

/** The period of numbers that wrap around, or else 0. */
function periodOf(column) {
  const { transform } = asCompared(column);
  return transform?.wraps ? transform.unit : 0;
}

const isSkewed = (column) => Boolean(asCompared(column).transform?.skew);

/** A number on the scale on which its column's differences are even: for a skewed one, that of ratios. */
function onScale(column, number) {
  if (!isSkewed(column)) return number;
  const { transform } = asCompared(column);
  const low = column.ramp?.[0][0];
  // From the colour scale's low end up, this is a logarithm. Unlike one, it also takes 0.
  if (transform.skew === 1 && low > 0) return Math.asinh((2 * number) / low);
  return transformed({ ...transform, pointMasses: [] }, number);
}

/** A function that gives a number's place from 0 to 1, between the least and the most of these. */
function axisOf(column, numbers) {
  const period = periodOf(column);
  if (period) return (number) => modulo(number - (column.ramp?.[0][0] ?? 0), period) / period;
  const scaled = numbers.map((number) => onScale(column, number));
  const low = Math.min(...scaled);
  const width = Math.max(...scaled) - low;
  return (number) => (width > 0 ? clamp((onScale(column, number) - low) / width, 0, 1) : 0.5);
}

/** A tick at the rows' centre, on a bar that spans their usual values. On a circle it may wrap. */
function rangeMarks(column, normal, axis, paint) {
  if (!normal.hasNumbers) return element("span.track");
  const period = periodOf(column);
  const isAllRound = period > 0 && normal.high - normal.low >= period;
  const [from, to] = isAllRound ? [0, 1] : [normal.low, normal.high].map(axis);
  const stretch = (start, end) =>
    painted("span.bar", paint, { left: cssPercent(start), width: cssPercent(end - start) });
  return element(
    "span.track",
    {},
    from <= to ? stretch(from, to) : [stretch(from, 1), stretch(0, to)],
    element("span.mean", { style: { left: cssPercent(axis(normal.centre)) } }),
  );
}

/** The axis that holds the usual values of all these. */
function axisFor(column, normals) {
  const ends = normals.filter((each) => each.hasNumbers).flatMap(({ low, high }) => [low, high]);
  return axisOf(column, ends);
}
