// The running prompt's time, in Pi's status line.

const KEY = "pisnap";

/** Show the time since `start`, until the returned function is called. */
export function showStatus(ctx, start, isWaiting) {
  const tick = () => {
    const note = isWaiting() ? ", waiting for you" : "";
    setStatus(ctx, `prompt ${duration(Date.now() - start)}${note}`);
  };
  tick();
  const timer = setInterval(tick, 1000).unref();
  return () => {
    clearInterval(timer);
    setStatus(ctx, undefined);
  };
}

function setStatus(ctx, text) {
  try {
    ctx.ui.setStatus(KEY, text);
  } catch {
    // The context of a replaced session throws, and an error in a timer would end Pi.
  }
}

function duration(ms) {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  const minutes = Math.floor(seconds / 60);
  const rest = (count) => String(count % 60).padStart(2, "0");
  if (minutes >= 60) return `${Math.floor(minutes / 60)} h ${rest(minutes)} min`;
  return minutes ? `${minutes} min ${rest(seconds)} s` : `${seconds} s`;
}
