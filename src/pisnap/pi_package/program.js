// Running other programs. `pi.exec` will not do: it takes no environment and cannot leave one running.

import { execFile } from "node:child_process";

const OPTIONS = { killSignal: "SIGKILL", maxBuffer: 64 * 2 ** 20, windowsHide: true };

/** Start a program. `ended` never rejects; its `code` is a string if the program did not start. */
export function start(program, args, options) {
  let child;
  const ended = new Promise((resolve) => {
    child = execFile(program, args, { ...OPTIONS, ...options }, (error, stdout, stderr) =>
      resolve({ code: error ? error.code : 0, stdout, stderr }),
    );
  }).catch((error) => ({ code: error.code, stdout: "", stderr: error.message }));
  return { child, ended };
}

export function run(program, args, options) {
  return start(program, args, options).ended;
}
