// What the pages of a Shoot and of a KKP Cluster share: the root cause, the tree and the facts.

import { get } from '../../api/client.js';
import { h } from '../../lib/dom.js';
import { href } from '../../lib/route.js';
import { age } from '../../ui/age.js';
import { healthIcon, simulatedTag, staleTag } from '../../ui/badges.js';
import { card } from '../../ui/card.js';
import { nodeLabel, nodeMessage, tree } from './tree.js';

/** @import { Query } from '../../api/client.js' */
/** @import { Description, Row, TreeNode } from '../../api/types.js' */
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
 * @param {string} section
 * @param {string} label
 * @param {string} current
 */
export function breadcrumb(section, label, current) {
  return h('nav', { class: 'breadcrumb', 'aria-label': 'Breadcrumb' },
    h('a', { href: href([section]) }, label), ` / ${current}`,
  );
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
    verdict(description.rootCause),
    h('div', { class: 'with-sidebar' },
      card('Components', tree(description.tree)),
      h('div', { class: 'stack' },
        outlook,
        row && card('Details', factList([...facts, created])),
      ),
    ),
  ];
}

/** @param {TreeNode} [cause] */
function verdict(cause) {
  if (!cause) {
    return h('p', { class: 'notice verdict line', 'data-tone': 'healthy' }, healthIcon('healthy'), 'All is well.');
  }
  return h('section', { class: 'notice verdict', 'data-tone': cause.health, 'aria-label': 'Root cause' },
    h('h2', {}, 'Root cause'),
    h('p', { class: 'line' }, nodeLabel(cause)),
    nodeMessage(cause),
  );
}

/** @param {Fact[]} facts */
export function factList(facts) {
  const known = facts.filter(([, value]) => value);
  return h('dl', { class: 'facts' }, known.flatMap(([term, value]) => [h('dt', {}, term), h('dd', {}, value)]));
}
