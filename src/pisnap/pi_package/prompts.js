// When each prompt began and ended, and when Pi waited for the user or slept in between.

import { record } from "./entries.js";
import { observe } from "./events.js";
import { watchForSleep } from "./sleep.js";
import { showStatus } from "./status.js";

export function timePrompts(pi) {
  let start; // of the open prompt
  let isRunning = false;
  let askedAt; // when the open dialog appeared
  let hideStatus;
  let stopWatching;

  function recordWait(end) {
    if (start === undefined || askedAt === undefined) return;
    record(pi, "wait", { start: Math.max(start, askedAt), end });
  }

  function finish() {
    stopWatching?.();
    stopWatching = undefined;
    const end = Date.now();
    if (isRunning) {
      recordWait(end);
      record(pi, "prompt", { start, end });
    }
    start = undefined;
    isRunning = false;
    hideStatus?.();
    hideStatus = undefined;
  }

  observe(pi, "before_agent_start", () => {
    // A prompt that failed before it ran never settles, and must not lengthen the next one.
    if (!isRunning) start = Date.now();
  });
  observe(pi, "agent_start", (ctx) => {
    if (isRunning) return; // a retry or a follow-up
    isRunning = true;
    start ??= Date.now();
    hideStatus = showStatus(ctx, start, () => askedAt !== undefined);
    stopWatching = watchForSleep((since, end) => record(pi, "wait", { start: since, end }));
  });
  observe(pi, "ui_prompt_start", () => {
    askedAt = Date.now();
  });
  observe(pi, "ui_prompt_end", () => {
    recordWait(Date.now());
    askedAt = undefined;
  });
  observe(pi, "agent_settled", finish);
  observe(pi, "session_shutdown", finish);
}
