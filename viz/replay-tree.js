// The tree as circles and lines. From one moment to the next, each circle glides to its new place.

const MARGIN = 26;
const TALLEST_LEVEL = 90;
const LARGEST = 12; // a circle's radius
const ROOM = LARGEST + 5; // on each side of such a circle
const GLIDE = 350; // milliseconds

let drawnAt = new Map();
let gliding = 0;

/**
 * Leaves stand evenly from left to right, the branches with older rows first. The concepts that the
 * panel speaks of are drawn large, so they get room at their sides and above them.
 */
function layOut(nodes, roles, width, height) {
  const oldest = (node) =>
    (node.oldest ??= Math.min(node.id || Infinity, ...node.children.map(oldest)));
  const leaves = [...nodes.values()].filter((node) => !node.children.length).length;
  const large = [...nodes.values()].filter((node) => isNamed(roles.get(node.id)));
  const across = Math.min((width - 2 * MARGIN - 2 * ROOM * large.length) / leaves, 90);
  const depthOf = (node) => lineage(node).length - 1;
  const deepest = Math.max(1, ...[...nodes.values()].map(depthOf));
  const roomy = [...new Set(large.map(depthOf))].filter((depth) => depth > 0);
  const down = Math.min((height - 2 * MARGIN - 2 * ROOM * roomy.length) / deepest, TALLEST_LEVEL);

  const places = new Map();
  let left = (width - across * leaves) / 2 - ROOM * large.length;
  function place(node, depth) {
    const room = large.includes(node) ? ROOM : 0;
    left += room;
    node.children.sort((a, b) => oldest(a) - oldest(b)).forEach((child) => place(child, depth + 1));
    const below = node.children.map((child) => places.get(child.id).x);
    const x = below.length ? (below[0] + below.at(-1)) / 2 : left + across / 2;
    const y = MARGIN + depth * down + 2 * ROOM * roomy.filter((each) => each <= depth).length;
    places.set(node.id, { x, y });
    left += room + (below.length ? 0 : across);
  }
  place(nodes.get(ROOT), 0);
  return { places, radius: clamp(across * 0.45, 1.5, LARGEST) };
}

const isNamed = (role) => Boolean(role) && role !== "moved";

/** What each concept is to the moment: the ones that the panel speaks of get a letter. */
function rolesAt(moment) {
  const { kind, step, edits } = moment;
  const roles = new Map(edits.map(([id]) => [id, "moved"]));
  if ((step && step.operator !== "create") || kind === "weigh") {
    if (kind === "weigh" ? step.utilities[2] !== null : step.operator === "merge")
      roles.set(step.second, "B");
    roles.set(step.best, "A");
  }
  return roles.set(whereabouts(moment), "here");
}

function circleOf(node, role, leastRadius) {
  const radius = isNamed(role)
    ? LARGEST
    : Math.min(leastRadius * (1 + Math.log2(node.count || 1) / 2), LARGEST);
  const circle = shape("circle", { r: radius });
  const labels = new Set(node.rows.map((row) => row.label));
  if (labels.size === 1 && !labels.has(null) && !isNamed(role))
    circle.style.fill = valuePaint([...labels][0]).colour;
  const text =
    role === "A" || role === "B"
      ? role
      : radius >= 10 && node.children.length
        ? String(node.count)
        : "";
  const classes = ["node", role, node.children.length ? "inner" : "leaf"].filter(Boolean).join(" ");
  const title = shape("title", {}, `Concept ${node.id}: ${counted(node.count, "row")}`);
  return shape(
    "g",
    { class: classes, "data-id": node.id, "data-parent": node.parent?.id ?? "" },
    circle,
    shape("text", {}, text),
    (isNamed(role) || (role && radius > 8)) &&
      shape("text", { class: "id", y: -radius - 7 }, `#${node.id}`),
    title,
  );
}

function drawTree(moment, nodes, glides) {
  const picture = byId("tree");
  const { width, height } = picture.getBoundingClientRect();
  const roles = rolesAt(moment);
  const { places, radius } = layOut(nodes, roles, width, height);
  const way = new Set(lineage(nodes.get(whereabouts(moment))));
  const parts = [...nodes.values()].map((node) => ({
    node,
    from:
      lineage(node)
        .map(({ id }) => drawnAt.get(id))
        .find(Boolean) ?? places.get(node.id),
    line: node.parent && shape("line", { class: way.has(node) ? "way" : "" }),
    circle: circleOf(node, roles.get(node.id), radius),
  }));
  parts.sort((a, b) => roles.has(a.node.id) - roles.has(b.node.id));
  fill(
    picture,
    parts.map(({ line }) => line),
    parts.map(({ circle }) => circle),
  );
  picture.ariaLabel = `The tree, with ${counted(nodes.size, "concept")}`;

  function move(done) {
    const between = (from, to) => from + (to - from) * done;
    drawnAt = new Map(
      parts.map(({ node, from }) => {
        const to = places.get(node.id);
        return [node.id, { x: between(from.x, to.x), y: between(from.y, to.y) }];
      }),
    );
    for (const { node, line, circle } of parts) {
      const [{ x, y }, above] = [drawnAt.get(node.id), drawnAt.get(node.parent?.id)];
      circle.setAttribute("transform", `translate(${x} ${y})`);
      if (line)
        for (const [name, value] of Object.entries({ x1: x, y1: y, x2: above.x, y2: above.y }))
          line.setAttribute(name, value);
    }
  }
  const start = performance.now();
  function glide() {
    const done = glides ? Math.min((performance.now() - start) / GLIDE, 1) : 1;
    move(done * (2 - done));
    if (done < 1) gliding = requestAnimationFrame(glide);
  }
  cancelAnimationFrame(gliding);
  glide();
}
