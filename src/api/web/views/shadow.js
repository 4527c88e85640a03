// What the controllers in shadow mode would write, and the real ones have not.

import { get } from '../api/client.js';
import { h } from '../lib/dom.js';
import { plural } from '../lib/format.js';
import { hrefWith } from '../lib/route.js';
import { age } from '../ui/age.js';
import { tag } from '../ui/badges.js';
import { viewHeading } from '../ui/heading.js';
import { emptyState } from '../ui/notices.js';
import { Pager } from '../ui/pager.js';
import { Panel } from '../ui/panel.js';
import { ParamsForm } from '../ui/params-form.js';
import { writeLabel } from '../ui/write.js';
import { FILTERS } from './fleet/filters.js';

/** @import { FieldDifference, ShadowPage, ShadowWrite } from '../api/types.js' */
/** @import { Params } from '../lib/route.js' */

const PAGE_SIZE = 25;
const REFRESH_MS = 3000;
const FILTER_FIELDS = [{ name: 'controller', label: 'Controller', placeholder: 'Any' }, FILTERS.namespace];

/**
 * @param {AbortSignal} lifetime
 * @returns {import('./index.js').View}
 */
export function shadowView(lifetime) {
  /** @type {Params} */
  let params = {};
  const form = new ParamsForm({ label: 'Filters', fields: FILTER_FIELDS, lifetime });
  const pager = new Pager(PAGE_SIZE, load);
  const panel = new Panel({ subject: 'the differences', render, refreshMs: REFRESH_MS, lifetime });

  function load() {
    const query = { ...form.pick(params), ...pager.query };
    panel.show((signal) => get('v1/shadow-writes', query, signal));
  }

  /** @param {ShadowPage} page */
  function render(page) {
    if (page.controllers.length === 0) return [notShadowing()];
    form.suggestFrom(page.writes);
    if (page.totalSize === 0) return [shadowedControllers(page), noDifferences(form.isSetIn(params))];
    const total = plural(page.totalSize, 'difference');
    return [shadowedControllers(page), ...page.writes.map(writeCard), pager.render(page, total)];
  }

  const heading = viewHeading('Shadow', 'What Espalier’s controllers would write, and the real ones have not.');
  return {
    title: 'Shadow',
    content: [heading, form.element, panel.element],
    update(newParams) {
      params = newParams;
      form.update(params);
      pager.rewind();
      load();
    },
  };
}

function notShadowing() {
  return emptyState('No controller runs in shadow mode',
    'Start the server with ', h('code', {}, '--shadow garden'), ' to compare its decisions with Gardener’s.',
  );
}

/** @param {boolean} isFiltered */
function noDifferences(isFiltered) {
  if (isFiltered) return emptyState('No differences match', 'Change or clear the filters.');
  return emptyState('No lasting differences', 'No write has stayed due for longer than the grace period.');
}

/** @param {ShadowPage} page */
function shadowedControllers({ controllers, pending }) {
  return h('p', { class: 'line muted' },
    'In shadow mode:',
    controllers.map((controller) => h('a', { href: hrefWith({ controller }) }, tag('neutral', controller))),
    pending > 0 && h('span', {}, `${plural(pending, 'write')} still within the grace period.`),
  );
}

/** @param {ShadowWrite} write */
function writeCard(write) {
  const { controller, seed, since, differences } = write;
  return h('article', { class: 'card scroller' },
    h('p', { class: 'line padded' },
      writeLabel(write),
      h('span', { class: 'muted trailing' }, controller, seed && ` on ${seed}`, ', due for ', age(since)),
    ),
    differences.length > 0 && h('table', { class: 'differences', 'aria-label': `Differences in ${write.name}` },
      h('thead', {}, h('tr', {}, ['Field', 'Now', 'Would be'].map((title) => h('th', { scope: 'col' }, title)))),
      h('tbody', {}, differences.map(differenceRow)),
    ),
  );
}

/** @param {FieldDifference} difference */
function differenceRow({ path, before, after }) {
  const absent = () => h('span', { class: 'muted' }, 'absent');
  return h('tr', {},
    h('th', { scope: 'row' }, h('code', {}, path)),
    h('td', {}, before === undefined ? absent() : h('code', { 'data-tone': 'unhealthy' }, before)),
    h('td', {}, after === undefined ? absent() : h('code', { 'data-tone': 'healthy' }, after)),
  );
}
