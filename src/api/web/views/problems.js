// The clusters that need attention, grouped by what is wrong with them.

import { get } from '../api/client.js';
import { suggestionsFrom } from '../api/suggestions.js';
import { h } from '../lib/dom.js';
import { number, plural } from '../lib/format.js';
import { hrefWith } from '../lib/route.js';
import { levelBadge, LEVELS, NEEDS_ATTENTION, sinceWhen } from '../ui/attention.js';
import { simulatedTag } from '../ui/badges.js';
import { clusterLink } from '../ui/cluster-link.js';
import { viewHeading } from '../ui/heading.js';
import { emptyState, problemsNotice, staleSourcesNotice } from '../ui/notices.js';
import { Pager } from '../ui/pager.js';
import { Panel } from '../ui/panel.js';
import { ParamsForm } from '../ui/params-form.js';
import { FILTERS } from './fleet/filters.js';

/** @import { CommonTrait, Problem, ProblemPage } from '../api/types.js' */
/** @import { Params } from '../lib/route.js' */

const PAGE_SIZE = 25;
const REFRESH_MS = 5000;
/** Of each problem in the list. */
const CLUSTERS_SHOWN = 12;

/** @type {import('../ui/params-form.js').Field[]} */
const FILTER_FIELDS = [
  {
    name: 'attention',
    label: 'Attention',
    choices: [
      ['', 'Needed'],
      [`${NEEDS_ATTENTION},working`, 'Needed or working'],
      ...FILTERS.attention.choices.filter(([level]) => level in LEVELS && level !== 'ok'),
    ],
  },
  FILTERS.namespace,
  FILTERS.seed,
  FILTERS.labels,
];

/**
 * @param {AbortSignal} lifetime
 * @returns {import('./index.js').View}
 */
export function problemsView(lifetime) {
  /** @type {Params} */
  let params = {};
  const suggest = suggestionsFrom('shoots');
  const form = new ParamsForm({ label: 'Filters', fields: FILTER_FIELDS, suggest, lifetime });
  const pager = new Pager(PAGE_SIZE, (/** @type {ProblemPage} */ page) => page.problems);
  const panel = new Panel({ subject: 'the problems', render, refreshMs: REFRESH_MS, lifetime });

  function load() {
    const query = { ...form.pick(params), id: params.id };
    panel.show(pager.loader(params, (page, signal) => get('v1/problems', { ...query, ...page }, signal)));
  }

  /** @param {ProblemPage} page */
  function render(page) {
    const { problems, totalSize, affected, checked, unreadable } = page;
    const isSingle = Boolean(params.id);
    return [
      staleSourcesNotice(page.sources),
      problemsNotice(`${plural(unreadable.length, 'object')} could not be read`, unreadable),
      isSingle && h('p', {}, h('a', { href: hrefWith({ id: undefined }) }, 'Back to all problems')),
      !isSingle && totalSize > 0 && h('p', { class: 'total' },
        h('strong', {}, number(affected)), ` of ${plural(checked, 'cluster')} affected`,
      ),
      ...problems.map((problem) => problemCard(problem, checked, isSingle)),
      totalSize === 0 ? whyEmpty(page) : !isSingle && pager.render(page, plural(totalSize, 'problem')),
    ];
  }

  /** @param {ProblemPage} page */
  function whyEmpty({ checked, sources, unreadable }) {
    const count = `${plural(checked, 'cluster')} ${checked === 1 ? 'was' : 'were'} checked`;
    if (unreadable.length > 0 || sources.some(({ stale }) => stale)) {
      return emptyState('Not everything could be checked', `${count}. What is old or missing may hide a problem.`);
    }
    if (params.id) return emptyState('No cluster has this problem now', `${count}.`);
    if (form.isSetIn(params)) return emptyState('No problems match', `${count}. Change or clear the filters.`);
    if (checked === 0) return emptyState('No clusters to check', 'There are none that you may see.');
    return emptyState('All is well', `${count}, and none needs attention.`);
  }

  const heading = viewHeading('Problems', 'The clusters that need attention, grouped by cause.');
  return {
    title: 'Problems',
    content: [heading, form.element, panel.element],
    update(newParams) {
      params = newParams;
      form.update(params);
      load();
    },
  };
}

/**
 * @param {Problem} problem
 * @param {number} checked
 * @param {boolean} showsAll
 */
function problemCard(problem, checked, showsAll) {
  const { id, level, cause, count, common } = problem;
  const clusters = showsAll ? problem.clusters : problem.clusters.slice(0, CLUSTERS_SHOWN);
  const unlisted = count - clusters.length;
  const rest = showsAll
    ? h('span', { class: 'muted' }, `and ${number(unlisted)} more`)
    : h('a', { class: 'show-all', href: hrefWith({ id }) }, `Show all ${number(count)}`);
  // The fewer clusters share a trait without having the problem, the more it tells.
  const traits = common.toSorted((a, b) => a.fleetCount - b.fleetCount);
  return h('article', { class: 'card padded problem', 'data-tone': LEVELS[level].tone },
    h('div', { class: 'extent' },
      levelBadge(problem), h('strong', {}, plural(count, 'cluster')), sinceWhen(problem), simulatedTag(problem),
    ),
    h('div', { class: 'stack' },
      h('h2', {}, cause),
      traits.length > 0 && h('ul', { class: 'traits', 'aria-label': 'In common' },
        traits.map((trait) => traitItem(trait, count, checked)),
      ),
      h('ul', { class: 'members', 'aria-label': 'Clusters' },
        clusters.map((cluster) => h('li', {}, clusterLink(cluster))),
        unlisted > 0 && h('li', {}, rest),
      ),
    ),
  );
}

/**
 * @param {CommonTrait} trait
 * @param {number} count Of the clusters that have the problem.
 * @param {number} checked
 */
function traitItem({ name, value, fleetCount }, count, checked) {
  const share = `${number(count)} of ${number(fleetCount)}`;
  // One cluster has everything in common with itself, and what all clusters have sets none apart.
  const isTelling = count > 1 && fleetCount < checked && count * 2 >= fleetCount;
  return h('li', { class: isTelling && 'telling', title: `Of the clusters with this ${name}, ${share} are affected` },
    `${name} `, h('strong', {}, value), ` · ${share}`,
  );
}
