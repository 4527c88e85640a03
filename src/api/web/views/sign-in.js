// Asks for a token. The next view's first request is what checks it.

import { signIn, signOutReason, tokenIn } from '../api/session.js';
import { h } from '../lib/dom.js';
import { capitalised } from '../lib/format.js';

/** @returns {import('./index.js').View} */
export function signInView() {
  const reason = signOutReason();
  const input = h('input', { id: 'token', type: 'password', required: true, autocomplete: 'off', autofocus: true });
  /** @param {Event} event */
  const onsubmit = (event) => {
    event.preventDefault();
    const entered = input.value.trim();
    signIn(tokenIn(entered) ?? entered);
  };
  const form = h('form', { class: 'card padded stack sign-in', onsubmit },
    h('h1', {}, 'Sign in'),
    h('p', { class: 'muted' }, 'Use a token of the garden cluster. You can see and do what its rights allow.'),
    reason && h('p', { class: 'notice', 'data-tone': 'unhealthy', role: 'alert' }, capitalised(reason)),
    h('div', { class: 'field' }, h('label', { for: input.id }, 'Token'), input),
    h('button', { class: 'primary' }, 'Sign in'),
    h('p', { class: 'muted small' },
      'The token stays in this page’s open tabs. For a sandbox, paste the link that ',
      h('code', {}, 'espalier dev'), ' prints.',
    ),
  );
  return { title: 'Sign in', content: [form] };
}
