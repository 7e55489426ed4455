// The cards that the page opens on: one for each group, in words.

const MOST_FULL_CARDS = 6; // more would push all else off the screen, so they give only their names

/** Open a group or a subgroup, or else all rows, in the charts, the tree and the details. */
function choose(group) {
  if (group && !group.box) update({ group, chosen: group, zoom: root, tab: "details" });
  else visit(group?.box ?? root, { group: null, tab: "details" });
  byId("charts").scrollIntoView();
  // The keyboard follows: into the tree, if that has come into view below the charts.
  if (byId("boxes").getBoundingClientRect().top < innerHeight - 3 * LINE) focusBox(state.zoom);
  else byId("charts-title").focus({ preventScroll: true });
}

/** A card opens its group, or lets it go if it is already all that is chosen. */
function pick(group) {
  if (state.chosen !== subjectOf(group) || state.chosen === root) choose(group);
  else visit(root, { group: null });
}

function stabilityNote({ stability, isShaky, isSegment }) {
  const title = "How well the group is found again when the rows are resampled; 1 at best";
  const doubt = isSegment ? "its borders could be drawn otherwise" : "it may be chance";
  const words = `Stability ${stability}${isShaky ? `: ${doubt}` : ""}`;
  return stability && groups.length > 1 && element("span.note.stability", { title }, words);
}

function subgroupItem(subgroup) {
  const title = phrase(groupTitle(subgroup));
  const onclick = () => choose(subgroup);
  return element(
    "li",
    {},
    subgroup.box ? element("button.link", { onclick }, title) : title,
    element("span.note.figure", {}, weightText(subgroup.size)),
  );
}

function groupCard(group) {
  const items = group.subgroups.map(subgroupItem);
  return element(
    "div.group-card.card",
    {},
    groupButton(group),
    items.length > 0 && element("ul.subgroups", { ariaLabel: "Subgroups" }, items),
  );
}

function groupButton(group) {
  return element(
    "button.group",
    { onclick: () => pick(group), title: plainPhrase(group.facts.join("\n")) },
    element(
      "span.size.note",
      {},
      element("span", {}, swatch(paintOf(group.number)), groupLabel(group)),
      element("span", {}, sizeText(group)),
    ),
    element("strong", {}, phrase(group.name)),
    group.outcomes.map((outcome) => element("span.outcome", {}, phrase(outcome))),
    groups.length <= MOST_FULL_CARDS &&
      group.facts.map((fact) => element("span.note", {}, phrase(fact))),
    stabilityNote(group),
  );
}

function startGroups() {
  const cards = groups.map(groupCard);
  const underFamilies = data.families.map(({ name, numbers }) =>
    element(
      "section.family-cards",
      { style: { "--cards": numbers.length } },
      element("h3.family", {}, phrase(name)),
      numbers.map((number) => cards[number]),
    ),
  );
  fill(byId("groups"), underFamilies.length ? underFamilies : cards).classList.toggle(
    "brief",
    groups.length > MOST_FULL_CARDS,
  );
  watch(["group", "chosen"], () =>
    cards.forEach((card, at) => {
      card.firstChild.ariaPressed = card.classList.toggle(
        "picked",
        groups[at] === openGroup()?.top,
      );
    }),
  );
}
