// The caller's token. It lives in sessionStorage, so it ends with the tab.

const STORAGE_KEY = 'espalier.token';
const changes = new EventTarget();
let reasonForEnd = '';

export function token() {
  return sessionStorage.getItem(STORAGE_KEY);
}

/** Why the user was signed out. Empty if they chose to. */
export function signOutReason() {
  return reasonForEnd;
}

/** Takes the token from a link like `#token=…`, and keeps it out of the address bar and the tab's history. */
export function adoptTokenFromLink() {
  // In a query `+` is a space, but in a token it is base64.
  const linked = new URLSearchParams(location.hash.slice(1).replaceAll('+', '%2B')).get('token');
  if (linked !== null) {
    history.replaceState(null, '', location.pathname + location.search);
    sessionStorage.setItem(STORAGE_KEY, linked);
  }
}

/** @param {string} newToken */
export function signIn(newToken) {
  sessionStorage.setItem(STORAGE_KEY, newToken);
  changes.dispatchEvent(new Event('change'));
}

export function signOut(reason = '') {
  reasonForEnd = reason;
  sessionStorage.removeItem(STORAGE_KEY);
  changes.dispatchEvent(new Event('change'));
}

/** @param {() => void} listener */
export function onSessionChange(listener) {
  changes.addEventListener('change', listener);
}
