// Shows the view that the URL names, or the sign-in form.

import { adoptTokenFromLink, joinOtherTabs, onSessionChange, token } from './api/session.js';
import { h } from './lib/dom.js';
import { currentRoute, onRouteChange, rememberList } from './lib/route.js';
import { applySavedTheme } from './lib/theme.js';
import { keepAgesCurrent } from './ui/age.js';
import { createHeader } from './ui/header.js';
import { listenForShortcuts } from './ui/shortcuts.js';
import { viewAt } from './views/index.js';
import { signInView } from './views/sign-in.js';

/** @import { View } from './views/index.js' */

const main = h('main', { tabindex: -1 });
const header = createHeader(() => main.focus());

/** @type {{ key: string, view: View, lifetime: AbortController } | undefined} */
let shown;
/** Where the user wanted to go when the sign-in form came between. */
let target = '';

function show() {
  adoptTokenFromLink(target);
  target = token() ? '' : location.hash;
  if (token()) rememberList();
  const { path, params } = currentRoute();
  // With the token in the key, nothing that one caller saw is left for the next.
  const key = JSON.stringify([token(), path]);
  if (shown?.key !== key) {
    const isFirst = !shown;
    shown?.lifetime.abort();
    const lifetime = new AbortController();
    const view = token() ? viewAt(path, lifetime.signal) : signInView();
    shown = { key, view, lifetime };
    document.title = `${view.title} · Espalier`;
    header.update(view.section ?? path[0]);
    main.replaceChildren(...view.content);
    if (!isFirst) {
      main.focus({ preventScroll: true });
      scrollTo(0, 0);
    }
  }
  shown.view.update?.(params);
}

applySavedTheme();
document.body.append(header.element, main);
keepAgesCurrent();
listenForShortcuts();
adoptTokenFromLink(target);
await joinOtherTabs();
onRouteChange(show);
onSessionChange(show);
show();
