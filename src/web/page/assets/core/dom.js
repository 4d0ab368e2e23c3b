// A view describes its elements, and this patches the page to match. Elements that stay keep their focus and scroll
// position. Text only ever becomes a text node, so nothing in a trace is markup.

/**
 * @typedef {Sketch | string | number | null | undefined | false | Children} Child
 * @typedef {Child[]} Children
 * @typedef {{
 *   key?: string | number,
 *   style?: Record<string, string>,
 *   after?: (element: HTMLElement) => void,
 *   onclick?: (event: MouseEvent, element: HTMLElement) => unknown,
 *   onpointermove?: (event: PointerEvent, element: HTMLElement) => unknown,
 *   onpointerleave?: () => unknown,
 *   onkeydown?: (event: KeyboardEvent, element: HTMLInputElement) => unknown,
 *   oninput?: (event: Event, element: HTMLInputElement) => unknown,
 *   onchange?: (event: Event, element: HTMLInputElement) => unknown,
 *   onscroll?: (event: Event, element: HTMLElement) => unknown,
 *   [attribute: string]: unknown,
 * }} Props `after` runs each time that the page has been patched.
 */

/** Controls, and the marks that reorder or hide the text around them. */
const UNSAFE = /[^\P{Cc}\n\t]|[\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\u{e0000}-\u{e007f}]/gu;
const SVG_TAGS = new Set(["svg", "path"]);

/** @type {WeakMap<Node, Sketch | string>} */
const drawnFrom = new WeakMap();

export class Sketch {
  /**
   * @param {string} tag
   * @param {Props} props
   * @param {(Sketch | string)[]} children
   */
  constructor(tag, props, children) {
    this.tag = tag;
    this.props = props;
    this.children = children;
  }
}

/** @param {string} text */
export function inert(text) {
  return text.replaceAll("\r\n", "\n").replace(UNSAFE, (char) => {
    const code = char.codePointAt(0) ?? 0;
    return code < 32 ? String.fromCodePoint(0x2400 + code) : `<U+${code.toString(16).toUpperCase().padStart(4, "0")}>`;
  });
}

/**
 * @param {string} spec A tag and its classes, as in `div.card.open`.
 * @param {Props | Child} [first]
 * @param {Child[]} rest
 */
export function h(spec, first, ...rest) {
  const [tag, ...classes] = spec.split(".");
  const hasProps = typeof first === "object" && first !== null && !Array.isArray(first) && !(first instanceof Sketch);
  const props = hasProps ? first : {};
  const names = [...classes, props.class].filter(Boolean).join(" ");
  return new Sketch(tag, { ...props, class: names || null }, flatten(hasProps ? rest : [first, rest], []));
}

/**
 * An absent child keeps its place as an empty text, so that its siblings keep their elements.
 * @param {Child[]} children
 * @param {(Sketch | string)[]} flat
 */
function flatten(children, flat) {
  for (const child of children) {
    if (Array.isArray(child)) flatten(child, flat);
    else flat.push(child instanceof Sketch ? child : child === false ? "" : String(child ?? ""));
  }
  return flat;
}

/**
 * @param {Element} root
 * @param {Child[]} children
 */
export function patch(root, children) {
  /** @type {(() => void)[]} */
  const hooks = [];
  patchChildren(root, flatten(children, []), hooks);
  for (const hook of hooks) hook();
}

/** Siblings are matched by their keys, or else by their order among those of one tag. */
function identifier() {
  /** @type {Map<string, number>} */
  const counts = new Map();
  return (/** @type {Sketch | string} */ child) => {
    const kind = child instanceof Sketch ? `${child.tag} ${child.props.key ?? ""}` : "";
    counts.set(kind, (counts.get(kind) ?? 0) + 1);
    return `${kind} ${counts.get(kind)}`;
  };
}

/**
 * @param {Sketch | string | undefined} old
 * @param {Sketch | string} child
 */
function isSameKind(old, child) {
  if (typeof child === "string") return typeof old === "string";
  return old instanceof Sketch && old.tag === child.tag && old.props.key === child.props.key;
}

/**
 * @param {Element} parent
 * @param {(Sketch | string)[]} children
 * @param {(() => void)[]} hooks
 */
function patchChildren(parent, children, hooks) {
  const present = [];
  for (let node = parent.firstChild; node; node = node.nextSibling) present.push(node);
  const isInPlace =
    present.length === children.length && present.every((node, at) => isSameKind(drawnFrom.get(node), children[at]));
  (isInPlace ? present : arrange(parent, present, children)).forEach((node, at) => update(node, children[at], hooks));
}

/**
 * Leaves one node for each child, in their order.
 * @param {Element} parent
 * @param {ChildNode[]} present
 * @param {(Sketch | string)[]} children
 */
function arrange(parent, present, children) {
  const [identifyOld, identifyNew] = [identifier(), identifier()];
  const unused = new Map(present.map((node) => [identifyOld(drawnFrom.get(node) ?? ""), node]));
  const nodes = children.map((child) => {
    const identity = identifyNew(child);
    const node = unused.get(identity) ?? create(child);
    unused.delete(identity);
    return node;
  });
  for (const node of unused.values()) node.remove();
  // Moving an element blurs it, so the others move around the one that has the focus.
  const focused = document.activeElement;
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next || (node.parentNode === parent && node.contains(focused))) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
  return nodes;
}

/** @param {Sketch | string} child */
function create(child) {
  if (typeof child === "string") return document.createTextNode("");
  if (SVG_TAGS.has(child.tag)) return document.createElementNS("http://www.w3.org/2000/svg", child.tag);
  return document.createElement(child.tag);
}

/**
 * @param {ChildNode} node
 * @param {Sketch | string} child
 * @param {(() => void)[]} hooks
 */
function update(node, child, hooks) {
  const before = drawnFrom.get(node);
  drawnFrom.set(node, child);
  if (typeof child === "string") {
    if (before !== child) node.nodeValue = inert(child);
    return;
  }
  const element = /** @type {HTMLElement} */ (node);
  const [old, { props }] = [before instanceof Sketch ? before.props : {}, child];
  patchChildren(element, child.children, hooks);
  for (const name of Object.keys({ ...old, ...props })) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), dispatch);
    else if (name !== "key" && name !== "after" && old[name] !== props[name]) setProp(element, name, props[name]);
  }
  if (props.after) hooks.push(() => props.after?.(element));
}

/**
 * @param {HTMLElement} element
 * @param {string} name
 * @param {unknown} value
 */
function setProp(element, name, value) {
  if (name === "style") Object.assign(element.style, value);
  else if (name === "checked" || (name === "value" && "form" in element)) Object.assign(element, { [name]: value });
  else if (value === null || value === undefined || (value === false && !name.startsWith("aria-"))) {
    element.removeAttribute(name);
  } else element.setAttribute(name, inert(String(value)));
}

/** @param {Event} event */
function dispatch(event) {
  const sketch = drawnFrom.get(/** @type {Node} */ (event.currentTarget));
  const handler = sketch instanceof Sketch && sketch.props[`on${event.type}`];
  if (typeof handler === "function") handler(event, event.currentTarget);
}
