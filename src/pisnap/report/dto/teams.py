"""Delegated work: umbra's runs and team boards."""

from typing import Literal

from pisnap.report.dto.base import Count, Dollars, Instant, Model, Usage

Lane = Literal["backlog", "plan", "execute", "blocked", "done"]
CardIds = tuple[str, ...]


class RunBranch(Model):
    """`tokens` is its last context size; its spend is `usage`, which is part of the totals.

    A branch that is not `settled` on disk has the status "unknown", and one that ended without
    saying so has "stopped". `elapsedMs` includes queueing, and is a lower bound for those two.
    """

    label: str
    depth: Count
    timed_out: bool
    settled: bool
    status: Literal["done", "error", "stopped", "unknown"]
    report: str | None
    exit_code: int | None
    model: str | None
    offset_ms: Count | None
    elapsed_ms: Count | None
    tokens: Count | None
    usage: Usage | None


class Run(Model):
    """`settled` of its `total` branches have ended. `tokens` sums context sizes, not spend."""

    name: str
    project: str
    started_at: Instant | None
    phases: tuple[str, ...]
    active_phase: str | None
    total: Count
    settled: Count
    tokens: Count
    elapsed_ms: Count | None
    usage: Usage | None
    branches: tuple[RunBranch, ...]


class Owner(Model):
    label: str
    sessions: tuple[str, ...]
    cards: CardIds
    done: CardIds


class Waiting(Model):
    id: str
    on: CardIds


class Round(Model):
    """The groups overlap. Those that a card's log cannot prove are null for a closed range."""

    unassigned: CardIds
    unplanned: CardIds | None
    blocked: CardIds
    idle: CardIds | None
    done: CardIds
    unapproved: CardIds | None
    unreviewed: CardIds | None
    offered: CardIds | None
    waiting: tuple[Waiting, ...] | None
    owners: tuple[Owner, ...] | None


class LaneRow(Model):
    """`timeMs` is what all cards together spent in the lane within the range, as far as logged."""

    lane: Lane
    cards: Count
    time_ms: Count | None


class CardRow(Model):
    """`cost` and `workMs` are inferred: its owner's, while that session held no other card."""

    id: str
    title: str
    lane: Lane | None
    owner: str | None
    log_complete: bool
    finished_at: Instant | None
    cycle_ms: Count | None
    commit: str | None
    cost: Dollars | None
    work_ms: Count | None


class DroppedCard(Model):
    id: str
    title: str
    at: Instant


class Board(Model):
    """`cards` holds those that were open at `asOf`, and those finished within the range.

    `changedSince` counts cards of which only the lane is known, as they were edited after `asOf`.
    """

    key: str
    project: str | None
    as_of: Instant
    round: Round
    changed_since: Count | None
    lanes: tuple[LaneRow, ...]
    cards: tuple[CardRow, ...]
    archived: CardIds | None
    dropped: tuple[DroppedCard, ...]
    unallocated_cost: Dollars | None
