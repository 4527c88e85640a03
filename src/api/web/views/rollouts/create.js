// Creates a rollout, but only from the very request whose plan is on show.

import { post, postConfirmed } from '../../api/client.js';
import { ApiError, Code } from '../../api/errors.js';
import { isReadOnly } from '../../api/server.js';
import { h, patch } from '../../lib/dom.js';
import { plural, timeZone } from '../../lib/format.js';
import { href } from '../../lib/route.js';
import { simulatedTag } from '../../ui/badges.js';
import { breadcrumb } from '../../ui/breadcrumb.js';
import { card } from '../../ui/card.js';
import { viewHeading } from '../../ui/heading.js';
import { errorState, loadingState, readOnlyNotice, warning, warningsOf } from '../../ui/notices.js';
import { factList } from '../describe/description.js';
import { RolloutForm } from './form.js';
import { clusterTables, terms, wavesTable } from './parts.js';

/** @import { Rollout } from '../../api/types.js' */
/** @import { Child } from '../../lib/dom.js' */
/** @import { Params } from '../../lib/route.js' */

/** The inventory's filters that a rollout may have no place for. */
const DROPPABLE = {
  version: 'Kubernetes version',
  imageVersion: 'image version',
  expired: 'support',
  machineType: 'machine type',
  purpose: 'purpose',
};

/**
 * The form, filled in from the inventory's filters. `dropped` names those that do not carry over.
 * @param {Params} filters
 */
export function hrefOfRolloutFor(filters) {
  const { namespace, seed, labelSelector, image } = filters;
  const from = image ? 'imageVersion' : 'version';
  const dropped = Object.keys(DROPPABLE).filter((name) => filters[name] && name !== from).join();
  const change = image && 'image';
  return href(['new-rollout'], { change, image, from: filters[from], namespace, seed, labelSelector, dropped });
}

/**
 * @param {AbortSignal} lifetime
 * @returns {import('../index.js').View}
 */
export function newRolloutView(lifetime) {
  const form = new RolloutForm(withdrawPlan, showPlan);
  const droppedNotice = h('div', { class: 'stack' });
  const outcome = h('section', { class: 'stack plan', 'aria-label': 'Plan', tabindex: -1 });
  let question = new AbortController();
  /** @type {string | undefined} */
  let dropped;

  /**
   * Unlike `patch`, it keeps no button, and so no listener of an earlier plan.
   * @param {(Child | Child[])[]} content
   */
  function show(...content) {
    outcome.replaceChildren(...h('div', {}, ...content).childNodes);
  }

  function withdrawPlan() {
    question.abort();
    show(h('p', { class: 'muted' }, 'A rollout can be created once you have seen the plan for what is in the form.'));
  }

  async function showPlan() {
    question.abort();
    question = new AbortController();
    const signal = AbortSignal.any([lifetime, question.signal]);
    // Back from a cluster of the plan then finds the form as it was. This is no change of route, which would reset it.
    history.replaceState(null, '', href(['new-rollout'], { ...form.values, dropped }));
    show(loadingState('the plan'));
    try {
      const request = form.request();
      /** @type {[Rollout, boolean]} */
      const [plan, readOnly] = await Promise.all([
        post('v1/rollouts', { ...request, dryRun: true }, signal),
        isReadOnly(signal),
      ]);
      if (signal.aborted) return;
      show(planOf(plan), readOnly ? readOnlyNotice() : offer(plan, () => create(request)));
      outcome.focus();
    } catch (error) {
      if (!signal.aborted) show(errorState(ApiError.from(error)));
    }
  }

  /** @param {object} request */
  async function create(request) {
    form.element.inert = true;
    show(h('p', { class: 'muted', role: 'status' }, 'Creating…'));
    outcome.focus();
    try {
      /** @type {Rollout} */
      const { name } = await postConfirmed('v1/rollouts', request);
      if (!lifetime.aborted) location.replace(href(['rollouts', name]));
    } catch (thrown) {
      const error = ApiError.from(thrown);
      const check = h('a', { href: href(['rollouts']) }, 'Check the rollouts.');
      show(errorState(error), error.code === Code.unavailable && warning('It may still have been created. ', check));
      form.element.inert = false;
      // If the user has left meanwhile, the failure must not go unseen.
      const failure = warning(h('span', { role: 'alert' }, `Creating the rollout has failed: ${error.message}`));
      if (lifetime.aborted) document.querySelector('main')?.prepend(failure);
    }
  }

  const heading = viewHeading('New rollout', 'Nothing changes until you have seen the plan and confirmed it.');
  return {
    title: 'New rollout',
    section: 'rollouts',
    content: [breadcrumb('rollouts', 'Rollouts', 'new'), heading, droppedNotice, form.element, outcome],
    update(params) {
      dropped = params.dropped;
      patch(droppedNotice, droppedWarning(dropped?.split(',') ?? []));
      form.fill(params);
      withdrawPlan();
    },
  };
}

/** @param {string[]} names */
function droppedWarning(names) {
  const labels = Object.entries(DROPPABLE).flatMap(([name, label]) => (names.includes(name) ? [label] : []));
  return labels.length > 0 && warning(
    h('strong', {}, 'This may select more than the inventory showed.'),
    ` These filters do not carry over to a rollout: ${labels.join(', ')}.`,
  );
}

/** @param {Rollout} plan */
function planOf(plan) {
  return [
    h('div', { class: 'line' },
      h('h2', { class: 'subheading' }, 'Plan'),
      simulatedTag(plan),
      h('span', { class: 'muted' }, `Times are in ${timeZone}, and assume that a cluster takes 15 minutes.`),
    ),
    ...warningsOf(plan.warnings),
    h('div', { class: 'with-sidebar' }, wavesTable(plan), card('Details', factList(terms(plan)))),
    ...clusterTables(plan),
  ];
}

/**
 * @param {Rollout} plan
 * @param {() => void} create
 */
function offer({ counts, waveCount }, create) {
  if (!counts.Waiting) return h('p', { class: 'muted' }, 'There is nothing to roll out.');
  return h('div', { class: 'pager' },
    h('span', {},
      `It would change ${plural(counts.Waiting, 'cluster')} in ${plural(waveCount, 'wave')}. `,
      'Its clusters are selected anew when you create it.',
    ),
    h('button', { class: 'primary', onclick: create }, 'Create rollout'),
  );
}
