// Numbers, shares and dates in words, as cobweb/support/text.py and schema/kinds/ put them.

const DAY = 86400;
const SPANS = [
  [365.25 * DAY, "year"],
  [DAY, "day"],
  [3600, "hour"],
  [60, "minute"],
  [1, "second"],
];

function counted(count, noun, plural = `${noun}s`) {
  return `${count.toLocaleString("en")} ${count === 1 ? noun : plural}`;
}

/** 0% means none and 100% means all. */
function percent(share) {
  if (share > 0 && share < 0.005) return "<1%";
  return `${Math.round(100 * (share < 1 ? Math.min(share, 0.99) : 1))}%`;
}

/** A probability, which smoothing keeps from ever being none or all. */
function chanceText(chance) {
  return chance > 0.995 ? ">99%" : percent(Math.max(chance, Number.MIN_VALUE));
}

/** Enough digits to show differences the size of `resolution`. */
function rounded(number, resolution) {
  const decimals = Math.max(0, 1 - Math.floor(Math.log10(resolution)));
  if (resolution === 0) return String(Number(number.toPrecision(12)));
  if (decimals <= 8 && resolution < 1e10)
    return number.toFixed(decimals).replace(/^-(?=[0.]+$)/, "");
  const digits = 2 + Math.log10(Math.max(Math.abs(number), resolution) / resolution);
  return number.toPrecision(Math.ceil(digits));
}

/** A number, date or level in its column's own terms. */
function numberText(column, number) {
  const overall = normalOf(root, column);
  const std = (overall.isUneven && overall.high - overall.low) || overall.std;
  if (column.isFlag) return percent(clamp(Number(number.toFixed(9)), 0, 1));
  if (column.isSpan) {
    const [span, unit] =
      SPANS.slice(1).find(([length]) => Math.abs(number) >= 2 * length) ?? SPANS.at(-1);
    return `${Number((number / span).toPrecision(3))} ${unit}s`;
  }
  if (column.kind === "numeric")
    return rounded(number, overall.isUneven ? Math.min(std, Math.abs(number)) : std);
  if (column.kind === "ordinal")
    return column.levels[clamp(Math.round(number), 0, column.levels.length - 1)];
  const iso = (seconds) => new Date(1000 * seconds).toISOString().replace("T", " ");
  return std >= 3 * DAY
    ? iso(number + DAY / 2).slice(0, 10)
    : iso(number).slice(0, std >= 600 ? 16 : 19);
}

function spreadText(column, { known, std, low, high, isUneven, ...normal }) {
  if (!known) return "always blank";
  const centre = numberText(column, normal.centre);
  if (std === 0 || column.isFlag) return centre;
  if (isUneven && low === high) return `usually ${centre}`;
  if (isUneven)
    return `median ${centre}, usually ${numberText(column, low)} to ${numberText(column, high)}`;
  if (column.kind === "numeric") return `${centre} ± ${numberText(column, std)}`;
  if (column.kind === "ordinal") return `${centre} ± ${std.toFixed(1)} levels`;
  const [span, unit] = SPANS.find(([length]) => std >= 2 * length) ?? SPANS.at(-1);
  return `${centre} ± ${counted(Math.round(std / span), unit)}`;
}

/** "124 rows (36%)", for a concept or a group. */
function sizeText(rows) {
  const size = counted(rows.count, "row");
  return rows === root ? size : `${size} (${percent(rows.count / root.count)})`;
}
