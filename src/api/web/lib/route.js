// The page's state is the URL's hash, such as `#/shoots?health=unhealthy`, so that any view can be shared.

/** @typedef {Record<string, string | undefined>} Params */

const HOME = ['problems'];
const LIST_KEY_PREFIX = 'espalier.list.';

/** @returns {{ path: string[], params: Params }} */
export function currentRoute() {
  const [, pathname = '', query = ''] = /^#([^?]*)\??(.*)$/.exec(location.hash) ?? [];
  const path = pathname.split('/').filter(Boolean).map(decodeSegment);
  return { path: path.length > 0 ? path : HOME, params: Object.fromEntries(new URLSearchParams(query)) };
}

/**
 * @param {string[]} path
 * @param {Params} params Empty ones are left out.
 */
export function href(path, params = {}) {
  const entries = Object.entries(params).flatMap(([name, value]) => (value ? [[name, value]] : []));
  const query = entries.length > 0 ? `?${new URLSearchParams(entries)}` : '';
  return `#/${path.map(encodeURIComponent).join('/')}${query}`;
}

/**
 * The current view, with some parameters changed. It is on its first page, unless they name another.
 * @param {Params} changes
 */
export function hrefWith(changes) {
  const { path, params } = currentRoute();
  return href(path, { ...params, page: undefined, ...changes });
}

/**
 * Adds nothing to the history, so that Back leaves the view and does not undo keystrokes.
 * @param {Params} changes
 */
export function changeParams(changes) {
  location.replace(hrefWith(changes));
}

/** If a list is on show, notes its filters, order and page for `hrefOfList`. */
export function rememberList() {
  const { path, params } = currentRoute();
  if (path.length === 1) sessionStorage.setItem(LIST_KEY_PREFIX + path[0], href(path, params));
}

/**
 * A list as this tab last showed it.
 * @param {string} section
 */
export function hrefOfList(section) {
  return sessionStorage.getItem(LIST_KEY_PREFIX + section) ?? href([section]);
}

/** @param {() => void} listener */
export function onRouteChange(listener) {
  addEventListener('hashchange', listener);
}

/** @param {string} segment */
function decodeSegment(segment) {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}
