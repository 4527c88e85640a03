// The columns that several lists have.

import { h } from '../../lib/dom.js';
import { age } from '../../ui/age.js';
import { simulatedTag, staleTag } from '../../ui/badges.js';

/** @import { Row } from '../../api/types.js' */
/** @import { Column } from '../../ui/table.js' */

/**
 * @template {Row} Item
 * @param {(row: Item) => string} linkOf
 * @returns {Column<Item>}
 */
export function nameColumn(linkOf) {
  return {
    title: 'Name',
    orderBy: 'name',
    cell: (row) => [h('a', { href: linkOf(row) }, row.name), simulatedTag(row), staleTag(row)],
  };
}

/** @type {Column<{ seed: string }>} */
export const seedColumn = { title: 'Seed', orderBy: 'seed', isMinor: true, cell: ({ seed }) => seed || nothing() };

/** @type {Column<{ provider: string, region?: string }>} */
export const providerColumn = {
  title: 'Provider',
  orderBy: 'provider',
  isMinor: true,
  cell: ({ provider, region }) => [provider || nothing(), region && h('span', { class: 'muted' }, ` · ${region}`)],
};

/** @type {Column<Row>} */
export const versionColumn = {
  title: 'Version',
  orderBy: 'version',
  isMinor: true,
  cell: ({ version }) => version || nothing(),
};

/** @type {Column<Row>} */
export const ageColumn = {
  title: 'Created',
  orderBy: 'createTime',
  isMinor: true,
  cell: ({ createTime }) => createTime && h('span', { class: 'muted' }, age(createTime), ' ago'),
};

export function nothing() {
  return h('span', { class: 'muted' }, '–');
}
