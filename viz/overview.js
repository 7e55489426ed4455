// The tree as columns of boxes, each as tall as its share of the rows, with the breadcrumb above.

const LINE = 16;
const GAP = 3;
const LEAST_COLUMN = 230;
const LEAST_HEIGHT = 1.5;
const MOSTLY = 0.8; // a box is tinted by a colour that has this share of its rows
const MOST_IN_TOOLTIP = 12;

let boxOf = new Map();

/** Where each visible concept goes, in pixels. */
function layOut(width, height) {
  const first = clamp(0.12 * width, 96, 120);
  const depth = clamp(Math.floor((width - first) / LEAST_COLUMN), 1, 4);
  const step = (width - first) / depth;
  const places = [];
  function place(concept, level, top, tall) {
    const [left, wide] = level ? [first + (level - 1) * step + GAP, step - GAP] : [0, first];
    places.push({
      concept,
      left,
      wide,
      top,
      tall: tall - Math.min(GAP, tall / 4),
      last: level === depth,
    });
    // Every child of the first box is drawn, however thin, so that the keyboard reaches them all.
    if (level === depth || (level && tall < LEAST_HEIGHT)) return;
    for (const child of concept.children) {
      const share = (tall * weightOf(child)) / weightOf(concept);
      place(child, level + 1, top, share);
      top += share;
    }
  }
  place(state.zoom, 0, 0, height);
  return places;
}

function position({ left, wide, top, tall }) {
  return { left: `${left}px`, width: `${wide}px`, top: `${top}px`, height: `${tall}px` };
}

/** As many whole lines as fit: the name first, then the size. */
function caption({ concept, tall }, chance) {
  const inset = clamp((tall - LINE) / 2, 0, 4);
  const lines = Math.floor((tall - inset) / LINE);
  if (lines < 1) return null;
  // The first box is narrow, and the breadcrumb gives its name.
  const words = concept === state.zoom && concept.parent ? "‹ Back" : concept.name;
  const badge =
    chance !== undefined &&
    concept !== state.zoom &&
    element("span.chance", {}, chanceText(chance));
  const name = element(lines > 1 ? "span.name" : "span.name.one-line", {}, badge, phrase(words));
  const size = element("span.size", {}, sizeText(concept));
  return element(
    "span.caption",
    { style: { "--inset": `${inset}px`, "--lines": lines } },
    name,
    size,
  );
}

function box(place, colouring, tried) {
  const { concept, tall, last } = place;
  const bands = colouring.bands(concept);
  const wash = bands
    .filter((band) => (band.size ?? band.share) >= MOSTLY)
    .map((band) => painted("span.wash", band.paint));
  const edge = element(
    "span.bands",
    {},
    bands.map((band) =>
      painted("span", band.paint, { height: cssPercent(band.size ?? band.share) }),
    ),
  );
  const largest = ranked(bands, ({ share }) => share).slice(0, MOST_IN_TOOLTIP);
  const colours = bands
    .filter((band) => largest.includes(band))
    .map(({ label, share }) =>
      bands.length > 1 || share < 1 ? `${label}: ${percent(share)}` : label,
    );
  const lines = [concept.name, sizeText(concept), ...concept.facts, colours.join(", ")];
  const title = plainPhrase(lines.join("\n"));
  const entry = tried.get(concept);
  const made = element(
    "button.box",
    { title, ariaLabel: title, tabIndex: -1, style: position(place) },
    wash,
    edge,
    groupMark(concept),
    caption(place, entry?.chance),
    last && !concept.leaf && tall >= LINE && element("span.deeper", {}, concept.folded ? "⋯" : "›"),
  );
  made.dataset.id = concept.id;
  made.classList.toggle("named", Boolean(concept.group));
  made.classList.toggle("lit", Boolean(entry?.isTaken));
  made.classList.toggle("dim", state.trial ? !entry?.isTaken : !leadsToPickedGroup(concept));
  made.classList.toggle(
    "chosen",
    !state.trial && concept === state.chosen && concept !== state.zoom,
  );
  made.onclick = (event) => openBox(concept, event.detail > 0);
  made.onkeydown = (event) => steer(event, concept);
  return made;
}

