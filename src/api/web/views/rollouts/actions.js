// What a user can ask of a rollout.

import { h } from '../../lib/dom.js';
import { plural, qualifiedName } from '../../lib/format.js';
import { factList } from '../describe/description.js';
import { terms } from './parts.js';

/** @import { Rollout } from '../../api/types.js' */
/** @import { Action, Plan } from '../actions/actions.js' */

/** @type {Action} */
const PAUSE = {
  label: 'Pause',
  route: 'pause',
  consequence: 'It changes no further cluster until it is resumed. Those that it has changed carry on.',
  done: 'The rollout is paused.',
};

/** @type {Action} */
const RESUME = {
  label: 'Resume',
  route: 'resume',
  consequence: 'It goes on to change clusters. Those that have halted it get another try, unless you skip them.',
  done: 'The rollout is resumed.',
  plan: resumePlan,
};

/** @type {Action} */
const CANCEL = {
  label: 'Cancel rollout',
  dismissal: 'Keep it',
  route: 'cancel',
  consequence: 'It ends for good, and cannot be resumed. Nothing that it has changed is undone.',
  done: 'The rollout is cancelled.',
};

/** @param {Rollout} rollout */
export function actionsFor({ state }) {
  if (state === 'Running') return [PAUSE, CANCEL];
  return state === 'Paused' || state === 'Halted' ? [RESUME, CANCEL] : [];
}

/**
 * @param {Rollout} dryRun
 * @returns {Plan}
 */
function resumePlan(dryRun) {
  const failed = dryRun.clusters.filter(({ state }) => state === 'Failed');
  /** @type {{ skip: string[] }} */
  const confirmed = { skip: [] };
  const box = h('input', { type: 'checkbox' });
  box.addEventListener('change', () => (confirmed.skip = box.checked ? failed.map(qualifiedName) : []));
  const reasons = failed.map((it) => h('li', {}, h('strong', {}, qualifiedName(it)), `: ${it.message}`));
  return {
    details: [
      factList(terms(dryRun)),
      failed.length > 0 && h('ul', { 'aria-label': 'Failed' }, reasons),
      failed.length > 0 && h('label', { class: 'check' }, box, `Skip ${plural(failed.length, 'failed cluster')}`),
    ],
    confirmed,
  };
}
