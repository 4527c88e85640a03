// The list of Gardener's Seeds.

import { h } from '../../lib/dom.js';
import { number } from '../../lib/format.js';
import { href } from '../../lib/route.js';
import { capacityMeter, healthBadge } from '../../ui/badges.js';
import { ageColumn, nameColumn, nothing, providerColumn, versionColumn } from './columns.js';
import { FILTERS } from './filters.js';
import { listView } from './list.js';

/** @import { Seed } from '../../api/types.js' */

/** @type {import('../../ui/table.js').Column<Seed>[]} */
const COLUMNS = [
  nameColumn(({ name }) => href(['shoots'], { seed: name })),
  { title: 'Health', orderBy: 'health', cell: ({ health }) => healthBadge(health) },
  { title: 'Shoots', cell: usage },
  { title: 'Connected', isMinor: true, cell: ({ connected }) => (connected ? 'Yes' : 'No') },
  versionColumn,
  { title: 'Gardener', isMinor: true, cell: ({ gardenerVersion }) => gardenerVersion || nothing() },
  providerColumn,
  ageColumn,
];

/** @param {AbortSignal} lifetime */
export function seedsView(lifetime) {
  const { text, provider, version, health, labels } = FILTERS;
  return listView({
    kind: 'seeds',
    noun: 'Seed',
    purpose: 'The clusters that host the control planes of Shoots.',
    filters: [text, provider, version, health, labels],
    columns: COLUMNS,
  }, lifetime);
}

/** @param {Seed} seed */
function usage({ shoots, capacity }) {
  if (capacity === undefined) return number(shoots);
  return h('span', { class: 'gauge' }, capacityMeter(shoots, capacity), `${number(shoots)} of ${number(capacity)}`);
}
