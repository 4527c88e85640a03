// All rollouts, the newest first.

import { get } from '../../api/client.js';
import { h } from '../../lib/dom.js';
import { number, plural } from '../../lib/format.js';
import { href } from '../../lib/route.js';
import { age } from '../../ui/age.js';
import { simulatedTag } from '../../ui/badges.js';
import { viewHeading } from '../../ui/heading.js';
import { emptyState } from '../../ui/notices.js';
import { Pager } from '../../ui/pager.js';
import { Panel } from '../../ui/panel.js';
import { secondLine, table } from '../../ui/table.js';
import { nothing } from '../fleet/columns.js';
import { progressBar, stateBadge } from './parts.js';

/** @import { Rollout, RolloutPage } from '../../api/types.js' */

const PAGE_SIZE = 50;
const REFRESH_MS = 5000;

/** @type {import('../../ui/table.js').Column<Rollout>[]} */
const COLUMNS = [
  {
    title: 'Name',
    cell: (rollout) => [
      h('a', { href: href(['rollouts', rollout.name]) }, rollout.name),
      secondLine(h('span', {}, rollout.change), simulatedTag(rollout)),
    ],
  },
  {
    title: 'State',
    width: 'wide',
    cell: (rollout) => h('div', { class: 'attention' },
      h('p', {}, stateBadge(rollout)),
      h('div', {}, h('p', { class: 'cause' }, rollout.message), h('p', { class: 'muted small' }, rollout.selection)),
    ),
  },
  { title: 'Wave', cell: waveCell },
  {
    title: 'Age',
    width: 'minor',
    cell: ({ createTime }) => createTime && h('span', { class: 'muted' }, age(createTime)),
  },
];

/**
 * @param {AbortSignal} lifetime
 * @returns {import('../index.js').View}
 */
export function rolloutsView(lifetime) {
  const pager = new Pager(PAGE_SIZE, (/** @type {RolloutPage} */ page) => page.rollouts);
  const panel = new Panel({ subject: 'the rollouts', render, refreshMs: REFRESH_MS, lifetime });

  /** @param {RolloutPage} page */
  function render(page) {
    if (page.totalSize === 0) return [emptyState('No rollouts yet', 'You see the plan of a new one before it begins.')];
    return [table('Rollouts', COLUMNS, page.rollouts, ''), pager.render(page, plural(page.totalSize, 'rollout'))];
  }

  const create = h('a', { class: 'button trailing', href: href(['new-rollout']) }, 'New rollout');
  return {
    title: 'Rollouts',
    content: [viewHeading('Rollouts', 'Changes to many clusters, wave by wave.', create), panel.element],
    update: (params) => panel.show(pager.loader(params, (page, signal) => get('v1/rollouts', page, signal))),
  };
}

/** @param {Rollout} rollout */
function waveCell(rollout) {
  const { wave, waveCount } = rollout;
  return waveCount > 0 ? [`${number(wave)} of ${number(waveCount)}`, progressBar(rollout)] : nothing();
}
