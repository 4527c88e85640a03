// The fleet in four tiles. Each count links to the list that it counts.

import { get } from '../../api/client.js';
import { h } from '../../lib/dom.js';
import { number } from '../../lib/format.js';
import { href } from '../../lib/route.js';
import { LEVELS, NEEDS_ATTENTION } from '../../ui/attention.js';
import { capacityMeter, meter, simulatedTag, tag } from '../../ui/badges.js';
import { Panel } from '../../ui/panel.js';

/** @import { Count, SeedSummary, Summary } from '../../api/types.js' */
/** @import { Child } from '../../lib/dom.js' */

/** KKP Clusters and Seeds change without a word on the Shoots' stream. */
const REFRESH_MS = 10_000;
/** As many as a tile has room for. */
const MOST_BARS = 4;

/** @param {AbortSignal} lifetime */
export function summaryPanel(lifetime) {
  const panel = new Panel({ subject: 'the summary', render: tiles, refreshMs: REFRESH_MS, lifetime });
  panel.show((signal) => get('v1/summary', {}, signal));
  return panel;
}

/** @param {Summary} summary */
function tiles(summary) {
  const { shoots, attention, clusters, clusterAttention, versions, seeds } = summary;
  const hasCapacity = seeds.some(({ capacity }) => capacity !== undefined);
  /**
   * @param {string} title
   * @param {Child[]} content
   */
  const tile = (title, ...content) => h('section', { class: 'card tile', 'aria-label': title },
    h('div', { class: 'line' }, h('h2', {}, title), summary.partial && tag('stale', 'partial'), simulatedTag(summary)),
    content,
  );
  return [h('div', { class: 'tiles' },
    tile('Shoots by attention', ...breakdown('shoots', shoots, attention, shootRemarks(summary))),
    clusters > 0 && tile('KKP Clusters', ...breakdown('clusters', clusters, clusterAttention, [])),
    versions.length > 0 && tile('Kubernetes versions', versionCounts(versions, shoots)),
    seeds.length > 0 && tile(hasCapacity ? 'Seed capacity' : 'Shoots by seed', ...fullestSeeds(seeds)),
  )];
}

/** @param {Summary} summary */
function shootRemarks({ states, unscheduled }) {
  // A Shoot counts as hibernated until it has finished waking, so its state has to say so too.
  const asleep = states.find(({ name }) => name === 'Hibernated')?.count ?? 0;
  const sleepers = href(['shoots'], { hibernated: 'true', text: 'Hibernated' });
  return [
    asleep > 0 && h('a', { class: 'muted', href: sleepers }, `${number(asleep)} asleep`),
    unscheduled > 0 && h('span', { class: 'muted' }, `${number(unscheduled)} unscheduled`),
  ];
}

/**
 * @param {string} section
 * @param {number} total
 * @param {Count[]} counts By level.
 * @param {Child[]} remarks
 */
function breakdown(section, total, counts, remarks) {
  const levels = Object.entries(LEVELS)
    .map(([level, style]) => ({ level, ...style, count: counts.find(({ name }) => name === level)?.count ?? 0 }))
    .filter(({ count }) => count > 0);
  const needy = levels.filter(({ level }) => NEEDS_ATTENTION.split(',').includes(level));
  const needyCount = needy.reduce((sum, { count }) => sum + count, 0);
  return [
    h('a', { class: 'total', href: href([section], { attention: NEEDS_ATTENTION }) },
      h('strong', {}, number(needyCount)), ` of ${number(total)} ${needyCount === 1 ? 'needs' : 'need'} attention`,
    ),
    h('div', { class: 'shares' }, levels.map(({ tone, count }) => h('span', { 'data-tone': tone, '--count': count }))),
    h('p', { class: 'legend' },
      levels.map(({ level, tone, count }) =>
        h('a', { class: 'health', 'data-tone': tone, href: href([section], { attention: level }) },
          `${number(count)} ${level}`,
        ),
      ),
      h('span', { class: 'line trailing' }, remarks),
    ),
  ];
}

/** @param {Child[][]} rows */
function bars(rows) {
  return h('ul', { class: 'bars' }, rows.map((row) => h('li', {}, row)));
}

/**
 * The oldest versions matter most, so none is left out. Many do without their bars.
 * @param {Count[]} versions
 * @param {number} shoots
 */
function versionCounts(versions, shoots) {
  const rows = versions.map(({ name, count }) => [
    // No filter selects the Shoots that name no version.
    name ? h('a', { href: href(['shoots'], { version: name }) }, name) : h('span', {}, 'unknown'),
    versions.length <= MOST_BARS && meter(count, shoots, 'neutral'),
    h('span', {}, number(count)),
  ]);
  return rows.length <= MOST_BARS ? bars(rows) : h('ul', { class: 'counts' }, rows.map((row) => h('li', {}, row)));
}

/**
 * Those that do not answer come first.
 * @param {SeedSummary[]} seeds
 */
function fullestSeeds(seeds) {
  if (seeds.length <= MOST_BARS) return [bars(seeds.map(seedBar))];
  /** @param {SeedSummary} seed */
  const fullness = ({ shoots, capacity }) => (capacity === undefined ? 0 : shoots / Math.max(capacity, 1));
  const sorted = seeds.toSorted((a, b) =>
    Number(b.stale) - Number(a.stale) || fullness(b) - fullness(a) || b.shoots - a.shoots);
  return [
    bars(sorted.slice(0, MOST_BARS - 1).map(seedBar)),
    h('a', { class: 'small', href: href(['seeds']) }, `All ${number(seeds.length)} seeds`),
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
