// A part of a view that loads its data, keeps it fresh, and shows the loading, outdated and error states.

import { ApiError } from '../api/errors.js';
import { h, patch } from '../lib/dom.js';
import { sleep, whileVisible } from '../lib/schedule.js';
import { errorState, loadingState, outdatedNotice } from './notices.js';

/** @import { Child } from '../lib/dom.js' */

/** However busy the fleet is, a panel rests this long between two requests. */
const PAUSE_MS = 500;

/** @template Data */
export class Panel {
  #notice = h('div', { class: 'stack' });
  #content = h('div', { class: 'stack' });
  element = h('div', { class: 'stack panel' }, this.#notice, this.#content);

  #options;
  /** @type {((signal: AbortSignal) => Promise<Data>) | undefined} */
  #load;
  /** @type {Date | undefined} */
  #loadedAt;
  #question = new AbortController();
  #isLoading = false;
  #isDue = false;

  /**
   * @param {object} options
   * @param {string} options.subject Completes "Loading …".
   * @param {(data: Data) => Child[]} options.render
   * @param {number} options.refreshMs
   * @param {AbortSignal} options.lifetime
   */
  constructor(options) {
    this.#options = options;
    patch(this.#content, loadingState(options.subject));
    whileVisible(options.lifetime, async (signal) => {
      while (!signal.aborted) {
        this.refresh();
        await sleep(options.refreshMs, signal);
      }
    });
  }

  /**
   * Asks a new question. The answer to the last one stays, dimmed, until this one has its own.
   * @param {(signal: AbortSignal) => Promise<Data>} load
   */
  show(load) {
    this.#question.abort();
    this.#question = new AbortController();
    this.#load = load;
    this.#loadedAt = undefined;
    this.#isLoading = false;
    this.element.ariaBusy = 'true';
    this.refresh();
  }

  /** Takes the last answer off the page, where it could be mistaken for the next. */
  clear() {
    patch(this.#notice);
    patch(this.#content, loadingState(this.#options.subject));
  }

  /** Asks the same question again. Calls that come during a request add up to one more. */
  async refresh() {
    const load = this.#load;
    this.#isDue = true;
    if (!load || this.#isLoading) return;
    this.#isLoading = true;
    const signal = AbortSignal.any([this.#options.lifetime, this.#question.signal]);
    while (this.#isDue) {
      this.#isDue = false;
      const [answer] = await Promise.allSettled([load(signal)]);
      if (signal.aborted) return;
      if (answer.status === 'fulfilled') this.#showData(answer.value);
      else this.#showError(ApiError.from(answer.reason));
      this.element.ariaBusy = 'false';
      await sleep(PAUSE_MS, signal);
      if (signal.aborted) return;
    }
    this.#isLoading = false;
  }

  /** @param {Data} data */
  #showData(data) {
    this.#loadedAt = new Date();
    patch(this.#notice);
    patch(this.#content, this.#options.render(data));
  }

  /** @param {ApiError} error */
  #showError(error) {
    if (this.#loadedAt && error.isTransient) {
      patch(this.#notice, outdatedNotice(this.#loadedAt, error));
    } else {
      this.#loadedAt = undefined;
      patch(this.#notice, errorState(error, () => this.refresh()));
      patch(this.#content);
    }
  }
}
