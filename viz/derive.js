// The hidden columns that the tree compares in place of a typed value, or beside it. The formulas
// are those of cobweb/schema/transform.py and kinds/cycles.py.

const BOTH_TAILS = 2;

const modulo = (number, period) => ((number % period) + period) % period;

/** A number after its column's transform. NaN if it is a point mass. */
function transformed({ edge, unit, skew, low, high, pointMasses, give, wraps }, number) {
  if (pointMasses.includes(number)) return NaN;
  if (wraps) return modulo(number - edge, unit) / unit;
  const ratio = (number - edge) / unit;
  const isInTail = skew === BOTH_TAILS || ratio * skew > 0;
  const unclipped = isInTail ? Math.sign(ratio) * Math.log1p(Math.abs(ratio)) : ratio;
  const clipped = clamp(unclipped, low, high);
  const excess = unclipped - clipped;
  return clipped + Math.sign(excess) * give * Math.log1p(Math.abs(excess) / give);
}

function onWave({ period, step, start }, seconds) {
  const within = modulo(Math.floor(seconds / step) * step, period);
  return Math.cos(2 * Math.PI * (within / period - start));
}

/**
 * The cells that a field's reading gives to `classify` and `routeOf`. A reading has a `value`, which for a set is
 * a list, and for a time also the seconds on its own clock, `local`. A `word` may stand in a number's place.
 */
function cellsFor(column, { value, local, word }) {
  const own = [value].flat().map((each) => ({ column, value: each }));
  const derived = columns
    .filter((other) => other.source === column.index)
    .map((other) => {
      if ("inFigures" in other) return { column: other, value: word ?? other.inFigures };
      if (other.transform) return { column: other, value: transformed(other.transform, value) };
      if (other.wave) return { column: other, value: onWave(other.wave, local), local };
      return { column: other, value: other.isSize ? own.length : NaN };
    });
  const counts = (cell) =>
    cell.column.transform ? Number.isFinite(value) : Number.isFinite(cell.value);
  return [...own, ...derived].filter(counts);
}
