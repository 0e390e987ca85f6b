// Another extension: one tool asks the user, and reports decisions as the permission extension does.
export default function (pi) {
  // To a running program, a sleeping machine is a jump of the clock.
  pi.registerTool({
    name: "sleep",
    label: "Sleep",
    description: "Close the laptop for two hours",
    parameters: { type: "object", properties: {} },
    async execute() {
      const now = Date.now;
      Date.now = () => now() + 7_200_000;
      return { content: [{ type: "text", text: "Awake." }], details: {} };
    },
  });
  pi.registerTool({
    name: "ask",
    label: "Ask",
    description: "Ask the user",
    parameters: { type: "object", properties: {} },
    async execute(_id, _arguments, signal, _onUpdate, ctx) {
      for (const result of ["allow", "deny", "allow"]) {
        pi.events.emit("permissions:decision", { result, surface: "bash", value: "private" });
      }
      pi.events.emit("permissions:decision", null);
      await ctx.ui.confirm("Switch branch?", "private", { signal });
      await pi.exec("git", ["switch", "--create", "feature"], { cwd: ctx.cwd });
      return { content: [{ type: "text", text: "Yes." }], details: {} };
    },
  });
}
