import { h } from '../lib/dom.js';
import { qualifiedName } from '../lib/format.js';
import { tag } from './badges.js';

/** @type {Record<string, string | undefined>} */
const VERB_TONES = { create: 'healthy', delete: 'unhealthy' };

/**
 * Names a request to a cluster.
 * @param {import('../api/types.js').Write} write
 */
export function writeLabel(write) {
  return [
    tag(VERB_TONES[write.verb] ?? 'progressing', write.verb),
    h('span', { class: 'muted' }, write.kind),
    h('strong', {}, qualifiedName(write)),
    write.subresource && tag('neutral', write.subresource),
  ];
}
