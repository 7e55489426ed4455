// Paints: a colour and a pattern. Groups and values have different colours, so neither is taken
// for the other.

const HUES = 7;
const PATTERNS = ["", ".striped", ".ruled", ".dotted"];
const PAINTS = HUES * PATTERNS.length;
const OTHER = { colour: "var(--hue-other)" };
const BLANK = { colour: "var(--hue-blank)" };
const MARK = { colour: "var(--ink)" };

/** More hues could not be told apart, so later rounds have patterns, and the rest are greys. */
function paintOf(place, palette = "hue") {
  if (place >= PAINTS) return { colour: `var(--grey-${place % 3})` };
  return {
    colour: `var(--${palette}-${place % HUES})`,
    pattern: PATTERNS[Math.floor(place / HUES)],
  };
}

const valuePaint = (place) => paintOf(place, "value");

const rampPaint = (along) => ({
  colour: `color-mix(in oklch, var(--high) ${cssPercent(along)}, var(--low))`,
});

function painted(kind, paint, style = {}) {
  return element(`${kind}.paint${paint.pattern ?? ""}`, {
    style: { "--paint": paint.colour, ...style },
  });
}

const swatch = (paint) => painted("span.swatch", paint);
const legendEntry = ({ paint, label }) => element("span", {}, swatch(paint), isolated(label));
