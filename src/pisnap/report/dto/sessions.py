"""Sessions as rows, and one session in detail."""

from typing import Annotated, Literal

from pisnap.query import FindingKind
from pisnap.report.dto.base import Count, Dollars, Instant, Model, Since, Usage

# How much of an id to show. Pi's ids begin with the time, so less would often name two sessions.
SHORT_ID_LENGTH = 13

Confidence = Literal["native", "measured", "inferred", "estimated", "unpriced", "unavailable"]


class SessionRow(Model):
    """A session with its subagents. The span is that of its activity within the range."""

    id: str
    name: str | None
    project: str
    usage: Usage
    first_at: Instant | None
    last_at: Instant | None
    models: tuple[str, ...]
    generations: Count
    subagents: Count
    is_fork: bool
    forked_from: str | None
    source: Annotated[str | None, Since(3)] = None  # null if only a work record shows it


class OtherSessions(Model):
    count: Count
    usage: Usage


class PiFigure(Model):
    """`total - copies - rollups + subagents - otherBranches = totals`.

    `total` is what Pi shows for the session's own `files`.
    """

    files: Count
    total: Usage
    copies: Usage
    rollups: Usage
    subagents: Usage
    other_branches: Usage


class Branch(Model):
    number: Count
    is_active: bool
    first_at: Instant
    last_at: Instant
    generations: Count
    usage: Usage


class ContextPoint(Model):
    """The prompt size of a request on the active branch, or a compaction if `tokens` is null."""

    at: Instant
    tokens: Count | None


class Mark(Model):
    """A request's part in a finding. For a cache miss, the `cost` is of what was sent again."""

    kind: FindingKind
    cost: Dollars


class LedgerRow(Model):
    """`tokens` and `cost` are null where the event adds nothing to the totals."""

    at: Instant
    kind: str
    model: str | None
    tool: str | None
    agent: str | None
    branch: Count
    status: str | None
    confidence: Confidence
    duration_ms: Count | None
    tokens: Count | None
    cost: Dollars | None
    effective_cost: Annotated[Dollars | None, Since(2)] = None
    cache_miss: Annotated[Literal["pause", "model-change", "prompt-change"] | None, Since(2)] = None
    marks: Annotated[tuple[Mark, ...], Since(3)] = ()


class SessionDetail(Model):
    pi: PiFigure
    branches: tuple[Branch, ...]
    context: tuple[ContextPoint, ...]
    ledger: tuple[LedgerRow, ...]
