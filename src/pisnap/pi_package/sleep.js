// Noticing that the machine slept, as when a laptop is closed during a prompt.

const TICK_MS = 5000;
// A timer is never this late in a process that is running.
const ASLEEP_MS = 60_000;

/** Call `onWake` with the start and end of each sleep, until the returned function is called. */
export function watchForSleep(onWake) {
  let awakeAt = Date.now();
  const tick = () => {
    const now = Date.now();
    if (now - awakeAt > ASLEEP_MS) onWake(awakeAt, now);
    awakeAt = now;
  };
  const timer = setInterval(tick, TICK_MS).unref();
  return () => {
    clearInterval(timer);
    tick();
  };
}
