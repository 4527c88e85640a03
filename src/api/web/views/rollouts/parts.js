// What the list of rollouts, the page of one and the plan of a new one share.

import { h } from '../../lib/dom.js';
import { clockTime, fullTime, number, plural, shortDate } from '../../lib/format.js';
import { tag } from '../../ui/badges.js';
import { clusterHref, clusterPlace } from '../../ui/cluster-link.js';
import { secondLine, table } from '../../ui/table.js';
import { nothing } from '../fleet/columns.js';

/** @import { Rollout, RolloutCluster, RolloutWave } from '../../api/types.js' */
/** @import { Column } from '../../ui/table.js' */
/** @import { Fact } from '../describe/description.js' */

/** @type {Record<string, string | undefined>} */
const ROLLOUT_TONES = { Running: 'progressing', Paused: 'stuck', Halted: 'unhealthy', Succeeded: 'healthy' };

/**
 * In the order in which they are counted.
 * @type {Record<string, string>}
 */
const CLUSTER_TONES = {
  Succeeded: 'healthy',
  Soaking: 'sleep',
  Updating: 'progressing',
  Failed: 'unhealthy',
  Waiting: 'neutral',
  Skipped: 'neutral',
};

/** @type {Column<RolloutCluster>} */
const NAME_COLUMN = {
  title: 'Cluster',
  cell: (cluster) => [h('a', { href: clusterHref(cluster) }, cluster.name), secondLine(clusterPlace(cluster))],
};

/** @type {Column<RolloutCluster>[]} */
const CLUSTER_COLUMNS = [
  NAME_COLUMN,
  { title: 'Wave', cell: ({ wave }) => number(wave) },
  { title: 'State', cell: ({ state }) => tag(CLUSTER_TONES[state], state) },
  { title: 'Details', width: 'wide', cell: ({ message }) => message },
  { title: 'Start', width: 'minor', cell: ({ startTime, state }) => moment(startTime, state === 'Waiting') },
];

/** @type {Column<RolloutCluster>[]} */
const SKIPPED_COLUMNS = [NAME_COLUMN, { title: 'Reason', width: 'wide', cell: ({ message }) => message }];

/** @param {Rollout} rollout */
export function toneOf({ state }) {
  return ROLLOUT_TONES[state] ?? 'unknown';
}

/** @param {Rollout} rollout */
export function stateBadge(rollout) {
  return h('span', { class: 'health level', 'data-tone': toneOf(rollout) }, rollout.state);
}

/**
 * Such as `2 succeeded, 5 waiting`.
 * @param {Record<string, number>} counts
 */
export function tally(counts) {
  const states = Object.keys(CLUSTER_TONES).filter((state) => counts[state]);
  return states.map((state) => `${number(counts[state])} ${state.toLowerCase()}`).join(', ');
}

/**
 * A bar that only repeats the tally, less the skipped clusters.
 * @param {Rollout} rollout
 */
export function progressBar({ counts }) {
  const shares = Object.entries(CLUSTER_TONES).filter(([state]) => counts[state] && state !== 'Skipped');
  return shares.length > 0 && h('div', { class: 'shares', 'aria-hidden': 'true' },
    shares.map(([state, tone]) => h('span', { 'data-tone': tone, '--count': counts[state] })),
  );
}

/**
 * @param {Rollout} rollout
 * @returns {Fact[]}
 */
export function terms({ change, selection, counts, soak, maxFailures, ignoreWindows }) {
  return [
    ['Change', change],
    ['Selection', selection],
    ['Clusters', tally(counts)],
    ['Soak', soak],
    ['Failure budget', `${plural(maxFailures, 'cluster')}, and never the canary`],
    ['Windows', ignoreWindows ? 'Ignored' : 'Each cluster waits for its own'],
  ];
}

/** @param {Rollout} rollout */
export function wavesTable({ waves, clusters }) {
  const byWave = Map.groupBy(clusters, ({ wave }) => wave);
  /** @param {RolloutWave} wave */
  const countsOf = (wave) => {
    const byState = Map.groupBy(byWave.get(wave.number) ?? [], ({ state }) => state);
    return Object.fromEntries([...byState].map(([state, members]) => [state, members.length]));
  };
  /** @type {Column<RolloutWave>[]} */
  const columns = [
    { title: 'Wave', cell: (wave) => (wave.number === 1 ? ['1 ', tag('neutral', 'canary')] : number(wave.number)) },
    { title: 'Clusters', cell: (wave) => tally(countsOf(wave)) || nothing() },
    { title: 'Start', cell: (wave) => moment(wave.startTime, countsOf(wave).Waiting === wave.size) },
    { title: 'End of the soak', cell: ({ endTime }) => moment(endTime, true) },
  ];
  return waves.length > 0 && table('Waves', columns, waves, '');
}

/**
 * The failed ones come first, since they would be hard to find among hundreds.
 * @param {Rollout} rollout
 */
export function clusterTables({ clusters }) {
  const { Failed = [], Skipped = [], others = [] } = Object.groupBy(clusters, ({ state }) =>
    (state === 'Failed' || state === 'Skipped' ? state : 'others'),
  );
  return [
    ...titledTable('Failed', CLUSTER_COLUMNS, Failed),
    ...titledTable('Clusters', CLUSTER_COLUMNS, others),
    ...titledTable('Skipped', SKIPPED_COLUMNS, Skipped),
  ];
}

/**
 * @param {string} title
 * @param {Column<RolloutCluster>[]} columns
 * @param {RolloutCluster[]} rows
 */
function titledTable(title, columns, rows) {
  return rows.length > 0 ? [h('h2', { class: 'subheading' }, title), table(title, columns, rows, '')] : [];
}

/**
 * @param {string | undefined} text
 * @param {boolean} isExpected
 */
function moment(text, isExpected) {
  if (!text) return nothing();
  const time = new Date(text);
  // An expected time moves with every answer, and its seconds would redraw the cell each time.
  if (isExpected) return h('span', { class: 'muted' }, `expected ${shortDate(time)}, ${clockTime(time)}`);
  return h('time', { datetime: text, title: fullTime(time) }, `${shortDate(time)}, ${clockTime(time)}`);
}
