"""What an integration is: a way to recognise one Pi extension's traces in a session."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, Literal, NamedTuple

Counts = Mapping[str, int]


class Finding(NamedTuple):
    """`unsupported` means traces in an unknown shape; `unavailable` means no traces."""

    evidence: Literal["supported", "unsupported", "unavailable"]
    counters: Mapping[str, int | None] = MappingProxyType({})


UNSUPPORTED = Finding("unsupported")
UNAVAILABLE = Finding("unavailable")


def counted(counts: Counts) -> Finding:
    """Report whatever was counted, leaving out zeros."""
    counters = {name: count for name, count in counts.items() if count}
    return Finding("supported", counters) if counters else UNAVAILABLE


@dataclass(frozen=True)
class Integration:
    key: str
    title: str

    # A regular expression for the whole name of its tools. Their calls are counted as "calls".
    tools: str | None = None

    # What `observe` is given: the data of custom entries whose type matches this expression...
    entries: str | None = None
    # ...the value under this key in a tool result's details...
    details: str | None = None
    # ...and each line of this log in the agent directory. Lines need a `timestamp`.
    log: str | None = None

    # Turns one such value into counts. They are cached and summed, so keep no text in them.
    observe: Callable[[Any], Counts] = lambda value: {}

    # Turns the sums of a report's period into its row.
    assess: Callable[[Counter[str]], Finding] = counted


def is_count(value: object) -> bool:
    return type(value) is int and 0 <= value <= 10**12
