"""The integrations that need only a few lines each: how to read their traces, and add them up."""

import re
from collections import Counter
from typing import Any

from pisnap.facts.integration import (
    UNAVAILABLE,
    UNSUPPORTED,
    Assessment,
    Counts,
    Integration,
    counted,
    is_count,
)


def _observe_context(data: Any) -> Counts:
    version = data.get("schemaVersion") if isinstance(data, dict) else None
    if not is_count(version) or not version:
        return {}
    return {"entries" if version == 1 else "otherVersion": 1}


def _assess_context(counts: Counter[str]) -> Assessment:
    if counts["otherVersion"]:
        return UNSUPPORTED
    return counted({"calls": max(counts["calls"], counts["entries"])})


# context-mode: `ctx_*` tools, and `ctx_*` entries that may describe the same calls.
CONTEXT = Integration(
    "context",
    "Context Mode",
    tools="ctx_.*",
    entries="ctx_.*",
    observe=_observe_context,
    assess=_assess_context,
)


# Each size under its versioned name, and under the name it has without a version.
_RTK_SIZES = {
    "sourceChars": "originalCharCount",
    "compactedChars": "compactedCharCount",
    "sourceLines": "originalLineCount",
    "compactedLines": "compactedLineCount",
}


def _observe_rtk(note: Any) -> Counts:
    if not isinstance(note, dict):
        return {"malformed": 1}
    if "schemaVersion" in note:
        sizes = {name: note.get(name, -1) for name in _RTK_SIZES}
        is_applied = is_count(note["schemaVersion"])
    else:
        sizes = {name: note.get(older, -1) for name, older in _RTK_SIZES.items()}
        is_applied = note.get("applied") is True
    truncated = note.get("truncated")
    if not (is_applied and isinstance(truncated, bool) and all(map(is_count, sizes.values()))):
        return {"malformed": 1}
    if note.get("schemaVersion", 1) != 1:
        return {"otherVersion": 1}
    return {"compactions": 1, **sizes, "truncated": int(truncated)}


def _assess_rtk(counts: Counter[str]) -> Assessment:
    if counts["otherVersion"]:
        return UNSUPPORTED
    if not counts["compactions"]:
        return UNSUPPORTED if counts["malformed"] else UNAVAILABLE
    names = ("compactions", *_RTK_SIZES, "truncated")
    return Assessment("supported", {name: counts[name] for name in names})


# RTK: shortens tool output, and notes by how much in the result's details.
RTK = Integration("rtk", "RTK", details="rtkCompaction", observe=_observe_rtk, assess=_assess_rtk)


_PONYTAIL_MODES = ("off", "lite", "full", "ultra", "review")


def _observe_ponytail(data: Any) -> Counts:
    return {"changes": 1} if isinstance(data, dict) and data.get("mode") in _PONYTAIL_MODES else {}


# Ponytail: logs each change of its mode.
PONYTAIL = Integration("ponytail", "Ponytail", entries="ponytail-mode", observe=_observe_ponytail)


_CAVEMAN_LEVELS = ("off", "lite", "full", "ultra", "wenyan-lite", "wenyan", "wenyan-ultra", "micro")


def _observe_caveman(data: Any) -> Counts:
    return {"changes": 1} if isinstance(data, dict) and data.get("level") in _CAVEMAN_LEVELS else {}


# Caveman: logs the level that a session starts with, and each change.
CAVEMAN = Integration(
    "caveman", "Caveman", entries="caveman-level", notes_default=True, observe=_observe_caveman
)


# The tool calls that delegate to subagents. The runs themselves are in the Agents section.
SUBAGENTS = Integration(
    "subagents",
    "Subagents",
    tools=(
        "subagent|subagent_run|subagent_wait|subagent_supervisor|bg_wait"
        "|task|Agent|SubagentWorkflow|get_subagent_result|steer_subagent"
    ),
)


_LENS_TOOLS = (
    "lens|(?:lens_|pi_lens_|lsp_|ast_grep).*"
    "|module_report|project_report|read_enclosing|read_symbol|symbol_search"
)

# pi-lens: language-server and structural search tools.
LENS = Integration("lens", "Lens", tools=_LENS_TOOLS)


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


def _observe_mcp(data: Any) -> Counts:
    if isinstance(data, dict) and type(data.get("version")) is int and data["version"] == 1:
        for counter, shape in _APPROVALS.items():
            if data.keys() == {"version", *shape} and all(
                isinstance(data[key], str) and re.fullmatch(pattern, data[key])
                for key, pattern in shape.items()
            ):
                return {counter: 1}
    return {"malformed": 1}


def _assess_mcp(counts: Counter[str]) -> Assessment:
    assessment = counted({name: counts[name] for name in ("calls", *_APPROVALS)})
    return UNSUPPORTED if counts["malformed"] and not assessment.counters else assessment


# The MCP adapter: calls to servers, and the approvals that the user gave.
MCP = Integration(
    "mcp",
    "MCP",
    tools="mcp|mcpScript|mcp__.*",
    signature=("server", "tool"),  # a direct tool is named after its server
    entries="mcp-approval-v1",
    observe=_observe_mcp,
    assess=_assess_mcp,
)
