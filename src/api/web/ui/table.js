// A table whose headings are links that sort it.

import { h } from '../lib/dom.js';
import { hrefWith } from '../lib/route.js';

/** @import { Child } from '../lib/dom.js' */

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => Child | Child[]} cell
 * @property {string} [orderBy] The API's name for this order.
 * @property {boolean} [isMinor] Left out on a narrow screen.
 */

/**
 * @template Row
 * @param {string} label
 * @param {Column<Row>[]} columns The first one names the row.
 * @param {Row[]} rows
 * @param {string} order
 */
export function table(label, columns, rows, order) {
  return h('div', { class: 'card scroller' }, h('table', { 'aria-label': label },
    h('thead', {}, h('tr', {}, columns.map((column) => heading(column, order)))),
    h('tbody', {}, rows.map((row) => h('tr', {}, columns.map(({ cell, isMinor }, index) =>
      index === 0 ? h('th', { scope: 'row' }, cell(row)) : h('td', { class: isMinor && 'minor' }, cell(row)),
    )))),
  ));
}

/**
 * @param {Omit<Column<unknown>, 'cell'>} column
 * @param {string} order
 */
function heading({ title, orderBy, isMinor }, order) {
  const attributes = { scope: 'col', class: isMinor && 'minor' };
  if (!orderBy) return h('th', attributes, title);
  const reversed = `${orderBy} desc`;
  const direction = { [orderBy]: 'ascending', [reversed]: 'descending' }[order];
  const href = hrefWith({ orderBy: order === orderBy ? reversed : orderBy });
  return h('th', { ...attributes, 'aria-sort': direction }, h('a', { href, 'data-key': `sort-${orderBy}` }, title));
}
