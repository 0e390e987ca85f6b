"""The permission system: its questions and refusals from its review log, and recorded decisions."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from pisnap.facts.integration import UNAVAILABLE, Assessment, Counts, Integration

REVIEW_LOG = "extensions/pi-permission-system/logs/pi-permission-system-permission-review.jsonl"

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


def recorded(allowed: int, denied: int) -> Counts:
    """The counts of one entry in which pisnap's extension noted decisions."""
    return {"recordings": 1, "allowed": allowed, "denied": denied}


def assess(counts: Counter[str]) -> Assessment:
    if not (counts["events"] or counts["recordings"]):
        return UNAVAILABLE
    return Assessment("supported", {**_reviewed(counts), **_decided(counts)})


def _reviewed(counts: Counter[str]) -> Mapping[str, int | None]:
    if not counts["events"]:
        return {"prompts": None, "refusals": None}
    names = ("prompts", *_PROMPTS.values(), "refusals", "gateErrors")
    return {name: counts[name] for name in names if counts[name] or name in ("prompts", "refusals")}


def _decided(counts: Counter[str]) -> Mapping[str, int | None]:
    if not counts["recordings"]:
        # The review log leaves out what policy simply allows, so it gives no total.
        return {"allowed": None, "decisions": None}
    allowed, denied = counts["allowed"], counts["denied"]
    return {"allowed": allowed, "denied": denied, "decisions": allowed + denied}


INTEGRATION = Integration(
    "permission",
    "Permissions",
    log=REVIEW_LOG,
    observe=observe,
    assess=assess,
)
