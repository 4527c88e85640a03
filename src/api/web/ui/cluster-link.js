// The way to a cluster that may be a Shoot or a KKP Cluster.

import { h } from '../lib/dom.js';
import { qualifiedName } from '../lib/format.js';
import { href } from '../lib/route.js';

/** @import { ClusterReference } from '../api/types.js' */

/** @param {ClusterReference} cluster */
export function clusterHref({ kind, namespace, name, seed }) {
  return kind === 'Cluster' ? href(['clusters', name], { seed }) : href(['shoots', namespace, name]);
}

/** @param {ClusterReference} cluster */
export function clusterLink(cluster) {
  return h('a', { href: clusterHref(cluster) }, qualifiedName(cluster));
}

/**
 * What tells clusters of one name apart.
 * @param {ClusterReference} cluster
 */
export function clusterPlace({ kind, namespace, seed }) {
  return h('span', {}, kind === 'Cluster' ? `KKP · ${seed}` : namespace);
}
