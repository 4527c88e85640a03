// What the pages of a Shoot, a KKP Cluster and a Seed share: the verdict, the tree and the facts.

import { get } from '../../api/client.js';
import { h } from '../../lib/dom.js';
import { age } from '../../ui/age.js';
import { levelBadge, LEVELS, sinceWhen } from '../../ui/attention.js';
import { simulatedTag, staleTag } from '../../ui/badges.js';
import { card } from '../../ui/card.js';
import { nodeLabel, nodeMessage, tree } from './tree.js';

/** @import { Query } from '../../api/client.js' */
/** @import { Description, Row } from '../../api/types.js' */
/** @import { Child } from '../../lib/dom.js' */

/** @typedef {[term: string, value: Child | Child[]]} Fact */

/**
 * @template {Row} Item
 * @typedef {{ description: Description, row?: Item }} Described
 */

/** No one stream covers everything in a tree. */
export const REFRESH_MS = 2000;

/**
 * @template {Row} Item
 * @param {string} path The object's.
 * @param {Query} query
 * @param {AbortSignal} signal
 * @returns {Promise<Described<Item>>}
 */
export async function loadDescription(path, query, signal) {
  const [description, row] = await Promise.all([
    get(`${path}/describe`, query, signal),
    // A row is refused while its seed is silent, which is when the tree is needed most.
    get(path, query, signal).catch(() => undefined),
  ]);
  return { description, row };
}

/**
 * @param {string} name
 * @param {Described<Row>} described
 * @param {{ facts: Fact[], actions?: Child, outlook?: Child }} details
 */
export function describe(name, { description, row }, { facts, actions, outlook }) {
  /** @type {Fact} */
  const created = ['Created', row?.createTime && [age(row.createTime), ' ago']];
  return [
    h('div', { class: 'heading' }, h('h1', {}, name), simulatedTag(description), row && staleTag(row), actions),
    verdict(description),
    h('div', { class: 'with-sidebar' },
      card('Components', tree(description.tree)),
      h('div', { class: 'stack' },
        outlook,
        row && card('Details', factList([...facts, created])),
      ),
    ),
  ];
}

/** @param {Description} description */
function verdict({ attention, rootCause }) {
  const { level, cause } = attention;
  const allIsWell = h('span', { class: 'health', 'data-tone': 'healthy' }, 'All is well.');
  return h('section', { class: 'notice verdict', 'data-tone': LEVELS[level].tone, 'aria-label': 'Verdict' },
    h('h2', { class: 'line' }, level === 'ok' ? allIsWell : [levelBadge(attention), sinceWhen(attention)]),
    cause && h('p', { class: 'cause' }, level === 'ok' && 'Worth knowing: ', cause),
    rootCause && h('div', { class: 'root-cause', role: 'group', 'aria-label': 'Root cause' },
      h('div', { class: 'line' }, h('h3', {}, level === 'working' ? 'Waits for' : 'Root cause'), nodeLabel(rootCause)),
      // The cause is one line, and may leave out the middle of a long message.
      !cause.includes(rootCause.message) && nodeMessage(rootCause),
    ),
  );
}

/** @param {Fact[]} facts */
export function factList(facts) {
  const known = facts.filter(([, value]) => value);
  return h('dl', { class: 'facts' }, known.flatMap(([term, value]) => [h('dt', {}, term), h('dd', {}, value)]));
}
