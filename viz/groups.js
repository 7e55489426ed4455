// The cards that the page opens on: one for each group, in words.

function groupCard(group) {
  const onclick = () =>
    update({ chosen: state.chosen === group ? root : group, zoom: root, colourBy: null, tab: "details" });
  return element("button.group.card", { onclick },
    element("span.size.note", {},
      element("span", {}, swatch(paintOf(group.number)), groupLabel(group)),
      element("span", {}, sizeText(group))),
    element("strong", {}, isolated(group.name)),
    group.facts.map((fact) => element("span.note", {}, isolated(fact))));
}

function startGroups() {
  const cards = groups.map(groupCard);
  fill(byId("groups"), cards);
  watch(["chosen"], () => cards.forEach((card, at) => (card.ariaPressed = groups[at] === state.chosen)));
}
