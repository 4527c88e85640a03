import { h } from '../lib/dom.js';

/**
 * A section with a title.
 * @param {string} title
 * @param {Node} content
 */
export function card(title, content) {
  return h('section', { class: 'card padded stack', 'aria-label': title }, h('h2', {}, title), content);
}
