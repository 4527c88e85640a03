import { h } from '../lib/dom.js';
import { hrefOfList } from '../lib/route.js';

/**
 * The way back to a list, with the filters, the order and the page that it had.
 * @param {string} section
 * @param {string} label
 * @param {string} current
 */
export function breadcrumb(section, label, current) {
  return h('nav', { class: 'breadcrumb', 'aria-label': 'Breadcrumb' },
    h('a', { href: hrefOfList(section) }, label), ` / ${current}`,
  );
}
