// Builds and updates elements. A string only ever becomes a text node, so nothing from the API can be markup.

/** @typedef {Node | string | false | undefined} Child What is empty, `false` or `undefined` is left out. */
/** @typedef {Record<string, string | number | boolean | undefined | EventListener>} Attributes */

/**
 * A function among the attributes is a listener, as in `onclick`. A name like `--share` is a CSS property, which the
 * content security policy allows only by this way.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {(Child | Child[])[]} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value === undefined || value === false) continue;
    if (typeof value === 'function') element.addEventListener(name.slice('on'.length), value);
    else if (name.startsWith('--')) element.style.setProperty(name, String(value));
    else element.setAttribute(name, value === true ? '' : String(value));
  }
  element.append(...toNodes(children));
  return element;
}

/**
 * Gives `parent` these children, but keeps each node that has not changed, so that a refresh disturbs no selection,
 * click or screen reader. A kept element keeps its old listeners. If the focused element has to go, the focus moves to
 * the one with the same `data-key`, or else the same `href`.
 * @param {Element} parent
 * @param {(Child | Child[])[]} children
 */
export function patch(parent, ...children) {
  const focused = document.activeElement;
  patchChildren(parent, toNodes(children));
  if (!focused || focused.isConnected) return;
  const identity = identityOf(focused);
  const heir = [...parent.querySelectorAll('[data-key], [href]')].find((element) => identityOf(element) === identity);
  if (heir instanceof HTMLElement) heir.focus({ preventScroll: true });
}

/** @param {Element} element */
function identityOf(element) {
  return element.getAttribute('data-key') ?? element.getAttribute('href');
}

/** @param {(Child | Child[])[]} children */
function toNodes(children) {
  return children.flat().flatMap((child) => (child ? [typeof child === 'string' ? new Text(child) : child] : []));
}

/**
 * @param {Element} parent
 * @param {Node[]} wanted
 */
function patchChildren(parent, wanted) {
  const present = [...parent.childNodes];
  wanted.forEach((node, index) => {
    const old = present.at(index);
    if (!old) parent.append(node);
    else if (old instanceof Element && node instanceof Element && startTag(old) === startTag(node)) {
      patchChildren(old, [...node.childNodes]);
    } else if (!old.isEqualNode(node)) old.replaceWith(node);
  });
  for (const surplus of present.slice(wanted.length)) surplus.remove();
}

/**
 * Leaves out `open`, since it is the user who folds and unfolds.
 * @param {Element} element
 */
function startTag(element) {
  const attributes = [...element.attributes].filter(({ name }) => name !== 'open');
  return JSON.stringify([element.tagName, attributes.map(({ name, value }) => [name, value])]);
}
