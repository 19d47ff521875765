// Waiting, and letting newer work displace older.

/** @param {number} milliseconds */
export function sleep(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/** Returns a function that aborts the work that it last gave a signal to, and gives a new one. */
export function latestOnly() {
  let controller = new AbortController();
  return () => {
    controller.abort();
    controller = new AbortController();
    return controller.signal;
  };
}

/** A task that is about to finish is given this long before a newer one aborts it. */
const GRACE_MILLISECONDS = 150;

/**
 * As latestOnly, for the tasks that a slider starts. If each aborted the last at once, nothing
 * would be drawn until the slider stopped.
 * @returns {(task: (signal: AbortSignal) => Promise<void>, pause?: number) => Promise<void>}
 */
export function paced() {
  const supersede = latestOnly();
  let [running, latest] = [Promise.resolve(), 0];
  return async (task, pause = 0) => {
    const ticket = ++latest;
    if (pause) supersede();
    await (pause ? sleep(pause) : Promise.race([running, sleep(GRACE_MILLISECONDS)]));
    if (ticket === latest) running = task(supersede());
  };
}
