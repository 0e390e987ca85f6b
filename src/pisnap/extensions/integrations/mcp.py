"""The MCP adapter: calls to servers, and the approvals that the user gave."""

import re
from collections import Counter
from typing import Any

from pisnap.facts.integration import UNSUPPORTED, Assessment, Counts, Integration, counted

_NAME, _HASH = "(?s).+", "[0-9a-f]{64}"

# The exact keys of each kind of approval, beside `version`, and what each must match.
_APPROVALS = {
    "toolApprovals": {
        "kind": "tool",
        "decision": "allow_for_session",
        "serverName": _NAME,
        "originalToolName": _NAME,
        "definitionHash": _HASH,
        "argsHash": _HASH,
    },
    "iframeApprovals": {"kind": "iframe", "decision": "allow", "serverName": _NAME},
    "iframeDenials": {"kind": "iframe", "decision": "deny", "serverName": _NAME},
}


def observe(data: Any) -> Counts:
    if isinstance(data, dict) and type(data.get("version")) is int and data["version"] == 1:
        for counter, shape in _APPROVALS.items():
            if data.keys() == {"version", *shape} and all(
                isinstance(data[key], str) and re.fullmatch(pattern, data[key])
                for key, pattern in shape.items()
            ):
                return {counter: 1}
    return {"malformed": 1}


def assess(counts: Counter[str]) -> Assessment:
    assessment = counted({name: counts[name] for name in ("calls", *_APPROVALS)})
    return UNSUPPORTED if counts["malformed"] and not assessment.counters else assessment


INTEGRATION = Integration(
    "mcp",
    "MCP",
    tools="mcp|mcpScript|mcp__.*",
    signature=("server", "tool"),  # a direct tool is named after its server
    entries="mcp-approval-v1",
    observe=observe,
    assess=assess,
)
