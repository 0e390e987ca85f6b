"""The Pi extensions that pisnap recognises. docs/architecture.md shows how to add one."""

import json
import re
from collections.abc import Iterator, Mapping

import msgspec

from pisnap.extensions.integrations import known, permission
from pisnap.facts.integration import FAILED, RECOGNISED, Counts, Integration

REGISTRY = [
    known.CONTEXT,
    known.RTK,
    known.PONYTAIL,
    known.CAVEMAN,
    known.SUBAGENTS,
    known.LENS,
    known.MCP,
    permission.INTEGRATION,
]

# A counter's topic and name, and how much it grows.
Mark = tuple[str, str, int]


def observe_entry(custom_type: str, data: msgspec.Raw, is_opening: bool) -> Iterator[Mark]:
    """The marks of a custom entry, which may be the first of its type and before any turn."""
    for integration in REGISTRY:
        if is_opening and integration.notes_default:
            continue
        if integration.entries and re.fullmatch(integration.entries, custom_type):
            yield from _marks(integration, data)


def detail_keys() -> list[str]:
    return [
        key
        for integration in REGISTRY
        for key in (integration.details, *integration.signature[:1])
        if key
    ]


def observe_details(tool: str, details: Mapping[str, msgspec.Raw]) -> Iterator[Mark]:
    for integration in REGISTRY:
        if integration.details and integration.details in details:
            yield from _marks(integration, details[integration.details])
        is_signed = integration.signature and details.keys() >= set(integration.signature)
        if is_signed and not integration.own_tools([tool]):
            yield integration.key, RECOGNISED, 1


def observe(integration: Integration, value: object) -> Counts:
    try:
        if isinstance(value, msgspec.Raw):
            value = json.loads(bytes(value).decode("utf-8", "replace") or "null")
        return integration.observe(value)
    except Exception:  # one extension's code must not cost the user the report
        return {FAILED: 1}


def _marks(integration: Integration, value: object) -> Iterator[Mark]:
    return ((integration.key, name, count) for name, count in observe(integration, value).items())
