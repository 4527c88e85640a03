// Follows a watch stream, and reconnects when it is lost.

import { sleep, whileVisible } from '../lib/schedule.js';
import { send } from './client.js';
import { ApiError, Code } from './errors.js';
import { serverSentEvents } from './server-sent-events.js';
import { signOut } from './session.js';

/** @import { WatchProgress } from './types.js' */

/**
 * @typedef {object} Watcher
 * @property {() => void} onChange A row or a source has changed, or the stream has caught up.
 * @property {() => void} onLive Called for each message once the stream has caught up.
 * @property {(error: ApiError) => void} onLost
 */

/** The server speaks at least every 15 seconds. */
const SILENCE_LIMIT_MS = 40_000;
const FIRST_RETRY_MS = 500;
const LONGEST_RETRY_MS = 15_000;

/**
 * A hidden tab gives up its stream, because a browser opens only six HTTP/1.1 connections to a server.
 * @param {string} kind The plural, as in the path and in the messages.
 * @param {Watcher} watcher
 * @param {AbortSignal} lifetime
 */
export function watch(kind, watcher, lifetime) {
  whileVisible(lifetime, async (signal) => {
    let retryMs = FIRST_RETRY_MS;
    const onLive = () => {
      retryMs = FIRST_RETRY_MS;
      watcher.onLive();
    };
    while (!signal.aborted) {
      const error = ApiError.from(await follow(kind, { ...watcher, onLive }, signal).catch((thrown) => thrown));
      if (signal.aborted) return;
      if (error.code === Code.unauthenticated) return signOut(error.message);
      watcher.onLost(error);
      await sleep(retryMs, signal);
      retryMs = Math.min(retryMs * 2, LONGEST_RETRY_MS);
    }
  });
}

/**
 * Reads one stream to its end.
 * @param {string} kind
 * @param {Watcher} watcher
 * @param {AbortSignal} signal
 */
async function follow(kind, watcher, signal) {
  const connection = new AbortController();
  const startWatchdog = () => setTimeout(() => connection.abort(), SILENCE_LIMIT_MS);
  let watchdog = startWatchdog();
  try {
    const response = await send(`v1/watch/${kind}`, { signal: AbortSignal.any([signal, connection.signal]) });
    let isSynced = false;
    for await (const { type, data } of serverSentEvents(response)) {
      clearTimeout(watchdog);
      watchdog = startWatchdog();
      const message = JSON.parse(data);
      if (type === 'error') throw new ApiError(message);
      /** @type {WatchProgress} */
      const { reset, synced, removed, sources } = message.progress;
      /** @type {boolean} */
      const wasSynced = isSynced && !reset;
      isSynced = wasSynced || synced;
      if (!isSynced) continue;
      watcher.onLive();
      if (!wasSynced || message[kind].length + removed.length + sources.length > 0) watcher.onChange();
    }
  } finally {
    clearTimeout(watchdog);
    connection.abort();
  }
}
