"""The Pi extensions that pisnap recognises. docs/architecture.md shows how to add one."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping, MutableMapping
from importlib import import_module

import msgspec

from pisnap.integrations.base import Counts, Finding, Integration

MODULES = (
    "context",
    "rtk",
    "ponytail",
    "caveman",
    "subagents",
    "lens",
    "mcp",
    "permission",
)
REGISTRY: list[Integration] = [import_module(f"{__name__}.{name}").INTEGRATION for name in MODULES]

Marks = MutableMapping[tuple[str, str], int]

_FAILED = "!failed"


def observe_entry(custom_type: str, data: msgspec.Raw, marks: Marks) -> None:
    for integration in REGISTRY:
        if integration.entries and re.fullmatch(integration.entries, custom_type):
            observe(integration, data, marks)


def detail_keys() -> list[str]:
    return [integration.details for integration in REGISTRY if integration.details]


def observe_details(details: Mapping[str, msgspec.Raw], marks: Marks) -> None:
    for integration in REGISTRY:
        if integration.details and integration.details in details:
            observe(integration, details[integration.details], marks)


def own_tools(integration: Integration, names: Iterable[str]) -> list[str]:
    pattern = integration.tools
    return [name for name in names if pattern and re.fullmatch(pattern, name)]


def assess(integration: Integration, calls: Counts, observed: Counts) -> Finding | None:
    """The integration's finding, or None if its code failed, here or while reading."""
    if _FAILED in observed:
        return None
    try:
        own_calls = sum(calls[name] for name in own_tools(integration, calls))
        return integration.assess(Counter({**observed, "calls": own_calls}))
    except Exception:  # one extension's row must not cost the user the report
        return None


def observe(integration: Integration, value: object, marks: Marks) -> None:
    try:
        if isinstance(value, msgspec.Raw):
            value = json.loads(bytes(value).decode("utf-8", "replace") or "null")
        counts = integration.observe(value)
    except Exception:  # as in `assess`; the row then says that it failed
        counts = {_FAILED: 1}
    for name, count in counts.items():
        marks[integration.key, name] += count
