// Where the tried row goes: a short answer above the form, and each step below the tree.

const SHOWN_CHANCES = 5;

/** A concept that has no box is told by the groups or subgroups in it. */
function undrawnName(concept) {
  const boxesIn = (above) => (above.group ? [above] : above.treeChildren.flatMap(boxesIn));
  const boxes = boxesIn(concept);
  if (sum(boxes.map((box) => box.count)) < concept.count) return `Box ${concept.id}`;
  const labels = boxes.map((box) => box.group.label);
  labels.sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
  return `Group ${labels.join(" or ")}`;
}

function chanceRow({ concept, chance, joint, isTaken = false }) {
  const label = conceptWithId.has(concept.id)
    ? conceptLink(concept)
    : element("span", {}, undrawnName(concept));
  const row = barRow(label, chance, chanceText(chance), isTaken ? "own" : "other");
  row.classList.toggle("taken", isTaken);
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
      element("span.note", {}, ` · among ${weightText(weightOf(level[0].concept.treeParent))}`),
    ),
    rows,
    unlikely.length > 0 &&
      element("details", {}, element("summary.note", {}, `${unlikely.length} more`), unlikely),
  );
}

const routeEnd = () => state.trial.levels.at(-1)?.find((entry) => entry.isTaken).concept ?? root;

function groupChance({ group, chance }) {
  const label = `${shortName(group)}: ${chanceText(chance)}`;
  const entry = legendEntry({ paint: paintOf(group.number), label });
  Object.assign(entry.dataset, { group: group.number, chance });
  return entry;
}

function doubtLine(words, some) {
  const names = some.map((column, at) => [at > 0 && ", ", isolated(column.name)]);
  return names.length > 0 && element("p.remark", {}, words, names);
}

function drawAnswer() {
  const { unread, beyond } = state.doubts;
  const doubts = [
    doubtLine("Left out, as it cannot be read: ", unread),
    doubtLine("Unlike any learned row in: ", beyond),
  ];
  if (!state.trial) {
    const words = state.typed.size
      ? "No cell of this row can be used, so it has no group."
      : "Fill in any of the columns to see the row's group.";
    return fill(byId("answer"), note(words), doubts);
  }
  const [[own, ...others], ...deeper] = state.trial.named;
  const { group } = own;
  const subgroups = deeper.map(([first]) => groupTitle(first.group));
  const rivals = others.slice(0, 2).filter(({ chance }) => chance >= 0.005);
  const onclick = () => byId("route").scrollIntoView();
  fill(
    byId("answer"),
    element(
      "h3",
      {},
      beyond.length ? "This row is nearest to " : "This row belongs to ",
      groupLabel(group),
    ),
    element("p.name", { title: plainPhrase(group.name) }, phrase(group.name)),
    element("p.shares", {}, [own, ...rivals].map(groupChance)),
    subgroups.map((title) =>
      element("p.name.subgroup", { title: plainPhrase(title) }, phrase(title)),
    ),
    doubts,
    note(
      !routeEnd().leaf
        ? "Its path is outlined in the tree, and ends in a folded box, whose parts are not in this page. "
        : "Its path is outlined in the tree. ",
      element("button.link", { onclick }, "See every step"),
    ),
  );
}

function drawRoute() {
  byId("route").hidden = !state.trial;
  if (!state.trial) return fill(byId("route"));
  const end = routeEnd();
  fill(
    byId("route"),
    element("h2", {}, "Where this row goes"),
    note(
      data.trial.homes.length
        ? "It goes to its likeliest group and subgroup, and then at each step to the likeliest box. "
        : "At each step it takes the likeliest box. ",
      "A box's badge is the chance that the row goes there, once it is in the box on the left. ",
      !end.leaf
        ? `After ${counted(state.trial.levels.length, "step")} it enters a folded part of ${weightText(weightOf(end))}, whose steps are not in this page.`
        : `It ends in a box of ${weightText(weightOf(end))}.`,
    ),
    !data.isArranged &&
      note(
        "The group is chosen by comparing the row with whole groups, so it can differ from that of this box:",
      ),
    groupShares(end),
    element("ol", {}, state.trial.levels.map(levelStep)),
  );
}

function startRoute() {
  if (!state.doubts) return; // there is no form
  watch(["typed"], drawAnswer);
  watch(["typed"], drawRoute);
}
