// The list of KKP Clusters.

import { href } from '../../lib/route.js';
import { tag } from '../../ui/badges.js';
import { secondLine } from '../../ui/table.js';
import { ageColumn, attentionColumn, healthColumn, nameColumn, placeColumn, versionColumn } from './columns.js';
import { FILTERS } from './filters.js';
import { listView } from './list.js';

/** @import { Cluster } from '../../api/types.js' */

/** @type {import('../../ui/table.js').Column<Cluster>[]} */
const COLUMNS = [
  nameColumn(
    ({ name, seed }) => href(['clusters', name], { seed }),
    ({ humanReadableName, seed }) => [seed, humanReadableName].filter(Boolean).join(' · '),
  ),
  attentionColumn,
  { title: 'State', orderBy: 'state', cell: clusterState },
  healthColumn(({ overallHealth }) => overallHealth),
  versionColumn,
  placeColumn,
  ageColumn,
];

/** @param {AbortSignal} lifetime */
export function clustersView(lifetime) {
  const { text, attention, seed, provider, version, health, labels } = FILTERS;
  return listView({
    kind: 'clusters',
    noun: 'Cluster',
    purpose: 'The clusters that Kubermatic (KKP) runs.',
    filters: [text, attention, seed, provider, version, health, labels],
    columns: COLUMNS,
  }, lifetime);
}

/** @param {Cluster} cluster */
export function clusterState({ phase, initialized, paused }) {
  const marks = [!initialized && tag('progressing', 'uninitialised'), paused && tag('neutral', 'paused')];
  return [phase, secondLine(...marks)];
}
