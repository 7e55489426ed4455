// Reading typed text as a file's cells are read, by the patterns of cobweb/parse/.
// Each gives NaN for text that it cannot use.

const DAY = 86400;
const LARGEST_NUMBER = 1e140;

const wholly = (pattern, text) => new RegExp(`^(?:${pattern})$`, "i").exec(text);

function readNumber(column, text) {
  const { digits: patterns, isNegative } = data.spellings;
  const { pattern, decimal, unit } = column.number;
  const [, opening, prefix, inner, digits, suffix, closing] = wholly(pattern, text) ?? [];
  if (!digits) return NaN;
  const marks = decimal ? [decimal] : [".", ","];
  const mark = marks.find((each) => wholly(patterns[each], digits));
  const [sign, typedUnit] = [isNegative[opening + inner + closing], (prefix + suffix).trim()];
  if (!mark || sign === undefined || (unit && typedUnit && typedUnit !== unit)) return NaN;
  const bare = digits.replace(new RegExp(`[^-+\\deE${mark}]`, "g"), "").replace(",", ".");
  return Number(bare) <= LARGEST_NUMBER ? (sign ? -1 : 1) * Number(bare) : NaN;
}

const UNIT = "[\\p{L}°][\\p{L}/]*";
const LARGER_TERM = new RegExp(`^(\\d{1,9})\\s?(${UNIT}),?\\s?(?=\\d)`, "u"); // 2h, in 2h 04m
const LAST_TERM = new RegExp(`^(\\D*\\d(?:[\\d.,' ]*\\d)?)\\s?(${UNIT})(\\D*)$`, "u");

/** Letter case matters only in a unit of one letter. */
function sizeIn(family, unit) {
  const key = unit.length > 1 ? unit.toLowerCase() : unit;
  return Object.hasOwn(family, key) ? family[key] : NaN;
}

/** How many of `other` make one `unit`, if they are of one family. */
const factorBetween = (unit, other) =>
  data.spellings.families
    .map((family) => sizeIn(family, unit) / sizeIn(family, other))
    .find(Number.isFinite) ?? NaN;

/** What K, M or B stands for in this column. A letter such as m may as well be a unit. */
function multipleOf({ unit, hasMultiples }, letters, hasCurrency) {
  const { multiples, doubtfulMultiples } = data.spellings;
  const isUnit = factorBetween(unit, unit) || sizeIn(multiples, unit);
  const isPlain = !isUnit && (hasCurrency || !doubtfulMultiples.includes(letters));
  return hasMultiples || isPlain ? sizeIn(multiples, letters) : NaN;
}

/** A number, or an amount such as 34.1K, 500 g or 2h 04m, in the column's own unit. */
function readAmount(column, text) {
  const plain = readNumber(column, text);
  if (!Number.isNaN(plain)) return plain;
  const unit = column.isSpan ? "s" : column.number.unit;
  let rest = text.replace(/(\d\s?(?:h|hr)\s?[0-5]\d)$/, "$1min").replace(/(min\s?[0-5]\d)$/, "$1s");
  const larger = [];
  for (let found; (found = LARGER_TERM.exec(rest)); rest = rest.slice(found[0].length))
    larger.push(found[1] * factorBetween(found[2], unit));
  const [, head = "", letters = "", tail = ""] = LAST_TERM.exec(rest) ?? [];
  const multiple = !larger.length && multipleOf(column.number, letters, /^[^-+\d.,]/.test(head));
  const amount = readNumber(column, head + tail) * (multiple || factorBetween(letters, unit));
  return Number((amount + sum(larger)).toPrecision(15));
}

/** The limit that a bound such as <0.5 or 3+ names. */
const withoutBound = (text) => text.replace(/^(?:[<>]=?|[≤≥])\s?|\+$/, "");

