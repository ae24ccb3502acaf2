// Builds and updates elements. Strings only ever become text nodes and attribute values, never markup.

/** @typedef {(event: any) => void} Handler */
/** @typedef {Record<string, string | number | boolean | null | undefined | Handler>} Attributes */

/** @type {WeakMap<EventTarget, Record<string, Handler>>} */
const handlers = new WeakMap();

// These would hide part of a name, or reorder what follows it.
const INVISIBLE = /(?![\n\t])[\p{Cc}\u061c\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069]/gu;

/** @param {string} text */
export function visible(text) {
  return text.replace(INVISIBLE, (character) => {
    const code = character.charCodeAt(0).toString(16);
    return code.length > 2 ? `\\u${code.padStart(4, "0")}` : `\\x${code.padStart(2, "0")}`;
  });
}

/** @param {Event} event */
function dispatch(event) {
  if (event.currentTarget) handlers.get(event.currentTarget)?.[event.type]?.(event);
}

/** @param {Element} element @param {Record<string, Handler>} own */
function listen(element, own) {
  handlers.set(element, own);
  for (const type of Object.keys(own)) element.addEventListener(type, dispatch);
}

/** @param {HTMLElement} element @param {string} name @param {string} value */
function setAttribute(element, name, value) {
  // The page's policy forbids the attribute, but not the property.
  if (name === "style") element.style.cssText = value;
  else element.setAttribute(name, value);
}

/** @param {Child} child @returns {Node[]} */
function nodesOf(child) {
  if (Array.isArray(child)) return child.flatMap(nodesOf);
  if (child instanceof Node) return [child];
  return child || child === 0 ? [document.createTextNode(visible(String(child)))] : [];
}

/**
 * A function among the attributes handles the event of that name. False, null and undefined are left out.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Attributes} attributes @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  /** @type {Record<string, Handler>} */
  const own = {};
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") own[name] = value;
    else if (value === true) setAttribute(element, name, "");
    else if (value || value === 0 || value === "") setAttribute(element, name, String(value));
  }
  listen(element, own);
  element.append(...nodesOf(children));
  return element;
}

/** @param {Node} node */
const keyOf = (node) => (node instanceof HTMLElement ? node.dataset.key : undefined);

/** @param {Node} old @param {Node} wanted */
function morph(old, wanted) {
  if (!(old instanceof HTMLElement && wanted instanceof HTMLElement)) {
    if (old.nodeValue !== wanted.nodeValue) old.nodeValue = wanted.nodeValue;
    return;
  }
  for (const name of old.getAttributeNames()) if (!wanted.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of wanted.attributes)
    if (old.getAttribute(name) !== value) setAttribute(old, name, value);
  if (old instanceof HTMLInputElement && wanted instanceof HTMLInputElement) old.checked = wanted.checked;
  listen(old, handlers.get(wanted) ?? {});
  patch(old, [...wanted.childNodes]);
  if (old instanceof HTMLSelectElement)
    old.selectedIndex = [...old.options].findIndex((o) => o.defaultSelected);
}

/**
 * Makes the parent's children look like these, and keeps what it can, so that a refresh takes away neither
 * the focus nor a selection. An element with `data-key` never turns into one with another key.
 * @param {Element} parent @param {Child[]} children
 */
export function patch(parent, ...children) {
  let old = parent.firstChild;
  for (const wanted of nodesOf(children)) {
    const key = keyOf(wanted);
    let match = old;
    while (match && key !== undefined && keyOf(match) !== key) match = match.nextSibling;
    if (!match || match.nodeName !== wanted.nodeName || keyOf(match) !== key) {
      parent.insertBefore(wanted, old);
      continue;
    }
    while (old && old !== match) old = removeForNext(old);
    morph(match, wanted);
    old = match.nextSibling;
  }
  while (old) old = removeForNext(old);
}

/** @param {ChildNode} node */
function removeForNext(node) {
  const next = node.nextSibling;
  node.remove();
  return next;
}
