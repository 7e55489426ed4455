// What happens at a moment, in words and bars.

const MEANINGS = {
  insert: "put the row into A",
  create: "make the row a new child",
  merge: "join A and B, and put the row there",
  split: "replace A by its children; scored without the row",
};
const WIDEST = 32; // children

const conceptName = (id) => (id === ROOT ? "the top" : `concept ${id}`);

function whyNot(operator, step, nodes) {
  const width = nodes.get(step.at).children.length;
  if (!width) return "there are no children yet";
  if (operator === "merge")
    return width < 3 ? "it needs three children" : "this row has had its 8 merges";
  const isLeaf = operator === "split" && !nodes.get(step.best).children.length;
  return isLeaf ? "A is a leaf" : `it would give over ${WIDEST} children`;
}

/** How many children each operator would leave. */
function childrenAfter(step, nodes) {
  const width = nodes.get(step.at).children.length;
  const parts = nodes.get(step.best)?.children.length ?? 0;
  return { insert: width, create: width + 1, merge: width - 1, split: width - 1 + parts };
}

const utilityOf = (step, operator) => step.utilities[OPERATORS.indexOf(operator)];

/** A utility, taken apart: "a gain of 5.31 over 2 children". */
function gainText(step, operator, nodes) {
  const children = childrenAfter(step, nodes)[operator];
  const gain = Math.max(utilityOf(step, operator), 0) * children;
  return `a gain of ${gain.toFixed(3)} over ${counted(children, "child", "children")}`;
}

function operatorRow(operator, at, step, nodes) {
  const [utility, most] = [step.utilities[at], Math.max(...step.utilities)];
  const isTaken = operator === step.operator;
  const meaning =
    utility === null ? `not possible: ${whyNot(operator, step, nodes)}` : MEANINGS[operator];
  const label = element("span", {}, element("b", {}, operator, isTaken && " ✓"), note(meaning));
  const share = utility > 0 ? utility / most : 0;
  const figure = utility === null ? "–" : Math.max(utility, 0).toFixed(4);
  const row = barRow(label, share, figure, isTaken ? "own" : "other");
  row.classList.toggle("taken", isTaken);
  Object.assign(row.dataset, { operator, utility });
  return row;
}

/** "concept 7, of 3 rows (colour red)" */
function described(id, step, nodes) {
  const name = step.names[id];
  return [
    `concept ${id}, of ${counted(nodes.get(id).count, "row")}`,
    name && [" (", phrase(name), ")"],
  ];
}

function childNote(letter, id, step, nodes) {
  const rank = letter === "A" ? "the child that gains most from the row" : "the next best";
  return element(
    "p",
    {},
    element(`b.letter.${letter}`, {}, letter),
    ` is ${rank}: `,
    described(id, step, nodes),
    ".",
  );
}

/** The children that a split moves up. */
function partsList(step, nodes) {
  const parts = step.edits.slice(0, -1).map(([id]) => id);
  const named = parts.filter((id) => id in step.names);
  return element(
    "ul.parts",
    {},
    element("li.note", {}, "Its children:"),
    named.map((id) => element("li", {}, described(id, step, nodes))),
    parts.length > named.length && element("li", {}, `and ${parts.length - named.length} more`),
  );
}

/** The winner against the next best, in the figures that were compared. */
function margin(step, nodes) {
  const rivals = OPERATORS.filter(
    (each) => each !== step.operator && utilityOf(step, each) !== null,
  );
  const [rival] = rivals.sort((a, b) => utilityOf(step, b) - utilityOf(step, a));
  if (!rival) return null;
  if (utilityOf(step, step.operator) - utilityOf(step, rival) < 1e-9)
    return `It ties with ${rival}, and in a tie the first operator wins. `;
  return `It has ${gainText(step, step.operator, nodes)}, and ${rival} has ${gainText(step, rival, nodes)}. `;
}

/** Whether a merge joins two concepts that a split has parted on this row's way. */
function undoesSplit({ row, step }) {
  const parted = (earlier, id) => earlier.edits.some(([child]) => child === id);
  return row.steps
    .slice(0, row.steps.indexOf(step))
    .some(
      (each) => each.operator === "split" && parted(each, step.best) && parted(each, step.second),
    );
}