function readDuration(text) {
  const { durations, shortSpan } = data.spellings;
  const padded = wholly(shortSpan, text) ? `0:${text}` : text;
  const [, ...parts] = durations.map((pattern) => wholly(pattern, padded)).find(Boolean) ?? [];
  return parts.some(Boolean)
    ? sum([DAY, 3600, 60, 1].map((unit, at) => unit * (parts[at] ?? 0)))
    : NaN;
}

/** Seconds since midnight, on the text's own clock. */
function clockSeconds({ hour = 0, minute = 0, second = 0, fraction = "", half }) {
  if (hour > 23 || minute > 59 || second > 60) return NaN;
  const hours = half ? (hour % 12) + 12 * /p/i.test(half) : Number(hour);
  return (hours * 60 + Number(minute)) * 60 + Number(second + fraction.replace(",", "."));
}

function readClock(text) {
  const found = wholly(data.spellings.clock, ` ${text}`);
  return found ? clockSeconds(found.groups) : NaN;
}

function daySeconds(year, month, day) {
  const date = new Date(0);
  date.setUTCFullYear(year, month - 1, day);
  // Date would take 30 February for a day in March.
  return date.getUTCMonth() === month - 1 && date.getUTCDate() === +day ? date / 1000 : NaN;
}

function orderText({ dayFirst }, left, right) {
  if (dayFirst === null) return "Either number could be the day.";
  const [first, month] = dayFirst ? ["day", right] : ["month", left];
  return `This column has the ${first} first, and there is no month ${Number(month)}.`;
}

/**
 * Seconds since 1970 as `value`, and on the text's own clock as `local`. No zone means UTC.
 * If it has the form of a date but is none, `why` says so.
 */
function readDate(column, text) {
  const { dates, months, centuryPivot } = data.spellings;
  const parts = dates.map((pattern) => wholly(pattern, text)).find(Boolean)?.groups;
  if (!parts) return { value: NaN };
  const { month, day = 1, left, right, zone = "" } = parts;
  const century = parts.year.length > 2 ? 0 : parts.year < centuryPivot ? 2000 : 1900;
  const year = century + Number(parts.year);
  let midnight;
  let why = "There is no such date or time.";
  if (left) {
    const [monthFirst, dayFirst] = [daySeconds(year, +left, right), daySeconds(year, +right, left)];
    const possible = [...new Set([monthFirst, dayFirst].filter(Number.isFinite))];
    if (column.dayFirst === null) midnight = possible.length === 1 ? possible[0] : NaN;
    else midnight = column.dayFirst ? dayFirst : monthFirst;
    if (Number.isNaN(midnight) && possible.length > 0) why = orderText(column, left, right);
  } else {
    midnight = daySeconds(year, +month || months.indexOf(month.slice(0, 3).toLowerCase()) + 1, day);
  }
  const [, sign, hours = 0, minutes = 0] = /([-+])(\d\d):?(\d\d)?/.exec(zone) ?? [];
  const local = midnight + clockSeconds(parts);
  return { value: local - (sign === "-" ? -60 : 60) * (60 * hours + Number(minutes)), local, why };
}

/** For a column of numbers, durations, dates or levels. */
function readMeasure(column, text) {
  if (column.kind === "date") return readDate(column, text);
  if (column.kind === "ordinal") {
    const place = column.levels.findIndex((level) => level.toLowerCase() === text.toLowerCase());
    return { value: place < 0 ? NaN : place };
  }
  const limit = withoutBound(text);
  const seconds = column.isSpan ? readDuration(limit) : NaN;
  return { value: Number.isNaN(seconds) ? readAmount(column, limit) : seconds };
}

/** A value's place in `column.values`, or else `column.pooled`. Padding and, in most columns, case do not count. */
function readValue(column, text) {
  const tidy = (each) => each.trim().normalize("NFKC");
  const loose = (each) => (column.anyCase ? tidy(each).toLowerCase() : tidy(each));
  column.places ??= new Map(column.values.map((value, place) => [loose(value), place]).reverse());
  const exact = column.values.indexOf(text);
  return exact < 0 ? (column.places.get(loose(text)) ?? column.pooled) : exact;
}
