// What the controllers in shadow mode would write, and the real ones have not.

import { get } from '../api/client.js';
import { shadowSuggestions } from '../api/suggestions.js';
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
const WITHHELD = '"(withheld)"';
/** A value with more lines or characters is folded. */
const UNFOLDED = { lines: 12, characters: 600 };
const FILTER_FIELDS = [{ name: 'controller', label: 'Controller', placeholder: 'Any' }, FILTERS.namespace];

/**
 * @param {AbortSignal} lifetime
 * @returns {import('./index.js').View}
 */
export function shadowView(lifetime) {
  /** @type {Params} */
  let params = {};
  const form = new ParamsForm({ label: 'Filters', fields: FILTER_FIELDS, suggest: shadowSuggestions, lifetime });
  const pager = new Pager(PAGE_SIZE, (/** @type {ShadowPage} */ page) => page.writes);
  const panel = new Panel({ subject: 'the differences', render, refreshMs: REFRESH_MS, lifetime });

  function load() {
    const query = form.pick(params);
    panel.show(pager.loader(params, (page, signal) => get('v1/shadow-writes', { ...query, ...page }, signal)));
  }

  /** @param {ShadowPage} page */
  function render(page) {
    if (page.controllers.length === 0) return [notShadowing()];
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
  const { controller, seed, since, differences, omittedDifferenceCount: omitted } = write;
  const isNew = write.verb === 'create';
  const titles = isNew ? ['Field', 'Would be'] : ['Field', 'Now', 'Would be'];
  return h('article', { class: 'card scroller' },
    h('p', { class: 'line padded' },
      writeLabel(write),
      h('span', { class: 'muted trailing' }, controller, seed && ` on ${seed}`, ', due for ', age(since)),
    ),
    differences.length > 0 && h('table', { class: 'differences', 'aria-label': `Differences in ${write.name}` },
      h('thead', {}, h('tr', {}, titles.map((title) => h('th', { scope: 'col' }, title)))),
      h('tbody', {}, differences.map((difference) => differenceRow(difference, isNew))),
    ),
    omitted > 0 && h('p', { class: 'muted padded' }, `And ${plural(omitted, 'more field')}.`),
  );
}

/**
 * @param {FieldDifference} difference
 * @param {boolean} isNew
 */
function differenceRow({ path, before, after }, isNew) {
  return h('tr', {},
    h('th', { scope: 'row' }, h('code', {}, path)),
    !isNew && h('td', {}, value(before, 'unhealthy')),
    h('td', {}, value(after, 'healthy')),
  );
}

/**
 * @param {string | undefined} json
 * @param {string} tone
 */
function value(json, tone) {
  if (json === undefined) return h('span', { class: 'muted' }, 'absent');
  if (json === WITHHELD) return h('span', { class: 'muted' }, 'withheld, since it may be secret');
  const text = readable(json);
  const code = h('code', { 'data-tone': tone }, text);
  if (text.length <= UNFOLDED.characters && text.split('\n').length <= UNFOLDED.lines) return code;
  return h('details', {}, h('summary', {}, plural(text.length, 'character')), code);
}

/**
 * Indents an object, and shows a text without JSON's escapes. One word keeps its quotes, so that `"1"` is not `1`.
 * @param {string} json
 */
function readable(json) {
  const parsed = JSON.parse(json);
  if (typeof parsed === 'string') return /["\\\s]/.test(parsed) ? parsed : json;
  return typeof parsed === 'object' ? JSON.stringify(parsed, null, 2) : json;
}
