// Starting the page: its first and last lines, the tabs, and then every other part.

function startTabs() {
  const tabs = [...document.querySelectorAll("[role=tab]")];
  const panelId = (tab) => tab.getAttribute("aria-controls");
  tabs.forEach((tab, at) => {
    tab.onclick = () => update({ tab: panelId(tab) }, true);
    tab.onkeydown = (event) => {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (!step) return;
      const next = tabs.at((at + step) % tabs.length);
      next.click();
      next.focus();
    };
  });
  watch(["tab"], () =>
    tabs.forEach((tab) => {
      const current = panelId(tab) === state.tab;
      Object.assign(tab, { ariaSelected: current, tabIndex: current ? 0 : -1 });
      byId(panelId(tab)).hidden = !current;
    }),
  );
}

function summaryText() {
  const shaping = columns.filter((column) => column.isTyped || isShapingVector(column));
  const used = counted(shaping.length, "column");
  const rows = counted(data.isSurvey ? root.count : weightOf(root), "row");
  return groups.length > 1
    ? `${rows} fall into ${groups.length} groups of similar rows, going by ${used}. Choose a group to open it.`
    : `${rows} in one group, going by ${used}.`;
}

const LEVELS_TEXT = data.isArranged
  ? "The numbered boxes are the groups above and their subgroups."
  : "The groups above are made of this tree's smallest boxes, so a larger box can mix groups.";

function footerText() {
  const all = counted(data.allConcepts, "box", "boxes");
  const shown = concepts.some((concept) => concept.folded)
    ? `${concepts.length.toLocaleString("en")} of the tree's ${all}, the largest first; the rest are folded (⋯)`
    : "the whole tree";
  if (!data.showsRows)
    return `Made with cobweb. This page works offline and holds ${shown}. It leaves out single rows, and values that few rows share.`;
  const single = concepts.filter((concept) => concept.count === 1).length;
  const warning = single
    ? ` Before you share it: the values of ${counted(single, "single row")} can be read in it.`
    : " Before you share it: it lists rare values.";
  return `Made with cobweb. This page works offline and holds ${shown}.${warning}`;
}

if (root) {
  linkData();
  byId("summary").textContent = summaryText();
  fill(byId("caveats"), phrase(data.caveats)).hidden = !data.caveats;
  byId("levels-meaning").textContent = LEVELS_TEXT;
  if (data.isSurvey) byId("size-meaning").textContent = "weight";
  byId("footer").textContent = footerText();
  document.querySelector("main").hidden = false;
  for (const start of [
    startAddress,
    startTabs,
    startTrial, // before all that draws its result
    startGroups,
    startCharts,
    startOdd,
    startColours,
    startOverview,
    startDetails,
    startSearch,
    startRoute,
    showViewInAddress,
  ])
    start();
} else {
  byId("summary").textContent = data.hasRows
    ? "The tree has under five rows, so any figure would give them away. To see them, give --rows, or rows=True in Python."
    : "The tree has learned no rows yet, so there is nothing to show.";
}
