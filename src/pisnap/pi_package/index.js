// pisnap's extension for Pi. Every figure in a report comes from the `pisnap` program.

import { archiveAtEnd } from "./archive.js";
import { addCommand } from "./command.js";
import { recordPermissions } from "./permissions.js";
import { timePrompts } from "./prompts.js";
import { recordSurroundings } from "./surroundings.js";

export default function pisnap(pi) {
  // Pi runs handlers in this order, so a prompt's end is taken before git is asked anything.
  timePrompts(pi);
  recordPermissions(pi);
  recordSurroundings(pi);
  addCommand(pi);
  archiveAtEnd(pi);
}
