// What shows instead of data, or above data that cannot be fully trusted.

import { Code } from '../api/errors.js';
import { inPageWords } from '../api/wording.js';
import { h } from '../lib/dom.js';
import { capitalised, qualifiedName } from '../lib/format.js';
import { age } from './age.js';

/** @import { ApiError } from '../api/errors.js' */
/** @import { ObjectProblem, Source } from '../api/types.js' */
/** @import { Child } from '../lib/dom.js' */

const ERROR_TITLES = {
  [Code.invalidArgument]: 'That request is not valid',
  [Code.notFound]: 'Not found',
  [Code.permissionDenied]: 'You do not have access',
  [Code.failedPrecondition]: 'Refused',
  [Code.unavailable]: 'Not available',
};

/** @param {string} subject */
export function loadingState(subject) {
  return h('p', { class: 'card placeholder loading', role: 'status' }, `Loading ${subject}…`);
}

/**
 * @param {string} title
 * @param {Child[]} advice
 */
export function emptyState(title, ...advice) {
  return h('div', { class: 'card placeholder', role: 'status' }, h('strong', {}, title), h('p', {}, advice));
}

/**
 * @param {ApiError} error
 * @param {() => void} [retry]
 */
export function errorState(error, retry) {
  const tone = error.code === Code.permissionDenied ? 'unknown' : 'unhealthy';
  return h('div', { class: 'notice error', 'data-tone': tone, role: 'alert' },
    h('div', {},
      h('strong', {}, ERROR_TITLES[error.code] ?? 'Something went wrong'),
      h('p', {}, capitalised(error.message)),
    ),
    retry && error.isTransient && h('button', { onclick: retry }, 'Try again'),
  );
}

/**
 * @param {Date} since
 * @param {ApiError} error
 */
export function outdatedNotice(since, error) {
  // The age stands outside the alert, which would otherwise be read out every second.
  return warning('This is ', age(since), ' old. ', h('span', { role: 'alert' }, capitalised(error.message)));
}

/** @param {Source[]} sources */
export function staleSourcesNotice(sources) {
  const stale = sources.filter((source) => source.stale);
  return stale.length > 0 && warning(
    h('strong', {}, 'Some data is old or missing, and totals are partial.'),
    h('ul', {}, stale.map(({ name, staleSince, problem }) => h('li', {},
      staleSince ? [`${name} last answered `, age(staleSince), ' ago'] : `${name} has never answered`,
      problem && `: ${inPageWords(problem)}`,
    ))),
  );
}

/**
 * @param {string} title
 * @param {ObjectProblem[]} problems
 */
export function problemsNotice(title, problems) {
  return problems.length > 0 && warning(h('details', {},
    h('summary', {}, title),
    h('ul', {}, problems.map((it) => h('li', {}, h('strong', {}, qualifiedName(it)), `: ${inPageWords(it.problem)}`))),
  ));
}

/** @param {string[]} texts The server's. */
export function warningsOf(texts) {
  return texts.map((text) => warning(capitalised(inPageWords(text))));
}

export function readOnlyNotice() {
  return warning(h('strong', {}, 'This server is read-only.'), ' You can look at the plan, but not carry it out here.');
}

/** @param {Child[]} content */
export function warning(...content) {
  return h('div', { class: 'notice', 'data-tone': 'stale' }, content);
}
