// The form for trying a row.

/** What the reader should know of a field's reading. It stands right under the field. */
function remarkOn({ column, input, example }, reading) {
  if (Number.isNaN(reading?.value))
    return [
      "“",
      isolated(input.value),
      "” is left out. Write it like ",
      isolated(example(root)),
      ".",
    ];
  if (reading?.value !== UNSEEN || !input.list) return null;
  return column.unlisted
    ? `This counts as a new value. If it is one of the ${counted(column.unlisted, "rare value")} left out of this page, the chances are approximate.`
    : "No row has this, so it counts as a new value.";
}

/** The first predictor is that of the page's groups, and the last that of an arranged tree's own. */
function trialOf(row, filled) {
  const routes = data.trial.predictors.map((predictor) => routeOf(predictor, row, filled));
  return { levels: classify(row, routes.at(-1)), named: judge(routes[0]) };
}

function tryRow(fields) {
  const [row, filled, unread] = [[], [], []];
  for (const field of fields) {
    const [{ column, input, remark }, reading] = [field, field.read()];
    const isUnread = Number.isNaN(reading?.value);
    input.ariaInvalid = isUnread;
    fill(remark, remarkOn(field, reading));
    if (isUnread) unread.push(column);
    else if (reading) row.push(...cellsFor(column, reading));
    if (reading && !isUnread && (column.kind !== "nominal" || reading.value !== UNSEEN))
      filled.push(column);
  }
  const trial = row.length ? trialOf(row, filled) : null;
  update({ trial, unread, ...(trial && { zoom: root }) }, true);
}

function startTrial() {
  if (!data.trial) {
    const words = "With so many columns and groups, this page has no room for trying a row.";
    return fill(byId("trial"), note(words));
  }
  const fields = columns
    .filter((column) => column.isTyped)
    .map((column) => ({
      ...fieldFor(column),
      remark: element("span.remark", { ariaLive: "polite" }),
    }));
  fill(
    byId("fields"),
    fields.map(({ column, input, suggestions, remark }) =>
      element(
        "div",
        {},
        element("label.field", {}, element("span", {}, isolated(column.name)), input, suggestions),
        remark,
      ),
    ),
  );
  function writeAll(rows) {
    for (const field of fields) field.write(rows);
    tryRow(fields);
  }
  let examples = 0;
  byId("fields").oninput = () => tryRow(fields);
  byId("clear").onclick = () => writeAll(null);
  byId("example").onclick = () => writeAll(subjectOf(groups[examples++ % groups.length]));
}
