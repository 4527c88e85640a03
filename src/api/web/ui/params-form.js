// A form whose fields are parameters of the URL.

import { h } from '../lib/dom.js';
import { changeParams } from '../lib/route.js';
import { suggestionList } from './suggestion-list.js';

/** @import { Suggest } from '../api/suggestions.js' */
/** @import { Params } from '../lib/route.js' */

/**
 * @typedef {object} Field
 * @property {string} name The parameter.
 * @property {string} label
 * @property {string} [type] Of the input.
 * @property {string} [placeholder]
 * @property {boolean} [required]
 * @property {[value: string, label: string][]} [choices] Makes it a menu. The default has the empty value.
 */

const TYPING_PAUSE_MS = 200;

export class ParamsForm {
  #controls;
  #clearButton = h('button', { type: 'button', class: 'quiet clear', onclick: () => this.#clear() }, 'Clear');
  /** On a narrow screen, it unfolds the fields after the first. */
  #foldButton = h('button', { type: 'button', class: 'fold', 'aria-expanded': 'false', onclick: () => this.#fold() });
  #typingTimer = 0;
  /** @type {Params} */
  #shown = {};

  /**
   * @param {object} options
   * @param {string} options.label
   * @param {Field[]} options.fields
   * @param {string} [options.submitLabel] Without it, the form applies itself as the user types.
   * @param {Suggest} [options.suggest] For the fields that have neither a type nor choices.
   * @param {AbortSignal} options.lifetime
   */
  constructor({ label, fields, submitLabel, suggest, lifetime }) {
    this.#controls = fields.map((field) => ({ field, input: inputFor(field) }));
    const [first, ...others] = this.#controls.map(({ field, input }) =>
      h('div', { class: 'field', 'data-field': field.name },
        h('label', { for: input.id }, field.label),
        input,
        suggest && !field.type && !field.choices && suggestionList(field.name, input, suggest, lifetime),
      ),
    );
    this.element = h('form', { class: 'fields', 'aria-label': label, autocomplete: 'off' },
      first,
      !submitLabel && others.length > 1 && this.#foldButton,
      others,
      submitLabel && h('button', { class: 'primary' }, submitLabel),
      this.#clearButton,
    );
    this.element.addEventListener('submit', (event) => {
      event.preventDefault();
      this.#apply();
    });
    if (!submitLabel) this.element.addEventListener('input', () => this.#applyAfterPause());
    lifetime.addEventListener('abort', () => clearTimeout(this.#typingTimer));
  }

  /** @param {Params} params */
  update(params) {
    this.#clearButton.disabled = !this.isSetIn(params);
    const folded = this.#controls.slice(1).filter(({ field }) => params[field.name]).length;
    this.#foldButton.textContent = folded > 0 ? `Filters (${folded})` : 'Filters';
    // What is being typed is newer than the URL.
    if (this.#typingTimer) return;
    // So is what has been typed and not submitted, while the URL changes only in other ways.
    const changed = this.#controls.filter(({ field }) => params[field.name] !== this.#shown[field.name]);
    this.#shown = params;
    for (const { field, input } of changed) {
      const value = params[field.name] ?? '';
      if (input.value.trim() === value) continue;
      input.value = value;
      // A link may ask for what the menu does not offer.
      if (input instanceof HTMLSelectElement && input.value !== value) input.add(new Option(value, value, false, true));
    }
  }

  /** @param {Params} params */
  isSetIn(params) {
    return this.#controls.some(({ field }) => params[field.name]);
  }

  /**
   * This form's share of the parameters.
   * @param {Params} params
   */
  pick(params) {
    return Object.fromEntries(this.#controls.map(({ field }) => [field.name, params[field.name]]));
  }

  #fold() {
    this.#foldButton.ariaExpanded = String(this.#foldButton.ariaExpanded !== 'true');
  }

  #applyAfterPause() {
    clearTimeout(this.#typingTimer);
    this.#typingTimer = setTimeout(() => this.#apply(), TYPING_PAUSE_MS);
  }

  #apply() {
    clearTimeout(this.#typingTimer);
    this.#typingTimer = 0;
    changeParams(Object.fromEntries(this.#controls.map(({ field, input }) => [field.name, input.value.trim()])));
  }

  #clear() {
    this.element.reset();
    this.#apply();
    this.#controls[0].input.focus();
  }
}

/** @param {Field} field */
export function inputFor(field) {
  const { name, type, placeholder, required, choices } = field;
  const id = `field-${name}`;
  if (choices) return h('select', { id }, choices.map(([value, label]) => h('option', { value }, label)));
  return h('input', { id, type, placeholder, required, spellcheck: 'false', autocapitalize: 'off' });
}
