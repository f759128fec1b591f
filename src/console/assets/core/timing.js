// Waiting, retrying and ending.

/**
 * Waits longer after each failure, but no longer once the network is back or the signal aborts.
 * @param {number} failures
 * @param {AbortSignal} [signal]
 * @returns {Promise<void>}
 */
export function backOff(failures, signal) {
  return new Promise((resolve) => {
    const done = () => {
      clearTimeout(timer);
      globalThis.removeEventListener?.("online", done);
      signal?.removeEventListener("abort", done);
      resolve();
    };
    const timer = setTimeout(done, Math.min(8000, 250 * 2 ** failures));
    globalThis.addEventListener?.("online", done);
    signal?.addEventListener("abort", done);
  });
}

/**
 * Repeats `work` while the page is visible, and when it becomes so.
 * @param {number} milliseconds
 * @param {() => void} work
 * @param {AbortSignal} signal
 */
export function every(milliseconds, work, signal) {
  const ifVisible = () => document.hidden || work();
  const timer = setInterval(ifVisible, milliseconds);
  document.addEventListener("visibilitychange", ifVisible, { signal });
  signal.addEventListener("abort", () => clearInterval(timer));
}

/**
 * Gives signals of which each ends the one before, so a late reply cannot overwrite a newer one.
 * @param {AbortSignal} [parent]
 */
export function successive(parent) {
  let current = new AbortController();
  parent?.addEventListener("abort", () => current.abort());
  return () => {
    current.abort();
    if (!parent?.aborted) current = new AbortController();
    return current.signal;
  };
}

/**
 * Wraps `work` so that a burst of calls does it once, soon.
 * @param {() => void} work
 * @param {AbortSignal} signal
 */
export function coalesced(work, signal) {
  let isDue = false;
  return () => {
    if (isDue) return;
    isDue = true;
    setTimeout(() => {
      isDue = false;
      if (!signal.aborted) work();
    }, 30);
  };
}

/**
 * Wraps `work` so that it runs once at a time. Calls that come meanwhile share one more run.
 * @param {() => Promise<unknown>} work It handles its own failures.
 */
export function serially(work) {
  let [isRunning, isWanted] = [false, false];
  return async () => {
    isWanted = true;
    if (isRunning) return;
    isRunning = true;
    try {
      while (isWanted) {
        isWanted = false;
        await work();
      }
    } finally {
      isRunning = false;
    }
  };
}

/** @type {(milliseconds: number) => Promise<void>} */
export const delay = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/**
 * Tries `work` until it succeeds, the signal aborts, or a failure is not worth another try.
 * @template T
 * @param {() => Promise<T>} work
 * @param {(error: unknown, failures: number) => boolean} isWorthIt
 * @param {AbortSignal} [signal]
 */
export async function retrying(work, isWorthIt, signal) {
  for (let failures = 1; ; failures++) {
    try {
      return await work();
    } catch (error) {
      if (!isWorthIt(error, failures)) throw error;
    }
    await backOff(failures, signal);
    signal?.throwIfAborted();
  }
}
