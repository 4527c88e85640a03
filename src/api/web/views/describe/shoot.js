// One Shoot, with its actions and what comes next.

import { shootPath } from '../../api/client.js';
import { h } from '../../lib/dom.js';
import { href } from '../../lib/route.js';
import { healthWord, tag } from '../../ui/badges.js';
import { breadcrumb } from '../../ui/breadcrumb.js';
import { card } from '../../ui/card.js';
import { Panel } from '../../ui/panel.js';
import { actionsFor } from '../actions/actions.js';
import { openActionDialog } from '../actions/dialog.js';
import { providerAndRegion } from '../fleet/columns.js';
import { shootState } from '../fleet/shoots.js';
import { agenda } from '../forecast/agenda.js';
import { describe, loadDescription, REFRESH_MS } from './description.js';
import { timelineSection } from './timeline.js';

/** @import { ForecastEvent, Shoot } from '../../api/types.js' */
/** @import { Described, Fact } from './description.js' */

/**
 * @param {{ namespace: string, name: string }} shoot
 * @param {AbortSignal} lifetime
 * @returns {import('../index.js').View}
 */
export function shootView(shoot, lifetime) {
  const panel = new Panel({ subject: shoot.name, render, refreshMs: REFRESH_MS, lifetime });
  panel.show((signal) => loadDescription(shootPath(shoot), {}, signal));
  const timeline = timelineSection(shootPath(shoot), lifetime);

  /** @param {Described<Shoot>} described */
  function render(described) {
    const { row, description } = described;
    timeline.reveal();
    return describe(shoot.name, described, {
      facts: row ? facts(row) : [],
      actions: row && actionButtons(row),
      outlook: outlook(description.next),
    });
  }

  /** @param {Shoot} row */
  function actionButtons(row) {
    const onWritten = () => void panel.refresh();
    const buttons = actionsFor(row).map((action, index) =>
      h('button', {
        // The route tells `patch` that the listener differs. The key passes the focus from Hibernate to Wake.
        'data-route': action.route,
        'data-key': `action-${index}`,
        onclick: () => openActionDialog(action, row, onWritten, lifetime),
      }, action.label),
    );
    return h('div', { class: 'actions', role: 'group', 'aria-label': 'Actions' },
      row.deleting && h('span', { class: 'muted' }, 'It is being deleted.'),
      buttons,
    );
  }

  return {
    title: shoot.name,
    content: [breadcrumb('shoots', 'Shoots', shoot.namespace), panel.element, timeline.element],
    update: timeline.update,
  };
}

/** @param {ForecastEvent[]} events */
function outlook(events) {
  const nothing = h('p', { class: 'muted' }, 'Nothing is due in the next 7 days.');
  return card('What comes next', events.length > 0 ? agenda(events, { showsOwner: false }) : nothing);
}

/**
 * @param {Shoot} shoot
 * @returns {Fact[]}
 */
function facts(shoot) {
  const { seed, lastOperation } = shoot;
  const labels = Object.entries(shoot.labels).map(([key, value]) => `${key}=${value}`).sort();
  return [
    ['Health', healthWord(shoot.health)],
    ['State', shootState(shoot)],
    ['Last operation', lastOperation && `${lastOperation.type}, ${lastOperation.state}`],
    ['Last maintenance', shoot.lastMaintenanceState],
    ['Version', shoot.version],
    ['Seed', seed && h('a', { href: href(['shoots'], { seed }) }, seed)],
    ['Backups', h('a', { href: href(['backups', shoot.namespace, shoot.name]) }, 'Readiness and history')],
    ['Provider', providerAndRegion(shoot)],
    ['Labels', labels.length > 0 && h('div', { class: 'line' }, labels.map(labelLink))],
  ];
}

/** @param {string} label */
function labelLink(label) {
  return h('a', { href: href(['shoots'], { labelSelector: label }) }, tag('neutral', label));
}
