// The fleet in four tiles. Each count links to the list that it counts.

import { get } from '../../api/client.js';
import { h } from '../../lib/dom.js';
import { number } from '../../lib/format.js';
import { href } from '../../lib/route.js';
import { capacityMeter, meter, simulatedTag, tag } from '../../ui/badges.js';
import { Panel } from '../../ui/panel.js';

/** @import { Count, SeedSummary, Summary } from '../../api/types.js' */
/** @import { Child } from '../../lib/dom.js' */

/** KKP Clusters and Seeds change without a word on the Shoots' stream. */
const REFRESH_MS = 10_000;

/** @param {AbortSignal} lifetime */
export function summaryPanel(lifetime) {
  const panel = new Panel({ subject: 'the summary', render: tiles, refreshMs: REFRESH_MS, lifetime });
  panel.show((signal) => get('v1/summary', {}, signal));
  return panel;
}

/** @param {Summary} summary */
function tiles(summary) {
  const { shoots, hibernated, unscheduled, health, clusters, clusterHealth, versions, seeds } = summary;
  /**
   * @param {string} title
   * @param {Child[]} content
   */
  const tile = (title, ...content) => h('section', { class: 'card tile', 'aria-label': title },
    h('div', { class: 'line' }, h('h2', {}, title), summary.partial && tag('stale', 'partial'), simulatedTag(summary)),
    content,
  );
  return [h('div', { class: 'tiles' },
    tile('Shoots by health',
      total(shoots,
        hibernated > 0 && h('a', { href: href(['shoots'], { hibernated: 'true' }) }, `${number(hibernated)} asleep`),
        unscheduled > 0 && h('span', {}, `${number(unscheduled)} unscheduled`),
      ),
      ...healthBreakdown('shoots', health),
    ),
    clusters > 0 && tile('KKP Clusters', total(clusters), ...healthBreakdown('clusters', clusterHealth)),
    versions.length > 0 && tile('Kubernetes versions', bars(versions.map((version) => versionBar(version, shoots)))),
    seeds.length > 0 && tile('Seed capacity', bars(seeds.map(seedBar))),
  )];
}

/**
 * @param {number} count
 * @param {Child[]} remarks
 */
function total(count, ...remarks) {
  return h('p', { class: 'total' }, h('strong', {}, number(count)), remarks);
}

/**
 * @param {string} section
 * @param {Count[]} counts
 */
function healthBreakdown(section, counts) {
  const present = counts.filter(({ count }) => count > 0);
  return [
    h('div', { class: 'shares' }, present.map(({ name, count }) => h('span', { 'data-tone': name, '--count': count }))),
    h('p', { class: 'legend' }, present.map(({ name, count }) =>
      h('a', { class: 'health', 'data-tone': name, href: href([section], { health: name }) },
        `${number(count)} ${name}`,
      ),
    )),
  ];
}

/** @param {Child[][]} rows */
function bars(rows) {
  return h('ul', { class: 'bars' }, rows.map((row) => h('li', {}, row)));
}

/**
 * @param {Count} version
 * @param {number} shoots
 */
function versionBar({ name, count }, shoots) {
  return [
    h('a', { href: href(['shoots'], { version: name }) }, name || 'unknown'),
    meter(count, shoots, 'neutral'),
    h('span', {}, number(count)),
  ];
}

/** @param {SeedSummary} seed */
function seedBar({ name, shoots, capacity, stale }) {
  const isLimited = capacity !== undefined;
  return [
    h('span', {}, h('a', { href: href(['shoots'], { seed: name }) }, name), stale && tag('stale', 'stale')),
    isLimited ? capacityMeter(shoots, capacity) : h('span'),
    h('span', {}, number(shoots), isLimited && ` of ${number(capacity)}`),
  ];
}
