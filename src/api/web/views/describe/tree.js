// The describe tree, as nested lists that fold.

import { h } from '../../lib/dom.js';
import { number } from '../../lib/format.js';
import { age } from '../../ui/age.js';
import { healthIcon, tag } from '../../ui/badges.js';

/** @import { TreeNode } from '../../api/types.js' */

/** @param {TreeNode} root */
export function tree(root) {
  return h('ul', { class: 'tree' }, branch(root));
}

/** @param {TreeNode} node */
export function nodeLabel({ health, kind, name, count, summary, codes, since }) {
  const isPast = health === 'healthy' || kind === 'Maintenance';
  return [
    healthIcon(health),
    h('span', { class: 'muted' }, kind),
    name && h('strong', {}, name),
    count > 1 && tag('neutral', `and ${number(count - 1)} alike`),
    summary && h('span', { class: 'summary', 'data-tone': health }, summary),
    ...codes.map((code) => tag(health, h('code', {}, code))),
    since && h('span', { class: 'muted since' }, !isPast && 'since ', age(since), ' ago'),
  ];
}

/** @param {TreeNode} node */
export function nodeMessage({ message }) {
  return message && h('p', { class: 'message' }, message);
}

/**
 * @param {TreeNode} node
 * @returns {HTMLElement}
 */
function branch(node) {
  if (node.children.length === 0) return h('li', {}, h('div', { class: 'line' }, nodeLabel(node)), nodeMessage(node));
  const key = `${node.kind}/${node.name}`;
  // The name keeps one branch's fold from passing to another when their order changes.
  return h('li', {}, h('details', { open: true, 'data-branch': key },
    h('summary', { class: 'line', 'data-key': key }, nodeLabel(node)),
    nodeMessage(node),
    h('ul', {}, node.children.map(branch)),
  ));
}
