// The caller's token. It lives in sessionStorage, so it ends with the last tab that has it.

/** @typedef {{ type: 'wanted' } | { type: 'offered' | 'withdrawn', token: string }} TabMessage */

const STORAGE_KEY = 'espalier.token';
/** How long a new tab waits for another's token before it shows the form. A later answer still counts. */
const OFFER_WAIT_MS = 200;

const changes = new EventTarget();
/** With the path in its name, servers below two prefixes of one proxy keep their tokens apart. */
const otherTabs = new BroadcastChannel(`espalier.session ${location.pathname}`);
let reasonForEnd = '';
let isAskingOtherTabs = false;

export function token() {
  return sessionStorage.getItem(STORAGE_KEY);
}

/** Why the user was signed out. Empty if they chose to. */
export function signOutReason() {
  return reasonForEnd;
}

/**
 * The token in a link like `…/#token=…`.
 * @param {string} link
 */
export function tokenIn(link) {
  const [, fragment] = link.split('#');
  // In a query `+` is a space, but in a token it is base64.
  return new URLSearchParams(fragment?.replaceAll('+', '%2B')).get('token');
}

/**
 * Takes the token from the address, and keeps it out of the address bar and the tab's history.
 * @param {string} target The hash to go on to.
 */
export function adoptTokenFromLink(target) {
  const linked = tokenIn(location.hash);
  if (linked !== null) {
    history.replaceState(null, '', location.pathname + location.search + target);
    sessionStorage.setItem(STORAGE_KEY, linked);
  }
}

/**
 * Lets the page's tabs share a session: a new one takes the token of one that is open.
 * @returns {Promise<void>} Resolves when this tab has a token, or is not likely to get one.
 */
export function joinOtherTabs() {
  otherTabs.addEventListener('message', ({ data }) => hear(data));
  if (token()) return Promise.resolve();
  isAskingOtherTabs = true;
  tell({ type: 'wanted' });
  return new Promise((resolve) => {
    onSessionChange(resolve);
    setTimeout(resolve, OFFER_WAIT_MS);
  });
}

/** @param {string} newToken */
export function signIn(newToken) {
  isAskingOtherTabs = false;
  sessionStorage.setItem(STORAGE_KEY, newToken);
  changes.dispatchEvent(new Event('change'));
}

/** Ends the session in every tab that has this token. */
export function signOut(reason = '') {
  const ended = token();
  if (ended) tell({ type: 'withdrawn', token: ended });
  forget(reason);
}

/** @param {() => void} listener */
export function onSessionChange(listener) {
  changes.addEventListener('change', () => listener());
}

/** @param {string} reason */
function forget(reason) {
  reasonForEnd = reason;
  isAskingOtherTabs = false;
  for (const key of Object.keys(sessionStorage)) {
    if (key.startsWith('espalier.')) sessionStorage.removeItem(key);
  }
  changes.dispatchEvent(new Event('change'));
}

/** @param {TabMessage} message */
function tell(message) {
  otherTabs.postMessage(message);
}

/** @param {TabMessage} message */
function hear(message) {
  const own = token();
  if (message.type === 'wanted' && own) tell({ type: 'offered', token: own });
  if (message.type === 'offered' && !own && isAskingOtherTabs) signIn(message.token);
  if (message.type === 'withdrawn' && message.token === own) forget('The session has ended in another tab.');
}
