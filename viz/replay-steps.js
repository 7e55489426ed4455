// What cobweb/export/replay_data.py wrote, as moments to step through. A row has a moment for each
// decision, and one for each change that a decision makes to the tree. Its last shows where it ended.

const data = JSON.parse(byId("data").textContent);
const ROOT = 0;
const OPERATORS = ["insert", "create", "merge", "split"];

const moments = data.rows.flatMap((row, number) => [
  ...row.steps.flatMap((step) => [
    { kind: "weigh", row, number, step, edits: [] },
    ...(step.edits.length ? [{ kind: "change", row, number, step, edits: step.edits }] : []),
  ]),
  ...(row.tidying.length ? [{ kind: "tidy", row, number, edits: row.tidying }] : []),
  { kind: "end", row, number, edits: [] },
]);

const firstMomentOf = (number) => moments.findIndex((moment) => moment.number === number);

/** The tree at a moment, as a map from ids to { id, parent, children, rows, count }. */
function treeAt(at) {
  const parents = new Map([[ROOT, null]]);
  for (const { edits } of moments.slice(0, at + 1))
    for (const [id, parent] of edits)
      parent === null ? parents.delete(id) : parents.set(id, parent);
  const nodes = new Map(
    [...parents.keys()].map((id) => [id, { id, children: [], rows: [], count: 0 }]),
  );
  for (const [id, parent] of parents) nodes.get(id).parent = nodes.get(parent);
  for (const node of nodes.values()) node.parent?.children.push(node);

  const { kind, number, row } = moments[at];
  const leaf = row.path.at(-1);
  const hasLanded =
    kind === "end" || kind === "tidy" || moments[at].edits.some(([id]) => id === leaf);
  for (const each of data.rows.slice(0, number + hasLanded)) {
    nodes.get(each.path.at(-1)).rows.push(each);
    for (const node of lineage(nodes.get(each.path.at(-1)))) node.count++;
  }
  return nodes;
}

/** A node and all above it. */
const lineage = (node) => (node ? [node, ...lineage(node.parent)] : []);

/** Where the row is, at a moment. */
function whereabouts({ kind, row, step }) {
  const leaf = row.path.at(-1);
  if (!step || (kind === "change" && step.edits.some(([id]) => id === leaf))) return leaf;
  return kind === "change" && step.operator === "merge" ? step.edits[0][0] : step.at;
}
