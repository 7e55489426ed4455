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
  const trial = row.length ? { levels: classify(row), groups: judge(row, filled) } : null;
  update({ trial, unread, ...(trial && { zoom: root }) }, true);
}

function startTrial() {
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
  byId("example").onclick = () => writeAll(groups[examples++ % groups.length]);
}
