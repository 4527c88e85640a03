// Whether something needs a person, why, and since when.

import { h } from '../lib/dom.js';
import { age } from './age.js';

/** @import { Attention, Level } from '../api/types.js' */

/**
 * The most urgent first.
 * @type {Record<Level, { label: string, tone: string }>}
 */
export const LEVELS = {
  failing: { label: 'Failing', tone: 'unhealthy' },
  stuck: { label: 'Stuck', tone: 'stuck' },
  unknown: { label: 'Unknown', tone: 'unknown' },
  working: { label: 'Working', tone: 'progressing' },
  ok: { label: 'OK', tone: 'healthy' },
};

/** The levels at which a person has to look, as the API's filter takes them. */
export const NEEDS_ATTENTION = 'failing,stuck,unknown';

/** @param {Attention} attention */
export function levelBadge({ level }) {
  const { label, tone } = LEVELS[level];
  return h('span', { class: 'health level', 'data-tone': tone }, label);
}

/** @param {Attention} attention */
export function sinceWhen({ level, since }) {
  if (!since || level === 'ok') return undefined;
  const words = level === 'working' ? ['progress ', age(since), ' ago'] : ['for ', age(since)];
  return h('span', { class: 'muted since' }, words);
}

/**
 * All of it, for a row.
 * @param {Attention} attention
 */
export function attentionCell(attention) {
  const { level, cause } = attention;
  return h('div', { class: 'attention', 'data-level': level },
    h('p', {}, levelBadge(attention), ' ', sinceWhen(attention)),
    cause && h('p', { class: 'cause' }, cause),
  );
}
