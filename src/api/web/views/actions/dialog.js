// Shows an action's dry run, and writes only once the user has confirmed it.

import { post, postConfirmed, shootPath } from '../../api/client.js';
import { ApiError, Code } from '../../api/errors.js';
import { isReadOnly } from '../../api/server.js';
import { inPageWords } from '../../api/wording.js';
import { h, patch } from '../../lib/dom.js';
import { capitalised, qualifiedName } from '../../lib/format.js';
import { simulatedTag } from '../../ui/badges.js';
import { errorState, readOnlyNotice, warning, warningsOf } from '../../ui/notices.js';
import { writeLabel } from '../../ui/write.js';

/** @import { ActionResult } from '../../api/types.js' */
/** @import { Child } from '../../lib/dom.js' */
/** @import { Action, Outcome, Plan } from './actions.js' */

/**
 * @param {Action} action
 * @param {{ namespace: string, name: string, simulated: boolean }} shoot
 * @param {() => void} onWritten
 * @param {AbortSignal} lifetime
 */
export function openActionDialog(action, shoot, onWritten, lifetime) {
  const target = { noun: 'Shoot', path: shootPath(shoot), name: qualifiedName(shoot), simulated: shoot.simulated };
  openDialog(action, target, onWritten, lifetime);
}

/**
 * @param {Action} action
 * @param {{ noun: string, path: string, name: string, simulated: boolean }} target
 * @param {() => void} onWritten
 * @param {AbortSignal} lifetime
 */
export function openDialog(action, target, onWritten, lifetime) {
  const { noun, path, name } = target;
  const { dismissal = 'Cancel' } = action;
  const opener = document.activeElement?.getAttribute('data-key');
  const body = h('div', { class: 'stack', 'aria-live': 'polite' }, h('p', { class: 'muted' }, 'Trying a dry run…'));
  const closeButton = h('button', { autofocus: true, onclick: () => dialog.close() }, dismissal);
  const confirmButton = h('button', { class: 'primary', disabled: true, onclick: write }, action.label);
  const dialog = h('dialog', { class: 'card', 'aria-labelledby': 'action-title', onclose: cleanUp },
    h('div', { class: 'stack' },
      h('div', { class: 'line' },
        h('h2', { id: 'action-title' }, `${action.label} ${name}?`),
        simulatedTag(target),
      ),
      h('p', { class: 'muted' }, action.consequence),
      body,
      h('div', { class: 'actions' }, closeButton, confirmButton),
    ),
  );
  /** @type {Plan} */
  let plan = { details: [] };
  let isSent = false;

  /** @param {Child} [preface] */
  async function rehearse(preface) {
    // The user may be shown a new plan after they have left the view.
    const signal = isSent ? new AbortController().signal : lifetime;
    try {
      /** @type {[ActionResult, boolean]} */
      const [dryRun, readOnly] = await Promise.all([
        post(`${path}/${action.route}`, { dryRun: true }, signal),
        isReadOnly(signal),
      ]);
      plan = await action.plan?.(dryRun, path, signal) ?? plan;
      const warnings = [...dryRun.warnings ?? [], ...plan.warnings ?? []];
      patch(body, preface, readOnly && readOnlyNotice(), warningsOf(warnings), plan.details, writesOf(dryRun, plan));
      offerConfirmation(!readOnly);
      confirmButton.disabled = readOnly || (dryRun.writes?.length === 0 && !plan.otherWrite);
    } catch (error) {
      patch(body, preface, errorState(ApiError.from(error)));
    }
  }

  async function write() {
    isSent = true;
    offerConfirmation(false);
    patch(body, h('p', { class: 'muted' }, 'Writing…'));
    try {
      /** @type {ActionResult} */
      const result = await postConfirmed(`${path}/${action.route}`, plan.confirmed ?? {});
      const outcome = typeof action.done === 'string' ? { text: action.done } : action.done(result);
      patch(body, outcomeNotice(outcome), warningsOf(result.warnings ?? []));
      if (outcome.shortfall) open();
      onWritten();
    } catch (thrown) {
      const error = ApiError.from(thrown);
      // If the user has closed the dialog meanwhile, the failure must not go unseen.
      open();
      if (error.reason === 'PlanChanged') return rehearse(planChangedNotice());
      const isUncertain = error.code === Code.unavailable;
      patch(body, errorState(error), isUncertain && warning(`The write may still have arrived. Check the ${noun}.`));
    }
  }

  /** @param {boolean} isOffered If not, there is nothing to cancel either. */
  function offerConfirmation(isOffered) {
    closeButton.textContent = isOffered ? dismissal : 'Close';
    if (!isOffered) closeButton.focus();
    confirmButton.hidden = !isOffered;
  }

  function open() {
    if (dialog.open) return;
    document.body.append(dialog);
    dialog.showModal();
  }

  function cleanUp() {
    if (dialog.open) return;
    dialog.remove();
    // The browser returns the focus only to the very same button, which a refresh may have replaced.
    const button = document.querySelector(`[data-key="${opener}"]`);
    if (button instanceof HTMLElement) button.focus();
  }

  // What has been sent stays on show over the next view, so that its outcome is seen.
  lifetime.addEventListener('abort', () => isSent || dialog.remove());
  open();
  rehearse();
}

/**
 * @param {ActionResult} dryRun
 * @param {Plan} plan
 */
function writesOf({ writes }, { otherWrite }) {
  // The dry run of a rollout's action names no writes.
  if (!writes) return undefined;
  const isAny = writes.length > 0 || otherWrite;
  return h('div', { class: 'notice stack', 'data-tone': 'neutral' },
    h('strong', {}, isAny ? 'This would be written:' : 'There is nothing to write.'),
    writes.map((write) => h('p', { class: 'line' }, writeLabel(write))),
    otherWrite && h('p', {}, otherWrite),
  );
}

/** @param {Outcome} outcome */
function outcomeNotice({ text, shortfall }) {
  if (!shortfall) return h('p', { class: 'notice', 'data-tone': 'healthy' }, text);
  return h('div', { class: 'notice', 'data-tone': 'unhealthy', role: 'alert' },
    h('strong', {}, text), h('p', {}, capitalised(inPageWords(shortfall))),
  );
}

function planChangedNotice() {
  return h('p', { class: 'notice', 'data-tone': 'stale', role: 'alert' },
    h('strong', {}, 'The plan has changed, so nothing was written.'), ' Look at the new one, and confirm it again.',
  );
}
