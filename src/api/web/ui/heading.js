import { h } from '../lib/dom.js';

/** @import { Child } from '../lib/dom.js' */

/**
 * The top of a view.
 * @param {string} title
 * @param {string} purpose
 * @param {Child} [aside]
 */
export function viewHeading(title, purpose, aside) {
  return h('div', { class: 'heading' }, h('h1', {}, title), h('p', { class: 'muted' }, purpose), aside);
}
