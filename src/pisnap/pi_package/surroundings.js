// The git branch and the commands on offer, each recorded when it changes.

import { latest, record } from "./entries.js";
import { observe } from "./events.js";
import { run } from "./program.js";

const GIT_TIMEOUT_MS = 500; // the prompt waits for the answer
const NOT_A_REPOSITORY = 128;

// Each session's last recorded branch. `/reload` runs this module again, so the process keeps them.
const BRANCHES = Symbol.for("pisnap.branches");
globalThis[BRANCHES] ??= new Map();
const branches = globalThis[BRANCHES];

export function recordSurroundings(pi) {
  async function recordBranch(ctx) {
    const session = ctx.sessionManager.getSessionId();
    const name = await currentBranch(ctx.cwd);
    if (name === undefined || name === branches.get(session)) return;
    if (record(pi, "branch", { name })) branches.set(session, name);
  }

  function recordCommands(ctx) {
    const commands = pi.getCommands().map(({ name, source }) => ({ name, source }));
    if (JSON.stringify(commands) !== JSON.stringify(latest(ctx, "commands")?.commands)) {
      record(pi, "commands", { commands });
    }
  }

  observe(pi, "before_agent_start", recordBranch);
  observe(pi, "before_agent_start", recordCommands);
  observe(pi, "agent_settled", recordBranch);
}

/** The branch's name; null if there is none, and undefined if git gave no answer. */
async function currentBranch(cwd) {
  const options = { cwd, timeout: GIT_TIMEOUT_MS };
  const { code, stdout } = await run("git", ["branch", "--show-current"], options);
  if (code === 0) return stdout.trim() || null;
  return code === NOT_A_REPOSITORY ? null : undefined;
}
