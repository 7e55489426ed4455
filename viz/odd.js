// The rows to check, each with its oddest cell.

function oddRow([place, column, value, expected]) {
  const { unit } = data.odd;
  const concept = unit === "box" && conceptWithId.get(place);
  const where = concept ? conceptLink(concept, `Box ${place}`) : `${unit} ${place}`;
  const cells = [where, isolated(column), isolated(value), phrase(expected)];
  return element(
    "tr",
    {},
    cells.map((cell) => element("td", {}, cell)),
  );
}

function startOdd() {
  const { scope, rows } = data.odd;
  const headings = ["Where", "Column", "It has", "Expected"].map((text) => element("th", {}, text));
  fill(
    byId("odd-rows"),
    rows.length
      ? [
          note(
            `Among ${scope}, these have a cell that the rest of the row makes least likely. It may be a slip, or just rare.`,
          ),
          element("table", {}, element("tr", {}, headings), rows.map(oddRow)),
        ]
      : note(`Among ${scope}, no cell stands out as odd.`),
  );
}
