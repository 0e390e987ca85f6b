"""Caveman: logs the level that a session starts with, and each change."""

from typing import Any

from pisnap.facts.integration import Counts, Integration

_LEVELS = ("off", "lite", "full", "ultra", "wenyan-lite", "wenyan", "wenyan-ultra", "micro")


def observe(data: Any) -> Counts:
    return {"changes": 1} if isinstance(data, dict) and data.get("level") in _LEVELS else {}


INTEGRATION = Integration(
    "caveman", "Caveman", entries="caveman-level", notes_default=True, observe=observe
)
