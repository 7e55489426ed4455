// The reader's choices in the page's address, so that reload, Back and a shared link all work.

const TABS = ["details", "search", "trial"];

function addressOf({ zoom, chosen, group, colourBy, query, tab, compareWith }) {
  const parts = {
    zoom: zoom !== root && zoom.id,
    group: group && String(group.number),
    box: chosen !== (group ? subjectOf(group) : root) && String(chosen.id),
    colour: colourBy?.name,
    find: query,
    tab: tab !== TABS[0] && tab,
    beside: compareWith !== "parent" && compareWith,
  };
  return new URLSearchParams(Object.entries(parts).filter(([, value]) => value)).toString();
}

/** Whatever the address names that this page lacks is left at its default. */
function choicesInAddress() {
  const parts = new URLSearchParams(location.hash.slice(1));
  const concept = (name) => conceptWithId.get(parseInt(parts.get(name)));
  const group = groups[parseInt(parts.get("group"))] ?? null;
  return {
    zoom: concept("zoom") ?? root,
    group,
    chosen: concept("box") ?? (group ? subjectOf(group) : root),
    colourBy: shownColumns.find((column) => column.name === parts.get("colour")) ?? null,
    query: parts.get("find") ?? "",
    tab: TABS.find((tab) => tab === parts.get("tab")) ?? TABS[0],
    compareWith: parts.get("beside") === "all" ? "all" : "parent",
  };
}

function writeAddress(passing) {
  const address = addressOf(state);
  if (address === addressOf(choicesInAddress())) return;
  try {
    history[passing ? "replaceState" : "pushState"](null, "", `#${address}`);
  } catch {
    // A preview pane or a notebook may give the page no address of its own.
  }
}

function startAddress() {
  Object.assign(state, choicesInAddress());
  addEventListener("hashchange", () => update(choicesInAddress()));
}
