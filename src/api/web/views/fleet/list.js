// A live list of one kind. The server filters, sorts and pages it, so the page holds the same few rows whatever the
// size of the fleet; the watch stream only says when to ask again.

import { get } from '../../api/client.js';
import { suggestionsFrom } from '../../api/suggestions.js';
import { plural } from '../../lib/format.js';
import { viewHeading } from '../../ui/heading.js';
import { liveStatus } from '../../ui/live-status.js';
import { emptyState, problemsNotice, staleSourcesNotice } from '../../ui/notices.js';
import { Pager } from '../../ui/pager.js';
import { Panel } from '../../ui/panel.js';
import { ParamsForm } from '../../ui/params-form.js';
import { table } from '../../ui/table.js';

/** @import { ListPage, Row } from '../../api/types.js' */
/** @import { Params } from '../../lib/route.js' */
/** @import { Field } from '../../ui/params-form.js' */
/** @import { Column } from '../../ui/table.js' */
/** @import { View } from '../index.js' */

const PAGE_SIZE = 50;
const WORST_FIRST = 'attention';
/** For when a proxy holds the stream back. */
const REFRESH_MS = 15_000;

/**
 * @template {string} Kind
 * @template {Row} Item
 * @param {object} list
 * @param {Kind} list.kind The plural, as in the API's path and answer.
 * @param {string} list.noun
 * @param {string} list.purpose
 * @param {Field[]} list.filters
 * @param {Column<Item>[]} list.columns
 * @param {{ element: Node, refresh(): void }} [list.overview] Shown above the list, and refreshed with it.
 * @param {AbortSignal} lifetime
 * @returns {View}
 */
export function listView({ kind, noun, purpose, filters, columns, overview }, lifetime) {
  const title = `${noun}s`;
  /** @type {Params} */
  let params = {};
  const form = new ParamsForm({ label: 'Filters', fields: filters, suggest: suggestionsFrom(kind), lifetime });
  const pager = new Pager(PAGE_SIZE, (/** @type {ListPage & Record<Kind, Item[]>} */ page) => page[kind]);
  const panel = new Panel({ subject: title, render, refreshMs: REFRESH_MS, lifetime });

  function order() {
    return params.orderBy ?? WORST_FIRST;
  }

  function load() {
    const query = { ...form.pick(params), orderBy: order() };
    panel.show(pager.loader(params, (page, signal) => get(`v1/${kind}`, { ...query, ...page }, signal)));
  }

  function refresh() {
    panel.refresh();
    overview?.refresh();
  }

  /** @param {ListPage & Record<Kind, Item[]>} page */
  function render(page) {
    /** @type {Item[]} */
    const rows = page[kind];
    return [
      staleSourcesNotice(page.sources),
      problemsNotice(`${plural(page.unreadable.length, 'object')} could not be read`, page.unreadable),
      page.totalSize > 0 ? table(title, columns, rows, order()) : whyEmpty(page),
      page.totalSize > 0 && pager.render(page, plural(page.totalSize, noun)),
    ];
  }

  /** @param {ListPage} page */
  function whyEmpty({ hints = [] }) {
    if (form.isSetIn(params)) return emptyState(`No ${title} match`, hints.join(' ') || 'Change or clear the filters.');
    return emptyState(`No ${title} yet`, 'There are none that you may see. New ones appear here by themselves.');
  }

  const heading = viewHeading(title, purpose, liveStatus(kind, refresh, lifetime));
  return {
    title,
    content: [heading, ...(overview ? [overview.element] : []), form.element, panel.element],
    update(newParams) {
      params = newParams;
      form.update(params);
      load();
    },
  };
}
