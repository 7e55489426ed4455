// The rows to check, each with its group, its oddest cell and what is odd about that.

function oddGroup(number) {
  const group = groups[number];
  if (!group) return "a tiny group";
  const properties = { onclick: () => choose(group), title: plainPhrase(group.name) };
  return element("button.link", properties, swatch(paintOf(number)), isolated(shortName(group)));
}

function oddRow({ place, group, column, why, cells: shown }) {
  const { unit } = data.odd;
  const concept = unit === "box" && conceptWithId.get(place);
  const where = concept ? conceptLink(concept, `Box ${place}`) : `${unit} ${place}`;
  const cells = [where, oddGroup(group), isolated(column), why];
  if (shown) cells.push(isolated(shown[0]), phrase(shown[1]));
  return element(
    "tr",
    {},
    cells.map((cell) => element("td", {}, cell)),
  );
}

function startOdd() {
  if (!data.odd) return byId("odd").remove();
  const { scope, rows } = data.odd;
  const titles = [
    "Where",
    "Group",
    "Column",
    "Why it is odd",
    ...(data.showsRows ? ["It has", "Expected"] : []),
  ];
  const headings = titles.map((text) => element("th", {}, text));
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
