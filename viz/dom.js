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

/** An element of a drawing. */
function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return fill(made, children);
}

function fill(parent, ...children) {
  parent.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return parent;
}

/** The table's own words, kept from reordering their neighbours if they run right to left. */
const isolated = (text) => element("bdi", {}, text);

const RIGHT_TO_LEFT = "[\\u0590-\\u08ff\\ufb1d-\\ufdff\\ufe70-\\ufefc]";
let namesPattern = new RegExp(`(${RIGHT_TO_LEFT}+(?:[ _-]+${RIGHT_TO_LEFT}+)*)`);

/** Make `phrase` keep each of these names whole, and apart from the value beside it. */
function knowNames(names) {
  const escaped = names
    .filter((name) => new RegExp(RIGHT_TO_LEFT).test(name))
    .sort((a, b) => b.length - a.length)
    .map((name) => `${name.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}(?!${RIGHT_TO_LEFT})|`);
  namesPattern = new RegExp(`(${escaped.join("")}${namesPattern.source.slice(1)}`);
}

/** Our own words, which run left to right, around any of the table's that do not. */
const phrase = (text) =>
  element(
    "bdi",
    { dir: "ltr" },
    text.split(namesPattern).map((part, at) => (at % 2 ? isolated(part) : part)),
  );

/** The same for a tooltip, which cannot hold elements. */
const plainPhrase = (text) =>
  text
    .split(namesPattern)
    .map((part, at) => (at % 2 ? `\u2068${part}\u2069` : part))
    .join("");

const note = (...children) => element("p.note", {}, children);

const clamp = (number, least, most) => Math.min(Math.max(number, least), most);
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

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
