// Small marks on rows and headings. None relies on colour alone.

import { h } from '../lib/dom.js';
import { capitalised } from '../lib/format.js';
import { age } from './age.js';

/** @import { Child } from '../lib/dom.js' */
/** @import { Provenance } from '../api/types.js' */

/**
 * A stuck cluster can be healthy by its label, so that word is never green.
 * @param {string} health
 */
export function healthWord(health) {
  return h('span', { class: 'state', 'data-tone': health === 'healthy' ? 'neutral' : health }, capitalised(health));
}

/**
 * A shape for each health.
 * @param {string} health
 */
export function healthIcon(health) {
  return h('span', { class: 'health', 'data-tone': health, role: 'img', 'aria-label': health, title: health });
}

/**
 * @param {string} tone A health, `stale`, `sleep` or `neutral`.
 * @param {Child[]} content
 */
export function tag(tone, ...content) {
  return h('span', { class: 'tag', 'data-tone': tone }, content);
}

/** @param {{ simulated: boolean }} object */
export function simulatedTag({ simulated }) {
  return simulated && h('span', { class: 'tag simulated', title: 'The sandbox made this up' }, 'simulated');
}

/** @param {Provenance} row */
export function staleTag({ stale, staleSince }) {
  return stale && (staleSince ? tag('stale', 'stale for ', age(staleSince)) : tag('stale', 'stale, never seen'));
}

/**
 * A bar that only repeats the numbers beside it.
 * @param {number} part
 * @param {number} whole
 * @param {string} tone
 */
export function meter(part, whole, tone) {
  const share = whole > 0 ? Math.min(part / whole, 1) : 0;
  return h('span', { class: 'meter', 'data-tone': tone, 'aria-hidden': 'true', '--share': share });
}

/**
 * @param {number} shoots
 * @param {number} capacity
 */
export function capacityMeter(shoots, capacity) {
  const nearlyFull = shoots >= capacity * 0.8 ? 'stale' : 'healthy';
  return meter(shoots, capacity, shoots >= capacity ? 'unhealthy' : nearlyFull);
}
