// Background work that ends with its view, and rests while the tab is hidden.

/**
 * Resolves early if the signal aborts.
 * @param {number} milliseconds
 * @param {AbortSignal} signal
 * @returns {Promise<void>}
 */
export function sleep(milliseconds, signal) {
  return new Promise((resolve) => {
    const wake = () => {
      clearTimeout(timer);
      signal.removeEventListener('abort', wake);
      resolve();
    };
    const timer = setTimeout(wake, milliseconds);
    signal.addEventListener('abort', wake);
  });
}

/**
 * Starts `task` each time the tab becomes visible, with a signal that aborts when it is hidden.
 * @param {AbortSignal} lifetime
 * @param {(signal: AbortSignal) => unknown} task
 */
export function whileVisible(lifetime, task) {
  let visible = new AbortController();
  const restart = () => {
    visible.abort();
    visible = new AbortController();
    if (!document.hidden) task(AbortSignal.any([lifetime, visible.signal]));
  };
  document.addEventListener('visibilitychange', restart, { signal: lifetime });
  restart();
}
