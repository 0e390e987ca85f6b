"""context-mode: `ctx_*` tools, and `ctx_*` entries that may describe the same calls."""

from collections import Counter
from typing import Any

from pisnap.facts.integration import UNSUPPORTED, Assessment, Counts, Integration, counted, is_count


def observe(data: Any) -> Counts:
    version = data.get("schemaVersion") if isinstance(data, dict) else None
    if not is_count(version) or not version:
        return {}
    return {"entries" if version == 1 else "otherVersion": 1}


def assess(counts: Counter[str]) -> Assessment:
    if counts["otherVersion"]:
        return UNSUPPORTED
    return counted({"calls": max(counts["calls"], counts["entries"])})


INTEGRATION = Integration(
    "context", "Context Mode", tools="ctx_.*", entries="ctx_.*", observe=observe, assess=assess
)
