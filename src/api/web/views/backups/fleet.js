// How fresh and how large each Shoot's backup is, and how old each KKP Cluster's.

import { get } from '../../api/client.js';
import { ApiError } from '../../api/errors.js';
import { suggestionsFrom } from '../../api/suggestions.js';
import { h } from '../../lib/dom.js';
import { number, plural } from '../../lib/format.js';
import { href, hrefWith } from '../../lib/route.js';
import { age } from '../../ui/age.js';
import { simulatedTag } from '../../ui/badges.js';
import { clusterHref } from '../../ui/cluster-link.js';
import { viewHeading } from '../../ui/heading.js';
import { emptyState, errorState, problemsNotice, staleSourcesNotice } from '../../ui/notices.js';
import { Pager } from '../../ui/pager.js';
import { Panel } from '../../ui/panel.js';
import { ParamsForm } from '../../ui/params-form.js';
import { secondLine, table } from '../../ui/table.js';
import { nothing } from '../fleet/columns.js';
import { FILTERS } from '../fleet/filters.js';
import { migration, sizeGauge, TARGET_FIELD, verdictTag } from './parts.js';

/** @import { ClusterReadiness, Readiness, ReadinessPage } from '../../api/types.js' */
/** @import { Params } from '../../lib/route.js' */
/** @import { Column } from '../../ui/table.js' */

/** @typedef {ReadinessPage & { shootsError?: ApiError }} Loaded */

const PAGE_SIZE = 25;
const REFRESH_MS = 5000;

/** @type {[value: string, label: string][]} */
const FRESHNESS = [
  ['fresh', 'Fresh'], ['overdue', 'Overdue'], ['not-expected', 'Not expected'], ['orphaned', 'Orphaned'],
];
const CLUSTER_FRESHNESS = FRESHNESS.filter(([value]) => value !== 'orphaned');

/** @type {Column<Readiness>[]} */
const COLUMNS = [
  {
    title: 'Name',
    cell: (row) => [
      h('a', { href: href(['backups', row.namespace, row.name]) }, row.name),
      secondLine(h('span', {}, row.namespace), simulatedTag(row)),
    ],
  },
  { title: 'Seed', width: 'minor', cell: ({ seed }) => seed || nothing() },
  { title: 'Freshness', cell: freshnessCell },
  { title: 'Saved', cell: savedCell },
  { title: 'Size', width: 'minor', cell: ({ saved, limitBytes }) => sizeGauge(saved, limitBytes) ?? nothing() },
  {
    title: 'Unsaved machines',
    width: 'minor',
    cell: ({ unsavedMachineCount: count }) => (count === undefined ? nothing() : number(count)),
  },
];

/** @type {Column<ClusterReadiness>[]} */
const CLUSTER_COLUMNS = [
  {
    title: 'Name',
    cell: (row) => [
      h('a', { href: clusterHref({ ...row, kind: 'Cluster', namespace: '' }) }, row.name),
      secondLine(h('span', {}, row.seed), simulatedTag(row)),
    ],
  },
  { title: 'Freshness', cell: freshnessCell },
  { title: 'Saved', cell: savedCell },
];

/** @type {Column<Readiness>} */
const MIGRATION_COLUMN = { title: 'Migration', cell: (row) => migration(row) ?? nothing() };

/**
 * @param {AbortSignal} lifetime
 * @returns {import('../index.js').View}
 */
