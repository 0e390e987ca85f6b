// Archiving when a session ends, as pi-subagents deletes its logs after a week.

import { spawn } from "node:child_process";
import { observe } from "./events.js";

// Pi must neither wait for the program nor take it along when it exits.
const APART = { detached: true, stdio: "ignore", windowsHide: true };

export function archiveAtEnd(pi) {
  observe(pi, "session_shutdown", (ctx) => {
    spawn("pisnap", ["session-ended", "pi"], { ...APART, cwd: ctx.cwd })
      .on("error", () => {}) // pisnap need not be on the PATH
      .unref();
  });
}
