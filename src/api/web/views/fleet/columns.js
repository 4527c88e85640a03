// The columns that several lists have.

import { h } from '../../lib/dom.js';
import { age } from '../../ui/age.js';
import { attentionCell } from '../../ui/attention.js';
import { healthWord, simulatedTag, staleTag } from '../../ui/badges.js';
import { secondLine } from '../../ui/table.js';

/** @import { Row } from '../../api/types.js' */
/** @import { Column } from '../../ui/table.js' */

/**
 * @template {Row} Item
 * @param {(row: Item) => string} linkOf
 * @param {(row: Item) => string} placeOf What tells rows of one name apart.
 * @returns {Column<Item>}
 */
export function nameColumn(linkOf, placeOf) {
  return {
    title: 'Name',
    orderBy: 'name',
    cell: (row) => [
      h('a', { href: linkOf(row) }, row.name),
      secondLine(h('span', {}, placeOf(row)), simulatedTag(row), staleTag(row)),
    ],
  };
}

/** @type {Column<Row>} */
export const attentionColumn = {
  title: 'Attention',
  orderBy: 'attention',
  width: 'wide',
  cell: ({ attention }) => attentionCell(attention),
};

/**
 * @template {Row} Item
 * @param {(row: Item) => string} healthOf
 * @returns {Column<Item>}
 */
export function healthColumn(healthOf) {
  return { title: 'Health', orderBy: 'health', width: 'minor', cell: (row) => healthWord(healthOf(row)) };
}

/** @type {Column<{ seed: string, provider: string, region?: string }>} */
export const placeColumn = {
  title: 'Seed',
  orderBy: 'seed',
  below: { title: 'Provider', orderBy: 'provider' },
  width: 'minor',
  cell: (row) => [row.seed || nothing(), secondLine(providerAndRegion(row))],
};

/** @type {Column<Row>} */
export const versionColumn = {
  title: 'Version',
  orderBy: 'version',
  width: 'minor',
  cell: ({ version }) => version || nothing(),
};

/** @type {Column<Row>} */
export const ageColumn = {
  title: 'Age',
  orderBy: 'createTime',
  width: 'minor',
  cell: ({ createTime }) => createTime && h('span', { class: 'muted' }, age(createTime)),
};

/** @param {{ provider: string, region?: string }} row */
export function providerAndRegion({ provider, region }) {
  return [provider, region].filter(Boolean).join(' · ');
}

export function nothing() {
  return h('span', { class: 'muted' }, '–');
}
