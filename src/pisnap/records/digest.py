"""The digest of a session file: all that a report needs, and no prompt or output text.

A digest depends on its own file alone, so files can be read in any order, in parallel, or not
at all when a cached digest is still good.
"""

from collections import Counter
from enum import StrEnum

from msgspec import Struct

from pisnap.records.instants import Span
from pisnap.records.problems import Problem
from pisnap.records.tally import Tally

NO_MODEL = ""

# Set in the key of an entry that shows tokens or cost. Those keys are too specific to meet by
# chance, so two files that share one share history.
PAID = 1

# The slot that holds the keys of undated entries, whose copies may be dated differently.
UNDATED_SLOT = -1


class Kind(StrEnum):
    """What a usage record paid for."""

    GENERATION = "generation"
    TOOL = "tool"
    SUBAGENT = "subagent-summary"
    COMPACTION = "compaction"
    BRANCH_SUMMARY = "branch-summary"
    CACHE_WARMING = "cache-warming"
    EXTENSION = "extension"


class Record(Struct, array_like=True, gc=False):
    """Compact in the cache, and free of cycles, so the garbage collector can ignore it."""


class Header(Record):
    id: str
    cwd: str
    started: int | None
    parent: str | None  # a path on the machine that wrote the file
    version: int

    @property
    def born(self) -> int:
        """Entries before this are inherited. Version 1 wrote its header after its first ones."""
        return (self.started or 0) if self.parent or self.version > 1 else 0


class Spend(Record):
    """The usage records of one slot that agree in everything a report groups by."""

    kind: Kind
    model: str
    tally: Tally
    tool: str = ""
    thinking: str = ""
    failure: str = ""  # the stop reason, if it was "error", "aborted" or "length"
    generations: int = 0
    # A summary names no model, but Pi makes it with the session's. This is that one's provider.
    likely_provider: str = ""

    # Of the generations that finished and whose duration is known.
    latencies: bytes = b""  # packed, as there is one for every response
    recorded_latencies: int = 0
    timed_output: int = 0

    cache_checks: int = 0
    cache_misses: int = 0
    missed_tokens: int = 0
    priced_misses: int = 0
    missed_cost: int = 0

    @property
    def provider(self) -> str:
        return self.model.partition("/")[0] or self.likely_provider


class Rollup(Record):
    """One child's share of a subagent tool result, which the child's own file may repeat."""

    spend: Spend
    entry: int  # the key of the tool result
    run: str
    child: str  # the ending of the child's path


class ToolUse(Record):
    model: str
    name: str
    calls: int = 0
    results: int = 0
    failures: int = 0
    timed: int = 0
    duration_ms: int = 0
    with_usage: int = 0
    nested_calls: int = 0
    nested_failures: int = 0


class OpenCall(Record):
    """A call with no result in its own slot."""

    model: str
    name: str
    answered_slot: int | None = None


class RunNote(Record):
    """What one entry says about a subagent run. A later note overrides an earlier one."""

    run: str
    inside: str = ""  # the run that contains or launched it
    is_container: bool = False
    agent: str = ""
    model: str = NO_MODEL
    status: str = ""
    child: str = ""
    reported: Tally | None = None
    started: int | None = None
    duration_ms: int | None = None
    tool_calls: int | None = None


class AgentTask(Record):
    """What an extension saved about a run, apart from the session that launched it."""

    parent_session: str
    note: RunNote


class Offer(Record):
    """The tools and skills that the model could choose from."""

    tools: tuple[str, ...]
    skills: tuple[str, ...]


class Slot(Record):
    """A quarter of an hour of one part of a file."""

    index: int
    keys: bytes  # an unsigned 64-bit key per entry
    first: int
    last: int
    spend: list[Spend]
    rollups: list[Rollup]
    tools: list[ToolUse]
    open_calls: list[OpenCall]
    runs: list[RunNote]
    offers: list[int]  # positions in `Digest.offers`
    marks: dict[tuple[str, str], int]  # (topic, name) -> count


# Marks from outside any session, by slot.
Observations = dict[int, Counter[tuple[str, str]]]

# Topics of marks. An integration's topic is its key.
PROMPTS = ("session", "prompts")
SKILL = "skill"


class Turn(Record):
    """An unbroken run of activity, from a prompt or a wake-up to the last thing it caused."""

    start: int
    end: int
    prompted: bool
    stop_reason: str
    pauses: list[Span]  # gaps between entries that are long enough to be a silence
    waits: list[Span]  # time inside tools that ask the user


class Part(Record):
    """Entries of one file that are expected to be all copies or all originals."""

    inherited: bool  # older than the file's header
    slots: list[Slot]
    turns: list[Turn]


class Digest(Record):
    header: Header | None  # None when the file is not a session
    size: int  # the bytes that were read; the file may have grown since
    parts: list[Part]
    names: list[tuple[int, str]]
    offers: list[Offer]
    problems: list[Problem]
