// One rollout, with its waves, its clusters and its actions.

import { get } from '../../api/client.js';
import { h } from '../../lib/dom.js';
import { age } from '../../ui/age.js';
import { simulatedTag } from '../../ui/badges.js';
import { breadcrumb } from '../../ui/breadcrumb.js';
import { card } from '../../ui/card.js';
import { warningsOf } from '../../ui/notices.js';
import { Panel } from '../../ui/panel.js';
import { openDialog } from '../actions/dialog.js';
import { factList } from '../describe/description.js';
import { actionsFor } from './actions.js';
import { clusterTables, progressBar, stateBadge, terms, toneOf, wavesTable } from './parts.js';

/** @import { Rollout } from '../../api/types.js' */

const REFRESH_MS = 3000;

/**
 * @param {string} name
 * @param {AbortSignal} lifetime
 * @returns {import('../index.js').View}
 */
export function rolloutView(name, lifetime) {
  const path = `v1/rollouts/${encodeURIComponent(name)}`;
  const panel = new Panel({ subject: name, render, refreshMs: REFRESH_MS, lifetime });
  panel.show((signal) => get(path, {}, signal));

  /** @param {Rollout} rollout */
  function render(rollout) {
    const { message, creator, createTime } = rollout;
    return [
      h('div', { class: 'heading' }, h('h1', {}, name), simulatedTag(rollout), actionButtons(rollout)),
      h('section', { class: 'notice verdict', 'data-tone': toneOf(rollout), 'aria-label': 'State' },
        h('h2', {}, stateBadge(rollout)), h('p', { class: 'cause' }, message), progressBar(rollout),
      ),
      h('div', { class: 'stack' }, warningsOf(rollout.warnings)),
      h('div', { class: 'with-sidebar' },
        wavesTable(rollout),
        card('Details', factList([
          ...terms(rollout), ['Creator', creator], ['Created', createTime && [age(createTime), ' ago']],
        ])),
      ),
      ...clusterTables(rollout),
    ];
  }

  /** @param {Rollout} rollout */
  function actionButtons(rollout) {
    const target = { noun: 'rollout', path, name, simulated: rollout.simulated };
    const buttons = actionsFor(rollout).map((action, index) =>
      h('button', {
        // The route tells `patch` that the listener differs. The key passes the focus from Pause to Resume.
        'data-route': action.route,
        'data-key': `action-${index}`,
        onclick: () => openDialog(action, target, () => void panel.refresh(), lifetime),
      }, action.label),
    );
    return h('div', { class: 'actions', role: 'group', 'aria-label': 'Actions' }, buttons);
  }

  return { title: name, content: [breadcrumb('rollouts', 'Rollouts', name), panel.element] };
}
