"""The tool calls that delegate to subagents. The runs themselves are in the Agents section."""

from pisnap.facts.integration import Integration

INTEGRATION = Integration(
    "subagents",
    "Subagents",
    tools=(
        "subagent|subagent_run|subagent_wait|subagent_supervisor|bg_wait"
        "|task|Agent|SubagentWorkflow|get_subagent_result|steer_subagent"
    ),
)
