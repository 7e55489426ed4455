// The form for trying a row.

const quoted = (texts) => texts.map((text, at) => [at > 0 && ", ", "“", isolated(text), "”"]);

/** -1 or 1 if a number lies below or above all that were learned, and else 0. */
function sideBeyond(column, number) {
  if (!column.learned || !Number.isFinite(number) || periodOf(column)) return 0;
  if (!normalOf(root, column).hasNumbers || column.kind === "ordinal") return 0;
  return Math.sign(number - clamp(number, ...column.learned));
}

function unknownRemark(column, { value, unknown }) {
  // Most words of any text are too rare or too common to be kept.
  if (!column.separators && value.length) return null;
  const verb = unknown.length > 1 ? "are" : "is";
  const noun = column.separators ? "values" : "words";
  return [quoted(unknown), ` ${verb} left out: not among this page's ${noun}.`];
}

/** What the reader should know of a field's reading. It stands right under the field. */
function remarkOn({ column, input, example }, reading) {
  if (Number.isNaN(reading.value)) {
    const why = reading.why ? `${reading.why} ` : "";
    return [
      quoted([input.value]),
      ` is left out. ${why}Write it like `,
      isolated(example(root)),
      ".",
    ];
  }
  if (reading.unknown?.length) return unknownRemark(column, reading);
  const side = sideBeyond(column, reading.value);
  if (side) {
    const [low, high] = column.kind === "date" ? ["early", "late"] : ["low", "high"];
    return `No learned row is this ${side < 0 ? low : high}, so the group is only the nearest.`;
  }
  if (column.kind !== "nominal" || reading.value !== UNSEEN) return null;
  return column.unlisted
    ? `This counts as a new value. If it is one of the ${counted(column.unlisted, "rare value")} left out of this page, the chances are approximate.`
    : "No row has this, so it counts as a new value.";
}

/** Whether a reading says anything about the row's group. */
function isUsable(column, { value }) {
  if (column.isSeveral) return value.length > 0;
  return !Number.isNaN(value) && (column.kind !== "nominal" || value !== UNSEEN);
}

/** The first predictor is that of the page's groups, and the last that of an arranged tree's own. */
function trialOf(row, filled) {
  const routes = data.trial.predictors.map((predictor) => routeOf(predictor, row, filled));
  return { levels: classify(row, routes.at(-1)), named: judge(routes[0]) };
}

/** Put the typed row into the form, and work out where it goes. */
function tryRow(fields) {
  const [row, filled] = [[], []];
  const doubts = { unread: [], beyond: [] };
  for (const field of fields) {
    const { column, input, remark } = field;
    const text = state.typed.get(column) ?? "";
    if (input.value !== text) input.value = text;
    const reading = field.read();
    input.ariaInvalid = Number.isNaN(reading?.value);
    fill(remark, reading && remarkOn(field, reading));
    if (!reading) continue;
    if (Number.isNaN(reading.value)) doubts.unread.push(column);
    else row.push(...cellsFor(column, reading));
    if (isUsable(column, reading)) filled.push(column);
    if (sideBeyond(column, reading.value)) doubts.beyond.push(column);
  }
  Object.assign(state, { doubts, trial: filled.length ? trialOf(row, filled) : null });
}

/** A row's first cell is a step in the history, so that Back leads to the view before it. */
function type(texts) {
  const typed = new Map(texts.filter(([, text]) => text));
  update({ typed, zoom: root }, state.typed.size > 0 && typed.size > 0 && state.zoom === root);
}

function startTrial() {
  const typable = columns.filter((column) => column.isTyped);
  if (!data.trial || !typable.length) {
    const words = data.trial
      ? "The groups rest on vectors, which cannot be typed in."
      : "With so many columns and groups, this page has no room for trying a row.";
    return fill(byId("trial"), note(words));
  }
  const fields = typable.map((column) => ({
    ...fieldFor(column),
    remark: element("span.remark", { ariaLive: "polite" }),
  }));
  fill(
    byId("fields"),
    fields.map(({ column, input, suggestions, remark }) =>
      element(
        "div",
        { title: column.heading ?? "" },
        element("label.field", {}, element("span", {}, isolated(column.name)), input, suggestions),
        remark,
      ),
    ),
  );
  let examples = 0;
  byId("fields").oninput = () => type(fields.map(({ column, input }) => [column, input.value]));
  byId("clear").onclick = () => type([]);
  byId("example").onclick = () => {
    const rows = subjectOf(groups[examples++ % groups.length]);
    type(fields.map(({ column, example }) => [column, knownIn(rows, column) && example(rows)]));
  };
  watch(["typed"], () => tryRow(fields));
}
