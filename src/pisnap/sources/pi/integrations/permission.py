"""The permission system: the questions it asked and the calls it refused, from its review log."""

from collections import Counter
from typing import Any

from pisnap.facts.integration import UNAVAILABLE, Counts, Finding, Integration

_PROMPTS = {
    "tool_call": "promptToolCall",
    "skill_input": "promptSkillInput",
    "skill_read": "promptSkillRead",
}


def observe(line: Any) -> Counts:
    kind, _, event = str(line.get("event")).partition(".")
    if kind != "permission_request":
        return {}
    counts = {"events": 1}
    if event == "waiting":
        counts["prompts"] = 1
        if source := _PROMPTS.get(str(line.get("source"))):
            counts[source] = 1
    elif event in ("denied", "blocked"):
        counts["refusals"] = 1
        counts["gateErrors"] = int(line.get("resolution") == "gate_error")
    return counts


def assess(counts: Counter[str]) -> Finding:
    if not counts["events"]:
        return UNAVAILABLE
    names = ("prompts", *_PROMPTS.values(), "refusals", "gateErrors")
    known = {
        name: counts[name] for name in names if counts[name] or name in ("prompts", "refusals")
    }
    # Calls that policy simply allows are not logged, so neither they nor the total are known.
    return Finding("supported", {**known, "allowed": None, "decisions": None})


INTEGRATION = Integration(
    "permission",
    "Permissions",
    log="extensions/pi-permission-system/logs/pi-permission-system-permission-review.jsonl",
    observe=observe,
    assess=assess,
)
