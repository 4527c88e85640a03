// Moves through the API's pages. The page's number is in the URL. The API's tokens only lead forward, so the pager
// walks to a page that it has not seen, and remembers the way.

import { h } from '../lib/dom.js';
import { number } from '../lib/format.js';
import { changeParams, currentRoute } from '../lib/route.js';

/** @import { Page } from '../api/types.js' */
/** @import { Params } from '../lib/route.js' */
/** @typedef {{ pageSize: number, pageToken: string }} PageQuery */

/** @template {Page} Answer */
export class Pager {
  #size;
  #rowsOf;
  #question = '';
  /** The token of each page that is known, from the first. */
  #tokens = [''];
  #shown = 1;

  /**
   * @param {number} size
   * @param {(page: Answer) => unknown[]} rowsOf
   */
  constructor(size, rowsOf) {
    this.#size = size;
    this.#rowsOf = rowsOf;
  }

  get isOnFirstPage() {
    return this.#shown === 1;
  }

  /**
   * Makes what a panel loads: the page that the URL names, or the last if there are fewer.
   * @param {Params} params
   * @param {(page: PageQuery, signal: AbortSignal) => Promise<Answer>} ask
   * @returns {(signal: AbortSignal) => Promise<Answer>}
   */
  loader({ page, ...others }, ask) {
    const question = JSON.stringify(others);
    if (question !== this.#question) this.#tokens = [''];
    this.#question = question;
    const wanted = pageNumber(page);
    return async (signal) => {
      const answer = await this.#walkTo(wanted, ask, signal);
      if (this.#shown !== wanted) turnTo(this.#shown);
      return answer;
    };
  }

  /**
   * @param {Page} page
   * @param {string} total Such as `12 Shoots`.
   */
  render({ nextPageToken, totalSize }, total) {
    const current = this.#shown;
    const last = nextPageToken ? Math.max(current + 1, Math.ceil(totalSize / this.#size)) : current;
    return h('div', { class: 'pager' },
      h('span', { role: 'status' }, total, last > 1 && `, page ${number(current)} of ${number(last)}`),
      last > 1 && [turnButton('Previous', current > 1, -1), turnButton('Next', current < last, 1)],
    );
  }

  /**
   * @param {number} wanted
   * @param {(page: PageQuery, signal: AbortSignal) => Promise<Answer>} ask
   * @param {AbortSignal} signal
   * @returns {Promise<Answer>}
   */
  async #walkTo(wanted, ask, signal) {
    const reached = Math.min(wanted, this.#tokens.length);
    const answer = await ask({ pageSize: this.#size, pageToken: this.#tokens[reached - 1] }, signal);
    signal.throwIfAborted();
    if (reached > 1 && this.#rowsOf(answer).length === 0) return this.#walkTo(reached - 1, ask, signal);
    this.#tokens.length = reached;
    if (answer.nextPageToken) this.#tokens.push(answer.nextPageToken);
    if (answer.nextPageToken && reached < wanted) return this.#walkTo(wanted, ask, signal);
    this.#shown = reached;
    return answer;
  }
}

/** @param {string} [text] */
function pageNumber(text) {
  return Math.max(Math.floor(Number(text)) || 1, 1);
}

/** @param {number} page */
function turnTo(page) {
  changeParams({ page: page > 1 ? String(page) : undefined });
}

/**
 * A button that is really disabled would lose the focus on the last page.
 * @param {string} label
 * @param {boolean} isEnabled
 * @param {number} step
 */
function turnButton(label, isEnabled, step) {
  const onclick = () => {
    if (!isEnabled) return;
    scrollTo(0, 0);
    turnTo(pageNumber(currentRoute().params.page) + step);
  };
  return h('button', { 'data-key': label, 'aria-disabled': String(!isEnabled), onclick }, label);
}
