// What the controllers will do, and what they would do if a version expired.

import { get, post } from '../../api/client.js';
import { h } from '../../lib/dom.js';
import { DAY_MS, longDate, plural, timeZone } from '../../lib/format.js';
import { card } from '../../ui/card.js';
import { viewHeading } from '../../ui/heading.js';
import { emptyState, problemsNotice, staleSourcesNotice } from '../../ui/notices.js';
import { Pager } from '../../ui/pager.js';
import { Panel } from '../../ui/panel.js';
import { ParamsForm } from '../../ui/params-form.js';
import { FILTERS } from '../fleet/filters.js';
import { agenda } from './agenda.js';
import { timeline } from './timeline.js';

/** @import { Forecast } from '../../api/types.js' */
/** @import { Params } from '../../lib/route.js' */
/** @import { Field } from '../../ui/params-form.js' */

const PAGE_SIZE = 200;
const REFRESH_MS = 60_000;
const DEFAULT_DAYS = 7;
const MOST_DAYS = 365;

/** @type {Field[]} */
const FILTER_FIELDS = [
  { name: 'days', label: 'Period', choices: [['', '7 days'], ['1', '24 hours'], ['30', '30 days'], ['90', '90 days']] },
  {
    name: 'kinds',
    label: 'Events',
    choices: [
      ['', 'All'],
      ['HIBERNATE,WAKE', 'Hibernation'],
      ['AUTO_UPGRADE,FORCED_UPGRADE,BLOCKED_UPGRADE', 'Upgrades'],
      ['SHOOT_EXPIRY,PROJECT_DELETION', 'Deletions'],
    ],
  },
  FILTERS.namespace,
  { name: 'name', label: 'Name', placeholder: 'Any' },
  FILTERS.seed,
];

/** @type {Field[]} */
const WHAT_IF_FIELDS = [
  { name: 'expire', label: 'Version to expire', type: 'text', placeholder: 'Such as 1.32.4', required: true },
  { name: 'image', label: 'Of machine image', type: 'text', placeholder: 'None: Kubernetes' },
  { name: 'profile', label: 'In CloudProfile', type: 'text', placeholder: 'All' },
  { name: 'on', label: 'On (UTC), or else now', type: 'date' },
  { name: 'show', label: 'Show', choices: [['', 'What changes'], ['all', 'Everything']] },
];

/**
 * @param {AbortSignal} lifetime
 * @returns {import('../index.js').View}
 */
export function forecastView(lifetime) {
  /** @type {Params} */
  let params = {};
  const filters = new ParamsForm({ label: 'Filters', fields: FILTER_FIELDS, lifetime });
  const whatIf = new ParamsForm({ label: 'What if', fields: WHAT_IF_FIELDS, submitLabel: 'Preview', lifetime });
  const whatIfCard = h('details', { class: 'card padded what-if' },
    h('summary', {}, 'What if a version expired?'),
    whatIf.element,
  );
  const pager = new Pager(PAGE_SIZE, load);
  const panel = new Panel({ subject: 'the forecast', render, refreshMs: REFRESH_MS, lifetime });

  function load() {
    panel.show((signal) => loadForecast(params, pager.query, signal));
  }

  /** @param {Forecast} forecast */
  function render(forecast) {
    const { events, totalSize, sources, gaps } = forecast;
    filters.suggestFrom(events);
    return [
      params.expire && previewNotice(params),
      staleSourcesNotice(sources),
      problemsNotice('The forecast is incomplete for some objects', gaps),
      events.length > 0 ? timeline(forecast, pager.isOnFirstPage) : whyEmpty(params, forecast),
      events.length > 0 && card('Events', agenda(events, { showsOwner: true })),
      totalSize > 0 && pager.render(forecast, plural(totalSize, 'event')),
    ];
  }

  const purpose = `What the controllers will do if nobody intervenes. Times are in ${timeZone}.`;
  return {
    title: 'Forecast',
    content: [viewHeading('Forecast', purpose), filters.element, whatIfCard, panel.element],
    update(newParams) {
      params = newParams;
      filters.update(params);
      whatIf.update(params);
      if (params.expire) whatIfCard.open = true;
      pager.rewind();
      load();
    },
  };
}

/**
 * @param {Params} params
 * @param {Pager['query']} page
 * @param {AbortSignal} signal
 * @returns {Promise<Forecast>}
 */
function loadForecast({ days, kinds, namespace, name, seed, expire, image, profile, on, show }, page, signal) {
  const period = Math.min(Number(days) > 0 ? Number(days) : DEFAULT_DAYS, MOST_DAYS) * DAY_MS;
  const query = { kinds, namespace, name, seed, until: new Date(Date.now() + period).toISOString(), ...page };
  if (!expire) return get('v1/forecast', query, signal);
  const expiration = { version: expire, image, cloudProfile: profile, time: on && `${on}T00:00:00Z` };
  return post('v1/forecast/preview', { ...query, expirations: [expiration], changesOnly: show !== 'all' }, signal);
}

/** @param {Params} params */
function previewNotice({ expire, image = 'Kubernetes', on }) {
  return h('p', { class: 'notice', 'data-tone': 'progressing' },
    h('strong', {}, `If ${image} ${expire} expired ${on ? `on ${on}` : 'now'}.`),
    ' This is a preview: nothing is written.',
  );
}

/**
 * @param {Params} params
 * @param {Forecast} forecast
 */
function whyEmpty({ expire, show }, { until }) {
  const title = expire && show !== 'all' ? 'Nothing would change' : 'Nothing is due';
  return emptyState(title, `This looks as far as ${longDate(new Date(until))}. Try a longer period or fewer filters.`);
}
