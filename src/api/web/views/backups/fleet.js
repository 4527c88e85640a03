// How fresh and how large each Shoot's backup is.

import { get } from '../../api/client.js';
import { suggestionsFrom } from '../../api/suggestions.js';
import { h } from '../../lib/dom.js';
import { number, plural } from '../../lib/format.js';
import { href, hrefWith } from '../../lib/route.js';
import { age } from '../../ui/age.js';
import { simulatedTag } from '../../ui/badges.js';
import { viewHeading } from '../../ui/heading.js';
import { emptyState, problemsNotice, staleSourcesNotice } from '../../ui/notices.js';
import { Pager } from '../../ui/pager.js';
import { Panel } from '../../ui/panel.js';
import { ParamsForm } from '../../ui/params-form.js';
import { secondLine, table } from '../../ui/table.js';
import { nothing } from '../fleet/columns.js';
import { FILTERS } from '../fleet/filters.js';
import { migration, sizeGauge, TARGET_FIELD, verdictTag } from './parts.js';

/** @import { Readiness, ReadinessPage } from '../../api/types.js' */
/** @import { Params } from '../../lib/route.js' */
/** @import { Column } from '../../ui/table.js' */

const PAGE_SIZE = 25;
const REFRESH_MS = 5000;

/** @type {[value: string, label: string][]} */
const FRESHNESS = [
  ['fresh', 'Fresh'], ['overdue', 'Overdue'], ['not-expected', 'Not expected'], ['orphaned', 'Orphaned'],
];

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
  { title: 'Saved', cell: ({ saveTime }) => (saveTime ? [age(saveTime), ' ago'] : nothing()) },
  { title: 'Size', width: 'minor', cell: ({ saved, limitBytes }) => sizeGauge(saved, limitBytes) ?? nothing() },
  {
    title: 'Unsaved machines',
    width: 'minor',
    cell: ({ unsavedMachineCount: count }) => (count === undefined ? nothing() : number(count)),
  },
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

  /** @param {ReadinessPage} page */
  function render(page) {
    const gaps = page.shoots.flatMap((row) => row.gaps.map((problem) => ({ ...row, problem })));
    const columns = params.targetSeed ? [...COLUMNS, MIGRATION_COLUMN] : COLUMNS;
    return [
      staleSourcesNotice(page.sources),
      problemsNotice('Some of this could not be read', [...page.unreadable, ...gaps]),
      countsAny(page) && counts(page),
      page.totalSize > 0 ? table('Backups', columns, page.shoots, '') : whyEmpty(),
      page.totalSize > 0 && pager.render(page, plural(page.totalSize, 'Shoot')),
    ];
  }

  function whyEmpty() {
    if (form.isSetIn(params)) return emptyState('No backups match', 'Change or clear the filters.');
    return emptyState('No backups to show', 'There is no Shoot whose ShootState you may see.');
  }

  return {
    title: 'Backups',
    content: [viewHeading('Backups', 'Whether each Shoot has a ShootState to rely on.'), form.element, panel.element],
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
 */
async function loadReadiness(query, signal) {
  /** @type {ReadinessPage} */
  const page = await get('v1/backup-readiness', query, signal);
  if (countsAny(page) || query.namespace) return page;
  /** @type {{ shoots: { namespace: string }[] }} */
  const { shoots: [shoot] } = await get('v1/shoots', { seed: query.seed, pageSize: 1 }, signal);
  if (shoot) await get('v1/backup-readiness', { namespace: shoot.namespace, pageSize: 1 }, signal);
  return page;
}

/** @param {Readiness} row */
function freshnessCell({ freshness, reason, restoredId }) {
  const isAsUsual = freshness === 'fresh' && !restoredId;
  return [verdictTag(freshness), !isAsUsual && secondLine(reason)];
}

/** @param {ReadinessPage} page */
function countsAny(page) {
  return Object.values(page.counts).some((count) => count > 0);
}

/** @param {ReadinessPage} page */
function counts(page) {
  return h('p', { class: 'line spaced' }, FRESHNESS.map(([freshness, label]) =>
    h('a', { href: hrefWith({ freshness }) }, `${number(page.counts[freshness] ?? 0)} ${label.toLowerCase()}`),
  ));
}
