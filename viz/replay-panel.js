// What happens at a moment, in words and bars.

const MEANINGS = {
  insert: "put the row into A",
  create: "make the row a new child",
  merge: "join A and B, and put the row there",
  split: "replace A by its children",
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

function childNote(letter, id, row, nodes) {
  const rank = letter === "A" ? "the child that gains most from the row" : "the next best";
  const name = row.names[id];
  return element(
    "p",
    {},
    element(`b.letter.${letter}`, {}, letter),
    ` is ${rank}: concept ${id}, of ${counted(nodes.get(id).count, "row")}`,
    name && [" (", phrase(name), ")"],
    ".",
  );
}

function outcome({ row, step }, nodes) {
  const best = step.utilities[OPERATORS.indexOf(step.operator)];
  const isTied = step.utilities.filter((each) => each !== null && best - each < 1e-9).length > 1;
  const next = {
    insert: nodes.get(step.best)?.children.length
      ? "The row goes down into A, and chooses again there."
      : step.best === row.path.at(-1)
        ? "A is a leaf that holds copies of this row, so the row joins it."
        : "A is a leaf with another row, so the two will get a new concept above them.",
    create: "No child suits the row well enough, so it becomes a leaf here.",
    merge: "A and B are so alike that they do better as one.",
    split: "A hides differences that matter at this level, so its children move up.",
  }[step.operator];
  return element(
    "p.outcome",
    {},
    isTied && "In a tie, the first operator wins. ",
    best === 0 && !nodes.get(ROOT).count ? "The first row always becomes a leaf." : next,
  );
}

function weighing(moment, nodes) {
  const { row, step } = moment;
  const width = nodes.get(step.at).children.length;
  return [
    element(
      "h2",
      {},
      `At ${conceptName(step.at)}, which has ${counted(width, "child", "children")}`,
    ),
    width > 0 && childNote("A", step.best, row, nodes),
    step.utilities[2] !== null && childNote("B", step.second, row, nodes),
    element("h3", {}, "Category utility of each choice"),
    OPERATORS.map((operator, at) => operatorRow(operator, at, step, nodes)),
    outcome(moment, nodes),
  ];
}

function change({ row, step }) {
  const [made, leaf] = [step.edits[0][0], row.path.at(-1)];
  const [heading, words] = {
    insert: [
      "Two leaves under a new concept",
      `Concept ${made} now holds A and the row, which is leaf ${leaf}.`,
    ],
    create: ["A new leaf", `The row is now leaf ${leaf}, a child of ${conceptName(step.at)}.`],
    merge: [
      "A merge",
      `A and B now hang from concept ${made}. The row goes into it, and chooses again there.`,
    ],
    split: [
      "A split",
      `Concept ${step.best} is gone, and its children hang from ${conceptName(step.at)}. The row chooses again at the same place.`,
    ],
  }[step.operator];
  return [element("h2", {}, heading), element("p", {}, words)];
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
