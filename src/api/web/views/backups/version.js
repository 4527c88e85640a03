// One version: whether it is good, how it differs from the seed or from another, and the way to restore it.

import { get, shootPath } from '../../api/client.js';
import { inPageWords } from '../../api/wording.js';
import { h } from '../../lib/dom.js';
import { plural } from '../../lib/format.js';
import { changeParams } from '../../lib/route.js';
import { warning } from '../../ui/notices.js';
import { Panel } from '../../ui/panel.js';
import { ParamsForm } from '../../ui/params-form.js';
import { openActionDialog } from '../actions/dialog.js';
import { factList } from '../describe/description.js';
import { verdictTag } from './parts.js';

/** @import { BackupDifference, Verification } from '../../api/types.js' */
/** @import { Params } from '../../lib/route.js' */

const REFRESH_MS = 30_000;

/**
 * The history's rows link to the comparison with another version.
 * @type {import('../../ui/params-form.js').Field}
 */
const COMPARE_FIELD = {
  name: 'compare',
  label: 'Compare with',
  choices: [['', 'The seed'], ['shootstate', 'The ShootState'], ['latest', 'The latest version']],
};

/**
 * @param {{ namespace: string, name: string }} shoot
 * @param {() => void} onRestored
 * @param {AbortSignal} lifetime
 */
export function versionCard(shoot, onRestored, lifetime) {
  // They load apart, since a restore is needed most when the seed does not answer.
  const verdict = new Panel({ subject: 'the version', render: verdictAndRestore, refreshMs: REFRESH_MS, lifetime });
  const differences = new Panel({ subject: 'the differences', render: changes, refreshMs: REFRESH_MS, lifetime });
  const form = new ParamsForm({ label: 'Comparison', fields: [COMPARE_FIELD], lifetime });
  const title = h('h2', { id: 'version-title' });
  const close = () => changeParams({ version: undefined, compare: undefined });
  const element = h('section', { class: 'card padded stack version', 'aria-labelledby': title.id, tabindex: -1 },
    h('div', { class: 'line' }, title, h('button', { class: 'quiet trailing', onclick: close }, 'Close')),
    h('div', { class: 'halves' }, verdict.element, h('div', { class: 'stack' }, form.element, differences.element)),
  );
  /** @type {Params} */
  let shown = {};

  /** @param {Verification} verification */
  function verdictAndRestore({ id, good, flaws, signature, authorityCount, referenceCount, machineCount, simulated }) {
    const counts = [plural(authorityCount, 'CA'), plural(referenceCount, 'reference'), plural(machineCount, 'machine')];
    const onclick = () => openActionDialog(restoring(id), { ...shoot, simulated }, afterRestore, lifetime);
    return [
      factList([
        ['Verdict', verdictTag(good ? 'good' : 'flawed')],
        ['Checked', counts.join(', ')],
        ['Signature', signature],
      ]),
      ...flaws.map(({ entry, problem }) => warning(entry && `${entry}: `, inPageWords(problem))),
      // The route tells `patch` that the listener differs.
      h('div', {}, h('button', { 'data-route': id, 'data-key': 'restore', onclick }, 'Restore')),
    ];
  }

  function afterRestore() {
    differences.refresh();
    onRestored();
  }

  /** @param {Params} params */
  function update(params) {
    const { version, compare } = params;
    const before = shown;
    shown = params;
    element.hidden = !version;
    form.update(params);
    if (!version || (version === before.version && compare === before.compare)) return;
    const path = `${shootPath(shoot)}/backups/${encodeURIComponent(version)}`;
    differences.clear();
    differences.show((signal) => get(`${path}/diff`, { to: compare }, signal));
    if (version !== before.version) {
      title.textContent = `Version ${version}`;
      verdict.clear();
      verdict.show((signal) => get(`${path}/verify`, {}, signal));
    }
    if (!element.contains(document.activeElement)) element.focus({ preventScroll: true });
    scrollTo(0, 0);
  }

  return { element, update };
}

/** @param {BackupDifference} difference */
function changes(difference) {
  if (difference.changes.length === 0) return [h('p', {}, 'Nothing differs.')];
  return [h('ul', { 'aria-label': 'Differences' }, difference.changes.map(({ entry, change, fields }) =>
    h('li', {}, `${entry} was ${change}`, fields.length > 0 && `: ${fields.join(', ')}`),
  ))];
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
    done: `The ShootState is restored to version ${id}.`,
  };
}
