"""Ponytail: logs each change of its mode."""

from typing import Any

from pisnap.facts.integration import Counts, Integration

_MODES = ("off", "lite", "full", "ultra", "review")


def observe(data: Any) -> Counts:
    return {"changes": 1} if isinstance(data, dict) and data.get("mode") in _MODES else {}


INTEGRATION = Integration("ponytail", "Ponytail", entries="ponytail-mode", observe=observe)