export function readinessView(lifetime) {
  /** @type {Params} */
  let params = {};
  /** @type {import('../../ui/params-form.js').Field} */
  const freshness = { name: 'freshness', label: 'Freshness', choices: [['', 'Any'], ...FRESHNESS] };
  const fields = [FILTERS.namespace, FILTERS.seed, freshness, TARGET_FIELD];
  const form = new ParamsForm({ label: 'Filters', fields, suggest: suggestionsFrom('shoots'), lifetime });
  const pager = new Pager(PAGE_SIZE, (/** @type {ReadinessPage} */ page) => page.shoots);
  const panel = new Panel({ subject: 'the backups', render, refreshMs: REFRESH_MS, lifetime });

  function load() {
    const query = form.pick(params);
    panel.show(pager.loader(params, (page, signal) => loadReadiness({ ...query, ...page }, signal)));
  }

  /** @param {Loaded} page */
  function render(page) {
    const gaps = page.shoots.flatMap((row) => row.gaps.map((problem) => ({ ...row, problem })));
    const columns = params.targetSeed ? [...COLUMNS, MIGRATION_COLUMN] : COLUMNS;
    return [
      staleSourcesNotice(page.sources),
      problemsNotice('Some of this could not be read', [...page.unreadable, ...gaps]),
      page.shootsError && errorState(page.shootsError),
      total(page.counts) > 0 && counts(page.counts, FRESHNESS),
      page.totalSize > 0 && table('Backups', columns, page.shoots, ''),
      page.totalSize === 0 && page.clusters.length === 0 && whyEmpty(),
      page.totalSize > 0 && pager.render(page, plural(page.totalSize, 'Shoot')),
      pager.isOnFirstPage && clusterSection(page, params.freshness),
    ];
  }

  function whyEmpty() {
    if (form.isSetIn(params)) return emptyState('No backups match', 'Change or clear the filters.');
    return emptyState('No backups to show', 'There is no Shoot whose ShootState you may see.');
  }

  const purpose = 'Whether each Shoot has a ShootState to rely on, and each KKP Cluster a recent backup of its etcd.';
  return {
    title: 'Backups',
    content: [viewHeading('Backups', purpose), form.element, panel.element],
    update(newParams) {
      params = newParams;
      form.update(params);
      load();
    },
  };
}

/**
 * The fleet's list leaves out what the caller may not see, so without any right it looks like a fleet without backups.
 * One namespace's list is refused instead, which tells the two apart.
 * @param {import('../../api/client.js').Query} query
 * @param {AbortSignal} signal
 * @returns {Promise<Loaded>}
 */
async function loadReadiness(query, signal) {
  /** @type {ReadinessPage} */
  const page = await get('v1/backup-readiness', query, signal);
  if (total(page.counts) > 0 || query.namespace) return page;
  /** @type {{ shoots: { namespace: string }[] }} */
  const { shoots: [shoot] } = await get('v1/shoots', { seed: query.seed, pageSize: 1 }, signal);
  try {
    if (shoot) await get('v1/backup-readiness', { namespace: shoot.namespace, pageSize: 1 }, signal);
    return page;
  } catch (error) {
    if (total(page.clusterCounts) === 0) throw error;
    return { ...page, shootsError: ApiError.from(error) };
  }
}

/**
 * @param {ReadinessPage} page
 * @param {string} [freshness] The filter.
 */
function clusterSection({ clusters, clusterCounts }, freshness) {
  const matching = freshness ? clusterCounts[freshness] ?? 0 : total(clusterCounts);
  return total(clusterCounts) > 0 && h('section', { class: 'stack', 'aria-label': 'KKP Clusters' },
    h('h2', { class: 'subheading' }, 'KKP Clusters'),
    counts(clusterCounts, CLUSTER_FRESHNESS),
    clusters.length > 0 && table('Backups of KKP Clusters', CLUSTER_COLUMNS, clusters, ''),
    matching > clusters.length && h('p', { class: 'muted' },
      `These are the first ${number(clusters.length)} of ${number(matching)}. Filter by seed to see the others.`,
    ),
  );
}

/** @param {{ saveTime?: string }} row */
function savedCell({ saveTime }) {
  return saveTime ? [age(saveTime), ' ago'] : nothing();
}

/** @param {{ freshness: string, reason: string, restoredId?: string }} row */
function freshnessCell({ freshness, reason, restoredId }) {
  const isAsUsual = freshness === 'fresh' && !restoredId;
  return [verdictTag(freshness), !isAsUsual && secondLine(reason)];
}

/** @param {Record<string, number>} byFreshness */
function total(byFreshness) {
  return Object.values(byFreshness).reduce((sum, count) => sum + count, 0);
}

/**
 * @param {Record<string, number>} byFreshness
 * @param {[value: string, label: string][]} kinds
 */
function counts(byFreshness, kinds) {
  const links = kinds.map(([freshness, label]) =>
    h('a', { href: hrefWith({ freshness }) }, `${number(byFreshness[freshness] ?? 0)} ${label.toLowerCase()}`),
  );
  // The API has no filter for these.
  const unknown = byFreshness.unknown > 0 && h('span', {}, `${number(byFreshness.unknown)} unknown`);
  return h('p', { class: 'line spaced' }, links, unknown);
}
