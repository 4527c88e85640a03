// A form whose fields are parameters of the URL.

import { h, patch } from '../lib/dom.js';
import { changeParams } from '../lib/route.js';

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
  #clearButton = h('button', { type: 'button', class: 'quiet', onclick: () => this.#clear() }, 'Clear');
  #typingTimer = 0;

  /**
   * @param {object} options
   * @param {string} options.label
   * @param {Field[]} options.fields
   * @param {string} [options.submitLabel] Without it, the form applies itself as the user types.
   * @param {AbortSignal} options.lifetime
   */
  constructor({ label, fields, submitLabel, lifetime }) {
    this.#controls = fields.map((field) => ({ field, input: inputFor(field), suggestions: suggestionsFor(field) }));
    this.element = h('form', { class: 'fields', 'aria-label': label, autocomplete: 'off' },
      this.#controls.map(({ field, input, suggestions }) => h('div', { class: 'field' },
        h('label', { for: input.id }, field.label), input, suggestions,
      )),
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
    // What is being typed is newer than the URL.
    if (this.#typingTimer) return;
    for (const { field, input } of this.#controls) {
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

  /**
   * Offers what these rows have in the fields of the same names.
   * @param {Record<string, unknown>[]} rows
   */
  suggestFrom(rows) {
    for (const { field, suggestions } of this.#controls) {
      const values = new Set(rows.map((row) => String(row[field.name] ?? '')).filter(Boolean));
      if (suggestions) patch(suggestions, [...values].sort().map((value) => h('option', { value })));
    }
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
function inputFor(field) {
  const { name, type, placeholder, required, choices } = field;
  const id = `field-${name}`;
  if (choices) return h('select', { id }, choices.map(([value, label]) => h('option', { value }, label)));
  const list = takesSuggestions(field) && `suggestions-${name}`;
  return h('input', { id, type, placeholder, required, list, spellcheck: 'false', autocapitalize: 'off' });
}

/** @param {Field} field */
function suggestionsFor(field) {
  return takesSuggestions(field) && h('datalist', { id: `suggestions-${field.name}` });
}

/** @param {Field} field */
function takesSuggestions({ type, choices }) {
  return !type && !choices;
}
