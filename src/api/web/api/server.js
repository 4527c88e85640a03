// What the server says of itself.

import { get } from './client.js';

/** @import { Summary } from './types.js' */

/**
 * Whether it is known to refuse every write. If that cannot be found out, a write's own answer will tell.
 * @param {AbortSignal} signal
 */
export async function isReadOnly(signal) {
  /** @type {Summary | undefined} */
  const summary = await get('v1/summary', {}, signal).catch(() => undefined);
  return summary?.readOnly ?? false;
}
