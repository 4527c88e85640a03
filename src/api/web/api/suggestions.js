// The values that a filter can take, from all that the caller may see and not only from the rows on show.

import { get } from './client.js';

/** @import { Summary } from './types.js' */
/** @typedef {(field: string, typed: string, signal: AbortSignal) => Promise<string[]>} Suggest */

/** The largest page. In a larger fleet, what is typed narrows the search. */
const SAMPLE_SIZE = 1000;

/**
 * @param {string} kind The plural, as in the API's path and answer.
 * @returns {Suggest}
 */
export function suggestionsFrom(kind) {
  return async (field, typed, signal) => {
    if (kind === 'shoots' && ['seed', 'targetSeed', 'version', 'poolVersion'].includes(field)) {
      /** @type {Summary} */
      const { seeds, versions } = await get('v1/summary', {}, signal);
      return (/seed/i.test(field) ? seeds : versions).map(({ name }) => name);
    }
    /** @type {Record<string, Record<string, string>[]>} */
    const page = await get(`v1/${kind}`, { text: typed, pageSize: SAMPLE_SIZE }, signal);
    return page[kind].map((row) => row[field]);
  };
}

/** @type {Suggest} */
export async function poolSuggestions(field, typed, signal) {
  if (field === 'namespace') return suggestionsFrom('shoots')(field, typed, signal);
  /** @type {{ pools: Record<string, string>[] }} */
  const { pools } = await get('v1/pools', { pageSize: SAMPLE_SIZE }, signal);
  return pools.map((pool) => pool[field]);
}

/** @type {Suggest} */
export async function shadowSuggestions(field, _typed, signal) {
  /** @type {import('./types.js').ShadowPage} */
  const { controllers, writes } = await get('v1/shadow-writes', { pageSize: SAMPLE_SIZE }, signal);
  return field === 'controller' ? controllers : writes.map(({ namespace }) => namespace);
}
