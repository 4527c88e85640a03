// One Shoot's backups: its readiness, its history, and the version that the URL names.

import { get, shootPath } from '../../api/client.js';
import { suggestionsFrom } from '../../api/suggestions.js';
import { inPageWords } from '../../api/wording.js';
import { h } from '../../lib/dom.js';
import { capitalised, kibibytes, number, plural } from '../../lib/format.js';
import { currentRoute, hrefWith } from '../../lib/route.js';
import { age } from '../../ui/age.js';
import { simulatedTag } from '../../ui/badges.js';
import { breadcrumb } from '../../ui/breadcrumb.js';
import { card } from '../../ui/card.js';
import { viewHeading } from '../../ui/heading.js';
import { emptyState, warning } from '../../ui/notices.js';
import { Pager } from '../../ui/pager.js';
import { Panel } from '../../ui/panel.js';
import { ParamsForm } from '../../ui/params-form.js';
import { secondLine, table } from '../../ui/table.js';
import { factList } from '../describe/description.js';
import { migration, sizeGauge, TARGET_FIELD, verdictTag } from './parts.js';
import { versionCard } from './version.js';

/** @import { BackupVersion, HistoryPage, Readiness } from '../../api/types.js' */

const PAGE_SIZE = 10;
/** Each refresh reads the seed, or lists the store. */
const REFRESH_MS = 10_000;

/** @type {import('../../ui/table.js').Column<BackupVersion>[]} */
const COLUMNS = [
  { title: 'Version', cell: versionLink },
  { title: 'Saved', cell: ({ createTime }) => [age(createTime), ' ago'] },
  { title: 'Grade', cell: ({ grade, problem }) => [verdictTag(grade), problem && secondLine(inPageWords(problem))] },
  { title: 'Size', width: 'minor', cell: ({ sizeBytes }) => kibibytes(sizeBytes) },
  { title: 'Key set', width: 'minor', cell: ({ keySet }) => h('code', {}, keySet.slice(0, 8)) },
];

/**
 * @param {{ namespace: string, name: string }} shoot
 * @param {AbortSignal} lifetime
 * @returns {import('../index.js').View}
 */
export function backupsView(shoot, lifetime) {
  const path = shootPath(shoot);
  const suggest = suggestionsFrom('shoots');
  const form = new ParamsForm({ label: 'Migration', fields: [TARGET_FIELD], suggest, lifetime });
  const pager = new Pager(PAGE_SIZE, (/** @type {HistoryPage} */ page) => page.backups);
  const readiness = new Panel({ subject: 'its readiness', render: readinessCard, refreshMs: REFRESH_MS, lifetime });
  const history = new Panel({ subject: 'its history', render: historyTable, refreshMs: REFRESH_MS, lifetime });
  const version = versionCard(shoot, () => [readiness, history].forEach((panel) => void panel.refresh()), lifetime);

  /** @param {HistoryPage} page */
  function historyTable(page) {
    if (page.totalSize === 0) return [emptyState('Its history has no version yet')];
    return [table('History', COLUMNS, page.backups, ''), pager.render(page, plural(page.totalSize, 'version'))];
  }

  const heading = viewHeading(shoot.name, 'Its ShootState beside its seed, and the versions in its history.');
  const top = [breadcrumb('backups', 'Backups', shoot.namespace), heading, version.element];
  return {
    title: `Backups of ${shoot.name}`,
    content: [...top, form.element, readiness.element, history.element],
    update(params) {
      form.update(params);
      version.update(params);
      readiness.show((signal) => get(`${path}/backup-readiness`, form.pick(params), signal));
      history.show(pager.loader({ page: params.page }, (page, signal) => get(`${path}/backups`, page, signal)));
    },
  };
}

/** @param {BackupVersion} version */
function versionLink({ id }) {
  const { version: chosen, page } = currentRoute().params;
  const comparison = h('a', { href: hrefWith({ compare: id, page }), 'aria-label': `Compare with ${id}` }, 'Compare');
  return [
    h('a', { href: hrefWith({ version: id, compare: undefined, page }), 'aria-current': id === chosen && 'true' }, id),
    chosen && secondLine(id === chosen ? 'Shown above' : comparison),
  ];
}

/** @param {string} id */
function restoredNotice(id) {
  return warning(
    h('strong', {}, `Version ${id} is in place`), ', restored from its history. ',
    h('a', { href: hrefWith({ version: id, compare: undefined }) }, 'See how the seed differs from it'),
  );
}

/** @param {Readiness} row */
function readinessCard(row) {
  const { freshness, reason, saveTime, saved, live, limitBytes, unsavedMachineCount: unsaved, lostKeys } = row;
  const largest = (live ?? saved)?.largestEntries.map(({ name, sizeBytes }) => `${name} (${kibibytes(sizeBytes)})`);
  return [
    row.restoredId && restoredNotice(row.restoredId),
    lostKeys.length > 0 && warning(`The seed has lost ${lostKeys.join(', ')}. The ShootState may hold the last copy.`),
    ...row.gaps.map((gap) => warning(capitalised(inPageWords(gap)))),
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
