// How fresh and how large each Shoot's backup is.

import { get } from '../../api/client.js';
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
import { table } from '../../ui/table.js';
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
    cell: (row) => [h('a', { href: href(['backups', row.namespace, row.name]) }, row.name), simulatedTag(row)],
  },
  { title: 'Namespace', isMinor: true, cell: ({ namespace }) => namespace },
  { title: 'Seed', isMinor: true, cell: ({ seed }) => seed || nothing() },
  { title: 'Freshness', cell: ({ freshness, reason }) => h('span', { title: reason }, verdictTag(freshness)) },
  { title: 'Saved', cell: ({ saveTime }) => (saveTime ? [age(saveTime), ' ago'] : nothing()) },
  { title: 'Size', isMinor: true, cell: ({ saved, limitBytes }) => sizeGauge(saved, limitBytes) ?? nothing() },
  {
    title: 'Unsaved machines',
    isMinor: true,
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
  const form = new ParamsForm({ label: 'Filters', fields, lifetime });
  const pager = new Pager(PAGE_SIZE, load);
  const panel = new Panel({ subject: 'the backups', render, refreshMs: REFRESH_MS, lifetime });

  function load() {
    const query = { ...form.pick(params), ...pager.query };
    panel.show((signal) => get('v1/backup-readiness', query, signal));
  }

  /** @param {ReadinessPage} page */
  function render(page) {
    form.suggestFrom(page.shoots);
    const gaps = page.shoots.flatMap((row) => row.gaps.map((problem) => ({ ...row, problem })));
    const columns = params.targetSeed ? [...COLUMNS, MIGRATION_COLUMN] : COLUMNS;
    return [
      staleSourcesNotice(page.sources),
      problemsNotice('Some of this could not be read', [...page.unreadable, ...gaps]),
      counts(page),
      page.totalSize > 0 ? table('Backups', columns, page.shoots, '') : emptyState('No backups match'),
      page.totalSize > 0 && pager.render(page, plural(page.totalSize, 'Shoot')),
    ];
  }

  return {
    title: 'Backups',
    content: [viewHeading('Backups', 'Whether each Shoot has a ShootState to rely on.'), form.element, panel.element],
    update(newParams) {
      params = newParams;
      form.update(params);
      pager.rewind();
      load();
    },
  };
}

/** @param {ReadinessPage} page */
function counts(page) {
  return h('p', { class: 'line' }, FRESHNESS.map(([freshness, label]) =>
    h('a', { href: hrefWith({ freshness }) }, `${number(page.counts[freshness] ?? 0)} ${label.toLowerCase()}`),
  ));
}
