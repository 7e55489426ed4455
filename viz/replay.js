// The replay's controls. The address keeps the moment, so a link leads to it.

const OBJECTIVES = {
  guesses:
    "Here, the help is the number of a row's cells that you would expect to guess right, beyond what you would guess without knowing.",
  information: "Here, the help is the number of bits that the child tells you about a row's cells.",
};

let now = 0;
let timer = null;

function show(at, glides = true) {
  now = clamp(at, 0, moments.length - 1);
  const [moment, nodes] = [moments[now], treeAt(now)];
  drawTree(moment, nodes, glides && !matchMedia("(prefers-reduced-motion)").matches);
  drawPanel(moment, nodes);
  byId("row").value = moment.number + 1;
  byId("row-number").textContent = `Row ${moment.number + 1} of ${data.rows.length}`;
}

/** Stop playing, and go to a moment. */
function go(at) {
  clearTimeout(timer);
  timer = null;
  byId("play").textContent = "Play";
  show(at);
  writeAddress();
}

function writeAddress() {
  const { number } = moments[now];
  try {
    history.replaceState(null, "", `#row=${number + 1}&step=${now - firstMomentOf(number) + 1}`);
  } catch {
    // A preview pane may give the page no address, and a browser may limit how often it changes.
  }
}

function play() {
  if (now === moments.length - 1) return go(now);
  show(now + 1);
  writeAddress();
  byId("play").textContent = "Pause";
  timer = setTimeout(play, byId("speed").value);
}

function goByRows(rows) {
  const at = firstMomentOf(Math.max(moments[now].number + rows, 0));
  go(at < 0 ? Infinity : at);
}

/** The next decision for this operator, going round to the start if need be. */
function seek(operator) {
  const places = [...moments.keys()].filter(
    (at) => moments[at].kind === "weigh" && moments[at].step.operator === operator,
  );
  go(places.find((at) => at > now) ?? places[0] ?? now);
}

function momentInAddress() {
  const parts = new URLSearchParams(location.hash.slice(1));
  const first = Math.max(firstMomentOf(parts.get("row") - 1), 0);
  return first + Math.max(parseInt(parts.get("step")) - 1 || 0, 0);
}

function startControls() {
  byId("previous").onclick = () => go(now - 1);
  byId("next").onclick = () => go(now + 1);
  byId("previous-row").onclick = () => goByRows(-1);
  byId("next-row").onclick = () => goByRows(1);
  byId("play").onclick = () => {
    if (timer) return go(now);
    if (now === moments.length - 1) now = -1;
    play();
  };
  byId("row").max = data.rows.length;
  byId("row").oninput = (event) => go(firstMomentOf(event.target.value - 1));
  for (const operator of ["merge", "split"]) {
    const button = byId(`next-${operator}`);
    button.disabled = !moments.some(({ step }) => step?.operator === operator);
    button.onclick = () => seek(operator);
  }
  addEventListener("keydown", (event) => {
    const way = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!way || event.altKey || event.target.matches("input, select")) return;
    event.shiftKey ? goByRows(way) : go(now + way);
  });
  addEventListener("hashchange", () => go(momentInAddress()));
}

function startKey() {
  const { label } = data;
  fill(
    byId("key"),
    legendEntry({ paint: { colour: "var(--accent)" }, label: "where the row is" }),
    element("span", {}, "A number in a circle is its rows."),
    label && [
      element("span", {}, "Leaves by ", isolated(label.name), ", which learning never sees:"),
      label.values.map((value, at) => legendEntry({ paint: valuePaint(at), label: value })),
    ],
  );
}

knowNames([...new Set(data.rows.flatMap((row) => row.cells.map(([name]) => name)))]);
byId("summary").textContent =
  `Watch ${counted(data.rows.length, "row")} being learned, one decision at a time. Press Play, or step with the arrow keys.`;
byId("objective").textContent = OBJECTIVES[data.objective];
document.querySelector("main").hidden = false;
startControls();
startKey();
show(momentInAddress(), false);
new ResizeObserver(() => show(now, false)).observe(byId("drawing"));
