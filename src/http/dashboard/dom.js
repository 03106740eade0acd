// Views describe the page as plain values, and `patch` makes the DOM match. A string only ever
// becomes a text node, and elements that stay keep their focus, selection and scroll position.

/**
 * @typedef {{ tag: string, props: Record<string, unknown>, children: Shape[] }} Tag
 * @typedef {Tag | string} Shape
 * @typedef {Shape | number | false | null | undefined | Content[]} Content
 */

/** Set as properties, since the attribute only gives the initial value. */
const LIVE = new Set(["value", "checked"]);
const SVG = new Set(["svg", "path"]);

/** @type {WeakMap<Node, Shape>} */
const shapes = new WeakMap();

/**
 * @param {string} selector a tag with its classes, such as `p.soft.small`
 * @param {Record<string, unknown>} props attributes, `on…` handlers, `--custom` properties, and a `key` among siblings
 * @param {Content[]} content
 * @returns {Tag}
 */
export function h(selector, props, ...content) {
  const [tag = "div", ...classes] = selector.split(".");
  const names = [...classes, props.class].filter(Boolean).join(" ");
  return { tag, props: { ...props, class: names || null }, children: flatten(content) };
}

/**
 * Absent content becomes empty text, so that what follows it keeps its place.
 * @param {Content} content
 * @returns {Shape[]}
 */
function flatten(content) {
  if (Array.isArray(content)) return content.flatMap(flatten);
  return [typeof content === "number" ? String(content) : content || ""];
}

/**
 * @param {Element} parent
 * @param {Content} content
 */
export function patch(parent, content) {
  const existing = new Map([...parent.childNodes].map((node, place) => [identity(shapes.get(node), place), node]));
  const wanted = flatten(content).map((shape, place) => {
    const key = identity(shape, place);
    const node = existing.get(key) ?? create(shape);
    existing.delete(key);
    update(node, shape);
    return node;
  });
  const kept = new Set(wanted);
  for (const node of Array.from(parent.childNodes)) if (!kept.has(node)) node.remove();
  let next = parent.firstChild;
  for (const node of wanted) {
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/**
 * @param {Shape | undefined} shape
 * @param {number} place
 */
function identity(shape, place) {
  if (typeof shape !== "object") return `text ${place}`;
  return shape.props.key === undefined ? `${shape.tag} ${place}` : `${shape.tag}#${shape.props.key}`;
}

/**
 * @param {Shape} shape
 * @returns {ChildNode}
 */
function create(shape) {
  if (typeof shape === "string") return document.createTextNode("");
  if (SVG.has(shape.tag)) return document.createElementNS("http://www.w3.org/2000/svg", shape.tag);
  return document.createElement(shape.tag);
}

/**
 * @param {Node} node
 * @param {Shape} shape
 */
function update(node, shape) {
  const before = shapes.get(node);
  if (before === shape) return;
  shapes.set(node, shape);
  if (typeof shape === "string") {
    node.nodeValue = shape;
    return;
  }
  const element = /** @type {HTMLElement} */ (node);
  const old = typeof before === "object" ? before.props : {};
  patch(element, shape.children);
  for (const name of Object.keys({ ...old, ...shape.props })) {
    if (name !== "key" && shape.props[name] !== old[name]) set(element, name, shape.props[name]);
  }
}

/**
 * @param {HTMLElement} element
 * @param {string} name
 * @param {unknown} value
 */
function set(element, name, value) {
  if (name.startsWith("on") || LIVE.has(name)) Reflect.set(element, name, value);
  else if (name.startsWith("--")) element.style.setProperty(name, String(value ?? ""));
  else if (value === null || value === undefined || value === false) element.removeAttribute(name);
  else element.setAttribute(name, value === true ? "" : String(value));
}

/**
 * What the field that raised an event now holds.
 * @param {Event} event
 */
export function valueOf(event) {
  return /** @type {HTMLInputElement} */ (event.target).value;
}
