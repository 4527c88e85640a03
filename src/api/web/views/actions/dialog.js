// Shows an action's dry run, and writes only once the user has confirmed it.

import { post, shootPath } from '../../api/client.js';
import { ApiError, Code } from '../../api/errors.js';
import { h, patch } from '../../lib/dom.js';
import { qualifiedName } from '../../lib/format.js';
import { simulatedTag } from '../../ui/badges.js';
import { errorState, warning } from '../../ui/notices.js';
import { writeLabel } from '../../ui/write.js';

/** @import { ActionResult } from '../../api/types.js' */
/** @import { Action } from './actions.js' */

/**
 * @param {Action} action
 * @param {{ namespace: string, name: string, simulated: boolean }} shoot
 * @param {() => void} onWritten
 * @param {AbortSignal} lifetime
 */
export function openActionDialog(action, shoot, onWritten, lifetime) {
  const path = shootPath(shoot);
  const opener = document.activeElement?.getAttribute('data-key');
  const outcome = h('div', { class: 'stack', 'aria-live': 'polite' }, h('p', { class: 'muted' }, 'Trying a dry run…'));
  const closeButton = h('button', { autofocus: true, onclick: () => dialog.close() }, 'Cancel');
  const confirmButton = h('button', { class: 'primary', disabled: true, onclick: write }, action.label);
  const dialog = h('dialog', { class: 'card', 'aria-labelledby': 'action-title', onclose: cleanUp },
    h('div', { class: 'stack' },
      h('div', { class: 'line' },
        h('h2', { id: 'action-title' }, `${action.label} ${qualifiedName(shoot)}?`),
        simulatedTag(shoot),
      ),
      h('p', { class: 'muted' }, action.consequence),
      outcome,
      h('div', { class: 'actions' }, closeButton, confirmButton),
    ),
  );

  async function rehearse() {
    try {
      /** @type {ActionResult} */
      const dryRun = await post(`${path}/${action.route}`, { dryRun: true }, lifetime);
      const explanation = await action.explain?.(dryRun, path, lifetime);
      patch(outcome, plannedWrites(dryRun), explanation);
      confirmButton.disabled = dryRun.writes.length === 0;
    } catch (error) {
      patch(outcome, errorState(ApiError.from(error)));
    }
  }

  async function write() {
    // From here on there is nothing to cancel.
    closeButton.textContent = 'Close';
    closeButton.focus();
    confirmButton.remove();
    patch(outcome, h('p', { class: 'muted' }, 'Writing…'));
    try {
      /** @type {ActionResult} */
      const { warnings = [] } = await post(`${path}/${action.route}`, {}, lifetime);
      const done = h('p', { class: 'notice', 'data-tone': 'healthy' }, action.done);
      patch(outcome, done, warnings.map((text) => warning(text)));
      onWritten();
    } catch (thrown) {
      const error = ApiError.from(thrown);
      const isUncertain = error.code === Code.unavailable;
      patch(outcome, errorState(error), isUncertain && warning('The write may still have arrived. Check the Shoot.'));
      // If the user has closed the dialog meanwhile, the failure must not go unseen.
      if (!dialog.open && !lifetime.aborted) open();
    }
  }

  function open() {
    document.body.append(dialog);
    dialog.showModal();
  }

  function cleanUp() {
    dialog.remove();
    // The browser returns the focus only to the very same button, which a refresh may have replaced.
    const button = document.querySelector(`[data-key="${opener}"]`);
    if (button instanceof HTMLElement) button.focus();
  }

  lifetime.addEventListener('abort', () => dialog.remove());
  open();
  rehearse();
}

/** @param {ActionResult} dryRun */
function plannedWrites({ writes }) {
  return h('div', { class: 'notice stack', 'data-tone': 'neutral' },
    h('strong', {}, writes.length > 0 ? 'The dry run passed. This would be written:' : 'There is nothing to write.'),
    writes.map((write) => h('p', { class: 'line' }, writeLabel(write))),
  );
}
