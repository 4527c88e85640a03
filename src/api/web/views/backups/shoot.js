// One Shoot's backups: its readiness, its history, and the version that the URL names.

import { get, shootPath } from '../../api/client.js';
import { h, patch } from '../../lib/dom.js';
import { kibibytes, number, plural } from '../../lib/format.js';
import { hrefWith } from '../../lib/route.js';
import { age } from '../../ui/age.js';
import { simulatedTag } from '../../ui/badges.js';
import { card } from '../../ui/card.js';
import { viewHeading } from '../../ui/heading.js';
import { emptyState, warning } from '../../ui/notices.js';
import { Pager } from '../../ui/pager.js';
import { Panel } from '../../ui/panel.js';
import { ParamsForm } from '../../ui/params-form.js';
import { table } from '../../ui/table.js';
import { breadcrumb, factList } from '../describe/description.js';
import { migration, sizeGauge, TARGET_FIELD, verdictTag } from './parts.js';
import { versionPanel } from './version.js';

/** @import { BackupVersion, HistoryPage, Readiness } from '../../api/types.js' */

const PAGE_SIZE = 10;
/** Each refresh reads the seed, or lists the store. */
const REFRESH_MS = 10_000;

/** @type {import('../../ui/table.js').Column<BackupVersion>[]} */
const COLUMNS = [
  { title: 'Version', cell: ({ id }) => h('a', { href: hrefWith({ version: id }) }, id) },
  { title: 'Saved', cell: ({ createTime }) => [age(createTime), ' ago'] },
  { title: 'Grade', cell: ({ grade }) => verdictTag(grade) },
  { title: 'Size', isMinor: true, cell: ({ sizeBytes }) => kibibytes(sizeBytes) },
  { title: 'Key set', isMinor: true, cell: ({ keySet }) => h('code', {}, keySet.slice(0, 8)) },
];

/**
 * @param {{ namespace: string, name: string }} shoot
 * @param {AbortSignal} lifetime
 * @returns {import('../index.js').View}
 */
export function backupsView(shoot, lifetime) {
  const path = shootPath(shoot);
  const form = new ParamsForm({ label: 'Migration', fields: [TARGET_FIELD], lifetime });
  const pager = new Pager(PAGE_SIZE, loadHistory);
  const readiness = new Panel({ subject: 'its readiness', render: readinessCard, refreshMs: REFRESH_MS, lifetime });
  const history = new Panel({ subject: 'its history', render: historyTable, refreshMs: REFRESH_MS, lifetime });
  const version = versionPanel(shoot, () => [readiness, history].forEach((panel) => void panel.refresh()), lifetime);
  const chosen = h('div', {});

  function loadHistory() {
    history.show((signal) => get(`${path}/backups`, pager.query, signal));
  }

  /** @param {HistoryPage} page */
  function historyTable(page) {
    if (page.totalSize === 0) return [emptyState('Its history has no version yet')];
    return [table('History', COLUMNS, page.backups, ''), pager.render(page, plural(page.totalSize, 'version'))];
  }

  loadHistory();
  const heading = viewHeading(shoot.name, 'Its ShootState beside its seed, and the versions in its history.');
  const top = [breadcrumb('backups', 'Backups', shoot.namespace), heading, form.element];
  return {
    title: `Backups of ${shoot.name}`,
    content: [...top, readiness.element, history.element, chosen],
    update(params) {
      form.update(params);
      readiness.show((signal) => get(`${path}/backup-readiness`, form.pick(params), signal));
      if (params.version) version.show(params.version);
      patch(chosen, params.version && version.element);
    },
  };
}

/** @param {Readiness} row */
function readinessCard(row) {
  const { freshness, reason, saveTime, saved, live, limitBytes, unsavedMachineCount: unsaved, lostKeys } = row;
  const largest = (live ?? saved)?.largestEntries.map(({ name, sizeBytes }) => `${name} (${kibibytes(sizeBytes)})`);
  return [
    lostKeys.length > 0 && warning(`The seed has lost ${lostKeys.join(', ')}. The ShootState may hold the last copy.`),
    ...row.gaps.map((gap) => warning(gap)),
    card('Readiness', factList([
      ['Freshness', h('span', { class: 'line' }, verdictTag(freshness), reason, simulatedTag(row))],
      ['Saved', saveTime && [age(saveTime), ' ago']],
      ['Saved size', sizeGauge(saved, limitBytes)],
      ['Size now', sizeGauge(live, limitBytes)],
      ['Largest entries', largest?.join(', ')],
      ['Unsaved machines', unsaved !== undefined && `${number(unsaved)} ${row.unsavedMachines.join(', ')}`],
      ['Migration', migration(row)],
    ])),
  ];
}
