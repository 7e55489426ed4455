// What the reader has chosen. Each part of the page draws itself again when its share changes.

const state = {
  zoom: root, // the concept that fills the overview's first column
  chosen: root, // the concept or group in the details panel
  group: null, // a group with no box, which stays picked out in the tree whatever is chosen next
  query: "",
  colourBy: null, // a column, or null for the groups
  compareWith: "parent",
  tab: "details",
  typed: new Map(), // the text of each cell of the row to try, by column. The rest follows from it.
  trial: null, // if that row has a usable cell: its `levels` of concepts, and its `named` ones
  doubts: null, // its columns that are `unread`, and those `beyond` the learned range
};

const watchers = [];

function watch(keys, draw) {
  watchers.push({ keys, draw });
  draw();
}

/** A `passing` change, such as one more letter typed, gets no step of its own in the history. */
function update(changes, passing = false) {
  Object.assign(state, changes);
  for (const { keys, draw } of watchers) if (keys.some((key) => key in changes)) draw();
  writeAddress(passing);
}

/** Beside the tree, the details are in view with it. On a narrow screen they lie below. */
function showDetails() {
  const isBelow = byId("side").offsetTop > byId("boxes").offsetTop;
  byId(isBelow ? "side" : "overview").scrollIntoView({ block: isBelow ? "start" : "nearest" });
}

/** Zoom to a concept or, if there is nothing to see inside it, to where it lies among its siblings. */
function visit(concept, changes = {}) {
  update({
    zoom: concept.children.length ? concept : (concept.parent ?? root),
    chosen: concept,
    ...changes,
  });
}

function conceptLink(concept, words = concept.name) {
  const onclick = () => {
    visit(concept);
    byId("overview").scrollIntoView({ block: "nearest" });
    // A link that was drawn away would take the keyboard's place on the page with it.
    if (!link.isConnected) focusBox(concept);
  };
  const link = element("button.link", { onclick }, phrase(words));
  return link;
}
