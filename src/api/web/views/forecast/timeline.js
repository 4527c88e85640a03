// A page of events on a time axis, with a lane for each kind. The agenda has the same as text.

import { h } from '../../lib/dom.js';
import { clockTime, DAY_MS, fullTime, number, qualifiedName, shortDate } from '../../lib/format.js';
import { EVENT_KINDS, isAverted } from './kinds.js';

/** @import { Forecast, ForecastEvent } from '../../api/types.js' */
/** @typedef {(time: string | Date) => number} Scale From a time to its place on the axis, between 0 and 1. */

/** Events within one of these steps of the axis share a dot. */
const STEPS = 60;
const MOST_TICKS = 8;

/**
 * @param {Forecast} forecast
 * @param {boolean} isFirstPage
 */
export function timeline({ events, until, nextPageToken }, isFirstPage) {
  const [start, end] = [Date.now(), Date.parse(until)];
  /** @type {Scale} */
  const scale = (time) => Math.min(Math.max((new Date(time).getTime() - start) / (end - start), 0), 1);
  const byKind = Map.groupBy(events.filter((event) => !isAverted(event)), ({ kind }) => kind);
  const lanes = Object.entries(EVENT_KINDS).flatMap(([kind, style]) => {
    const eventsOfKind = byKind.get(kind);
    return eventsOfKind ? [{ ...style, dots: dots(eventsOfKind, scale) }] : [];
  });
  return h('div', { class: 'card padded timeline', role: 'img', 'aria-label': 'Timeline of the events listed below' },
    h('div', {}, lanes.map(({ label }) => h('div', { class: 'lane' }, label))),
    h('div', { class: 'plot' },
      ticks(start, end).map(({ time, label }) => h('span', { class: 'tick', '--at': scale(time) }, label)),
      !isFirstPage && offPage(0, scale(events[0].time), 'Earlier pages'),
      nextPageToken && offPage(scale(events[events.length - 1].time), 1, 'Later pages'),
      lanes.map((lane) => h('div', { class: 'lane', 'data-tone': lane.tone }, lane.dots)),
    ),
  );
}

/**
 * @param {ForecastEvent[]} events
 * @param {Scale} scale
 */
function dots(events, scale) {
  const steps = Map.groupBy(events, ({ time }) => Math.round(scale(time) * STEPS));
  return [...steps.values()].map(([first, ...others]) => {
    const more = others.length > 0 ? `, and ${number(others.length)} more` : '';
    const title = `${qualifiedName(first)}, ${fullTime(new Date(first.time))}${more}`;
    return h('span', { class: 'dot', title, '--at': scale(first.time) }, more && number(others.length + 1));
  });
}

/**
 * Whole hours for a short period, and otherwise midnights.
 * @param {number} start
 * @param {number} end
 */
function ticks(start, end) {
  const days = (end - start) / DAY_MS;
  const isShort = days < 2;
  const hoursApart = isShort ? 3 : 24 * Math.ceil(days / MOST_TICKS);
  const found = [];
  const time = new Date(start);
  for (time.setHours(0, 0, 0, 0); time.getTime() < end; time.setHours(time.getHours() + hoursApart)) {
    if (time.getTime() > start) found.push({ time: new Date(time), label: (isShort ? clockTime : shortDate)(time) });
  }
  return found;
}

/**
 * Covers a stretch whose events are on other pages, so that it does not pass for a quiet one.
 * @param {number} from
 * @param {number} to
 * @param {string} label
 */
function offPage(from, to, label) {
  return h('span', { class: 'off-page', '--at': from, '--to': to }, label);
}
