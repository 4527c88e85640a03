// One KKP Cluster.

import { healthWord } from '../../ui/badges.js';
import { breadcrumb } from '../../ui/breadcrumb.js';
import { Panel } from '../../ui/panel.js';
import { clusterState } from '../fleet/clusters.js';
import { describe, loadDescription, REFRESH_MS } from './description.js';
import { timelineSection } from './timeline.js';

/** @import { Cluster } from '../../api/types.js' */
/** @import { Described, Fact } from './description.js' */

/**
 * @param {string} name
 * @param {AbortSignal} lifetime
 * @returns {import('../index.js').View}
 */
export function clusterView(name, lifetime) {
  const path = `v1/clusters/${encodeURIComponent(name)}`;
  const panel = new Panel({ subject: name, render, refreshMs: REFRESH_MS, lifetime });
  const timeline = timelineSection(path, lifetime);

  /** @param {Described<Cluster>} described */
  function render(described) {
    timeline.reveal();
    return describe(name, described, { facts: described.row ? facts(described.row) : [] });
  }

  return {
    title: name,
    content: [breadcrumb('clusters', 'Clusters', name), panel.element, timeline.element],
    update(params) {
      const query = { seed: params.seed };
      panel.show((signal) => loadDescription(path, query, signal));
      timeline.update(params, query);
    },
  };
}

/**
 * @param {Cluster} cluster
 * @returns {Fact[]}
 */
function facts(cluster) {
  return [
    ['Display name', cluster.humanReadableName],
    ['Project', cluster.project],
    ['Owner', cluster.owner],
    ['Health', healthWord(cluster.overallHealth)],
    ['State', clusterState(cluster)],
    ['Version', cluster.version],
    ['Seed', cluster.seed],
    ['Provider', cluster.provider],
  ];
}
