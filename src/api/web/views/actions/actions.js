// What a user can ask of a Shoot.

import { get } from '../../api/client.js';
import { h } from '../../lib/dom.js';
import { kibibytes, plural } from '../../lib/format.js';
import { warning } from '../../ui/notices.js';

/** @import { BackupResult, MaintenancePreview, Shoot } from '../../api/types.js' */
/** @import { Child } from '../../lib/dom.js' */

/**
 * @typedef {object} Action
 * @property {string} label
 * @property {string} route Below the Shoot's path.
 * @property {string} consequence
 * @property {string} done
 * @property {(dryRun: any, shootPath: string, signal: AbortSignal) => Child[] | Promise<Child[]>} [explain] What to
 *   show beside the writes. The dry run's type depends on the route.
 */

/** @type {Action} */
const HIBERNATE = {
  label: 'Hibernate',
  route: 'hibernate',
  consequence: 'Its machines and its control plane stop, and its workloads with them, until it is woken.',
  done: 'Hibernation is requested. The gardenlet carries it out.',
};

/** @type {Action} */
const WAKE = {
  label: 'Wake',
  route: 'wake',
  consequence: 'Its control plane and its machines start again.',
  done: 'Waking is requested. The gardenlet carries it out.',
};

/** @type {Action} */
const MAINTAIN = {
  label: 'Maintain',
  route: 'maintain',
  consequence: 'Maintenance runs now, outside its window. An upgrade may replace machines, and cannot be undone.',
  done: 'Maintenance is requested.',
  explain: async (_dryRun, shootPath, signal) =>
    maintenancePlan(await get(`${shootPath}/maintenance/preview`, {}, signal)),
};

/** @type {Action} */
const BACK_UP = {
  label: 'Back up',
  route: 'backups',
  consequence: 'What it needs to be restored on another seed is saved in its ShootState, replacing the last backup.',
  done: 'The backup is saved.',
  explain: backupContent,
};

/** @type {Action} */
const RETRY = {
  label: 'Retry',
  route: 'retry',
  consequence: 'The gardenlet tries the failed operation again.',
  done: 'A retry is requested.',
};

/** @param {Shoot} shoot */
export function actionsFor({ hibernationEnabled, lastOperation }) {
  const hasFailed = lastOperation?.state === 'Failed';
  return [hibernationEnabled ? WAKE : HIBERNATE, MAINTAIN, BACK_UP, ...(hasFailed ? [RETRY] : [])];
}

/** @param {MaintenancePreview} preview */
function maintenancePlan({ changes, adjustments, failures, warnings }) {
  const steps = [...changes.map(({ target, from, to }) => `${target}: ${from} → ${to}`), ...adjustments];
  return [
    steps.length > 0 ? h('ul', {}, steps.map((step) => h('li', {}, step))) : h('p', {}, 'No version would change.'),
    ...failures.map(({ target, message }) => warning(`${target}: ${message}`)),
    ...warnings.map((text) => warning(text)),
  ];
}

/** @param {BackupResult} backup */
function backupContent({ secretCount, extensionCount, machineCount, sizeBytes, limitBytes, warnings }) {
  const content = [plural(secretCount, 'secret'), plural(extensionCount, 'extension'), plural(machineCount, 'machine')];
  return [
    h('p', {}, `${content.join(', ')}: ${kibibytes(sizeBytes)} of at most ${kibibytes(limitBytes)}.`),
    ...warnings.map((text) => warning(text)),
  ];
}
