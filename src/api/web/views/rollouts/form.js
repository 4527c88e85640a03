// The fields of a new rollout, and the request that they make.

import { ApiError, Code } from '../../api/errors.js';
import { h } from '../../lib/dom.js';
import { inputFor } from '../../ui/params-form.js';
import { FILTERS } from '../fleet/filters.js';

/** @import { Params } from '../../lib/route.js' */

/**
 * Its name is the request's, apart from `change`. With `onlyFor`, it belongs to one choice of `change`.
 * @typedef {import('../../ui/params-form.js').Field & { onlyFor?: string }} Field
 */

const OPERATIONS = ['maintain', 'reconcile'];

/** @type {Record<string, Field[]>} */
const GROUPS = {
  'What to do': [
    { name: 'name', label: 'Name', required: true },
    {
      name: 'change',
      label: 'Change',
      choices: [['', 'Kubernetes'], ['image', 'Machine image'], ['maintain', 'Maintain'], ['reconcile', 'Reconcile']],
    },
    { name: 'kubernetesVersion', label: 'New version', placeholder: 'Such as 1.34.3', required: true, onlyFor: '' },
    { name: 'image', label: 'Image', placeholder: 'Such as gardenlinux', required: true, onlyFor: 'image' },
    { name: 'imageVersion', label: 'New image version', required: true, onlyFor: 'image' },
  ],
  'Which clusters': [
    FILTERS.labels,
    FILTERS.namespace,
    FILTERS.seed,
    { name: 'from', label: 'Current version', placeholder: 'Any, or such as <1.34.3' },
    { name: 'kind', label: 'Kind', choices: [['', 'Any'], ['Shoot', 'Shoots'], ['Cluster', 'KKP Clusters']] },
    { name: 'all', label: 'The whole fleet, if nothing above narrows it', type: 'checkbox' },
    { name: 'includeUnhealthy', label: 'Also clusters that need attention already', type: 'checkbox' },
  ],
  'How carefully': [
    { name: 'waveSizes', label: 'Wave sizes', placeholder: '1, 5, 25' },
    { name: 'soak', label: 'Soak', placeholder: '5m' },
    { name: 'maxFailures', label: 'Failure budget', placeholder: '0' },
    { name: 'failAfter', label: 'Count as failed after', placeholder: '0s' },
    { name: 'timeout', label: 'Timeout of a cluster', placeholder: '2h' },
    { name: 'ignoreWindows', label: 'Also outside the maintenance windows', type: 'checkbox' },
  ],
};

export class RolloutForm {
  /** @type {{ field: Field, input: HTMLInputElement | HTMLSelectElement, element: HTMLElement }[]} */
  #controls = [];

  /**
   * @param {() => void} onEdit
   * @param {() => void} onSubmit
   */
  constructor(onEdit, onSubmit) {
    this.element = h('form', { class: 'card padded stack rollout-form', 'aria-label': 'Rollout', autocomplete: 'off' },
      Object.entries(GROUPS).map(([legend, fields]) => h('fieldset', {},
        h('legend', {}, legend),
        h('div', { class: 'fields' }, fields.map((field) => this.#add(field))),
      )),
      h('div', {}, h('button', { class: 'primary' }, 'Show the plan')),
    );
    this.element.addEventListener('input', () => {
      this.#showWhatApplies();
      onEdit();
    });
    this.element.addEventListener('submit', (event) => {
      event.preventDefault();
      onSubmit();
    });
  }

  /** @param {Params} params */
  fill(params) {
    for (const { field, input } of this.#controls) {
      const value = params[field.name] ?? '';
      if (isCheckbox(input)) input.checked = value === 'true';
      else input.value = !field.choices || field.choices.some(([choice]) => choice === value) ? value : '';
    }
    this.#showWhatApplies();
  }

  /**
   * What is filled in, as `fill` takes it.
   * @returns {Params}
   */
  get values() {
    return Object.fromEntries(this.#controls.flatMap(({ field, input }) => {
      const value = isCheckbox(input) ? input.checked && 'true' : input.value.trim();
      return value && !input.disabled ? [[field.name, value]] : [];
    }));
  }

  /** Throws where the server could not say what is wrong in this form's words. */
  request() {
    const { change = '', waveSizes = '', maxFailures = '0', ...others } = this.values;
    const { all, includeUnhealthy, ignoreWindows, ...texts } = others;
    if (!(all || texts.labelSelector || texts.namespace || texts.seed || texts.from)) {
      throw invalid('Give labels, a namespace, a seed or a current version, or else choose the whole fleet.');
    }
    const sizes = waveSizes.split(/[\s,]+/).filter(Boolean);
    if (!sizes.every(isCount)) throw invalid('The wave sizes must be whole numbers, such as 1, 5, 25.');
    if (!isCount(maxFailures)) throw invalid('The failure budget must be a whole number.');
    return {
      ...texts,
      operation: OPERATIONS.includes(change) ? change : undefined,
      waveSizes: sizes.map(Number),
      maxFailures: Number(maxFailures),
      all: Boolean(all),
      includeUnhealthy: Boolean(includeUnhealthy),
      ignoreWindows: Boolean(ignoreWindows),
    };
  }

  /** @param {Field} field */
  #add(field) {
    const input = inputFor(field);
    const element = isCheckbox(input)
      ? h('div', { class: 'own-line' }, h('label', { class: 'check' }, input, field.label))
      : h('div', { class: 'field' }, h('label', { for: input.id }, field.label), input);
    this.#controls.push({ field, input, element });
    return element;
  }

  #showWhatApplies() {
    const { change = '' } = this.values;
    for (const { field, input, element } of this.#controls) {
      element.hidden = input.disabled = field.onlyFor !== undefined && field.onlyFor !== change;
    }
  }
}

/**
 * @param {HTMLInputElement | HTMLSelectElement} input
 * @returns {input is HTMLInputElement & { type: 'checkbox' }}
 */
function isCheckbox(input) {
  return input.type === 'checkbox';
}

/** @param {string} text */
function isCount(text) {
  return /^\d{1,9}$/.test(text);
}

/** @param {string} message */
function invalid(message) {
  return new ApiError({ code: Code.invalidArgument, message });
}
