// The git branch and the commands on offer, each recorded when it changes.

import { latest, record } from "./entries.js";
import { observe } from "./events.js";
import { run } from "./program.js";

const GIT_TIMEOUT_MS = 500; // the prompt waits for the answer
const NOT_A_REPOSITORY = 128;

export function recordSurroundings(pi) {
  let recorded;

  async function recordBranch(ctx) {
    const session = ctx.sessionManager.getSessionId();
    const name = await currentBranch(ctx.cwd);
    if (name === undefined || (recorded?.session === session && recorded.name === name)) return;
    if (record(pi, "branch", { name })) recorded = { session, name };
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
