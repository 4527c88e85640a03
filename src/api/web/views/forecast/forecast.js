// What the controllers will do, and what they would do if a version expired.

import { suggestionsFrom } from '../../api/suggestions.js';
import { h } from '../../lib/dom.js';
import { longDate, plural, timeZone } from '../../lib/format.js';
import { card } from '../../ui/card.js';
import { viewHeading } from '../../ui/heading.js';
import { emptyState, problemsNotice, staleSourcesNotice } from '../../ui/notices.js';
import { Pager } from '../../ui/pager.js';
import { Panel } from '../../ui/panel.js';
import { ParamsForm } from '../../ui/params-form.js';
import { FILTERS } from '../fleet/filters.js';
import { agenda } from './agenda.js';
import { loadForecast, periodOf } from './load.js';
import { timeline } from './timeline.js';

/** @import { Forecast } from '../../api/types.js' */
/** @import { Params } from '../../lib/route.js' */
/** @import { Field } from '../../ui/params-form.js' */

const PAGE_SIZE = 200;
const REFRESH_MS = 60_000;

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
      ['ROTATION,CA_EXPIRY', 'Credentials'],
      ['SHOOT_EXPIRY,PROJECT_DELETION', 'Deletions'],
    ],
  },
  FILTERS.namespace,
  { name: 'name', label: 'Name', placeholder: 'Any part of it' },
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
  const suggest = suggestionsFrom('shoots');
  const filters = new ParamsForm({ label: 'Filters', fields: FILTER_FIELDS, suggest, lifetime });
  const whatIf = new ParamsForm({ label: 'What if', fields: WHAT_IF_FIELDS, submitLabel: 'Preview', lifetime });
  const whatIfCard = h('details', { class: 'card padded what-if' },
    h('summary', {}, 'What if a version expired?'),
    whatIf.element,
  );
  const pager = new Pager(PAGE_SIZE, (/** @type {Forecast} */ page) => page.events);
  const panel = new Panel({ subject: 'the forecast', render, refreshMs: REFRESH_MS, lifetime });

  function load() {
    panel.show(pager.loader(params, (page, signal) => loadForecast(params, page, signal)));
  }

  /** @param {Forecast} forecast */
  function render(forecast) {
    const { events, totalSize, sources, gaps } = forecast;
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
      load();
    },
  };
}

/** @param {Params} params */
function previewNotice(params) {
  const { expire, image = 'Kubernetes', on } = params;
  const { until, isStretched } = periodOf(params);
  return h('p', { class: 'notice', 'data-tone': 'progressing' },
    h('strong', {}, `If ${image} ${expire} expired ${on ? `on ${on}` : 'now'}.`),
    ' This is a preview: nothing is written.',
    isStretched && ` The period is stretched to ${longDate(until)}, to show what follows.`,
  );
}

/**
 * @param {Params} params
 * @param {Forecast} forecast
 */
function whyEmpty({ expire, show }, { until, hints }) {
  if (hints.length > 0) return emptyState('No Shoots match', hints.join(' '));
  const title = expire && show !== 'all' ? 'Nothing would change' : 'Nothing is due';
  return emptyState(title, `This looks as far as ${longDate(new Date(until))}. Try a longer period or fewer filters.`);
}
