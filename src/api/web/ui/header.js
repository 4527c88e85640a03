// The bar at the top of every view.

import { isReadOnly } from '../api/server.js';
import { signOut, token } from '../api/session.js';
import { h, patch } from '../lib/dom.js';
import { href } from '../lib/route.js';
import { toggleTheme } from '../lib/theme.js';

const SECTIONS = {
  problems: 'Problems',
  shoots: 'Shoots',
  clusters: 'Clusters',
  seeds: 'Seeds',
  inventory: 'Inventory',
  rollouts: 'Rollouts',
  forecast: 'Forecast',
  backups: 'Backups',
  shadow: 'Shadow',
};

/** @param {() => void} skipToContent */
export function createHeader(skipToContent) {
  const navigation = h('nav', { 'aria-label': 'Views' });
  const signOutButton = h('button', { class: 'quiet', onclick: () => signOut() }, 'Sign out');
  const readOnlyMark = h('span', { class: 'tag', 'data-tone': 'stale', hidden: true }, 'Read-only');
  readOnlyMark.title = 'This server refuses every write';
  /** @type {string | null} */
  let askedWith = null;
  const themeLabel = 'Switch between light and dark';
  const element = h('header', { class: 'masthead' },
    // A link to an anchor would replace the route.
    h('button', { class: 'skip', onclick: skipToContent }, 'Skip to content'),
    h('span', { class: 'brand' }, h('img', { src: 'icon.svg', alt: '', width: 28, height: 28 }), 'Espalier'),
    navigation,
    h('div', { class: 'tools' },
      readOnlyMark,
      h('button', { class: 'quiet theme', 'aria-label': themeLabel, title: themeLabel, onclick: toggleTheme }),
      signOutButton,
    ),
  );

  /** @param {string} current The first segment of the route. */
  function update(current) {
    navigation.hidden = signOutButton.hidden = !token();
    patch(navigation, Object.entries(SECTIONS).map(([section, label]) =>
      h('a', { href: href([section]), 'aria-current': section === current && 'page' }, label),
    ));
    if (token() !== askedWith) markIfReadOnly();
  }

  async function markIfReadOnly() {
    askedWith = token();
    readOnlyMark.hidden = !(askedWith && await isReadOnly(new AbortController().signal));
  }

  return { element, update };
}
