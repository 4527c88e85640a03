// What the fleet runs, pool by pool.

import { get, getFile } from '../api/client.js';
import { ApiError } from '../api/errors.js';
import { poolSuggestions } from '../api/suggestions.js';
import { h, patch } from '../lib/dom.js';
import { dateWithYear, fullTime, number, plural } from '../lib/format.js';
import { simulatedTag, tag } from '../ui/badges.js';
import { clusterHref, clusterPlace } from '../ui/cluster-link.js';
import { viewHeading } from '../ui/heading.js';
import { emptyState, errorState, problemsNotice, staleSourcesNotice } from '../ui/notices.js';
import { Pager } from '../ui/pager.js';
import { Panel } from '../ui/panel.js';
import { ParamsForm } from '../ui/params-form.js';
import { secondLine, table } from '../ui/table.js';
import { nothing } from './fleet/columns.js';
import { FILTERS } from './fleet/filters.js';
import { hrefOfRolloutFor } from './rollouts/create.js';

/** @import { Pool, PoolPage } from '../api/types.js' */
/** @import { Params } from '../lib/route.js' */

const PAGE_SIZE = 50;
const REFRESH_MS = 15_000;
/** The browser needs a file's address only until it has begun to save it. */
const FILE_LIFETIME_MS = 60_000;

/** @type {import('../ui/params-form.js').Field[]} */
const FILTER_FIELDS = [
  { name: 'version', label: 'Kubernetes', placeholder: '<1.34.3' },
  { name: 'image', label: 'Image', placeholder: 'Any' },
  { name: 'imageVersion', label: 'Image version', placeholder: 'Any' },
  { name: 'expired', label: 'Support', choices: [['', 'Any'], ['true', 'Expired or not offered']] },
  { name: 'machineType', label: 'Machine type', placeholder: 'Any' },
  { name: 'purpose', label: 'Purpose', placeholder: 'Any' },
  FILTERS.namespace,
  FILTERS.seed,
  FILTERS.labels,
];

/** @type {Record<string, string | undefined>} */
const STAGE_TONES = {
  expired: 'unhealthy', 'not-offered': 'unhealthy', deprecated: 'stale', preview: 'progressing', unknown: 'unknown',
};

/** @type {import('../ui/table.js').Column<Pool>[]} */
const COLUMNS = [
  {
    title: 'Cluster',
    cell: (pool) => [
      h('a', { href: clusterHref({ ...pool, name: pool.shoot }) }, pool.shoot),
      secondLine(clusterPlace(pool), simulatedTag(pool)),
    ],
  },
  {
    title: 'Pool',
    cell: ({ name, hibernated }) => [
      name || h('span', { class: 'muted' }, 'all nodes'), secondLine(hibernated && tag('sleep', 'hibernated')),
    ],
  },
  {
    title: 'Kubernetes',
    cell: ({ version, versionStage, controlPlaneVersion }) => [
      version || nothing(),
      secondLine(stageTag(versionStage)),
      secondLine(controlPlaneVersion && controlPlaneVersion !== version && `control plane ${controlPlaneVersion}`),
    ],
  },
  {
    title: 'Image',
    cell: ({ image, imageVersion, imageStage }) =>
      [image ? `${image} ${imageVersion}` : nothing(), secondLine(stageTag(imageStage))],
  },
  { title: 'Expiry', width: 'minor', cell: expiry },
  {
    title: 'Machines',
    width: 'minor',
    cell: ({ name, minimum, maximum, machineType }) =>
      (name ? [[...new Set([minimum, maximum])].map(number).join('–'), secondLine(machineType)] : nothing()),
  },
  { title: 'Project', width: 'minor', cell: ({ project, owner }) => [project || nothing(), secondLine(owner)] },
  { title: 'Purpose', width: 'minor', cell: ({ purpose }) => purpose || nothing() },
  { title: 'Seed', width: 'minor', cell: ({ seed }) => seed || nothing() },
];

/**
 * @param {AbortSignal} lifetime
 * @returns {import('./index.js').View}
 */
export function inventoryView(lifetime) {
  /** @type {Params} */
  let params = {};
  const form = new ParamsForm({ label: 'Filters', fields: FILTER_FIELDS, suggest: poolSuggestions, lifetime });
  const pager = new Pager(PAGE_SIZE, (/** @type {PoolPage} */ page) => page.pools);
  const panel = new Panel({ subject: 'the pools', render, refreshMs: REFRESH_MS, lifetime });
  const downloadButton = h('button', { onclick: download }, 'Download CSV');
  const downloadNotice = h('div', { class: 'stack' });
  const rolloutLink = h('a', { class: 'button' }, 'Start a rollout');

  function load() {
    const query = form.pick(params);
    panel.show(pager.loader(params, (page, signal) => get('v1/pools', { ...query, ...page }, signal)));
  }

  /** @param {PoolPage} page */
  function render(page) {
    return [
      staleSourcesNotice(page.sources),
      problemsNotice(`${plural(page.unreadable.length, 'object')} could not be read`, page.unreadable),
      page.totalSize > 0 ? table('Pools', COLUMNS, page.pools, '') : whyEmpty(),
      page.totalSize > 0 && pager.render(page, plural(page.totalSize, 'pool')),
    ];
  }

  function whyEmpty() {
    if (form.isSetIn(params)) return emptyState('No pools match', 'Change or clear the filters.');
    return emptyState('No pools yet', 'No cluster that you may see has any.');
  }

  async function download() {
    if (downloadButton.ariaDisabled === 'true') return;
    downloadButton.ariaDisabled = 'true';
    patch(downloadNotice);
    try {
      const address = URL.createObjectURL(await getFile('v1/pools.csv', form.pick(params), lifetime));
      h('a', { href: address, download: 'pools.csv' }).click();
      setTimeout(() => URL.revokeObjectURL(address), FILE_LIFETIME_MS);
    } catch (error) {
      patch(downloadNotice, errorState(ApiError.from(error)));
    }
    downloadButton.ariaDisabled = 'false';
  }

  const actions = h('div', { class: 'actions' }, downloadButton, rolloutLink);
  const heading = viewHeading('Inventory', 'What the fleet runs, pool by pool.', actions);
  return {
    title: 'Inventory',
    content: [heading, downloadNotice, form.element, panel.element],
    update(newParams) {
      params = newParams;
      form.update(params);
      rolloutLink.href = hrefOfRolloutFor(params);
      patch(downloadNotice);
      load();
    },
  };
}

/** @param {string} stage A supported version gets no mark. */
function stageTag(stage) {
  const tone = STAGE_TONES[stage];
  return tone && tag(tone, stage === 'unknown' ? 'support unknown' : stage.replace('-', ' '));
}

/** @param {Pool} pool */
function expiry({ expireTime }) {
  if (!expireTime) return nothing();
  const time = new Date(expireTime);
  return h('time', { datetime: expireTime, title: fullTime(time) }, dateWithYear(time));
}
