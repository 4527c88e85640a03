// The list of Gardener's Seeds.

import { h } from '../../lib/dom.js';
import { number, plural } from '../../lib/format.js';
import { href } from '../../lib/route.js';
import { capacityMeter } from '../../ui/badges.js';
import {
  ageColumn, attentionColumn, healthColumn, nameColumn, nothing, providerAndRegion, versionColumn,
} from './columns.js';
import { FILTERS } from './filters.js';
import { listView } from './list.js';

/** @import { Seed } from '../../api/types.js' */

/** @type {import('../../ui/table.js').Column<Seed>[]} */
const COLUMNS = [
  {
    ...nameColumn(({ name }) => href(['seeds', name]), providerAndRegion),
    below: { title: 'Provider', orderBy: 'provider' },
  },
  attentionColumn,
  { title: 'Shoots', cell: usage },
  { title: 'Connected', width: 'minor', cell: connection },
  healthColumn(({ health }) => health),
  versionColumn,
  { title: 'Gardener', width: 'minor', cell: ({ gardenerVersion }) => gardenerVersion || nothing() },
  ageColumn,
];

/** @param {AbortSignal} lifetime */
export function seedsView(lifetime) {
  const { text, attention, provider, version, health, labels } = FILTERS;
  return listView({
    kind: 'seeds',
    noun: 'Seed',
    purpose: 'The clusters that host control planes. Only the Shoots that you may see are counted.',
    filters: [text, attention, provider, version, health, labels],
    columns: COLUMNS,
  }, lifetime);
}

/** @param {Seed} seed */
export function usage({ name, shoots, capacity }) {
  const link = { class: 'gauge', href: href(['shoots'], { seed: name }) };
  if (capacity === undefined) return h('a', link, plural(shoots, 'Shoot'));
  return h('a', link, capacityMeter(shoots, capacity), `${number(shoots)} of ${number(capacity)}`);
}

/**
 * The API's `connected` says only that this server has a kubeconfig for it.
 * @param {Seed} seed
 */
export function connection({ connected, stale }) {
  if (!connected) return 'No';
  return stale ? h('span', { class: 'state', 'data-tone': 'unhealthy' }, 'No answer') : 'Yes';
}
