// What has happened to a Shoot or a KKP Cluster, and how far back that is known.

import { get } from '../../api/client.js';
import { inPageWords } from '../../api/wording.js';
import { h } from '../../lib/dom.js';
import { capitalised, clockTime, dateWithYear, fullTime, number } from '../../lib/format.js';
import { age } from '../../ui/age.js';
import { simulatedTag, tag } from '../../ui/badges.js';
import { warning } from '../../ui/notices.js';
import { Panel } from '../../ui/panel.js';
import { ParamsForm } from '../../ui/params-form.js';

/** @import { Query } from '../../api/client.js' */
/** @import { Timeline, TimelineCoverage, TimelineEntry } from '../../api/types.js' */
/** @import { Params } from '../../lib/route.js' */

/** Each answer costs the clusters several reads. */
const REFRESH_MS = 15_000;
/** Older entries are folded. */
const UNFOLDED = 20;

/** @type {Map<string, string>} */
const SOURCES = new Map([
  ['lifecycle', 'Lifecycle'],
  ['spec', 'Spec'],
  ['operation', 'Operation'],
  ['condition', 'Condition'],
  ['maintenance', 'Maintenance'],
  ['backup', 'Backup'],
  ['event', 'Event'],
  ['seed-event', 'Seed event'],
]);

/**
 * It stays hidden until `reveal`, so that a cluster that cannot be read gets one error and not two.
 * @param {string} path The cluster's.
 * @param {AbortSignal} lifetime
 */
export function timelineSection(path, lifetime) {
  /** @type {string | undefined} */
  let source;
  /** @type {import('../../ui/params-form.js').Field} */
  const field = { name: 'source', label: 'Source', choices: [['', 'All'], ...SOURCES] };
  const form = new ParamsForm({ label: 'Filter of the timeline', fields: [field], lifetime });
  const panel = new Panel({ subject: 'the timeline', render, refreshMs: REFRESH_MS, lifetime });
  const element = h('section', { class: 'card padded stack history', 'aria-label': 'Timeline', hidden: true },
    h('div', { class: 'line' }, h('h2', {}, 'Timeline'), form.element),
    panel.element,
  );

  /** @param {Timeline} timeline */
  function render(timeline) {
    const isChosen = (/** @type {{ source: string }} */ it) => !source || it.source === source;
    const [entries, coverage] = [timeline.entries.filter(isChosen), timeline.coverage.filter(isChosen)];
    const missing = coverage.filter((it) => it.missing).map((it) => labelOf(it.source));
    const older = entries.slice(UNFOLDED);
    return [
      missing.length > 0 && warning(`This timeline is incomplete. Missing in whole or in part: ${missing.join(', ')}.`),
      h('div', { class: 'with-sidebar' },
        h('div', { class: 'stack', role: 'group', 'aria-label': 'Entries' },
          entries.length > 0 ? byDay(entries.slice(0, UNFOLDED)) : h('p', { class: 'muted' }, 'There are no entries.'),
          older.length > 0 && h('details', {}, h('summary', {}, `${number(older.length)} older`), byDay(older)),
        ),
        coverage.length > 0 && h('div', {},
          h('div', { class: 'line' }, h('h3', {}, 'How far back this goes'), simulatedTag(timeline)),
          h('ul', { class: 'coverage', 'aria-label': 'Coverage' }, coverage.map(coverageItem)),
        ),
      ),
    ];
  }

  return {
    element,
    reveal() {
      element.hidden = false;
    },
    /**
     * @param {Params} params
     * @param {Query} query
     */
    update(params, query = {}) {
      source = params.source;
      form.update(params);
      panel.show((signal) => get(`${path}/timeline`, query, signal));
    },
  };
}

/** @param {string} source */
function labelOf(source) {
  return SOURCES.get(source) ?? source;
}

/** @param {TimelineEntry[]} entries */
function byDay(entries) {
  const days = Map.groupBy(entries, ({ time }) => dateWithYear(new Date(time)));
  return h('div', { class: 'agenda' }, [...days].flatMap(([day, entriesOfDay]) => [
    h('h3', {}, day),
    h('ol', {}, entriesOfDay.map(entryItem)),
  ]));
}

/** @param {TimelineEntry} entry */
function entryItem(entry) {
  const time = new Date(entry.time);
  return h('li', {},
    h('time', { datetime: entry.time, title: fullTime(time) }, clockTime(time)),
    h('p', {},
      tag('neutral', labelOf(entry.source)), ' ',
      entry.warning && [tag('unhealthy', 'warning'), ' '],
      h('span', {}, entry.message),
      entry.actor && h('span', { class: 'muted' }, ` by ${entry.actor}`),
    ),
  );
}

/** @param {TimelineCoverage} coverage */
function coverageItem({ source, since, note, missing }) {
  return h('li', {},
    h('p', { class: 'line' },
      h('strong', {}, labelOf(source)),
      since ? h('span', {}, 'goes back ', age(since)) : !missing && h('span', {}, 'has no entries'),
      missing && tag('stale', since ? 'partial' : 'missing'),
    ),
    h('p', { class: 'muted small' }, capitalised(inPageWords(note))),
  );
}
