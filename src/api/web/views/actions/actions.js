// What a user can ask of a Shoot.

import { get } from '../../api/client.js';
import { h } from '../../lib/dom.js';
import { kibibytes, plural } from '../../lib/format.js';

/** @import { BackupResult, MaintenancePreview, RotationResult, Shoot } from '../../api/types.js' */
/** @import { Child } from '../../lib/dom.js' */

/**
 * @typedef {object} Action
 * @property {string} label
 * @property {string} route Below the path of the Shoot or the rollout.
 * @property {string} consequence
 * @property {string} [dismissal] The button that leaves the dialog, where "Cancel" would mislead.
 * @property {string | ((result: any) => Outcome)} done The result's type depends on the route.
 * @property {(dryRun: any, path: string, signal: AbortSignal) => Plan | Promise<Plan>} [plan]
 */

/**
 * What an action would do, beyond the writes of its dry run.
 * @typedef {object} Plan
 * @property {Child[]} details
 * @property {string[]} [warnings]
 * @property {string} [otherWrite] One that goes to no cluster.
 * @property {object} [confirmed] What the request carries, so that the server does only what was shown.
 */

/**
 * @typedef {object} Outcome
 * @property {string} text
 * @property {string} [shortfall] Why a part was not done.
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
  plan: async (_dryRun, shootPath, signal) =>
    maintenancePlan(await get(`${shootPath}/maintenance/preview`, {}, signal)),
};

/** @type {Action} */
const BACK_UP = {
  label: 'Back up',
  route: 'backups',
  consequence: 'What it needs to be restored on another seed is saved in its ShootState, replacing the last backup.',
  done: backupOutcome,
  plan: backupPlan,
};

/** @type {Action} */
const ROTATE = {
  label: 'Rotate',
  route: 'rotate',
  consequence: 'The rotation of its credentials goes one step further. No step can be undone.',
  done: 'This step of the rotation is requested.',
  plan: rotationPlan,
};

/** @type {Action} */
const RETRY = {
  label: 'Retry',
  route: 'retry',
  consequence: 'The gardenlet tries the failed operation again.',
  done: 'A retry is requested.',
};

/** @param {Shoot} shoot */
export function actionsFor({ hibernationEnabled, lastOperation, deleting }) {
  const retry = lastOperation?.state === 'Failed' ? [RETRY] : [];
  // A deletion that has failed can be retried too.
  return deleting ? retry : [hibernationEnabled ? WAKE : HIBERNATE, MAINTAIN, BACK_UP, ROTATE, ...retry];
}

/**
 * @param {MaintenancePreview} preview
 * @returns {Plan}
 */
function maintenancePlan({ changes, adjustments, tasks, failures, warnings, planId }) {
  const versions = changes.map(({ target, from, to }) => `${target}: ${from} → ${to}`);
  return {
    details: [
      versions.length > 0 ? titledList('Versions', versions) : h('p', {}, 'No version would change.'),
      titledList('Other changes', adjustments),
      titledList('Restarts and tasks', tasks),
    ],
    warnings: [...failures.map(({ target, message }) => `${target}: ${message}`), ...warnings],
    confirmed: { planId },
  };
}

/**
 * @param {RotationResult} step
 * @returns {Plan}
 */
function rotationPlan({ operation, effects }) {
  return {
    details: [h('p', {}, 'The next step is ', h('code', {}, operation), '.'), titledList('Effects', effects)],
    confirmed: { operation },
  };
}

/**
 * @param {string} title
 * @param {string[]} items
 */
function titledList(title, items) {
  const list = h('ul', { 'aria-label': title }, items.map((item) => h('li', {}, item)));
  return items.length > 0 && h('div', {}, h('h3', {}, title), list);
}

/**
 * @param {BackupResult} backup
 * @returns {Plan}
 */
function backupPlan({ secretCount, extensionCount, machineCount, sizeBytes, limitBytes, kept, historyError }) {
  const content = [plural(secretCount, 'secret'), plural(extensionCount, 'extension'), plural(machineCount, 'machine')];
  return {
    details: [h('p', {}, `${content.join(', ')}: ${kibibytes(sizeBytes)} of at most ${kibibytes(limitBytes)}.`)],
    warnings: historyError ? [historyError] : [],
    otherWrite: kept ? 'A new version in its history' : undefined,
  };
}

/**
 * @param {BackupResult} backup
 * @returns {Outcome}
 */
function backupOutcome({ id, historyError }) {
  if (!historyError) return { text: `The backup is saved.${id && ` Its history has it as version ${id}.`}` };
  return { text: 'No version was kept.', shortfall: historyError };
}
