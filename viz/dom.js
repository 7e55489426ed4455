// Making elements. Text only ever enters the page as text nodes and attributes, never as markup.

const byId = (id) => document.getElementById(id);

/** `kind` is a tag and its classes: "p.note". Children may be nested in lists, or absent. */
function element(kind, properties = {}, ...children) {
  const [tag, ...classes] = kind.split(".");
  const { style = {}, ...others } = properties;
  const made = Object.assign(document.createElement(tag), others);
  made.classList.add(...classes);
  for (const [name, value] of Object.entries(style)) made.style.setProperty(name, value);
  return fill(made, children);
}

function fill(parent, ...children) {
  parent.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return parent;
}

/** The table's own words, kept from reordering their neighbours if they run right to left. */
const isolated = (text) => element("bdi", {}, text);

const note = (...children) => element("p.note", {}, children);

const cssPercent = (share) => `${100 * share}%`;

function bar(share, kind = "own") {
  const filled = element(`span.bar.${kind}`, { style: { width: cssPercent(share) } });
  return element("span.track", {}, filled);
}

/** A label, a bar and a figure. */
function barRow(label, share, figure = percent(share), kind = "own") {
  return element(
    "div.bar-row.wide",
    {},
    label,
    bar(share, kind),
    element("span.figure", {}, figure),
  );
}