/** A box stands out if it is mostly of the group, or holds most of it. */
function leadsToPickedGroup(concept) {
  if (!state.group) return true;
  const share = shareInGroup(concept, state.group);
  return share >= 0.5 || share * weightOf(concept) > state.group.size / 2;
}

function groupMark(concept) {
  const share = markedGroup() && shareInGroup(concept, markedGroup());
  return share > 0 && painted("span.group-mark", MARK, { height: cssPercent(share) });
}

function foldMark(place, width) {
  const left = place.left + place.wide + GAP;
  return element(
    "span.folded",
    { style: position({ ...place, left, wide: width - left }) },
    place.tall >= LINE + 2 && "folded: not in this page",
  );
}

/** The boxes that the tried row chose among, and whether it took them. */
function triedConcepts() {
  if (!state.trial) return new Map();
  const tried = new Map();
  for (const { concept, chance, isTaken } of state.trial.levels.flat())
    tried.set(concept, { chance, isTaken });
  // A group's chance is among the boxes beside it, whichever concepts pair them up in the tree.
  for (const level of state.trial.named)
    level.forEach(({ group, chance }, rank) => tried.set(group.box, { chance, isTaken: !rank }));
  return tried.set(root, { isTaken: true });
}

function drawBoxes() {
  const area = byId("boxes");
  const [colouring, tried] = [colouringBy(state.colourBy), triedConcepts()];
  const focused = [...boxOf].find(([, made]) => made === document.activeElement)?.[0];
  const places = layOut(area.clientWidth, area.clientHeight);
  boxOf = new Map(places.map((place) => [place.concept, box(place, colouring, tried)]));
  const folds = places.filter((place) => place.concept.folded && !place.last && place.tall >= 2);
  fill(
    area,
    [...boxOf.values()],
    folds.map((place) => foldMark(place, area.clientWidth)),
  );
  boxOf.get(state.zoom).tabIndex = 0;
  if (focused) focusBox(focused);
}

function focusBox(concept) {
  for (const made of boxOf.values()) made.tabIndex = -1;
  const target = boxOf.get(concept) ?? boxOf.get(state.zoom);
  target.tabIndex = 0;
  target.focus({ preventScroll: true });
}

/** The first box zooms out, one with children zooms in, and any other is only chosen. */
function openBox(concept, isTap) {
  const tab = state.tab === "trial" ? {} : { tab: "details" };
  if (concept === state.zoom) visit(concept.parent ?? root, tab);
  else if (concept.children.length) visit(concept, tab);
  else {
    update({ chosen: concept, ...tab });
    if (isTap && tab.tab) showDetails();
  }
}

function steer(event, concept) {
  const { left } = boxOf.get(concept).style;
  const column = [...boxOf.keys()].filter((other) => boxOf.get(other).style.left === left);
  const moves = {
    ArrowUp: column[column.indexOf(concept) - 1],
    ArrowDown: column[column.indexOf(concept) + 1],
    ArrowLeft: concept.parent,
    ArrowRight: concept.children[0],
    Escape: state.zoom.parent,
  };
  if (!(event.key in moves)) return;
  event.preventDefault();
  const next = moves[event.key];
  if (!next) return;
  const edge = event.key === "ArrowRight" ? concept : next;
  update({ chosen: next, zoom: boxOf.has(next) ? state.zoom : edge }, true);
  focusBox(next);
  document.activeElement.scrollIntoView({ block: "nearest" });
}

function drawBreadcrumb() {
  const path = pathTo(state.zoom);
  const most = byId("boxes").clientWidth < 2 * LEAST_COLUMN ? 2 : 5;
  const skipped = path.splice(1, path.length - most).at(-1);
  const links = path.map((concept) => conceptLink(concept));
  if (skipped) links.splice(1, 0, conceptLink(skipped, "…"));
  links.at(-1).ariaCurrent = "location";
  fill(byId("breadcrumb"), links);
}

function startOverview() {
  watch(["zoom"], drawBreadcrumb);
  watch(["zoom", "chosen", "group", "colourBy", "typed"], drawBoxes);
  new ResizeObserver(drawBoxes).observe(byId("boxes"));
}
