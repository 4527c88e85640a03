// One version: whether it is good, how the seed differs from it, and the way to restore it.

import { get, shootPath } from '../../api/client.js';
import { ApiError } from '../../api/errors.js';
import { h } from '../../lib/dom.js';
import { plural } from '../../lib/format.js';
import { card } from '../../ui/card.js';
import { warning } from '../../ui/notices.js';
import { Panel } from '../../ui/panel.js';
import { openActionDialog } from '../actions/dialog.js';
import { factList } from '../describe/description.js';
import { verdictTag } from './parts.js';

/** @import { ActionResult, BackupDifference, Verification } from '../../api/types.js' */

const REFRESH_MS = 30_000;

/**
 * @param {{ namespace: string, name: string }} shoot
 * @param {() => void} onRestored
 * @param {AbortSignal} lifetime
 */
export function versionPanel(shoot, onRestored, lifetime) {
  const panel = new Panel({ subject: 'the version', render, refreshMs: REFRESH_MS, lifetime });

  /** @param {[Verification, BackupDifference | ApiError]} answers */
  function render([verification, difference]) {
    const { id, good, flaws, signature, authorityCount, referenceCount, machineCount, simulated } = verification;
    const counts = [plural(authorityCount, 'CA'), plural(referenceCount, 'reference'), plural(machineCount, 'machine')];
    const onclick = () => openActionDialog(restoring(id), { ...shoot, simulated }, onRestored, lifetime);
    return [card(`Version ${id}`, h('div', { class: 'stack' },
      factList([
        ['Verdict', verdictTag(good ? 'good' : 'flawed')],
        ['Checked', counts.join(', ')],
        ['Signature', signature],
        ['On the seed since', difference instanceof ApiError ? difference.message : changes(difference)],
      ]),
      flaws.map(({ entry, problem }) => warning(entry && `${entry}: `, problem)),
      // The route tells `patch` that the listener differs.
      h('div', { class: 'actions' }, h('button', { 'data-route': id, 'data-key': 'restore', onclick }, 'Restore')),
    ))];
  }

  /** @param {string} id */
  function show(id) {
    const path = `${shootPath(shoot)}/backups/${encodeURIComponent(id)}`;
    // A restore is needed most when the seed does not answer.
    panel.show((signal) =>
      Promise.all([get(`${path}/verify`, {}, signal), get(`${path}/diff`, {}, signal).catch(ApiError.from)]));
  }

  return { element: panel.element, show };
}

/** @param {BackupDifference} difference */
function changes(difference) {
  if (difference.changes.length === 0) return 'Nothing has changed.';
  return h('ul', {}, difference.changes.map(({ entry, change, fields }) =>
    h('li', {}, `${entry} was ${change}`, fields.length > 0 && `: ${fields.join(', ')}`),
  ));
}

/**
 * @param {string} id
 * @returns {import('../actions/actions.js').Action}
 */
function restoring(id) {
  return {
    label: 'Restore',
    route: `backups/${encodeURIComponent(id)}/restore`,
    consequence: `Version ${id} becomes its ShootState. The present one is kept first, and the seed is not changed.`,
    done: 'The ShootState is restored.',
    explain: (/** @type {ActionResult} */ { warnings = [] }) => warnings.map((text) => warning(text)),
  };
}
