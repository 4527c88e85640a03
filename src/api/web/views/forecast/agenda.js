// Events as a list, day by day.

import { h } from '../../lib/dom.js';
import { clockTime, fullTime, longDate, qualifiedName } from '../../lib/format.js';
import { simulatedTag, tag } from '../../ui/badges.js';
import { clusterHref } from '../../ui/cluster-link.js';
import { EVENT_KINDS, isAverted } from './kinds.js';

/** @import { ForecastEvent } from '../../api/types.js' */

/**
 * @param {ForecastEvent[]} events In the order of their times.
 * @param {{ showsOwner: boolean }} options
 */
export function agenda(events, { showsOwner }) {
  const days = Map.groupBy(events, ({ time }) => longDate(new Date(time)));
  return h('div', { class: 'agenda' }, [...days].flatMap(([day, eventsOfDay]) => [
    h('h3', {}, day),
    h('ol', {}, eventsOfDay.map((event) => entry(event, showsOwner))),
  ]));
}

/**
 * @param {ForecastEvent} event
 * @param {boolean} showsOwner
 */
function entry(event, showsOwner) {
  const { label, tone } = EVENT_KINDS[event.kind];
  const time = new Date(event.time);
  return h('li', { 'data-tone': tone, class: isAverted(event) && 'averted' },
    h('time', { datetime: event.time, title: fullTime(time) }, clockTime(time)),
    h('div', {},
      h('p', { class: 'line' },
        tag(tone, label),
        showsOwner && [owner(event), simulatedTag(event)],
        event.target && h('code', {}, `${event.target} ${event.from}`, event.to && ` → ${event.to}`),
        event.effect === 'EDIT_EFFECT_ADDED' && h('strong', { class: 'effect' }, 'Only with the expiry'),
        isAverted(event) && h('strong', { class: 'effect' }, 'Only without the expiry'),
      ),
      h('p', { class: 'muted' }, event.cause),
    ),
  );
}

/** @param {ForecastEvent} event */
function owner(event) {
  if (event.kind === 'FORECAST_KIND_PROJECT_DELETION') return h('strong', {}, event.name);
  return h('a', { href: clusterHref({ ...event, kind: event.objectKind }) }, qualifiedName(event));
}
