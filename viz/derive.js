// The hidden columns that the tree compares in place of a typed value, or beside it. The formulas
// are those of cobweb/schema/shapes.py and cycles.py.

const BOTH_TAILS = 2;

/** A number in its column's even shape. NaN if it stands apart. */
function reshaped({ edge, unit, skew, low, high, point_masses: apart, give }, number) {
  if (apart.includes(number)) return NaN;
  let even = (number - edge) / unit;
  if (skew === BOTH_TAILS || even * skew > 0) even = Math.sign(even) * Math.log1p(Math.abs(even));
  const inside = clamp(even, low, high);
  return inside + Math.sign(even - inside) * give * Math.log1p(Math.abs(even - inside) / give);
}

function onWave({ period, step, start }, seconds) {
  const within = (((Math.floor(seconds / step) * step) % period) + period) % period;
  return Math.cos(2 * Math.PI * (within / period - start));
}

/**
 * The cells that a field's reading gives to `classify` and `judge`. A reading has a `value`, which for a set is
 * a list, and for a time also the seconds on its own clock, `local`.
 */
function cellsFor(column, { value, local }) {
  const own = [value].flat().map((each) => ({ column, value: each }));
  const derived = columns
    .filter((other) => other.source === column.index)
    .map((other) => {
      if (other.shape) return { column: other, value: reshaped(other.shape, value) };
      if (other.wave) return { column: other, value: onWave(other.wave, local) };
      return { column: other, value: other.isSize ? own.length : NaN };
    });
  const counts = (cell) =>
    cell.column.shape ? Number.isFinite(value) : Number.isFinite(cell.value);
  return [...own, ...derived].filter(counts);
}
