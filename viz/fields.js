// The inputs for trying a row. A field has a `column`, an `input`, `read()`, which gives a reading for
// `cellsFor` or null for a blank, and `example(rows)`, which is the text of what is usual among those.

const MOST_OPTIONS = 50;
const EXAMPLE_VALUES = 4;
const UNSEEN = -1;
const WORD = /\p{L}(?:\+\+|#)|[\p{L}\p{N}]+/gu;

const textInput = (placeholder) =>
  element("input", { dir: "auto", autocomplete: "off", placeholder });

/** The places of the rows' values, the commonest first, and that of the pool if there is no other. */
function commonest(rows, column) {
  const places = namedPlaces(rows, column);
  return places.length ? places : [...countsOf(rows, column).keys()];
}

function typedField(column, input, read, example) {
  const words = columns.find((other) => other.source === column.index && "inFigures" in other);
  function readCell(text) {
    const reading = read(text);
    if (!words || !Number.isNaN(reading.value)) return reading;
    const word = readValue(words, text);
    return [UNSEEN, words.pooled, words.inFigures].includes(word) ? reading : { value: [], word };
  }
  return {
    column,
    input,
    example,
    read: () => (input.value.trim() ? readCell(input.value) : null),
  };
}

function choiceField(column, labels, extra, usual) {
  const options = ["", ...labels, ...extra].map((label) => new Option(label, label));
  const input = element("select", { autocomplete: "off" }, options);
  function read() {
    const place = input.selectedIndex - 1;
    return place < 0 ? null : { value: place < labels.length ? place : column.pooled };
  }
  return { column, input, read, example: (rows) => labels[usual(rows)] ?? "" };
}

/** For more values than a menu can hold: typing narrows a list of suggestions. */
function valueField(column) {
  const input = textInput("type a value");
  const suggestions = element("datalist", { id: `values-${column.index}` });
  input.setAttribute("list", suggestions.id);
  input.onfocus = input.oninput = () => {
    const typed = input.value.toLowerCase();
    const fitting = column.values.filter((value) => value.toLowerCase().includes(typed));
    fill(
      suggestions,
      fitting.slice(0, MOST_OPTIONS).map((value) => new Option(value, value)),
    );
  };
  const read = (text) => ({ value: readValue(column, text) });
  const example = (rows) => column.values[commonest(rows, column)[0]] ?? "";
  return { ...typedField(column, input, read, example), suggestions };
}

/** For a set or a text. Values that no row has tell nothing, and are listed as `unknown`. */
function severalField(column) {
  const { separators } = column;
  const isKnown = (value) => readValue(column, value) !== UNSEEN;
  const marks = separators ? [...separators, ";", "|", ","] : [];
  /** A person may list members with another mark than the file does, or with spaces. */
  function members(text) {
    if (isKnown(text)) return [text];
    const mark = marks.find((each) => text.includes(each));
    if (mark) return text.split(mark).flatMap(members);
    return text.trim().split(/\s+/).every(isKnown) ? text.trim().split(/\s+/) : [text.trim()];
  }
  function read(text) {
    const parts = separators ? members(text) : (text.toLowerCase().match(WORD) ?? []);
    const typed = parts.filter((part) => part.trim());
    const value = [...new Set(typed.filter(isKnown).map((each) => readValue(column, each)))];
    return { value, unknown: [...new Set(typed.filter((each) => !isKnown(each)))] };
  }
  const example = (rows) =>
    commonest(rows, column)
      .slice(0, EXAMPLE_VALUES)
      .map((place) => column.values[place])
      .join(separators?.[0] ?? " ");
  return typedField(column, textInput(separators ? "values" : "words"), read, example);
}

function clockField(column) {
  function read(text) {
    const local = readClock(text.trim());
    return { value: Number.isNaN(local) ? NaN : [], local };
  }
  const example = (rows) => column.values[commonest(rows, column)[0]];
  return typedField(column, textInput(`e.g. ${example(root)}`), read, example);
}

/** The real value nearest the rows' centre, from a box that has only that; or else the centre. */
function exampleNumber(rows, column) {
  const { centre } = normalOf(rows, column);
  const real = concepts.map((c) => normalOf(c, column)).filter(({ known, std }) => known && !std);
  const nearest = ranked(real, ({ mean }) => -Math.abs(mean - centre))[0];
  const number = nearest?.mean ?? centre;
  if (column.kind === "date") return { text: dateText(column, number), isReal: nearest };
  if (column.isSpan && number >= 0) return { text: spanText(number), isReal: nearest };
  const spelled = (bare) => String(bare).replace(/\.(?=\d)/, column.number.decimal || ".");
  const isReadable =
    nearest && !column.isFlag && !Number.isNaN(readAmount(column, spelled(nearest.words)));
  const bare = isReadable ? nearest.words : +number.toPrecision(4);
  return { text: spelled(bare), isReal: nearest };
}

/** Hours, minutes and seconds. */
function spanText(seconds) {
  const whole = Math.round(seconds);
  return Math.floor(whole / 3600) + new Date(1000 * (whole % 3600)).toISOString().slice(13, 19);
}

function dateText({ offset }, seconds) {
  const iso = (some) => new Date(1000 * Math.round(some)).toISOString();
  const local = iso(seconds + offset)
    .slice(0, 19)
    .replace("T", " ");
  if (!offset) return local.replace(/( 00:00)?:00$/, "");
  return `${local}${offset < 0 ? "-" : "+"}${iso(Math.abs(offset)).slice(11, 16)}`;
}

function numberField(column) {
  const { text, isReal } = exampleNumber(root, column);
  const input = textInput(`${isReal ? "e.g." : "average"} ${text}`);
  const read = (typed) => readMeasure(column, typed.trim());
  return typedField(column, input, read, (rows) => exampleNumber(rows, column).text);
}

function fieldFor(column) {
  if (column.isSeveral) return severalField(column);
  if (column.isClock) return clockField(column);
  if (column.kind === "ordinal")
    return choiceField(column, column.levels, [], (rows) =>
      Math.round(normalOf(rows, column).centre),
    );
  if (column.kind !== "nominal") return numberField(column);
  if (column.values.length > MOST_OPTIONS || column.unlisted) return valueField(column);
  return choiceField(
    column,
    column.values,
    ["(something else)"],
    (rows) => commonest(rows, column)[0],
  );
}
