// The form for trying a row. A field has a `column`, an `input`, `read()` and `write(value)`;
// `read` gives a value for `cellsFor`, null for a blank, or NaN for text it cannot use. A field for
// times also has `local()`.

const MOST_OPTIONS = 50;
const EXAMPLE_VALUES = 4;
const UNSEEN = -1;
const LARGEST_NUMBER = 1e140;

function choiceField(column, labels, extra) {
  const input = element(
    "select",
    {},
    ["", ...labels, ...extra].map((label) => new Option(label)),
  );
  const read = () =>
    input.selectedIndex
      ? input.selectedIndex > labels.length
        ? UNSEEN
        : input.selectedIndex - 1
      : null;
  return {
    column,
    input,
    read,
    write: (value) => (input.selectedIndex = value === null ? 0 : Math.round(value) + 1),
  };
}

/** For more values than a menu can hold: typing narrows a list of suggestions. */
function textField(column) {
  const input = element("input", { dir: "auto", autocomplete: "off", placeholder: "type a value" });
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
  const placeOf = (text) => column.values.indexOf(text);
  const read = () => {
    const exact = placeOf(input.value);
    return input.value.trim() ? (exact === UNSEEN ? placeOf(input.value.trim()) : exact) : null;
  };
  return {
    column,
    input,
    suggestions,
    read,
    write: (value) => (input.value = column.values[value] ?? ""),
  };
}

/** For a set or a text. Values that no row has tell nothing. */
function severalField(column) {
  const { separators } = column;
  const input = element("input", {
    dir: "auto",
    autocomplete: "off",
    placeholder: separators ? "values" : "words",
  });
  function read() {
    const text = input.value.trim();
    const mark =
      separators && ([...separators].find((each) => text.includes(each)) ?? separators[0]);
    const typed = mark ? text.split(mark) : text.toLowerCase().split(/[^\p{L}\p{N}_]+/u);
    const places = new Set(typed.map((value) => column.values.indexOf(value.trim())));
    return text ? [...places].filter((place) => place !== UNSEEN) : null;
  }
  const spelled = (places) =>
    places.map((place) => column.values[place]).join(separators?.[0] ?? " ");
  return { column, input, read, write: (places) => (input.value = spelled(places ?? [])) };
}

function clockField(column) {
  const input = element("input", { type: "time" });
  const local = () => input.valueAsNumber / 1000;
  const write = (place) => (input.value = column.values[place] ?? "");
  return { column, input, read: () => (input.value ? [] : null), local, write };
}

function parseNumber(text) {
  const number = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(text) ? Number(text) : NaN;
  return Math.abs(number) <= LARGEST_NUMBER ? number : NaN;
}

/** Seconds since 1970. A time without a zone is in UTC, as it is for the tree. */
function parseDate(text) {
  const [, day, time = "00:00", zone = "Z"] =
    /^(\d{4}-\d\d-\d\d)(?:[T ]([\d:.]+)(Z|[-+]\d\d:\d\d)?)?$/.exec(text) ?? [];
  // Date.parse would take 30 February for a day in March.
  const real = day && new Date(day).toJSON()?.startsWith(day);
  return real ? Date.parse(`${day}T${time}${zone}`) / 1000 : NaN;
}

/** The nearest number that some row has, as far as the page tells: from a box with no spread. */
function realNumberNear(column, target) {
  const real = concepts
    .map((concept) => normalOf(concept, column))
    .filter(({ known, std }) => known && std === 0);
  return ranked(real, ({ mean }) => -Math.abs(mean - target))[0]?.mean;
}

/** As a person would type it: no padding, and none of the noise left by adding the origin. */
function typedText(column, number) {
  if (column.kind === "date") return numberText(column, number);
  if (column.isFlag) return String(Math.round(number));
  const noise = 1e-13 * (Math.abs(column.origin) + normalOf(root, column).std);
  return Math.abs(number) <= noise ? "0" : String(Number(number.toPrecision(10)));
}

function hintFor(column) {
  const { centre: mean } = normalOf(root, column);
  const real = realNumberNear(column, mean);
  return real === undefined
    ? `average ${numberText(column, mean)}`
    : `e.g. ${typedText(column, real)}`;
}

function numberField(column) {
  const input = element("input", { autocomplete: "off", placeholder: hintFor(column) });
  const parse = column.kind === "date" ? parseDate : parseNumber;
  const read = () => (input.value.trim() ? parse(input.value.trim()) : null);
  function textNear(value) {
    const real = realNumberNear(column, value);
    return real === undefined && !column.isSpan
      ? numberText(column, value)
      : typedText(column, real ?? value);
  }
  return {
    column,
    input,
    read,
    local: () => parseDate(input.value.trim().replace(/(?<=:\d\d)(Z|[-+]\d\d:\d\d)$/, "")),
    write: (value) => (input.value = value === null ? "" : textNear(value)),
  };
}

function fieldFor(column) {
  if (column.isSeveral) return severalField(column);
  if (column.isClock) return clockField(column);
  if (column.kind === "ordinal") return choiceField(column, column.levels, []);
  if (column.kind !== "nominal") return numberField(column);
  const few = column.values.length <= MOST_OPTIONS && !column.unlisted;
  return few ? choiceField(column, column.values, ["(something else)"]) : textField(column);
}

/** The commonest value or the mean. */
function usualValue(rows, column) {
  if (!knownIn(rows, column)) return null;
  if (column.kind !== "nominal") return normalOf(rows, column).centre;
  if (column.isSeveral) {
    const commonest = ranked([...countsOf(rows, column)], ([, count]) => count);
    return commonest.slice(0, EXAMPLE_VALUES).map(([place]) => place);
  }
  return ranked([...countsOf(rows, column)], ([, count]) => count)[0]?.[0] ?? null;
}

function remarkOn({ column, input }, value) {
  const quoted = [isolated(column.name), ": “", isolated(input.value), "” "];
  if (Number.isNaN(value)) {
    const { centre } = normalOf(root, column);
    const example =
      column.isFlag || column.isSpan ? Math.round(centre) : numberText(column, centre);
    return note(quoted, `is left out. Write it like ${example}.`);
  }
  if (column.kind !== "nominal" || value !== UNSEEN || !input.list) return null;
  return note(
    quoted,
    column.unlisted
      ? `counts as a new value. If it is one of the ${counted(column.unlisted, "rare value")} left out of this page, the chances are approximate.`
      : "is in no row, so it counts as a new value.",
  );
}

function tryRow(fields) {
  const values = fields.map((field) => field.read());
  fields.forEach((field, at) => (field.input.ariaInvalid = Number.isNaN(values[at])));
  fill(
    byId("remarks"),
    fields.map((field, at) => remarkOn(field, values[at])),
  );
  const row = fields.flatMap(({ column, local }, at) =>
    values[at] === null ? [] : cellsFor(column, { value: values[at], local: local?.() }),
  );
  update(row.length ? { levels: classify(row), zoom: root } : { levels: null });
}

function startTrial() {
  const fields = columns.filter((column) => column.isTyped).map(fieldFor);
  fill(
    byId("fields"),
    fields.map(({ column, input, suggestions }) =>
      element("label.field", {}, element("span", {}, isolated(column.name)), input, suggestions),
    ),
  );
  function writeAll(valueFor) {
    for (const field of fields) field.write(valueFor(field.column));
    tryRow(fields);
  }
  let examples = 0;
  byId("fields").oninput = () => tryRow(fields);
  byId("clear").onclick = () => writeAll(() => null);
  byId("example").onclick = () => {
    const group = groups[examples++ % groups.length];
    writeAll((column) => usualValue(group, column));
  };
}
