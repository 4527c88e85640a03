import { h, patch } from '../lib/dom.js';
import { sleep } from '../lib/schedule.js';

const TYPING_PAUSE_MS = 300;

/**
 * The suggestions of an input. They are asked for only while the user is in it.
 * @param {string} field
 * @param {HTMLInputElement | HTMLSelectElement} input
 * @param {import('../api/suggestions.js').Suggest} suggest
 * @param {AbortSignal} lifetime
 */
export function suggestionList(field, input, suggest, lifetime) {
  const list = h('datalist', { id: `suggestions-${field}` });
  let question = new AbortController();

  async function renew() {
    question.abort();
    question = new AbortController();
    const signal = AbortSignal.any([lifetime, question.signal]);
    await sleep(TYPING_PAUSE_MS, signal);
    // The field works without them, and the view's own request reports what is wrong.
    const values = await suggest(field, input.value.trim(), signal).catch(() => undefined);
    if (values) patch(list, [...new Set(values)].filter(Boolean).sort().map((value) => h('option', { value })));
  }

  input.setAttribute('list', list.id);
  input.addEventListener('focus', renew);
  input.addEventListener('input', renew);
  return list;
}
