"""RTK: shortens tool output, and notes by how much in the result's details."""

from collections import Counter
from typing import Any

from pisnap.facts.integration import (
    UNAVAILABLE,
    UNSUPPORTED,
    Assessment,
    Counts,
    Integration,
    is_count,
)

# Each size under its versioned name, and under the name it has without a version.
_SIZES = {
    "sourceChars": "originalCharCount",
    "compactedChars": "compactedCharCount",
    "sourceLines": "originalLineCount",
    "compactedLines": "compactedLineCount",
}


def observe(note: Any) -> Counts:
    if not isinstance(note, dict):
        return {"malformed": 1}
    if "schemaVersion" in note:
        sizes = {name: note.get(name, -1) for name in _SIZES}
        is_applied = is_count(note["schemaVersion"])
    else:
        sizes = {name: note.get(older, -1) for name, older in _SIZES.items()}
        is_applied = note.get("applied") is True
    truncated = note.get("truncated")
    if not (is_applied and isinstance(truncated, bool) and all(map(is_count, sizes.values()))):
        return {"malformed": 1}
    if note.get("schemaVersion", 1) != 1:
        return {"otherVersion": 1}
    return {"compactions": 1, **sizes, "truncated": int(truncated)}


def assess(counts: Counter[str]) -> Assessment:
    if counts["otherVersion"]:
        return UNSUPPORTED
    if not counts["compactions"]:
        return UNSUPPORTED if counts["malformed"] else UNAVAILABLE
    names = ("compactions", *_SIZES, "truncated")
    return Assessment("supported", {name: counts[name] for name in names})


INTEGRATION = Integration("rtk", "RTK", details="rtkCompaction", observe=observe, assess=assess)