function consequence(moment, nodes) {
  const { row, step } = moment;
  if (!nodes.get(ROOT).count) return "The first row always becomes a leaf.";
  if (step.operator === "create") return "So the row becomes a leaf here.";
  if (step.operator === "split")
    return "Only split is scored without the row, so it can also win because the row fits badly. A's children move up, and the row chooses again.";
  if (step.operator === "merge")
    return undoesSplit(moment)
      ? "The split that has just parted A and B was scored without the row. With the row, they score better together."
      : "Little is lost by joining A and B, and there is one child fewer to divide by.";
  if (nodes.get(step.best).children.length)
    return "The row goes down into A, and chooses again there.";
  return step.best === row.path.at(-1)
    ? "A is a leaf that holds copies of this row, so the row joins it."
    : "A is a leaf with another row, so the two will get a new concept above them.";
}

function weighing(moment, nodes) {
  const { step } = moment;
  const width = nodes.get(step.at).children.length;
  const winner = step.operator[0].toUpperCase() + step.operator.slice(1);
  return [
    element(
      "h2",
      {},
      `At ${conceptName(step.at)}, which has ${counted(width, "child", "children")}`,
    ),
    element(
      "p.outcome",
      {},
      element("b", {}, `${winner} wins. `),
      margin(step, nodes),
      consequence(moment, nodes),
    ),
    element("h3", {}, "Category utility: the gain, divided by the children"),
    OPERATORS.map((operator, at) => operatorRow(operator, at, step, nodes)),
    width > 0 && childNote("A", step.best, step, nodes),
    step.operator === "split" && partsList(step, nodes),
    utilityOf(step, "merge") !== null && childNote("B", step.second, step, nodes),
  ];
}

function change({ row, step }, nodes) {
  const [made, leaf] = [step.edits[0][0], row.path.at(-1)];
  const [heading, words] = {
    insert: [
      "Two leaves under a new concept",
      `Concept ${made} now holds A and the row, which is leaf ${leaf}.`,
    ],
    create: ["A new leaf", `The row is now leaf ${leaf}, a child of ${conceptName(step.at)}.`],
    merge: [
      "A merge",
      step.operator === "merge" && [
        "A and B now hang from ",
        described(made, step, nodes),
        ". The row goes into it, and chooses again there.",
      ],
    ],
    split: [
      "A split",
      `Concept ${step.best} is gone, and its children hang from ${conceptName(step.at)}. The row chooses again at the same place.`,
    ],
  }[step.operator];
  return [
    element("h2", {}, heading),
    element("p", {}, words),
    step.operator === "split" && partsList(step, nodes),
    step.operator === "merge" && [
      childNote("A", step.best, step, nodes),
      childNote("B", step.second, step, nodes),
    ],
  ];
}

const tidying = () => [
  element("h2", {}, "A chain is shortened"),
  element(
    "p",
    {},
    "The tree had grown too deep, as it does when numbers keep rising. So its longest path is regrouped. This guard is cobweb's own, and no part of COBWEB.",
  ),
];

function ending({ row }) {
  const levels = row.levels.map((level, depth) => [
    element("h3", {}, `Under ${conceptName(row.path[depth])}`),
    level.map(([id, chance, joint]) => {
      const isTaken = id === row.path[depth + 1];
      const label = element(
        "span",
        {},
        element(isTaken ? "b" : "span", {}, `${id}${isTaken ? " ✓" : ""}`),
        " ",
        phrase(row.names[id]),
      );
      const line = barRow(label, chance, chanceText(chance), isTaken ? "own" : "other");
      line.title = `log2 of the joint probability of this concept and the row: ${joint}`;
      Object.assign(line.dataset, { id, chance });
      return line;
    }),
  ]);
  return [
    element("h2", {}, `The row has ended in leaf ${row.path.at(-1)}`),
    note(
      "This is its joint classification: at each level, how probable each child is, given the row. The child that learning chose (✓) need not rank first, since utility judges the whole division and not this row alone.",
    ),
    levels,
  ];
}

function drawPanel(moment, nodes) {
  fill(
    byId("step"),
    { weigh: weighing, change, tidy: tidying, end: ending }[moment.kind](moment, nodes),
  );
  fill(
    byId("cells"),
    moment.row.cells.map(([name, value]) =>
      element("div", {}, element("dt", {}, isolated(name)), element("dd", {}, phrase(value))),
    ),
  );
}
