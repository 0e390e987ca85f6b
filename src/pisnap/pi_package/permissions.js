// The decisions of @gotgenes/pi-permission-system, whose own log leaves out what policy allows.

import { record } from "./entries.js";
import { observe } from "./events.js";

export function recordPermissions(pi) {
  let counts = { allowed: 0, denied: 0 };

  function flush() {
    if (counts.allowed + counts.denied > 0 && record(pi, "permissions", { counts })) {
      counts = { allowed: 0, denied: 0 };
    }
  }

  // A decision also names the command or path, which is private.
  pi.events.on("permissions:decision", (decision) => {
    if (decision?.result === "allow") counts.allowed += 1;
    if (decision?.result === "deny") counts.denied += 1;
  });
  observe(pi, "agent_settled", flush);
  observe(pi, "session_shutdown", flush);
}
