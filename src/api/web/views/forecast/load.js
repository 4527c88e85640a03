// Turns the view's parameters into requests for a forecast.

import { get, post } from '../../api/client.js';
import { DAY_MS } from '../../lib/format.js';

/** @import { Forecast, Page } from '../../api/types.js' */
/** @import { Params } from '../../lib/route.js' */
/** @import { PageQuery } from '../../ui/pager.js' */

const DEFAULT_DAYS = 7;
const MOST_DAYS = 365;
/** What an expiry causes comes in the maintenance windows after it. */
const DAYS_AFTER_EXPIRY = 7;
/** The API takes one whole name, so each name that has the typed text costs a request. */
const MOST_NAMES = 10;
const LARGEST_PAGE = 1000;

/**
 * The end of the period. A what-if stretches it, so that its effects are within it.
 * @param {Params} params
 */
export function periodOf({ days, expire, on }) {
  const now = Date.now();
  const chosen = now + Math.min(Number(days) > 0 ? Number(days) : DEFAULT_DAYS, MOST_DAYS) * DAY_MS;
  const expiry = expire && on ? Date.parse(on) : NaN;
  const isStretched = expiry + DAY_MS > chosen;
  // An expiry beyond the forecast's reach is left for the server to refuse.
  const stretched = Math.max(Math.min(expiry + DAYS_AFTER_EXPIRY * DAY_MS, now + MOST_DAYS * DAY_MS), expiry);
  return { until: new Date(isStretched ? stretched : chosen), isStretched };
}

/**
 * @param {Params} params `name` may be any part of a Shoot's name.
 * @param {PageQuery} page
 * @param {AbortSignal} signal
 * @returns {Promise<Forecast>}
 */
export async function loadForecast(params, page, signal) {
  const typed = params.name?.toLowerCase();
  if (!typed) return ask(params, page, signal);
  const { names, isComplete } = await shootNamesWith(typed, params, signal);
  if (isComplete && names.every((name) => name === typed)) return ask({ ...params, name: typed }, page, signal);

  // A Project is found only by its whole name.
  const asked = new Set(/^[a-z0-9]([a-z0-9-]*[a-z0-9])?$/.test(typed) ? [typed, ...names] : names);
  const forecasts = [];
  for (const name of asked) {
    forecasts.push(await ask({ ...params, name }, { pageSize: LARGEST_PAGE, pageToken: '' }, signal));
  }
  const isWhole = isComplete && forecasts.every(({ nextPageToken }) => !nextPageToken);
  const forecast = joined(forecasts, page);
  const tooMany = { namespace: '', name: typed, problem: 'too much matches this; type more of the name' };
  return isWhole ? forecast : { ...forecast, gaps: [tooMany, ...forecast.gaps] };
}

/**
 * @param {Params} params
 * @param {PageQuery} page
 * @param {AbortSignal} signal
 * @returns {Promise<Forecast>}
 */
function ask(params, page, signal) {
  const { kinds, namespace, name, seed, expire, image, profile, on, show } = params;
  const query = { kinds, namespace, name, seed, until: periodOf(params).until.toISOString(), ...page };
  if (!expire) return get('v1/forecast', query, signal);
  const expiration = { version: expire, image, cloudProfile: profile, time: on && `${on}T00:00:00Z` };
  return post('v1/forecast/preview', { ...query, expirations: [expiration], changesOnly: show !== 'all' }, signal);
}

/**
 * @param {string} part
 * @param {Params} params
 * @param {AbortSignal} signal
 */
async function shootNamesWith(part, { namespace, seed }, signal) {
  /** @type {Page & { shoots: { name: string }[] }} */
  const found = await get('v1/shoots', { namespace, seed, text: `/${part}`, pageSize: LARGEST_PAGE }, signal);
  const names = [...new Set(found.shoots.map(({ name }) => name))].filter((name) => name.includes(part));
  const isComplete = names.length === 0 || (names.length <= MOST_NAMES && !found.nextPageToken);
  return { names: names.slice(0, MOST_NAMES), isComplete };
}

/**
 * One page of several forecasts together. Its token is the number of events before it.
 * @param {Forecast[]} forecasts
 * @param {PageQuery} page
 * @returns {Forecast}
 */
function joined(forecasts, { pageSize, pageToken }) {
  const events = forecasts.flatMap((it) => it.events).sort((a, b) => Date.parse(a.time) - Date.parse(b.time));
  const start = Number(pageToken);
  const end = start + pageSize;
  return {
    ...forecasts[0],
    events: events.slice(start, end),
    totalSize: events.length,
    nextPageToken: end < events.length ? String(end) : '',
    gaps: forecasts.flatMap((it) => it.gaps),
    hints: [],
  };
}
