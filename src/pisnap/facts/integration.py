"""What an integration is: a way to recognise one extension's traces in a session."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, Literal, NamedTuple

Counts = Mapping[str, int]


class Assessment(NamedTuple):
    """`unsupported` means traces in an unknown shape; `unavailable` means no traces."""

    evidence: Literal["supported", "unsupported", "unavailable"]
    counters: Mapping[str, int | None] = MappingProxyType({})


class Observation(NamedTuple):
    """Counts from one line of an extension's own log, which names no session."""

    at: int
    topic: str  # the integration's key
    counts: Counts


# Counted in place of a value on which `observe` failed.
FAILED = "!failed"

# Counted for each call that is known as an integration's by its result alone.
RECOGNISED = "!recognised"

UNSUPPORTED = Assessment("unsupported")
UNAVAILABLE = Assessment("unavailable")


def counted(counts: Counts) -> Assessment:
    """Report whatever was counted, leaving out zeros."""
    counters = {name: count for name, count in counts.items() if count}
    return Assessment("supported", counters) if counters else UNAVAILABLE


@dataclass(frozen=True)
class Integration:
    key: str
    title: str

    # A regular expression for the whole name of its tools. Their calls are counted as "calls".
    tools: str | None = None
    # A tool of any other name is its own if the result's details have all these keys.
    signature: tuple[str, ...] = ()

    # What `observe` is given: the data of custom entries whose type matches this expression...
    entries: str | None = None
    # ...the value under this key in a tool result's details...
    details: str | None = None
    # ...and each line of this log in the agent directory. Lines need a `timestamp`.
    log: str | None = None

    # Whether it writes an entry before a session's first turn just to note its default.
    notes_default: bool = False

    # Turns one such value into counts. They are cached and summed, so keep no text in them.
    observe: Callable[[Any], Counts] = lambda value: {}

    # Turns the sums of a report's period into its row.
    assess: Callable[[Counter[str]], Assessment] = counted

    def own_tools(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if self.tools and re.fullmatch(self.tools, name)]

    def assessment(self, calls: Counts, observed: Counts) -> Assessment | None:
        """What the calls of all tools and its own counts amount to; None if its code failed."""
        if FAILED in observed:
            return None
        try:
            own_calls = sum(calls[name] for name in self.own_tools(calls))
            counts = Counter({**observed, "calls": own_calls})
            counts["calls"] += counts.pop(RECOGNISED, 0)
            return self.assess(counts)
        except Exception:  # one extension's row must not cost the user the report
            return None


def is_count(value: object) -> bool:
    return type(value) is int and 0 <= value <= 10**12
