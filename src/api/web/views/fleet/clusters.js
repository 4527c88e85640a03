// The list of KKP Clusters.

import { href } from '../../lib/route.js';
import { healthBadge, tag } from '../../ui/badges.js';
import { ageColumn, nameColumn, providerColumn, seedColumn, versionColumn } from './columns.js';
import { FILTERS } from './filters.js';
import { listView } from './list.js';

/** @import { Cluster } from '../../api/types.js' */

/** @type {import('../../ui/table.js').Column<Cluster>[]} */
const COLUMNS = [
  nameColumn(({ name, seed }) => href(['clusters', name], { seed })),
  { title: 'Display name', isMinor: true, cell: ({ humanReadableName }) => humanReadableName },
  { title: 'Health', orderBy: 'health', cell: ({ overallHealth }) => healthBadge(overallHealth) },
  { title: 'State', orderBy: 'state', cell: clusterState },
  versionColumn,
  seedColumn,
  providerColumn,
  ageColumn,
];

/** @param {AbortSignal} lifetime */
export function clustersView(lifetime) {
  const { text, seed, provider, version, health, labels } = FILTERS;
  return listView({
    kind: 'clusters',
    noun: 'Cluster',
    purpose: 'The clusters that Kubermatic (KKP) runs.',
    filters: [text, seed, provider, version, health, labels],
    columns: COLUMNS,
  }, lifetime);
}

/** @param {Cluster} cluster */
export function clusterState({ phase, initialized, paused }) {
  return [phase, !initialized && tag('progressing', 'uninitialised'), paused && tag('neutral', 'paused')];
}
