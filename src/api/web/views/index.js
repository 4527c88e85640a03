// Which view a route names.

import { h } from '../lib/dom.js';
import { href } from '../lib/route.js';
import { emptyState } from '../ui/notices.js';
import { readinessView } from './backups/fleet.js';
import { backupsView } from './backups/shoot.js';
import { clusterView } from './describe/cluster.js';
import { seedView } from './describe/seed.js';
import { shootView } from './describe/shoot.js';
import { clustersView } from './fleet/clusters.js';
import { seedsView } from './fleet/seeds.js';
import { shootsView } from './fleet/shoots.js';
import { forecastView } from './forecast/forecast.js';
import { inventoryView } from './inventory.js';
import { problemsView } from './problems.js';
import { newRolloutView } from './rollouts/create.js';
import { rolloutsView } from './rollouts/list.js';
import { rolloutView } from './rollouts/rollout.js';
import { shadowView } from './shadow.js';

/** @import { Params } from '../lib/route.js' */

/**
 * @typedef {object} View
 * @property {string} title
 * @property {Node[]} content
 * @property {string} [section] Its place in the navigation, if that is not the route's first segment.
 * @property {(params: Params) => void} [update] Called at the start, and whenever the URL's parameters change.
 */

/**
 * @param {string[]} path
 * @param {AbortSignal} lifetime Aborts when the user leaves the view.
 * @returns {View}
 */
export function viewAt([section, ...names], lifetime) {
  switch ([section, ...names.map(() => '*')].join('/')) {
    case 'problems':
      return problemsView(lifetime);
    case 'shoots':
      return shootsView(lifetime);
    case 'shoots/*/*':
      return shootView({ namespace: names[0], name: names[1] }, lifetime);
    case 'clusters':
      return clustersView(lifetime);
    case 'clusters/*':
      return clusterView(names[0], lifetime);
    case 'seeds':
      return seedsView(lifetime);
    case 'seeds/*':
      return seedView(names[0], lifetime);
    case 'inventory':
      return inventoryView(lifetime);
    case 'rollouts':
      return rolloutsView(lifetime);
    case 'rollouts/*':
      return rolloutView(names[0], lifetime);
    // Below `rollouts`, it would hide a rollout of the same name.
    case 'new-rollout':
      return newRolloutView(lifetime);
    case 'forecast':
      return forecastView(lifetime);
    case 'backups':
      return readinessView(lifetime);
    case 'backups/*/*':
      return backupsView({ namespace: names[0], name: names[1] }, lifetime);
    case 'shadow':
      return shadowView(lifetime);
    default:
      return {
        title: 'No such page',
        content: [emptyState('No such page', h('a', { href: href(['problems']) }, 'Go to the problems'))],
      };
  }
}
