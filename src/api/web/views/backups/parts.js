// What the fleet's list of backups and a Shoot's page both show.

import { inPageWords } from '../../api/wording.js';
import { h } from '../../lib/dom.js';
import { kibibytes } from '../../lib/format.js';
import { meter, tag } from '../../ui/badges.js';
import { secondLine } from '../../ui/table.js';

/** @import { BackupOutline, Readiness } from '../../api/types.js' */

/** @type {Record<string, string>} */
const TONES = {
  fresh: 'healthy', good: 'healthy', overdue: 'unhealthy', unusable: 'unhealthy', orphaned: 'stale', flawed: 'stale',
};

export const TARGET_FIELD = { name: 'targetSeed', label: 'Could it move to seed', placeholder: 'Name a seed' };

/** @param {string} verdict A freshness or a grade. */
export function verdictTag(verdict) {
  return tag(TONES[verdict] ?? 'neutral', verdict.replace('-', ' '));
}

/**
 * @param {BackupOutline | undefined} outline
 * @param {number} limit
 */
export function sizeGauge(outline, limit) {
  if (!outline) return undefined;
  const { sizeBytes, oldFormat } = outline;
  const fitting = sizeBytes > limit * 0.8 ? 'stale' : 'healthy';
  return h('span', { class: 'gauge' },
    meter(sizeBytes, limit, sizeBytes > limit ? 'unhealthy' : fitting),
    `${kibibytes(sizeBytes)} of ${kibibytes(limit)}`,
    oldFormat && tag('stale', 'old format'),
  );
}

/** @param {Readiness} row */
export function migration({ canMigrate, obstacles }) {
  if (canMigrate === undefined) return undefined;
  if (canMigrate) return tag('healthy', 'could start');
  return [tag('unhealthy', 'could not start'), secondLine(obstacles.map(inPageWords).join('; '))];
}
