// Says whether a view follows its watch stream.

import { watch } from '../api/watch.js';
import { h, patch } from '../lib/dom.js';
import { age } from './age.js';

/**
 * @param {string} kind
 * @param {() => void} refresh Called when the view may be out of date.
 * @param {AbortSignal} lifetime
 */
export function liveStatus(kind, refresh, lifetime) {
  const state = h('span', { role: 'status' });
  const detail = h('span');
  const element = h('p', { class: 'live' }, state, detail);
  /** @type {Date | undefined} */
  let lastHeard;

  /**
   * @param {string} tone
   * @param {string} text
   * @param {Date} [since]
   */
  function show(tone, text, since) {
    element.dataset.tone = tone;
    patch(state, text);
    patch(detail, since && [', last heard ', age(since), ' ago']);
  }

  show('unknown', 'Connecting');
  watch(kind, {
    onChange: refresh,
    onLive() {
      lastHeard = new Date();
      show('healthy', 'Live');
    },
    onLost(error) {
      if (lastHeard && error.isTransient) show('stale', 'Reconnecting', lastHeard);
      else show('unknown', 'Not live');
      // The list then says why, and drops its rows if the right to them is gone.
      refresh();
    },
  }, lifetime);
  return element;
}
