// The reader's choices in the page's address, so that reload, Back and a shared link all work.

const TABS = ["details", "search", "trial"];

const cellKey = (column) => `try.${column.name}`;

function addressOf({ zoom, chosen, group, colourBy, query, tab, compareWith, typed }) {
  const parts = {
    zoom: zoom !== root && zoom.id,
    group: group && String(group.number),
    box: chosen !== (group ? subjectOf(group) : root) && String(chosen.id),
    colour: colourBy?.name,
    find: query,
    tab: tab !== TABS[0] && tab,
    beside: compareWith !== "parent" && compareWith,
  };
  const cells = [...typed].map(([column, text]) => [cellKey(column), text]);
  const given = Object.entries(parts).filter(([, value]) => value);
  return new URLSearchParams([...given, ...cells]).toString();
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
    typed: new Map(
      columns
        .filter((column) => column.isTyped && parts.get(cellKey(column)))
        .map((column) => [column, parts.get(cellKey(column))]),
    ),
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

/** A link opens on the part of the page that its sender was looking at. */
function showViewInAddress() {
  if (!addressOf(state)) return;
  history.scrollRestoration = "manual";
  const isInSide = state.tab !== "details";
  const isOnGroup = !isInSide && !state.colourBy && state.chosen === rowsOf(openGroup());
  byId(isInSide ? "side" : isOnGroup ? "charts" : "overview").scrollIntoView();
}

function startAddress() {
  Object.assign(state, choicesInAddress());
  addEventListener("hashchange", () => update(choicesInAddress()));
}
