// The fleet's summary, and the list of Shoots.

import { h } from '../../lib/dom.js';
import { href } from '../../lib/route.js';
import { meter, tag } from '../../ui/badges.js';
import { secondLine } from '../../ui/table.js';
import {
  ageColumn, attentionColumn, healthColumn, nameColumn, nothing, placeColumn, versionColumn,
} from './columns.js';
import { FILTERS } from './filters.js';
import { listView } from './list.js';
import { summaryPanel } from './summary.js';

/** @import { Shoot } from '../../api/types.js' */

/**
 * Every other state is on its way to one of these.
 * @type {Record<string, string | undefined>}
 */
const STATE_TONES = { Ready: undefined, Hibernated: 'sleep', Error: 'unhealthy', Failed: 'unhealthy' };

/** @type {import('../../ui/table.js').Column<Shoot>[]} */
const COLUMNS = [
  {
    ...nameColumn(({ namespace, name }) => href(['shoots', namespace, name]), ({ namespace }) => namespace),
    below: { title: 'Namespace', orderBy: 'namespace' },
  },
  attentionColumn,
  { title: 'State', orderBy: 'state', cell: shootState },
  { title: 'Machines', width: 'minor', cell: machineCounts },
  healthColumn(({ health }) => health),
  versionColumn,
  placeColumn,
  ageColumn,
];

/** @param {AbortSignal} lifetime */
export function shootsView(lifetime) {
  return listView({
    kind: 'shoots',
    noun: 'Shoot',
    purpose: 'The clusters that Gardener runs.',
    filters: Object.values(FILTERS),
    columns: COLUMNS,
    overview: summaryPanel(lifetime),
  }, lifetime);
}

/** @param {Shoot} shoot */
export function shootState({ state, lastOperation, pendingOperation }) {
  return [
    h('span', { class: 'state', 'data-tone': state in STATE_TONES ? STATE_TONES[state] : 'progressing' }, state),
    secondLine(lastOperation?.state === 'Processing' && `${lastOperation.progress}%`),
    secondLine(pendingOperation && tag('progressing', `${pendingOperation} requested`)),
  ];
}

/** @param {Shoot} shoot */
function machineCounts({ machines, stale }) {
  if (!machines) return nothing();
  const { ready, desired, failing, updated, current } = machines;
  if (desired === 0 && current > 0) return tag('progressing', `${current} draining`);
  const tone = Math.min(ready, updated) < desired ? 'progressing' : 'healthy';
  return [
    h('span', { class: 'gauge' }, meter(ready, desired, stale ? 'unknown' : tone), `${ready}/${desired}`),
    secondLine(
      updated < ready && tag('progressing', `${updated} updated`),
      failing > 0 && tag('unhealthy', `${failing} failing`),
    ),
  ];
}
