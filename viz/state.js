// What the reader has chosen. Each part of the page draws itself again when its share changes.

const state = {
  zoom: root, // the concept that fills the overview's first column
  chosen: root, // the concept or group in the details panel
  colourBy: null, // a column, or null for the groups
  compareWith: "all",
  tab: "details",
  levels: null, // from `classify`, while a row is being tried
};

const watchers = [];

function watch(keys, draw) {
  watchers.push({ keys, draw });
  draw();
}

function update(changes) {
  Object.assign(state, changes);
  for (const { keys, draw } of watchers) if (keys.some((key) => key in changes)) draw();
}

/** Zoom to a concept or, if there is nothing to see inside it, to where it lies among its siblings. */
function visit(concept, changes = {}) {
  update({
    zoom: concept.children.length ? concept : (concept.parent ?? root),
    chosen: concept,
    ...changes,
  });
}

function conceptLink(concept) {
  const onclick = () => {
    visit(concept);
    byId("overview").scrollIntoView({ block: "nearest" });
    // A link that was drawn away would take the keyboard's place on the page with it.
    if (!link.isConnected) focusBox(concept);
  };
  const link = element("button.link", { onclick }, isolated(concept.name));
  return link;
}
