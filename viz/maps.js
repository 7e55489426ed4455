// Where the parts of the open group lie beside each other, as cobweb/export/page_maps.py found.

const MAP_WIDTH = 400;
const MAP_HEIGHT = 200;
const HILL_HEIGHT = 110;
const OVAL_REACH = 1.5; // standard deviations, which hold about two thirds of the rows

/** A part's shape and its number. Either opens it. */
function mapPart(group, outline, x, y) {
  outline.style.setProperty("--paint", paintOf(group.top.number).colour);
  const name = group.isRenamed ? group.name : group.label;
  return [outline, shape("text", { x, y }, name)].map((each) => {
    each.append(shape("title", {}, plainPhrase(groupTitle(group))));
    return Object.assign(each, { onclick: () => choose(group) });
  });
}

/** Topics, each an oval about its centre. */
function ovalsMap(parts) {
  const extent = (centre) => {
    const reach = ([, , , , longer]) => OVAL_REACH * longer;
    const low = Math.min(...parts.map((part) => part[centre] - reach(part)));
    const high = Math.max(...parts.map((part) => part[centre] + reach(part)));
    return { middle: (low + high) / 2, length: high - low || 1 };
  };
  const [across, down] = [extent(1), extent(2)];
  const scale = 0.94 * Math.min(MAP_WIDTH / across.length, MAP_HEIGHT / down.length);
  const drawn = parts.map(([group, x, y, shorter, longer, angle]) => {
    const cx = MAP_WIDTH / 2 + scale * (x - across.middle);
    const cy = MAP_HEIGHT / 2 + scale * (y - down.middle);
    const [rx, ry] = [shorter, longer].map((std) => Math.max(scale * OVAL_REACH * std, 4));
    const transform = `rotate(${angle} ${cx} ${cy})`;
    return mapPart(group, shape("ellipse", { cx, cy, rx, ry, transform }), cx, cy);
  });
  return {
    drawn,
    height: MAP_HEIGHT,
    remark: "a map of the vectors",
    key: "An oval holds about two thirds of its rows. Two that overlap may differ in a direction that a flat map cannot show.",
  };
}

/** Slices, stacked so that together they make the outline of all rows. */
function hillMap(parts) {
  let floor = parts[0].slice(1).map(() => 0);
  const point = (height, at) => [(MAP_WIDTH * at) / (floor.length - 1), HILL_HEIGHT * (1 - height)];
  const drawn = parts.map(([group, ...heights]) => {
    const roof = floor.map((below, at) => below + heights[at]);
    const points = [...roof.map(point), ...floor.map(point).reverse()].join(" ");
    const peak = heights.indexOf(Math.max(...heights));
    const [x, y] = point((floor[peak] + roof[peak]) / 2, peak);
    floor = roof;
    return mapPart(group, shape("polygon", { points }), clamp(x, 10, MAP_WIDTH - 10), y);
  });
  return {
    drawn,
    height: HILL_HEIGHT,
    remark: "slices of one cloud",
    key: "The rows along the line on which the groups differ most. Higher means more rows, and distinct groups would have valleys between them.",
  };
}

function mapsOf(open) {
  const withLabel = new Map(partsOf(open).map((part) => [part.label, part]));
  return (data.maps[open?.label ?? ""] ?? []).flatMap(({ picture, name = "All rows", parts }) => {
    const known = parts.filter(([label]) => withLabel.has(label));
    if (known.length < 2) return [];
    const linked = known.map(([label, ...figures]) => [withLabel.get(label), ...figures]);
    const { drawn, height, remark, key } = (picture === "hill" ? hillMap : ovalsMap)(linked);
    const layers = [0, 1].map((layer) => drawn.map((both) => both[layer])); // numbers on top
    const frame = { viewBox: `0 0 ${MAP_WIDTH} ${height}`, role: "img", "aria-label": remark };
    return element(
      `figure.chart.${picture}-chart`,
      {},
      element("figcaption", {}, isolated(name), element("span.note", {}, ` · ${remark}`)),
      shape("svg", frame, layers),
      note(key),
    );
  });
}
