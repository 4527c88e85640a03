// Moves through the API's pages. Their tokens only lead forward, so the way back is remembered.

import { h } from '../lib/dom.js';
import { number } from '../lib/format.js';

/** @import { Page } from '../api/types.js' */

export class Pager {
  /** @type {string[]} */
  #tokens = [];
  #nextToken = '';
  #size;
  #onTurn;

  /**
   * @param {number} size
   * @param {() => void} onTurn
   */
  constructor(size, onTurn) {
    this.#size = size;
    this.#onTurn = onTurn;
  }

  get query() {
    return { pageSize: this.#size, pageToken: this.#tokens.at(-1) };
  }

  get isOnFirstPage() {
    return this.#tokens.length === 0;
  }

  rewind() {
    this.#tokens = [];
    this.#nextToken = '';
  }

  /**
   * @param {Page} page
   * @param {string} total Such as `12 Shoots`.
   */
  render({ nextPageToken, totalSize }, total) {
    this.#nextToken = nextPageToken;
    const current = this.#tokens.length + 1;
    const last = Math.max(nextPageToken ? current + 1 : current, Math.ceil(totalSize / this.#size));
    return h('div', { class: 'pager' },
      h('span', { role: 'status' }, total, last > 1 && `, page ${number(current)} of ${number(last)}`),
      last > 1 && [
        turnButton('Previous', !this.isOnFirstPage, () => this.#turnBack()),
        turnButton('Next', nextPageToken !== '', () => this.#turnForward()),
      ],
    );
  }

  #turnBack() {
    if (this.#tokens.pop()) this.#turned();
  }

  #turnForward() {
    if (!this.#nextToken) return;
    this.#tokens.push(this.#nextToken);
    this.#turned();
  }

  #turned() {
    this.#nextToken = '';
    scrollTo(0, 0);
    this.#onTurn();
  }
}

/**
 * A button that is really disabled would lose the focus on the last page.
 * @param {string} label
 * @param {boolean} isEnabled
 * @param {() => void} onclick
 */
function turnButton(label, isEnabled, onclick) {
  return h('button', { 'data-key': label, 'aria-disabled': String(!isEnabled), onclick }, label);
}
