// The custom entries that pisnap reads. They hold times, names and counts only.

const TYPE = "pisnap";
const VERSION = 1;

/** Append an entry, and say whether it was written. A full disk must not fail the prompt. */
export function record(pi, kind, fields) {
  try {
    pi.appendEntry(TYPE, { v: VERSION, kind, ...fields });
    return true;
  } catch {
    return false;
  }
}

/** The data of the session's latest entry of this kind. */
export function latest(ctx, kind) {
  const isWanted = (entry) => entry.customType === TYPE && entry.data?.kind === kind;
  return ctx.sessionManager.getEntries().findLast(isWanted)?.data;
}
