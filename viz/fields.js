// The inputs for trying a row. A field has a `column`, an `input`, `read()`, which gives a reading for
// `cellsFor` or null for a blank, and `write(rows)`, which fills in what is usual among those rows.

const MOST_OPTIONS = 50;
const EXAMPLE_VALUES = 4;
const UNSEEN = -1;

const textInput = (placeholder) =>
  element("input", { dir: "auto", autocomplete: "off", placeholder });

/** The places of the rows' values, the commonest first, and that of the pool if there is no other. */
function commonest(rows, column) {
  const places = namedPlaces(rows, column);
  return places.length ? places : [...countsOf(rows, column).keys()];
}

function typedField(column, input, read, example) {
  return {
    column,
    input,
    example,
    read: () => (input.value.trim() ? read(input.value) : null),
    write: (rows) => (input.value = rows && knownIn(rows, column) ? example(rows) : ""),
  };
}

function choiceField(column, labels, extra, usual) {
  const options = ["", ...labels, ...extra].map((label) => new Option(label));
  const input = element("select", { autocomplete: "off" }, options);
  function read() {
    const place = input.selectedIndex - 1;
    return place < 0 ? null : { value: place < labels.length ? place : column.pooled };
  }
  const write = (rows) =>
    (input.selectedIndex = rows && knownIn(rows, column) ? usual(rows) + 1 : 0);
  return { column, input, read, write };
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

/** For a set or a text. Values that no row has tell nothing. */
function severalField(column) {
  const { separators } = column;
  function read(text) {
    const mark =
      separators && ([...separators].find((each) => text.includes(each)) ?? separators[0]);
    const typed = mark ? text.split(mark) : text.toLowerCase().split(/[^\p{L}\p{N}_]+/u);
    const places = new Set(typed.map((value) => readValue(column, value)));
    return { value: [...places].filter((place) => place !== UNSEEN) };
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
  const bare = nearest && !column.isSpan && !column.isFlag ? nearest.words : +number.toPrecision(4);
  return { text: String(bare).replace(".", column.number.decimal || "."), isReal: nearest };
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
