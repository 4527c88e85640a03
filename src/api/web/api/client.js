// Calls to the REST API. Paths are relative, so that the page also works below a proxy's prefix.

import { ApiError, Code } from './errors.js';
import { signOut, token } from './session.js';

/** @typedef {Record<string, string | number | undefined>} Query */

const READ_TIMEOUT_MS = 15_000;
/** The server gives a write about 30 seconds. */
const WRITE_TIMEOUT_MS = 45_000;
const FILE_TIMEOUT_MS = 120_000;

/** @param {{ namespace: string, name: string }} shoot */
export function shootPath({ namespace, name }) {
  return `v1/namespaces/${encodeURIComponent(namespace)}/shoots/${encodeURIComponent(name)}`;
}

/**
 * @template T
 * @param {string} path
 * @param {Query} query Empty values are left out.
 * @param {AbortSignal} signal
 * @returns {Promise<T>}
 */
export async function get(path, query, signal) {
  const response = await send(urlOf(path, query), { signal: withTimeout(signal, READ_TIMEOUT_MS) });
  return response.json();
}

/**
 * Gets a whole file. A plain link to it would not carry the token.
 * @param {string} path
 * @param {Query} query Empty values are left out.
 * @param {AbortSignal} signal
 */
export async function getFile(path, query, signal) {
  const response = await send(urlOf(path, query), { signal: withTimeout(signal, FILE_TIMEOUT_MS) });
  return response.blob();
}

/**
 * @param {string} path
 * @param {Query} query
 */
function urlOf(path, query) {
  const entries = Object.entries(query).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
  return entries.length > 0 ? `${path}?${new URLSearchParams(entries)}` : path;
}

/**
 * @template T
 * @param {string} path
 * @param {object} body
 * @param {AbortSignal} signal
 * @returns {Promise<T>}
 */
export async function post(path, body, signal) {
  const response = await send(path, { ...posting(body), signal: withTimeout(signal, WRITE_TIMEOUT_MS) });
  return response.json();
}

/**
 * Posts a write that the user has confirmed. It goes on if they leave the view, or close the tab.
 * @template T
 * @param {string} path
 * @param {object} body
 * @returns {Promise<T>}
 */
export async function postConfirmed(path, body) {
  const signal = AbortSignal.timeout(WRITE_TIMEOUT_MS);
  const response = await send(path, { ...posting(body), keepalive: true, signal });
  return response.json();
}

/** @param {object} body */
function posting(body) {
  return { method: 'POST', headers: { 'Content-Type': 'application/json' }, body: JSON.stringify(body) };
}

/**
 * Sends a request with the token, and ends the session if the server rejects that.
 * @param {string} url
 * @param {RequestInit} request
 */
export async function send(url, request) {
  const sentToken = token() ?? '';
  if (!/^[!-~]+$/.test(sentToken)) {
    // `fetch` would throw as if the network had failed. The pause lets the view finish opening first.
    queueMicrotask(() => signOut('A token has only printable ASCII characters, and no spaces.'));
    throw new ApiError({ code: Code.unauthenticated, message: 'The token is malformed.' });
  }
  const headers = { ...request.headers, Authorization: `Bearer ${sentToken}` };
  const response = await fetch(url, { ...request, headers, cache: 'no-store' });
  if (response.ok) return response;
  const error = await ApiError.fromResponse(response);
  if (error.code === Code.unauthenticated && token() === sentToken) signOut(error.message);
  throw error;
}

/**
 * @param {AbortSignal} signal
 * @param {number} milliseconds
 */
function withTimeout(signal, milliseconds) {
  return AbortSignal.any([signal, AbortSignal.timeout(milliseconds)]);
}
