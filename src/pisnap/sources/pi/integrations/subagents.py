"""pi-subagents and gentle-pi: their tool calls. The runs themselves are in the Agents section."""

from pisnap.facts.integration import Integration

INTEGRATION = Integration(
    "subagents",
    "Subagents",
    tools="subagent|subagent_run|subagent_wait|subagent_supervisor|bg_wait",
)
