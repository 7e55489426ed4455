// The cards that the page opens on: one for each group, in words.

const MOST_FULL_CARDS = 4; // more would push the tree off the screen, so they give only their names

function groupCard(group) {
  function onclick() {
    update({
      chosen: state.chosen === group ? root : group,
      zoom: root,
      tab: "details",
    });
    byId("overview").scrollIntoView({ block: "nearest" });
  }
  return element(
    "button.group.card",
    { onclick, title: group.facts.join("\n") },
    element(
      "span.size.note",
      {},
      element("span", {}, swatch(paintOf(group.number)), groupLabel(group)),
      element("span", {}, sizeText(group)),
    ),
    element("strong", {}, isolated(group.name)),
    groups.length <= MOST_FULL_CARDS &&
      group.facts.map((fact) => element("span.note", {}, isolated(fact))),
  );
}

function startGroups() {
  const cards = groups.map(groupCard);
  fill(byId("groups"), cards).classList.toggle("brief", groups.length > MOST_FULL_CARDS);
  watch(["chosen"], () =>
    cards.forEach((card, at) => (card.ariaPressed = groups[at] === state.chosen)),
  );
}
