// One of Gardener's Seeds.

import { get } from '../../api/client.js';
import { healthWord } from '../../ui/badges.js';
import { breadcrumb } from '../../ui/breadcrumb.js';
import { Panel } from '../../ui/panel.js';
import { providerAndRegion } from '../fleet/columns.js';
import { connection, usage } from '../fleet/seeds.js';
import { describe, REFRESH_MS } from './description.js';

/** @import { Seed } from '../../api/types.js' */
/** @import { Described, Fact } from './description.js' */

/**
 * @param {string} name
 * @param {AbortSignal} lifetime
 * @returns {import('../index.js').View}
 */
export function seedView(name, lifetime) {
  /** @param {Described<Seed>} described */
  const render = (described) => describe(name, described, { facts: described.row ? facts(described.row) : [] });
  const panel = new Panel({ subject: name, render, refreshMs: REFRESH_MS, lifetime });
  panel.show(async (signal) => {
    const [description, row] = await Promise.all([
      get(`v1/seeds/${encodeURIComponent(name)}/describe`, {}, signal),
      // A caller may have the right to this Seed, and not to the list.
      findRow(name, signal).catch(() => undefined),
    ]);
    return { description, row };
  });
  return { title: name, content: [breadcrumb('seeds', 'Seeds', name), panel.element] };
}

/**
 * @param {string} name
 * @param {AbortSignal} signal
 */
async function findRow(name, signal) {
  /** @type {{ seeds: Seed[] }} */
  const { seeds } = await get('v1/seeds', { text: name, pageSize: 1000 }, signal);
  return seeds.find((seed) => seed.name === name);
}

/**
 * @param {Seed} seed
 * @returns {Fact[]}
 */
function facts(seed) {
  return [
    ['Health', healthWord(seed.health)],
    ['Connected', connection(seed)],
    ['Shoots', usage(seed)],
    ['Version', seed.version],
    ['Gardener', seed.gardenerVersion],
    ['Provider', providerAndRegion(seed)],
  ];
}
