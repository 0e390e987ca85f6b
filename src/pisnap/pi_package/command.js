// `/pisnap`. Its output is a notification, which is in neither the session nor the model's context.

import { existsSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { observe } from "./events.js";
import { run, start } from "./program.js";

const TIMEOUT_MS = 120_000;
const NORMAL_INTENSITY = "\x1b[22m";
const MARGINS = 2; // Pi indents a notification by a column on each side

const VIEWS = new Map([
  ["today", "Today, in every project"],
  ["tasks", "This session's tasks and their work time"],
  ["sessions", "This project's sessions"],
  ["snapshot", "Write this session as an HTML page"],
  ["ui", "Serve the reports to a browser"],
]);

export function addCommand(pi) {
  let server;

  async function serve(ctx) {
    if (!server) {
      const { child, ended } = start("pisnap", ["ui", "--no-open"], optionsFor(ctx));
      const stop = () => child?.kill();
      process.once("exit", stop);
      const url = new Promise((resolve, reject) => {
        child?.stdout?.once("data", (line) => resolve(line.trim()));
        ended.then((result) => {
          server = undefined;
          process.off("exit", stop);
          reject(failure(result));
        });
      });
      server = { url, stop };
    }
    return `Serving until you leave this session: ${await server.url}`;
  }

  function textOf(view, ctx) {
    switch (view) {
      case "":
        return ofSession(ctx, "tui", "current");
      case "today":
        return report(ctx, "tui", "global", "--today", "--tz", "local");
      case "tasks":
        return ofSession(ctx, "tui", "tasks");
      case "sessions":
        return report(ctx, "tui", "history", "--project", literally(ctx.cwd));
      case "snapshot":
        return snapshot(ctx);
      case "ui":
        return serve(ctx);
      default:
        throw new Error(`Usage: /pisnap [${[...VIEWS.keys()].join("|")}]`);
    }
  }

  pi.registerCommand("pisnap", {
    description: "Show cost, tokens and work time",
    getArgumentCompletions: (prefix) =>
      [...VIEWS]
        .filter(([view]) => view.startsWith(prefix) && view !== prefix)
        .map(([view, description]) => ({ value: view, label: view, description })),
    async handler(args, ctx) {
      try {
        show(ctx, await textOf(args.trim(), ctx), "info");
      } catch (error) {
        show(ctx, error.message, "warning");
      }
    },
  });
  observe(pi, "session_shutdown", () => server?.stop());
}

async function snapshot(ctx) {
  const { stdout } = await succeed(needingSession(ctx), ["snapshot", "current", "--no-open"]);
  return `Wrote ${pathToFileURL(stdout.trim())}`;
}

function ofSession(ctx, ...args) {
  return report(needingSession(ctx), ...args);
}

async function report(ctx, ...args) {
  const { stdout, stderr } = await succeed(ctx, args);
  return `${stdout}${stderr}`.trimEnd();
}

async function succeed(ctx, args) {
  const result = await run("pisnap", args, { ...optionsFor(ctx), timeout: TIMEOUT_MS });
  if (result.code !== 0) throw failure(result);
  return result;
}

/** Without its file, pisnap would show the folder's previous session as if it were this one. */
function needingSession(ctx) {
  const file = ctx.sessionManager.getSessionFile();
  if (file && existsSync(file)) return ctx;
  throw new Error("Pi has saved nothing of this session. Try /pisnap today.");
}

function optionsFor(ctx) {
  const env = {
    ...process.env,
    COLUMNS: String(Math.max(40, (process.stdout.columns || 82) - MARGINS)),
    PI_SESSION_FILE: ctx.sessionManager.getSessionFile() ?? "",
  };
  return { cwd: ctx.cwd, env };
}

function failure({ code, stderr }) {
  if (code === "ENOENT") return new Error("The pisnap program is not on Pi's PATH.");
  return new Error(stderr.trim() || "pisnap was stopped before it answered.");
}

/** A glob that matches only this path. */
function literally(path) {
  return path.replace(/[*?[]/g, "[$&]");
}

/** Pi dims a notification, by colour or by attribute, which makes a whole report hard to read. */
function undimmed(ctx, text) {
  return `${NORMAL_INTENSITY}${ctx.ui.theme.fg("text", text)}`;
}

function show(ctx, text, level) {
  try {
    if (!ctx.hasUI) console.error(text);
    else if (ctx.mode === "tui" && level === "info") ctx.ui.notify(undimmed(ctx, text));
    else ctx.ui.notify(text, level);
  } catch {
    // The user left the session while pisnap ran.
  }
}
