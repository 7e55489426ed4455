// Where the tried row goes: a short answer above the form, and each step below the tree.

const SHOWN_CHANCES = 5;

function chanceRow({ concept, chance, joint }, rank) {
  const row = barRow(conceptLink(concept), chance, chanceText(chance), rank ? "other" : "own");
  row.classList.toggle("taken", rank === 0);
  row.title = `Box ${concept.id}: probability ${chance.toPrecision(4)}, log2 joint ${joint.toFixed(3)}`;
  Object.assign(row.dataset, { id: concept.id, chance, joint });
  return row;
}

function levelStep(level, at) {
  const rows = level.map(chanceRow);
  const unlikely = rows.splice(SHOWN_CHANCES);
  return element(
    "li",
    {},
    element(
      "h3",
      {},
      `Step ${at + 1}`,
      element("span.note", {}, ` · among ${counted(level[0].concept.parent.count, "row")}`),
    ),
    rows,
    unlikely.length > 0 &&
      element("details", {}, element("summary.note", {}, `${unlikely.length} more`), unlikely),
  );
}

const routeEnd = () => state.levels.at(-1)?.[0].concept ?? root;

function drawAnswer() {
  if (!state.levels)
    return fill(byId("answer"), note("Fill in any of the columns to see where the row goes."));
  const end = routeEnd();
  const group = end.groups.length === 1 && groups[end.groups[0][0]];
  const onclick = () => byId("route").scrollIntoView();
  fill(
    byId("answer"),
    group
      ? [
          element("h3", {}, "This row's path ends in ", swatch(paintOf(group.number)), groupLabel(group)),
          element("p.name", { title: group.name }, isolated(group.name)),
        ]
      : [element("h3", {}, "This row enters a folded box of several groups"), groupShares(end)],
    note(
      "The path is outlined in the tree. A box's badge is the chance that the row goes there, once it is in the box on the left. ",
      element("button.link", { onclick }, "See every step"),
    ),
  );
}

function drawRoute() {
  byId("route").hidden = !state.levels;
  if (!state.levels) return fill(byId("route"));
  const end = routeEnd();
  fill(
    byId("route"),
    element("h2", {}, "Where this row goes"),
    note(
      "At each step it takes the likeliest box. ",
      end.folded
        ? `After ${counted(state.levels.length, "step")} it enters a folded part of ${counted(end.count, "row")}, whose steps are not in this page.`
        : `It ends in a box of ${counted(end.count, "row")}.`,
    ),
    groupShares(end),
    element("ol", {}, state.levels.map(levelStep)),
  );
}

function startRoute() {
  watch(["levels"], drawAnswer);
  watch(["levels"], drawRoute);
}
