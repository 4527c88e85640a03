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
 * @property {{ title: string, orderBy: string }} [below] What its cells have on a second line.
 * @property {'minor' | 'wide'} [width] A narrow screen leaves out a minor column, and gives a wide one its own line.
 */

/**
 * @template Row
 * @param {string} label
 * @param {Column<Row>[]} columns The first one names the row.
 * @param {Row[]} rows
 * @param {string} order
 */
export function table(label, columns, rows, order) {
  const hasWideColumn = columns.some(({ width }) => width === 'wide');
  return h('div', { class: 'card scroller' }, h('table', { 'aria-label': label, class: hasWideColumn && 'stacking' },
    h('thead', {}, h('tr', {}, columns.map((column) => heading(column, order)))),
    h('tbody', {}, rows.map((row) => h('tr', {}, columns.map(({ cell, width }, index) =>
      index === 0 ? h('th', { scope: 'row' }, cell(row)) : h('td', { class: width }, cell(row)),
    )))),
  ));
}

/**
 * A cell's second line.
 * @param {Child[]} content
 */
export function secondLine(...content) {
  return h('div', { class: 'second-line' }, content);
}

/**
 * @param {Omit<Column<unknown>, 'cell'>} column
 * @param {string} order
 */
function heading({ title, orderBy, below, width }, order) {
  const sorting = directionOf(orderBy, order) ?? directionOf(below?.orderBy, order);
  return h('th', { scope: 'col', class: width, 'aria-sort': sorting },
    orderBy ? sortLink(title, orderBy, order) : title,
    below && [' · ', sortLink(below.title, below.orderBy, order)],
  );
}

/**
 * @param {string} title
 * @param {string} orderBy
 * @param {string} order
 */
function sortLink(title, orderBy, order) {
  const href = hrefWith({ orderBy: order === orderBy ? `${orderBy} desc` : orderBy });
  return h('a', { href, 'data-key': `sort-${orderBy}`, 'data-sort': directionOf(orderBy, order) }, title);
}

/**
 * @param {string | undefined} orderBy
 * @param {string} order
 */
function directionOf(orderBy, order) {
  return orderBy && { [orderBy]: 'ascending', [`${orderBy} desc`]: 'descending' }[order];
}
